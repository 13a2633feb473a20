//! `queue`.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{BUSYBOX, World, eventually, recipe};

/// PR 2 fails, and 4 changes nothing that a task claims.
fn world() -> World {
    let tasks = "[[task]]\nname = 'build'\nrun = 'mkdir -p target; touch target/built'\nbuild = true\npaths = ['check']
        [[task]]\nname = 'check'\nrun = 'sh check'\npaths = ['check']";
    let world = World::new(&recipe(BUSYBOX, tasks));
    for (number, file, text) in [(1, "check", "sleep 1"), (2, "check", "false"), (3, "check", "true"), (4, "notes", "")]
    {
        world.pull(number).file(file, text).push();
    }
    world
}

fn column(documents: &Value, key: &str) -> Value {
    documents.as_array().unwrap().iter().map(|document| document[key].clone()).collect()
}

#[test]
fn each_pr_gets_its_own_verdict_from_the_warm_base_and_an_error_stops_no_other() {
    let world = world();
    let documents = world.jverify("queue 1 99 2 3 4 1 --json").exits(1).says("5 PRs in").json();
    assert_eq!(column(&documents, "pr"), json!([1, 99, 2, 3, 4]));
    assert_eq!(column(&documents, "verdict"), json!(["passed", "none", "failed", "passed", "none"]));
    let main = world.git(&["rev-parse", "origin/main"]);
    assert_eq!(column(&documents, "warm_base"), json!([main, null, main, main, null]));
    crate::support::has(&documents[1]["error"]["message"], &["no pull request 99"]);

    let table = world.jverify("queue 2 3").exits(1).says("1 passed, 1 failed, 0 with no verdict").stdout;
    assert!(
        table.starts_with("#2  failed") && table.contains(", at check: Change") && table.contains("\n#3  passed"),
        "{table}"
    );
    for (line, code) in [("queue 3 4", 0), ("queue 3 99", 3), ("queue 4", 5), ("queue", 2), ("queue --open", 2)] {
        world.jverify(line).exits(code);
    }
}

#[test]
fn github_chooses_by_state_label_and_review_request() {
    let mut world = world();
    let github = world.on_github();
    github.pull(1, json!({ "state": "closed", "labels": [{ "name": "ready" }] }));
    github.pull(2, json!({ "labels": [{ "name": "Ready" }], "requested_reviewers": [{ "login": "other" }] }));
    github.pull(3, json!({ "labels": [{ "name": "ready" }, { "name": "small" }] }));
    github.pull(4, json!({ "requested_reviewers": [{ "login": "reviewer" }] }));
    for (flags, expected) in [
        ("--open", json!([2, 3, 4])),
        ("--label ready", json!([2, 3])),
        ("--label ready --label small", json!([3])),
        ("--review-requested", json!([4])),
        ("--review-requested --label small", json!([])),
    ] {
        assert_eq!(column(&world.jverify(&format!("queue --json {flags}")).json(), "pr"), expected, "{flags}");
    }
}

#[test]
fn no_more_than_the_given_number_run_at_once_and_ctrl_c_ends_them_all() {
    let world = world();
    (1..=3)
        .for_each(|number| drop(world.pull(number).file("check", &format!("touch ~/began; sleep 60{number}")).push()));
    let queue = world.start("queue 1 2 3 --jobs 2 --json");
    let began = || {
        walkdir::WalkDir::new(world.path("home/repos"))
            .into_iter()
            .flatten()
            .filter(|it| it.file_name() == "began")
            .count()
    };
    eventually("two run", || began() == 2);
    let documents = queue.signal(Signal::INT).finish().exits(130).json();
    assert_eq!((column(&documents, "verdict"), began()), (json!(["none", "none", "none"]), 2));
    world.inside(1, "ps").never_says("sleep 601");
}
