//! From an instance to a verdict, and what the screen looks like on the way.

use std::path::Path;

use expect_test::expect_file;
use regex::{Captures, Regex};
use serde_json::json;

use super::{reviewing, world};
use crate::running::world_with;
use crate::support::{BUSYBOX, World, eventually, get, is_listening, write};
use crate::terminal::tmux::Tmux;

fn everything_in(folder: &Path) -> Vec<(String, std::time::SystemTime, Vec<u8>)> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
    let describe = |path: &Path| {
        (
            path.display().to_string(),
            path.metadata().unwrap().modified().unwrap(),
            std::fs::read(path).unwrap_or_default(),
        )
    };
    entries.map(|entry| describe(entry.path())).collect()
}

#[test]
fn pick_review_fail_shell_refresh_pass_serve_and_quit() {
    let (mut world, _github) = world();
    let (opened, browser) = (world.path("opened"), world.path("browser"));
    write(&browser, &format!("#!/bin/sh\necho \"$1\" >>{}", opened.display()));
    world.variables.push(("BROWSER", browser.display().to_string()));
    let untouched = || ["user", "shop", "agent", "clone"].map(|folder| everything_in(&world.path(folder)));
    let before = untouched();

    let tmux = Tmux::start(&world, 100, 30);
    tmux.enter("jverify; echo code $?").until("branch   main").until("no open PR");
    assert!(!tmux.screen().contains("Pull request of") && !tmux.screen().contains("R review"));
    tmux.keys("Rj")
        .until("branch   pr-480")
        .until("main ← pr-480")
        .until("OPEN · checks passing · +135 -173")
        .until("R review");

    tmux.keys("R").until("Relevant to this PR").keys("a").until_row("cli", "passed").until_row("test", "failed");
    tmux.until("expected 7, got 8").until("1 passed, 1 failed");
    let run_id = Regex::new(r"run (\d{8}-\S+)").unwrap().captures(&tmux.screen()).unwrap()[1].to_owned();
    world.jverify(&format!("logs {run_id}")).exits(0).says("expected 7, got 8");

    tmux.keys("s")
        .until_prompt(480, "")
        .enter("echo $((6 * 7)) >notes; cat notes")
        .until("42\n")
        .enter("exit")
        .until_row("test", "failed");

    let head = world.pull(480).file("src/test.sh", "echo 'totals: 7'").file("docs/new.html", "fresh").push();
    tmux.until(&format!("stale: the head is now {}", &head[..9]));
    tmux.press("Enter").until_row("test", "running").until_row("test", "failed").until("stale");
    tmux.keys("r")
        .until("saved the edits")
        .until(&format!("#480 at {}", &head[..9]))
        .until_gone("stale")
        .until_row("test", "idle");

    tmux.keys("a").until_row("test", "passed").until_row("docs", "serving");
    let urls = || std::fs::read_to_string(&opened).unwrap_or_default();
    eventually("the page opens", || urls().ends_with("/new.html\n"));
    let port = url::Url::parse(urls().trim()).unwrap().port().unwrap();
    tmux.until("3 passed").keys("A").until_row("lint", "passed").until_row("docs", "serving").keys("o");
    eventually("the page opens again", || urls().lines().count() == 2);
    tmux.press("Escape").until("Bundles");
    assert_eq!(get(port, "/new.html"), b"fresh");

    tmux.keys("q").until("code 0");
    assert!(!is_listening(port) && !crate::servers::processes(&world).contains("httpd"));
    assert!(before == untouched());
}

#[test]
fn the_screens_at_two_sizes() {
    let (world, _github) = world();
    // What differs from run to run becomes as many dots.
    let varying = Regex::new(r"\d{8}-\d{6}-\w{6}|\b[0-9a-f]{9}\b|in \d+\.\ds +|folder   \S+ +").unwrap();
    for (columns, rows) in [(80, 24), (200, 50)] {
        let tmux = Tmux::start(&world, columns, rows);
        let check = |name: &str| {
            let screen =
                varying.replace_all(&tmux.screen(), |found: &Captures| ".".repeat(found[0].len())).into_owned();
            expect_file![format!("snapshots/{name}-{columns}x{rows}.txt")].assert_eq(&screen);
        };
        tmux.enter("jverify").until("#481 Reword").keys("j").until("checks passing").until_gone("looking up");
        check("browse");
        tmux.keys("R").until("Relevant").keys("a").until("1 failed").until_gone("working");
        check("review");
        tmux.keys("q").until("host>");
        world.jverify("clean").exits(0);
    }
}

