//! `run --compare`, and results as files.

use serde_json::{Value, json};

use crate::support::{BUSYBOX, DEBIAN, World, eventually, free_port, get, recipe};

fn labels(report: &Value) -> Value {
    let label = |task: &Value| json!([task["name"], task["status"], task["base_status"], task["comparison"]]);
    report["tasks"].as_array().unwrap().iter().map(label).collect()
}

#[test]
fn a_failure_is_new_already_failing_or_flaky() {
    let tasks = "task = [{ name = 'new', run = 'test ! -e broken' }, { name = 'old', run = 'false' },
        { name = 'flaky', run = 'test -e ~/tried || ! touch ~/tried' }, { name = 'fine', run = 'true' }]";
    let world = crate::running::world_with(tasks);
    world.pull(7).file("broken", "").push();
    // The base that counts is where the pull request left it.
    world.main().file("broken", "").push();
    let outcome = world.jverify("run 7 --compare --json").exits(1).says("old: already failing");
    let expected = json!([
        ["new", "failed", "passed", "new"],
        ["old", "failed", "failed", "already_failing"],
        ["flaky", "failed", "failed", "flaky"],
        ["fine", "passed", null, null]
    ]);
    assert_eq!(labels(&outcome.json()), expected);
    let blamed: Vec<_> = outcome.json()["findings"].as_array().unwrap().iter().map(|it| it["task"].clone()).collect();
    assert_eq!(blamed, ["new"]);
    assert_eq!(world.jverify("status 7 --json").json()["bundles"][0]["last_run"]["run_id"], outcome.json()["run_id"]);

    world.jverify("clean 7").exits(0);
    assert!(world.labelled("container").is_empty());
}

#[test]
fn a_task_that_the_pull_request_adds_is_not_excused_by_the_base() {
    let world = World::new(&recipe(BUSYBOX, "[[task]]\nname = 'a'\nrun = 'true'"));
    let added = recipe(BUSYBOX, "[[task]]\nname = 'b'\nrun = 'sh check'");
    world.pull(7).file("jackin.tasks.toml", &added).file("check", "false").push();
    assert_eq!(
        labels(&world.jverify("run 7 --compare --json").exits(1).json()),
        json!([["b", "failed", "skipped", "new"]])
    );
}

#[test]
fn each_test_is_compared_by_itself() {
    let world = World::new(&recipe(DEBIAN, "[[task]]\nname = 'test'\nrun = 'python3 -B -m unittest'"));
    let tests = |new| {
        format!(
            "import unittest\nclass T(unittest.TestCase):\n def test_old(self): self.fail()\n def test_new(self): self.assertTrue({new})\n"
        )
    };
    world.main().file("test_it.py", &tests("True")).push();
    world.pull(7).file("test_it.py", &format!("# moved\n{}", tests("False"))).push();
    let report = world.jverify("run 7 --compare --json").exits(1).json();
    assert_eq!(report["tasks"][0]["tests"], json!({ "test_new": "new", "test_old": "already_failing" }));
    // One more failing test is the pull request's doing, though the task was red before.
    assert_eq!(labels(&report), json!([["test", "failed", "failed", "new"]]));
    assert_eq!(crate::findings::places(&report), ["test test_it.py:5"]);
}

#[test]
fn junit_and_markdown_have_the_same_results() {
    let tasks = r#"task = [{ name = 'bad', run = 'printf "README.md:1:1: error: <a> & \001"; false' },
        { name = 'good', run = 'true' }, { name = 'other', run = 'true', paths = ['none'] }]"#;
    let world = crate::running::world_with(tasks);
    world.jverify("run 7 --junit ../out.xml --markdown ../out.md").exits(1);
    let read = |name| std::fs::read_to_string(world.path(name)).unwrap();
    let (xml, page) = (read("out.xml"), read("out.md"));
    assert!(xml.contains(r#"tests="3" failures="1" errors="0" skipped="1""#) && !xml.contains('\x01'), "{xml}");
    assert!(xml.contains("README.md:1: &lt;a&gt; &amp;"), "{xml}");
    for words in ["`bad` failed", "`good` passed", "`other` did not run", "at `README.md:1`", "`jverify run 7 bad`"] {
        assert!(page.contains(words), "{page}");
    }
    world.jverify("run 7 good --junit nowhere/out.xml").exits(3).says("nowhere/out.xml");
}

#[test]
fn failures_are_compared_while_a_server_stays_up() {
    let port = free_port();
    let server =
        format!("{{ name = 'docs', run = 'httpd -f -p {port}', serve.ready = 'http://localhost:{port}/README.md' }}");
    let world = crate::running::world_with(&format!("task = [{{ name = 'test', run = 'test ! -e src' }}, {server}]"));
    let mut running = world.start("run 7 test docs --compare --no-open --json");
    eventually("it has compared", || running.so_far().stderr.contains("test: new (on the base: passed)"));
    assert_eq!(get(port, "/README.md"), b"hello\n");
    let report = running.signal(rustix::process::Signal::INT).finish().exits(1).json();
    assert_eq!(report["tasks"][0]["comparison"], "new");
}
