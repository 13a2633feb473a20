//! Which tasks run, in what order and with what, and the verdict that they add up to.

use serde_json::{Value, json};

use crate::support::{BUSYBOX, Outcome, World, docker, recipe};

/// A world whose PR 7 adds `src/new.c`, with these tasks in the busybox image.
pub fn world_with(tasks: &str) -> World {
    let world = World::new(&recipe(BUSYBOX, tasks));
    world.pull(7).file("src/new.c", "new\n").push();
    world
}

/// Those of the processes listed in the checkout's file `pids` that are still alive.
#[track_caller]
pub fn survivors(world: &World) -> usize {
    let script = "test -s pids; for pid in $(cat pids); do if [ -e /proc/$pid ]; then echo $pid; fi; done";
    world.inside(7, script).exits(0).stdout.lines().count()
}

#[track_caller]
fn task(report: &Value, name: &str) -> Value {
    let found = report["tasks"].as_array().unwrap().iter().find(|task| task["name"] == name);
    found.unwrap_or_else(|| panic!("no task {name} in {report:#}")).clone()
}

#[test]
fn the_exit_code_tells_passed_from_failed_from_nothing_ran() {
    let world = world_with(
        "task = [
            { name = 'good', run = 'echo fine', paths = ['docs/**'] },
            { name = 'bad', run = 'exit 3', paths = ['docs/**'] },
            { name = 'typo', run = 'no-such-program', paths = ['docs/**'] },
            { name = 'killed', run = 'kill -9 $$', paths = ['docs/**'] },
        ]",
    );
    world.jverify("run 7 good").exits(0).prints("fine\n").says("passed");
    for (name, code) in [("bad", 3), ("typo", 127), ("killed", 137)] {
        let report = world.jverify(&format!("run 7 {name} --json")).exits(1).json();
        assert_eq!((&report["verdict"], &task(&report, name)["exit_code"]), (&json!("failed"), &json!(code)));
    }
    world.jverify("run 7").exits(5).prints("").says("nothing ran").says("src/new.c");
    assert_eq!(world.jverify("run 7 --json").exits(5).json()["verdict"], "none");
}

#[test]
fn the_json_report_has_every_promised_field() {
    let world = World::new(&recipe(
        BUSYBOX,
        "task = [
            { name = 'good', run = 'true', paths = ['src/**'] },
            { name = 'bad', run = 'exit 9', paths = ['src/**'] },
            { name = 'docs', run = 'true', paths = ['docs/**'] },
        ]",
    ));
    let head = world.pull(7).file("src/new.c", "").file("NOTES", "").push();

    let report = world.jverify("run 7 --json").exits(1).json();
    let expected = json!({
        "pr": 7, "head": head, "edited": false, "recipe_changed": false, "config": "copy", "cache": "shared",
        "unclaimed": ["NOTES"], "verdict": "failed",
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&report[field], value, "{field} in {report:#}");
    }
    assert!(!report["run_id"].as_str().unwrap().is_empty());
    for (name, status, code) in
        [("good", "passed", json!(0)), ("bad", "failed", json!(9)), ("docs", "skipped", json!(null))]
    {
        let task = task(&report, name);
        assert_eq!((&task["status"], task.get("exit_code")), (&json!(status), Some(&code)), "{task}");
        assert!(task["seconds"].is_number(), "{task}");
    }
    assert_eq!(task(&report, "good").get("reason"), Some(&json!(null)));
    assert!(task(&report, "docs")["reason"].is_string());

    let listed = world.jverify("tasks 7 --json").exits(0).json();
    assert_eq!(listed["head"], head);
    assert_eq!((&listed["changed"], &listed["unclaimed"]), (&json!(["NOTES", "src/new.c"]), &json!(["NOTES"])));
    assert_eq!((&task(&listed, "good")["relevant"], &task(&listed, "docs")["relevant"]), (&json!(true), &json!(false)));
    assert!(task(&listed, "good")["reason"].as_str().unwrap().contains("src/"));
}

#[test]
fn the_build_set_goes_first_and_each_need_runs_once_before_its_task() {
    let world = world_with(
        "task = [
            { name = 'unit', run = 'echo unit', needs = ['data'] },
            { name = 'smoke', run = 'echo smoke', needs = ['data', 'cli'] },
            { name = 'data', run = 'echo data', needs = [] },
            { name = 'lib', run = 'echo lib', build = true },
            { name = 'cli', run = 'echo cli', build = true },
            { name = 'plain', run = 'echo plain' },
        ]",
    );
    world.jverify("run 7").exits(0).prints("lib\ncli\ndata\nunit\nsmoke\nplain\n");
    world.jverify("build 7").exits(0).prints("lib\ncli\n");
    world.jverify("run 7 plain").exits(0).prints("lib\ncli\nplain\n");
    world.jverify("run 7 unit data").exits(0).prints("data\nunit\n");
}