#[test]
fn without_jackin_it_lists_worktrees_every_page_of_open_pull_requests_and_bundles() {
    let (world, github) = world();
    for folder in ["user/.jackin", "user/.config"] {
        std::fs::remove_dir_all(world.path(folder)).unwrap();
    }
    world.fork(7).file("a", "").push();
    world.fork(8).file("b", "").push();
    github.pull(7, json!({})).pull(8, json!({ "state": "closed", "merged_at": "2027-01-01T00:00:00Z" }));
    world.jverify("run 8 cli").exits(0);

    let tmux = Tmux::start(&world, 100, 30);
    tmux.enter("cd ../shop; jverify")
        .until_row("agent", "")
        .until_row("#7 Title 7", "")
        .until_row("#481", "draft")
        .until_row("#8", "passed");
    tmux.enter("/agent").until_gone("#7 Title").until("Add the surcharge once").press("Escape").until("#7 Title");
    tmux.enter("/title 8").until("MERGED").keys("R").until("Review · #8").until("MERGED").until_row("cli", "passed");
}

#[test]
fn without_credentials_an_instance_shows_its_branch_and_a_hint() {
    let (mut world, github) = world();
    world.variables.extend([("GH_TOKEN", String::new()), ("GH_PATH", "false".into())]);
    let tmux = Tmux::start(&world, 120, 30);
    tmux.enter("jverify")
        .until("agent-smith")
        .press("Down")
        .until("branch   pr-480")
        .until("branch only: for PR details, run `gh auth login`");
    assert!(!tmux.screen().contains("R review") && github.state().log.is_empty());
}

#[test]
fn a_silent_github_blocks_no_key_and_no_quit() {
    let (world, github) = world();
    github.state().silent_on = Some("/");
    let tmux = Tmux::start(&world, 100, 30);
    tmux.enter("jverify; echo code $?").until("looking up").keys("j").until("branch   pr-480").until("looking up");
    tmux.keys("?").until("filter the list").keys("?q").until("code 0");
}

#[test]
fn settings_are_remembered_and_arguments_reach_the_task() {
    let world = world_with(
        "task = [{ name = 'show', run = 'printf \"[%s]\" $JVERIFY_ROLE $JVERIFY_ROLE_BRANCH $(ls /sys/class/net)' }]",
    );
    let tmux = reviewing(&world, "show");
    tmux.keys("c").until("role branch").keys(" j jsmith\tnext\t ").until("< none >").press("Enter");
    tmux.until("config: blank · cache: fresh · role: smith@next")
        .keys("e")
        .enter("'a b' c")
        .until("[smith][next][lo][a b][c]");
    let status = &world.jverify("status --json").exits(0).json()["bundles"][0];
    assert_eq!([&status["config"], &status["cache"], &status["network"]], ["blank", "fresh", "none"]);
}

#[test]
fn no_recipe_gives_a_notice_and_still_a_shell_and_a_bad_one_shows_its_line() {
    let world = World::without_recipe();
    world.settings(&format!("image = '{BUSYBOX}'"));
    world.pull(7).push();
    let tmux = Tmux::start(&world, 100, 30);
    tmux.enter("jverify console 7")
        .until("no recipe in this repo")
        .keys("as")
        .until_prompt(7, "")
        .enter("exit")
        .until("no recipe in this repo");
    world.pull(7).file("jackin.tasks.toml", "\nbinn = []").push();
    tmux.keys("r").until("unknown key `binn`").until("jackin.tasks.toml:2");
}

#[test]
fn off_a_terminal_it_says_so() {
    World::without_recipe().jverify("console").exits(2).says("needs a terminal");
}

#[test]
fn it_lists_findings_compares_and_proves() {
    let world =
        world_with("task = [{ name = 'test', run = 'test ! -e broken || ! echo README.md:1:1: error: wrong' }]");
    world.pull(7).file("broken", "").push();
    let tmux = reviewing(&world, "test");
    tmux.press("Enter").until("1 finding; f lists them").keys("f").until("Error in test: README.md:1: wrong");
    tmux.keys("C").until("test: new (on the base: passed)").until_gone("working");
    tmux.keys("p").until("not proven: test fails on the PR's head");
}
