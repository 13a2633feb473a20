//! Findings from real compilers and test runners, and from reports.

use serde_json::Value;

use crate::running::world_with;
use crate::support::{DEBIAN, RUST, World, recipe};

/// Each finding's kind and place.
pub fn places(report: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap_or("-").to_owned();
    let place = |it: &Value| format!("{} {}:{}", text(&it["kind"]), text(&it["path"]), it["line"]);
    report["findings"].as_array().unwrap().iter().map(place).collect()
}

/// Main has crate `shop`, whose `total` gives 8.
pub fn cargo_world(tasks: &str) -> World {
    let world = World::new(&recipe(RUST, tasks));
    let manifest = "[package]\nname = 'shop'\nedition = '2024'";
    let code = "pub fn total() -> u32 {\n    8\n}\n";
    world.main().file("Cargo.toml", manifest).file(".gitignore", "target\nCargo.lock").file("src/lib.rs", code).push();
    world
}

#[test]
fn rustc_clippy_rustfmt_and_cargo_test() {
    let world = cargo_world(
        "task = [{ name = 'lint', run = 'cargo clippy --offline -- -D warnings' }, { name = 'test', run = 'cargo test --offline --lib' },
            { name = 'format', run = 'cargo fmt --check', fix = 'cargo fmt' }]",
    );
    let review = |code: &str| {
        world.pull(7).file("src/lib.rs", code).push();
        world.jverify("review 7 --json").exits(1).json()
    };
    // Both tasks compile it, and it is said once.
    let report = review("pub fn total() -> u32 {\n    \"8\"\n}\n");
    assert_eq!((places(&report), &report["findings"][0]["rule"]), (vec!["error src/lib.rs:2".into()], &"E0308".into()));

    let report =
        review("pub fn total() -> u32 {\n    return 8;\n}\n#[test]\nfn sums() {\n    assert_eq!(total(),7);\n}\n");
    assert_eq!(places(&report), ["lint src/lib.rs:2", "test src/lib.rs:6", "format src/lib.rs:6"]);
    let [lint, test, format] = [0, 1, 2].map(|at| &report["findings"][at]);
    assert_eq!([&lint["rule"], &lint["advice"]], ["clippy::needless_return", "remove `return`"]);
    assert_eq!([&test["test"], &test["command"]], ["sums", "jverify run 7 test"]);
    assert_eq!(format["suggestion"], "    assert_eq!(total(), 7);\n");
}

#[test]
fn gcc_from_a_subfolder_blames_only_warnings_on_new_lines() {
    let world = World::new(&recipe(DEBIAN, "[[task]]\nname = 'cc'\ncwd = 'lib'\nrun = 'gcc -Wall -fsyntax-only a.c'"));
    let old = "void f(void) { int old; }\n";
    world.main().file("lib/a.c", old).push();
    world.pull(7).file("lib/a.c", &format!("{old}void g(void) {{ int new; }}\n")).push();
    assert_eq!(places(&world.jverify("review 7 --json").exits(0).json()), ["warning lib/a.c:2"]);
    world.pull(7).file("lib/a.c", &format!("\n{old}int g(void) {{ return nothing; }}\n")).push();
    assert_eq!(places(&world.jverify("review 7 --json").exits(1).json())[0], "error lib/a.c:3");
}

#[test]
fn a_fault_that_one_task_warns_of_and_another_refuses_is_said_once_as_refused() {
    let tasks =
        "task = [{ name = 'build', run = 'gcc -Wall -c a.c' }, { name = 'lint', run = 'gcc -Wall -Werror -c a.c' }]";
    let world = World::new(&recipe(DEBIAN, tasks));
    world.main().file("a.c", "").push();
    world.pull(7).file("a.c", "void f(void) { int new; }\n").push();
    assert_eq!(places(&world.jverify("review 7 --json").exits(1).json()), ["error a.c:1"]);
}

#[test]
fn a_report_counts_only_when_this_run_wrote_it_inside_the_checkout() {
    let world = world_with("task = [{ name = 'test', run = 'sh write; false', report = 'out' }]");
    let junit =
        r#"<testsuite><testcase name="t" file="README.md" line="1"><failure message="no"/></testcase></testsuite>"#;
    let sarif = r#"{"runs": [{"results": [{"level": "error", "message": {"text": "no"}, "locations":
        [{"physicalLocation": {"artifactLocation": {"uri": "README.md"}, "region": {"startLine": 1}}}]}]}]}"#;
    let cases = [
        (junit, "cp saved out", "test README.md:1"),
        (sarif, "cp saved out", "lint README.md:1"),
        (junit, "rm -f out; ln -s saved out", "task -:null"),
        (junit, "rm -f out; mkfifo out", "task -:null"),
        (junit, "rm -f out; cp saved out; touch -d 2020-01-01 out", "task -:null"),
    ];
    for (report, script, expected) in cases {
        world.pull(7).file("saved", report).file("write", script).push();
        assert_eq!(places(&world.jverify("run 7 --json --markdown ../page").exits(1).json()), [expected]);
    }
}
