//! What GitHub's API adds to the commands, and how they fare without it.

use serde_json::{Value, json};

use crate::support::{BUSYBOX, FakeGitHub, Outcome, TOKEN, World, recipe, write};

fn world() -> (World, FakeGitHub) {
    let mut world = World::new(&recipe(BUSYBOX, "task = [{ name = 'show', run = 'echo ran' }]"));
    let github = world.on_github();
    world.pull(1).file("a", "").push();
    github.pull(1, json!({}));
    (world, github)
}

fn tasks(world: &World, pull: &str) -> Value {
    world.jverify(&format!("tasks {pull} --json")).exits(0).json()
}

#[test]
fn a_pull_request_is_compared_with_its_true_base_even_once_that_changes() {
    let (world, github) = world();
    world.main().file("b", "").script("git add b; git commit -qm b; git push -q origin HEAD:refs/heads/release");
    world.pull(2).after("origin/release").file("c", "").push();
    github.pull(2, json!({ "base": { "ref": "release" }, "title": "Fix \u{1b}[2J it" }));
    let listed = world.jverify("tasks 2 --json").exits(0).says(r"Fix \u{1b}[2J it").json();
    assert_eq!((&listed["base"], &listed["changed"]), (&json!("release"), &json!(["c"])));

    world.jverify("run 2").exits(0);
    github.pull(2, json!({}));
    world.jverify("status --remote").exits(0);
    assert_eq!(tasks(&world, "2")["changed"], json!(["b", "c"]));
}

#[test]
fn trust_follows_githubs_word_on_forks_and_bots() {
    let (world, github) = world();
    for (number, changes, trusted) in [
        (2, json!({ "user": { "login": "renovate[bot]", "type": "Bot" } }), false),
        (3, json!({ "head": { "repo": { "id": 2, "full_name": "eve/shop" } } }), false),
        (4, json!({ "head": { "repo": null } }), false),
        (5, json!({ "user": null }), true),
    ] {
        world.pull(number).file("a", &number.to_string()).push();
        github.pull(number, changes);
        assert_eq!(tasks(&world, &number.to_string())["trusted"], trusted, "{number}");
    }
    // Its branch is gone, so git alone would take it for a fork's.
    world.fork(6).file("a", "6").push();
    github.pull(6, json!({ "state": "closed" }));
    assert_eq!(tasks(&world, "6")["trusted"], true);
}

#[test]
fn status_shows_the_stored_details_offline_and_asks_again_with_an_etag() {
    let (world, github) = world();
    github.pull(1, json!({ "draft": true }));
    github.state().check_runs =
        ["success", "skipped", "failure"].map(|conclusion| json!({ "conclusion": conclusion })).into();
    world.jverify("run 1").exits(0).says("Title 1");
    world.jverify("status --remote").exits(0);

    github.state().log.clear();
    world.jverify("status").exits(0).says("Title 1").says("draft, checks failing, +135 -173, by ada");
    assert_eq!(github.state().log, [""; 0]);
    world.jverify("status --remote").exits(0).says("checks failing");
    assert!(github.state().log.len() == 4 && github.state().log.iter().all(|line| line.starts_with("304")));
}

#[test]
fn both_kinds_of_check_count_and_none_is_not_pending() {
    let (world, github) = world();
    world.jverify("tasks 1 --cache fresh").exits(0);
    for (run, status, expected) in [
        (None, None, "none"),
        (Some(json!("success")), None, "passing"),
        (Some(json!(null)), Some("success"), "pending"),
        (Some(json!("cancelled")), Some("failure"), "failing"),
    ] {
        github.state().check_runs = run.map(|conclusion| json!({ "conclusion": conclusion })).into_iter().collect();
        github.state().statuses = Vec::from_iter(status);
        assert_eq!(world.jverify("status --remote --json").exits(0).json()["bundles"][0]["github"]["checks"], expected);
    }
}

#[test]
fn missing_or_refused_credentials_leave_plain_git_and_a_hint() {
    let (world, github) = world();
    for (token, hint) in [
        ("", "branch only: for PR details, run `gh auth login`"),
        ("wrong", "branch only: GitHub refused the token (401)"),
    ] {
        let outcome =
            Outcome::of(world.command(&["tasks", "1", "--json"]).env("GH_TOKEN", token).env("GH_PATH", "false"));
        assert_eq!(outcome.exits(0).says(hint).json()["trusted"], true);
    }
    assert_eq!(github.state().log.len(), 1);
}

