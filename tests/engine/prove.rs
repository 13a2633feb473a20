//! `prove`, with cargo.

use serde_json::json;

use crate::findings::cargo_world;

#[test]
fn it_tells_an_assertion_from_a_compile_error_and_from_a_test_that_shows_nothing() {
    let world = cargo_world("[[task]]\nname = 'test'\nrun = 'cargo test --offline --tests'");
    let prove = |code: &str, assertion: &str, exit| {
        let test = format!("#[test]\nfn it() {{\n    assert!({assertion});\n}}\n");
        world.pull(7).file("src/lib.rs", code).file("tests/it.rs", &test).push();
        let proof = world.jverify("prove 7 test --json").exits(exit).json();
        json!([proof["standing"], proof["failure"]])
    };
    let fixed = "pub fn total() -> u32 { 7 }\npub fn new() {}";
    assert_eq!(prove(fixed, "shop::total() == 7", 0), json!(["proven", "assertion"]));
    assert_eq!(prove(fixed, "shop::new() == ()", 0), json!(["proven", "compile"]));
    assert_eq!(prove(fixed, "shop::total() > 0", 1), json!(["passes_without_the_change", null]));
    assert_eq!(prove(fixed, "shop::total() == 0", 1), json!(["fails_on_the_head", null]));

    world.pull(7).file("src/lib.rs", "#[test]\nfn inline() {}\n").push();
    world.jverify("prove 7 test").says("cannot tell").says("cannot separate tests from code in: src/lib.rs").exits(5);
}

#[test]
fn the_recipe_names_the_tests_and_a_red_base_proves_nothing() {
    let world = crate::running::world_with("tests = ['*.check']\ntask = [{ name = 'test', run = 'sh sum.check' }]");
    world.pull(7).file("sum.check", "test -e fix").file("fix", "").push();
    world.jverify("prove 7 test").exits(3).says("fails on the plain base too");
    world.main().file("sum.check", "true").push();
    world.pull(7).file("sum.check", "test -e fix").file("fix", "").push();
    world.jverify("prove 7 test").exits(0).says("proven").says("test files: sum.check");
}