#[test]
fn a_failure_skips_what_needs_it_and_a_failed_build_skips_everything() {
    let world = world_with(
        "task = [
            { name = 'cli', run = 'echo cli; test ! -e broken', build = true },
            { name = 'data', run = 'echo data; false' },
            { name = 'unit', run = 'echo unit', needs = ['data'] },
            { name = 'coverage', run = 'echo coverage', needs = ['unit'] },
            { name = 'lint', run = 'echo lint', needs = [] },
        ]",
    );
    world.jverify("run 7").exits(1).prints("cli\ndata\nlint\n");
    let report = world.jverify("run 7 --json").exits(1).json();
    assert_eq!(task(&report, "coverage")["status"], "skipped");
    assert!(task(&report, "unit")["reason"].as_str().unwrap().contains("data"), "{report:#}");

    world.pull(7).file("broken", "").push();
    world.jverify("run 7").exits(1).prints("cli\n");
    let lint = task(&world.jverify("run 7 --json").exits(1).json(), "lint");
    assert!(lint["status"] == "skipped" && lint["reason"].as_str().unwrap().contains("cli"), "{lint}");
}

#[test]
fn a_once_task_runs_once_per_container_after_it_passes_and_whenever_it_is_named() {
    let world = world_with(
        "task = [
            { name = 'setup', run = 'echo setup; test -e /tmp/tried || { touch /tmp/tried; false; }', once = true },
            { name = 'unit', run = 'echo unit', needs = ['setup'] },
        ]",
    );
    world.jverify("run 7").exits(1).prints("setup\n");
    world.jverify("run 7").exits(0).prints("setup\nunit\n");
    world.jverify("run 7").exits(0).prints("unit\n");
    world.jverify("run 7 setup").exits(0).prints("setup\n");

    docker(&["rm", "--force", &world.labelled("container")[0]]);
    world.jverify("run 7").exits(1).prints("setup\n");
}

#[test]
fn all_runs_the_tasks_that_no_change_concerns() {
    let world = world_with(
        "task = [
            { name = 'code', run = 'echo code', paths = ['src/**'] },
            { name = 'manual', run = 'echo manual', paths = ['docs/**'] },
        ]",
    );
    world.jverify("run 7").exits(0).prints("code\n").says("manual");
    world.jverify("run 7 --all").exits(0).prints("code\nmanual\n");
    world.jverify("build 7").exits(5).prints("");
}

#[test]
fn arguments_reach_only_the_named_task_word_for_word() {
    let world = world_with(
        r#"task = [
            { name = 'cli', run = 'echo built', build = true },
            { name = 'appended', run = "printf '[%s]' # a comment\n" },
            { name = 'placed', run = 'printf "[%s]" "$@" last', needs = [] },
        ]"#,
    );
    let words = ["two words", "", "$HOME", "*", "it's \"x\"", "a;b\nc", "--json", "--", "é"];
    let shown: String = words.iter().map(|word| format!("[{word}]")).collect();
    let run = |name| Outcome::of(world.command(&["run", "7", name, "--"]).args(words));
    run("appended").exits(0).prints(&format!("built\n{shown}"));
    run("placed").exits(0).prints(&format!("{shown}[last]"));
}

#[test]
fn arguments_that_would_be_lost_are_refused() {
    let world = world_with(
        "task = [
            { name = 'one', run = 'echo $1' },
            { name = 'branchy', run = 'if true; then echo ran; fi' },
        ]",
    );
    for line in ["run 7 branchy -- x", "run 7 one -- x y", "run 7 -- x", "run 7 one branchy -- x", "run 7 --all -- x"] {
        world.jverify(line).exits(2).prints("");
    }
}

#[test]
fn a_task_that_times_out_fails_and_its_children_end() {
    let world = world_with(
        "[[task]]
        name = 'slow'
        run = 'sleep 600 & echo $$ $! >pids; setsid sleep 600 & echo $! >>pids; wait'
        timeout = '2s'
        [[task]]
        name = 'next'
        run = 'true'",
    );
    let report = world.jverify("run 7 --json").exits(1).json();
    let slow = task(&report, "slow");
    assert!(slow["status"] == "failed" && slow["reason"].as_str().unwrap().contains("timed out"), "{slow}");
    assert_eq!(task(&report, "next")["status"], "passed");
    assert_eq!(survivors(&world), 0);
}