#[test]
fn the_token_is_found_as_gh_finds_it_and_each_host_gets_only_its_own() {
    let (world, github) = world();
    write(&world.path("gh"), &format!("#!/bin/sh\n[ \"$*\" = 'auth token --hostname github.com' ] && echo {TOKEN}"));
    let with = |arguments: &[&str], variables: &[(&str, &str)]| {
        Outcome::of(
            world
                .command(arguments)
                .env("GH_TOKEN", "")
                .env("GH_PATH", world.path("gh"))
                .envs(variables.iter().copied()),
        )
        .exits(0)
    };
    with(&["tasks", "1"], &[]).says("Title 1").never_says("branch only");
    with(&["tasks", "1"], &[("GITHUB_TOKEN", "wrong")]).says("refused");
    with(&["tasks", "1"], &[("GITHUB_TOKEN", "wrong"), ("GH_TOKEN", TOKEN)]).never_says("refused");

    write(
        &world.path("user/.gitconfig"),
        &format!("[url \"{}\"]\ninsteadOf = https://git.example/acme/shop", world.path("origin.git").display()),
    );
    write(&world.path("user/.config/gh/hosts.yml"), "git.example:\n  user: ada\n");
    github.state().log.clear();
    with(&["tasks", "acme/shop#1"], &[("GH_TOKEN", TOKEN)]).says("git.example/acme/shop").says("branch only");
    assert_eq!(github.state().log, [""; 0]);
    with(&["tasks", "acme/shop#1"], &[("GH_ENTERPRISE_TOKEN", TOKEN)]).says("Title 1");
}

#[test]
fn a_remote_under_an_ssh_alias_is_known_by_its_real_host() {
    let (world, _github) = world();
    write(&world.path("bin/ssh"), "#!/bin/sh\n[ \"$*\" = '-G -- work' ] && echo 'hostname ssh.github.com'");
    write(
        &world.path("user/.gitconfig"),
        &format!("[url \"{}\"]\ninsteadOf = git@work:acme/shop", world.path("origin.git").display()),
    );
    Outcome::of(world.program("git").args(["-C", "clone", "remote", "set-url", "origin", "git@work:acme/shop"]))
        .exits(0);
    let path = format!("{}:{}", world.path("bin").display(), std::env::var("PATH").unwrap());
    Outcome::of(world.command(&["tasks", "1"]).env("PATH", path)).exits(0).says("PR 1 of acme/shop: Title 1");
}

#[test]
fn while_github_fails_or_is_silent_a_new_pull_request_runs_untrusted() {
    let (world, github) = world();
    github.state().failures.extend([(502, String::new()), (502, String::new())]);
    assert_eq!(world.jverify("run 1 --json").exits(0).says("did not answer: 502").json()["config"], "blank");
    github.state().failures.clear();
    github.state().silent_on = Some("/");
    assert_eq!(world.jverify("refresh 1").exits(0).says("timed out").code, Some(0));

    github.state().silent_on = None;
    world.jverify("status --remote").exits(0);
    assert_eq!(world.jverify("run 1 --json").exits(0).json()["config"], "copy");
    // Once it is known whose it is, neither a repeat nor a new head depends on GitHub.
    github.state().silent_on = Some("/");
    world.jverify("run 1").exits(0).never_says("did not answer");
    (github.state().silent_on, _) = (None, world.pull(1).file("a", "new").push());
    github.state().failures.push_back((500, String::new()));
    assert_eq!(world.jverify("run 1 --json").exits(0).json()["trusted"], true);
}

#[test]
fn a_short_rate_limit_is_waited_out_and_a_long_one_silences_later_commands() {
    let (world, github) = world();
    github.state().failures.push_back((429, "retry-after: 1\r\n".into()));
    world.jverify("tasks 1").exits(0).says("Title 1").never_says("rate limit");

    github.state().failures.push_back((403, "x-ratelimit-remaining: 0\r\nx-ratelimit-reset: 4000000000\r\n".into()));
    for _ in 0..2 {
        world.jverify("tasks 1").exits(0).says("rate limit");
    }
    assert_eq!(github.state().log.iter().map(|line| &line[..3]).collect::<Vec<_>>(), ["429", "200", "403"]);
}

#[test]
fn a_rename_is_followed_and_a_redirect_to_another_server_is_not() {
    let (world, github) = world();
    let other = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    other.set_nonblocking(true).unwrap();
    github.state().failures.push_back((301, format!("location: http://{}/\r\n", other.local_addr().unwrap())));
    world.jverify("tasks 1").exits(0).says("did not answer: 301");
    assert!(other.accept().is_err());

    github.state().renamed = Some("acme/store");
    world.jverify("tasks 1").exits(0).says("Title 1");
}

#[test]
fn a_dot_is_the_branchs_open_pull_request_and_clean_knows_a_rebase_merge() {
    let (world, github) = world();
    for (number, state) in [(2, "closed"), (3, "closed"), (4, "closed")] {
        world.fork(number).file("a", &number.to_string()).push();
        github.pull(number, json!({ "state": state, "head": { "ref": "pr-1" } }));
    }
    Outcome::of(world.program("git").args(["-C", "clone", "switch", "-c", "pr-1", "origin/main"])).exits(0);
    assert_eq!(tasks(&world, ".")["pr"], 1);

    world.jverify("run 1").exits(0);
    world.jverify("clean --merged").exits(0).says("nothing to remove");
    github.pull(1, json!({ "state": "closed", "merged": true }));
    world.jverify("clean --merged").exits(0).says("removed PR 1");
}
