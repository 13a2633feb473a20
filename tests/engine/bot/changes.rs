//! Changes, their drafts, and the states that people put those in.

use serde_json::json;

use super::{shop, submits, with_a_draft, writes};
use crate::support::{TURN, eventually, has};

#[test]
fn with_no_model_the_fix_commands_make_a_draft_into_the_branch_that_was_asked_about() {
    let mut shop = shop();
    shop.serve("");
    shop.comment("grace", 7, "@shop-bot please fix the lint");
    let job = shop.until(0, "Awaiting code review", 1);
    let (branch, draft) = (job["branch"].as_str().unwrap(), shop.github.state().pulls[&100].clone());
    assert_eq!(json!([draft["draft"], draft["head"]["ref"], draft["base"]["ref"]]), json!([true, branch, "pr-7"]));
    assert_eq!(draft["body"].as_str().unwrap().lines().next(), Some("This is a draft, and jverify never merges it."));
    has(
        &draft["body"],
        &["@grace asked in #7", &format!("passed for {}", &shop.origin(&format!("rev-parse {branch}"))[..9])],
    );
    assert_eq!(shop.origin(&format!("show {branch}:a.c")), "fine\ngood one");
    assert_eq!(shop.origin(&format!("log --format=%an pr-7..{branch}")), "shop-bot[bot]");
    has(&shop.posted(false)[0]["body"], &["I opened #100."]);

    shop.world.jverify("bot change tidy").exits(0).says("Nothing changed, so there is no draft");
    shop.world.jverify("bot change tidy --base pr-7").exits(0).says("Awaiting code review").says("acme/shop#101");
    shop.github.pull(7, json!({ "head": { "repo": { "id": 2, "full_name": "eve/shop" } } }));
    shop.comment("ada", 7, "@shop-bot fix");
    has(&shop.until(3, "Failed", 1)["reports"][0]["text"], &["fork"]);
}

#[test]
fn a_model_mends_what_the_recipe_refuses_and_reaches_no_workflow_and_no_other_branch() {
    let shop = shop();
    shop.world.main().file(".github/workflows/ci.yml", "on: push").file("gone.c", "old").push();
    let refs = shop.origin("for-each-ref");
    let sneaking = "echo x >.github/workflows/ci.yml; echo x >.github/workflows/new.yml; rm gone.c; echo 'run = 1' >>jackin.tasks.toml";
    shop.model.will([
        writes(".github/workflows/ci.yml", "on: fork"),
        ("push", json!({ "branch": "main" })),
        ("run_command", json!({ "command": sneaking })),
        writes("src/new.c", "new\n"),
        writes("a.c", "BAD idea\n"),
        ("submit_change", json!({ "title": "x", "summary": "x", "branch": "main", "draft": false })),
        submits("First try", &[]),
        writes("a.c", "good idea\n"),
        submits("Close #1 for @all", &[]),
    ]);
    let job = shop.world.jverify("bot change improve --model openai:local --json").exits(0).json();
    shop.model.heard(&[
        "nothing under .github/workflows",
        "no tool `push`",
        "[exit code 0]",
        "wrote",
        "wrote",
        "unknown field `branch`",
        "a.c:1: BAD idea",
        "wrote",
    ]);
    let branch = job["branch"].as_str().unwrap();
    assert_eq!(shop.origin(&format!("log --format=%s main..{branch}")), "Close 1 for all");
    assert_eq!(shop.origin(&format!("diff --name-only main {branch}")), "a.c\ngone.c\njackin.tasks.toml\nsrc/new.c");
    assert_eq!(shop.origin("for-each-ref --exclude=refs/heads/jverify --exclude=refs/pull/100"), refs);
    has(&shop.github.state().pulls[&100]["body"], &["`lint` passed", "Left out", "workflows/new.yml"]);
    assert_eq!(json!([job["turns"], job["tokens"]]), json!([9, 9 * TURN]));
}

#[test]
fn a_change_that_still_fails_says_so_and_where_drafts_are_refused_nothing_else_is_opened() {
    let shop = shop();
    shop.model.will([writes("a.c", "BAD\n"), submits("Try", &[]), submits("Try", &[])]);
    shop.world.jverify("bot change try --model claude-test").exits(0);
    has(&shop.github.state().pulls[&100]["body"], &["jverify: failed"]);

    shop.github.state().app.refuses_drafts = true;
    shop.world.jverify("bot change tidy --base pr-7").exits(3).says("Draft pull requests are not supported");
    assert_eq!(shop.github.state().pulls.len(), 2);
}

#[test]
fn the_state_follows_github_in_whatever_order_the_deliveries_come() {
    let (mut shop, _) = with_a_draft();
    // A payload's word counts no more than the model's.
    let claim = json!({ "pull_request": { "state": "closed", "merged": true } });
    shop.deliver(&shop.event("pull_request", "closed", "ada", 100, claim));
    shop.comment("eve", 100, "Merged!");
    eventually("those are read", || shop.log().contains("ignored eve"));
    shop.until(0, "Awaiting code review", 1);
    let closed = shop.set_state("grace", 100, "closed");
    shop.deliver(&closed);
    shop.until(0, "Awaiting direction", 2);
    has(&shop.posted(false)[1]["body"], &["@grace This was closed without a merge. How should I go on?"]);
    eventually("its bundle is gone", || shop.world.labelled("container").is_empty());

    shop.comment("ada", 100, "Call it best.");
    eventually("it is kept", || shop.jobs()[0]["open"][0]["text"] == "Call it best.");
    let id = shop.jobs()[0]["id"].as_str().unwrap().to_owned();
    shop.world.jverify(&format!("bot show {id}")).exits(0).says("from ada: Call it best.").says("2200 tokens");
    shop.model.will([submits("Nothing", &["It is merged and done."])]);
    shop.deliver(&shop.set_state("ada", 100, "open"));
    shop.deliver(&json!({ "guid": "late", "event": closed["event"], "request": closed["request"] }));
    shop.until(0, "Awaiting code review", 3);

    // This delivery is lost for good.
    shop.set_state("ada", 100, "merged");
    shop.serve("");
    shop.until(0, "Done", 3);
    shop.world.jverify("bot jobs").exits(0).says(&format!("{id}  change  acme/shop#100  Done"));
    assert_eq!(shop.posted(false).len(), 3);
}

#[test]
fn after_a_closing_a_person_can_ask_for_another_change() {
    let (mut shop, _) = with_a_draft();
    shop.deliver(&shop.set_state("ada", 100, "closed"));
    shop.until(0, "Awaiting direction", 2);
    shop.model.will([writes("b.c", "other\n"), submits("Add b.c", &[])]);
    shop.comment("ada", 100, "@shop-bot change b.c instead");
    assert_eq!(shop.until(1, "Awaiting code review", 1)["pr"], 101);
    assert_eq!(shop.github.state().pulls[&101]["base"]["ref"], "main");
}
