//! `review`, and posting it to the fake GitHub.

use serde_json::{Value, json};

use crate::support::{BUSYBOX, FakeGitHub, World, has, recipe};

/// Task `lint` objects to each line with `BAD` in a C file, and its fix makes that `good`.
fn world() -> (World, FakeGitHub) {
    let tasks = "[[task]]\nname = 'lint'\nrun = 'sh lint'\nfix = 'sed -i s/BAD/good/ a.c'
        [[task]]\nname = 'docs'\nrun = 'true'\npaths = ['docs/**']";
    let mut world = World::new(&recipe(BUSYBOX, tasks));
    let lint = "! grep -Hn BAD *.c | sed -E 's/^([^:]*:[0-9]*):/\\1:1: error: /' | grep .";
    world.main().file("lint", lint).file("a.c", "fine\n").file("old.c", "BAD of old\n").push();
    world.pull(7).file("a.c", "fine\nBAD one\n").push();
    let github = world.on_github();
    github.pull(7, json!({}));
    (world, github)
}

fn places(review: &Value) -> Vec<String> {
    let place = |comment: &Value| format!("{}:{}", comment["path"].as_str().unwrap(), comment["line"]);
    review["comments"].as_array().unwrap().iter().map(place).collect()
}

#[test]
fn it_posts_one_comment_on_the_unedited_head_and_later_only_what_is_new() {
    let (world, github) = world();
    world.inside(7, "echo fine >a.c").exits(0);
    let printed = world.jverify("review 7").exits(1);
    assert!(printed.stdout.starts_with("### jverify: failed") && github.state().reviews.is_empty());
    world.inside(7, "cat a.c").prints("fine\n");

    let head = world.pull(7).file("a.c", "fine\nBAD one\n").file("b.c", "BAD two\n").push();
    world.jverify("review 7 --post").exits(1).says("posted the review");
    world.jverify("review 7 --post").exits(1).says("on the PR already");
    let [first] = &github.state().reviews.clone()[..] else { panic!("not one review") };
    assert_eq!([&first["event"], &first["commit_id"]], ["COMMENT", &head]);
    assert_eq!(places(first), ["a.c:2", "b.c:1"]);
    has(&first["body"], &["`lint` failed", "`docs` did not run"]);
    has(
        &first["comments"][0]["body"],
        &["`BAD one`", "Why it matters", "```suggestion\ngood one\n```", "`jverify run 7 lint`"],
    );
    assert!(!first.to_string().contains("of old"));

    // Somebody else's copy of a review says nothing of ours.
    github
        .state()
        .reviews
        .push(json!({ "user": { "login": "eve" }, "state": "COMMENTED", "body": "<!-- jverify 0 7b7d -->" }));
    world.pull(7).file("a.c", "\n\nfine\nBAD one\n").file("c.c", "BAD three\n").push();
    world.jverify("clean --all --caches").exits(0);
    world.jverify("review 7 --post").exits(1);
    let second = github.state().reviews[2].clone();
    assert_eq!(places(&second), ["c.c:1"]);
    has(&second["body"], &["1 fixed, 1 still open, 1 new", "Fixed:\n- `BAD two`", "`BAD one a.c:4`"]);
}

#[test]
fn findings_past_thirty_or_outside_the_diff_and_a_changed_recipe_go_in_the_summary() {
    let (world, github) = world();
    let many: String = ('a'..='z').chain('A'..='F').map(|letter| format!("BAD {letter}\n")).collect();
    world
        .pull(7)
        .file("b.c", &many)
        .script("echo >>jackin.tasks.toml; sed -i '1i echo a.c:1:1: error: far off' lint")
        .push();
    world.jverify("review 7 --post").exits(1);
    let review = github.state().reviews[0].clone();
    assert_eq!(places(&review).len(), 30);
    has(&review["body"], &["at `a.c:1`: `far off`", "at `b.c:31`", "at `b.c:32`", "recipe"]);
}

#[test]
fn a_failed_post_is_looked_for_before_it_is_tried_again_and_is_kept() {
    let (world, github) = world();
    github.state().post_failures = [(422, false)].into();
    let refused = world.jverify("review 7 --post").exits(3).says("nothing was posted").says("Too much");
    let kept = refused.stderr.split("kept in ").nth(1).unwrap().split(';').next().unwrap();
    assert!(std::fs::read_to_string(kept).unwrap().contains("BAD one") && github.state().reviews.is_empty());

    github.state().post_failures = [(502, false), (502, true)].into();
    world.jverify("review 7 --post").exits(1).says("posted the review");
    assert_eq!(github.state().reviews.len(), 1);
}

#[test]
fn a_head_that_moved_is_not_posted_on() {
    let (world, github) = world();
    world.jverify("review 7").exits(1);
    world.pull(7).file("a.c", "mended\n").push();
    world.jverify("review 7 --post --no-refresh").exits(3).says("nothing was posted: the head moved");
    assert!(github.state().reviews.is_empty());
}

#[test]
fn a_granted_value_is_in_no_review() {
    let (mut world, github) = world();
    world.variables.push(("KEY", "opensesame".into()));
    world.settings("[repo.'acme/shop']\nenv = ['KEY']");
    world
        .pull(7)
        .file("lint", "echo \"lint:1:1: $KEY\"; echo \"a.c:1:1: error: @all \\`\\`\\` $KEY\"; false")
        .file("a.c", "x")
        .push();
    world.jverify("review 7 --post").exits(1);
    let review = github.state().reviews[0].clone();
    has(&review["comments"][0]["body"], &["```` @all ``` *** ````"]);
    assert!(!review.to_string().contains("opensesame"));
}