#[test]
fn a_task_gets_its_folder_its_variables_and_the_recipes_path() {
    let world = World::new(&recipe(
        BUSYBOX,
        r#"path = ['tools']
        env = { SHARED = 'recipe', OWN = 'recipe', LITERAL = '$HOME' }
        task = [
            { name = 'inner', run = 'pwd; echo $SHARED $OWN $LITERAL; greet', cwd = 'web', env = { OWN = 'task' } },
            { name = 'outer', run = 'pwd; echo $OWN' },
        ]"#,
    ));
    world.pull(7).file("web/index.html", "").file("tools/greet", "#!/bin/sh\necho hello\n").push();
    world.jverify("run 7").exits(0).prints("/workspace/web\nrecipe task $HOME\nhello\n/workspace\nrecipe\n");
}

#[test]
fn without_a_terminal_an_interactive_task_runs_only_when_named() {
    let world = world_with(
        "task = [{ name = 'unit', run = 'echo unit' }, { name = 'menu', run = 'echo menu', interactive = true }]",
    );
    let menu = task(&world.jverify("run 7 --all --json").exits(0).json(), "menu");
    assert!(menu["status"] == "skipped" && menu["reason"].as_str().unwrap().contains("terminal"), "{menu}");
    world.jverify("run 7").exits(0).prints("unit\n");
    world.jverify("run 7 menu").exits(0).prints("menu\n");
}

#[test]
fn a_recipe_with_a_bom_and_crlf_line_ends_runs_the_same() {
    let tasks = "[[task]]\nname = 'lines'\nrun = '''\nif true; then\n  echo one \\\n    two\nfi\necho three\n'''\n\
                 [[task]]\nname = 'basic'\nrun = \"\"\"\necho four\necho five\n\"\"\"\n";
    let world = World::new(&format!("\u{feff}{}", recipe(BUSYBOX, tasks).replace('\n', "\r\n")));
    world.pull(7).file("new", "").push();
    world.jverify("run 7").exits(0).prints("one two\nthree\nfour\nfive\n");
}

#[test]
fn tasks_and_the_shell_share_one_container_and_environment_with_nothing_of_the_host() {
    // JVERIFY_EXEC marks the processes of one command, so it differs each time.
    let script = "touch /tmp/$$; hostname; id; pwd; env | grep -v ^JVERIFY_EXEC= | sort";
    let world =
        World::new(&recipe(BUSYBOX, &format!("env.COLOUR = 'blue'\ntask = [{{ name = 'show', run = '{script}' }}]")));
    let head = world.pull(7).file("new", "").push();
    let mut run = world.command(&["run", "7", "--role", "scout", "--role-branch", "next"]);
    let seen = Outcome::of(run.env("HOST_ONLY", "private")).exits(0).never_says("HOST_ONLY").stdout;

    let expected = ["COLOUR=blue", "JVERIFY_PR=7", "JVERIFY_ROLE=scout", "JVERIFY_ROLE_BRANCH=next", "/workspace"];
    for line in expected.into_iter().chain([format!("JVERIFY_HEAD={head}").as_str()]) {
        assert!(seen.lines().any(|seen| seen == line), "no {line} in\n{seen}");
    }
    for name in ["JVERIFY_BASE", "JACKIN_CONFIG_DIR", "JACKIN_HOME_DIR", "HOME"] {
        assert!(seen.contains(&format!("\n{name}=")), "no {name} in\n{seen}");
    }
    world.inside(7, "ls /tmp | wc -l").exits(0).prints("1\n");
    world.inside(7, script).exits(0).prints(&seen);
}

#[test]
fn a_container_removed_under_a_task_gives_no_verdict() {
    let world = world_with(
        "task = [{ name = 'quick', run = 'true' }, { name = 'slow', run = 'echo started >mark; sleep 600' }]",
    );
    world.jverify("run 7 quick").exits(0);
    let (mark, run) = (world.checkout(7).join("mark"), world.start("run 7 --json"));
    crate::support::eventually("the task starts", || mark.exists());
    docker(&["rm", "--force", &world.labelled("container")[0]]);

    let report = run.finish().exits(3).says("container").json();
    assert_eq!(report["verdict"], "none");
    assert_ne!(task(&report, "slow")["status"], "failed");
    world.jverify("run 7 quick").exits(0);
}
