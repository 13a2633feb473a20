//! Which files a pull request changes, which recipe applies, and so which tasks are relevant.

use serde_json::{Value, json};

use crate::support::{BUSYBOX, Outcome, World, recipe, write};

const PROJECT: &str = include_str!("../fixtures/project.toml");
const TWO_AREAS: &str = "task = [
    { name = 'code', run = 'echo code', paths = ['src/**'] },
    { name = 'prose', run = 'echo prose', paths = ['**/*.md'] },
]";

fn two_areas() -> World {
    World::new(&recipe(BUSYBOX, TWO_AREAS))
}

fn echoing(words: &str) -> String {
    recipe(BUSYBOX, &format!("task = [{{ name = 'say', run = 'echo {words}' }}]"))
}

#[track_caller]
fn tasks(world: &World, arguments: &str) -> Value {
    world.jverify(&format!("tasks --json {arguments}")).exits(0).json()
}

fn relevant(list: &Value) -> Vec<&str> {
    let tasks = list["tasks"].as_array().unwrap().iter();
    tasks.filter(|task| task["relevant"] == true).map(|task| task["name"].as_str().unwrap()).collect()
}

#[test]
fn a_docs_page_selects_the_docs_tasks_and_lists_them_first() {
    let world = World::new(PROJECT);
    let head = world.pull(1).file("docs/content/docs/guide.mdx", "# Guide\n").push();

    let list = tasks(&world, "1");
    assert_eq!(relevant(&list), ["docs-build", "docs"]);
    assert_eq!(list["head"], head);
    assert_eq!(list["changed"], json!(["docs/content/docs/guide.mdx"]));
    assert_eq!(list["unclaimed"], json!([]));
    let all = list["tasks"].as_array().unwrap();
    let names: Vec<_> = all.iter().map(|task| task["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["docs-build", "docs", "cli", "console", "test"]);
    assert!(all.iter().all(|task| !task["reason"].as_str().unwrap().is_empty()), "{list}");
}

#[test]
fn a_lockfile_selects_the_program_and_what_needs_it() {
    let world = World::new(PROJECT);
    world.pull(1).file("Cargo.lock", "version = 4\n").file("NOTICE", "ours\n").push();

    let list = tasks(&world, "1");
    assert_eq!(relevant(&list), ["cli", "console", "test"]);
    assert_eq!(list["unclaimed"], json!(["NOTICE"]));
}

#[test]
fn a_rename_out_of_src_counts_under_both_names() {
    let world = two_areas();
    world.main().file("src/old.rs", &"fn same() {}\n".repeat(20)).push();
    world.pull(1).script("mkdir attic; git mv src/old.rs attic/old.rs").push();

    let list = tasks(&world, "1");
    assert_eq!(list["changed"], json!(["attic/old.rs", "src/old.rs"]));
    assert_eq!(relevant(&list), ["code"]);
}

#[test]
fn a_name_that_git_would_quote_is_matched_and_checked_out_as_it_is() {
    let world = two_areas();
    world.pull(1).file("café \"x\".md", "accents\n").push();

    let list = tasks(&world, "1");
    assert_eq!(list["changed"], json!(["café \"x\".md"]));
    assert_eq!(relevant(&list), ["prose"]);
    world.inside(1, "cat 'café \"x\".md'").exits(0).prints("accents\n");
}

#[test]
fn the_last_of_three_thousand_changed_files_still_selects_its_task() {
    let world = two_areas();
    let many = "mkdir data; for n in $(seq 2999); do : >data/$n; done";
    world.pull(1).script(many).file("src/last.rs", "").push();

    let list = tasks(&world, "1");
    assert_eq!(list["changed"].as_array().unwrap().len(), 3000);
    assert_eq!(list["unclaimed"].as_array().unwrap().len(), 2999);
    assert_eq!(relevant(&list), ["code"]);
}

#[test]
fn what_the_base_gained_since_is_no_change_of_the_pull_request() {
    let world = two_areas();
    world.pull(1).file("guide.md", "new\n").push();
    world.main().file("src/early.rs", "").push();
    assert_eq!(tasks(&world, "1")["changed"], json!(["guide.md"]));

    world.main().file("src/late.rs", "").push();
    let list = tasks(&world, "1");
    assert_eq!(list["changed"], json!(["guide.md"]));
    assert_eq!(relevant(&list), ["prose"]);
}

#[test]
fn a_pull_request_that_merged_its_base_in_changes_only_its_own_files() {
    let world = two_areas();
    let first = world.pull(1).file("guide.md", "new\n").push();
    assert_eq!(tasks(&world, "1")["changed"], json!(["guide.md"]));

    world.main().file("src/other.rs", "").push();
    world.pull(1).after(&first).script("git merge -q --no-edit origin/main").push();
    assert_eq!(tasks(&world, "1")["changed"], json!(["guide.md"]));
}

#[test]
fn a_merged_pull_request_keeps_its_own_changes() {
    let world = two_areas();
    let head = world.pull(1).file("guide.md", "new\n").push();
    world.main().file("src/before.rs", "").push();
    world.main().script(&format!("git merge -q --no-ff --no-commit {head}")).push();
    world.main().file("src/after.rs", "").push();

    let list = tasks(&world, "1");
    assert_eq!(list["head"], head);
    assert_eq!(list["changed"], json!(["guide.md"]));
    assert_eq!(relevant(&list), ["prose"]);
}

#[test]
fn a_pull_request_whose_branch_is_deleted_still_runs() {
    let world = two_areas();
    let head = world.pull(1).file("guide.md", "new\n").push();
    world.git(&["push", "--quiet", "origin", ":refs/heads/pr-1"]);

    let report = world.jverify("run 1 --json").exits(0).says("prose").json();
    assert_eq!((&report["head"], &report["verdict"]), (&json!(head), &json!("passed")));
}

#[test]
fn two_forks_that_both_call_their_branch_main_stay_apart() {
    let world = World::new(&recipe(BUSYBOX, "task = [{ name = 'show', run = 'cat README.md' }]"));
    let script = "for n in 1 2; do
        git clone -q origin.git fork-$n; cd fork-$n; echo fork $n >README.md; git commit -qam Mine
        git push -q origin main:refs/pull/$n/head; cd ..
    done";
    Outcome::of(world.program("sh").args(["-ec", script])).exits(0);

    world.jverify("run 1").exits(0).prints("fork 1\n");
    world.jverify("run 2").exits(0).prints("fork 2\n");
    world.jverify("run 1").exits(0).prints("fork 1\n");
}

#[test]
fn base_names_the_branch_to_compare_with() {
    let world = two_areas();
    let lower = world.pull(1).file("src/lower.rs", "").push();
    world.pull(2).after(&lower).file("upper.md", "").push();

    assert_eq!(tasks(&world, "2")["changed"], json!(["src/lower.rs", "upper.md"]));
    assert_eq!(tasks(&world, "2 --base pr-1")["changed"], json!(["upper.md"]));
    world.jverify("tasks 2 --base nowhere").exits(2).says("nowhere");

    world.jverify("run 2 --base pr-1").exits(0).prints("prose\n");
    world.jverify("run 2").exits(0).prints("prose\n").says("pr-1");
}

#[test]
fn a_pull_request_that_changes_nothing_selects_everything() {
    let world = two_areas();
    world.pull(1).push();

    let list = tasks(&world, "1");
    assert_eq!(list["changed"], json!([]));
    assert_eq!(relevant(&list), ["code", "prose"]);
}

#[test]
fn a_changed_recipe_is_flagged_and_selects_everything() {
    let world = two_areas();
    world.pull(1).script("sed -i 's/echo code/echo new code/' jackin.tasks.toml").push();

    assert_eq!(relevant(&tasks(&world, "1")), ["code", "prose"]);
    world.jverify("run 1").exits(0).prints("new code\nprose\n").says("changes the recipe");
    assert_eq!(world.jverify("run 1 --json").exits(0).json()["recipe_changed"], true);
}

#[test]
fn a_head_older_than_the_recipe_uses_the_bases_with_a_notice() {
    let world = World::without_recipe();
    world.pull(1).file("guide.md", "").push();
    world.main().file("jackin.tasks.toml", &echoing("from the base")).push();

    world.jverify("run 1").exits(0).prints("from the base\n").says("has no jackin.tasks.toml").says("on main");
    assert_eq!(world.jverify("run 1 --json").exits(0).json()["recipe_changed"], false);
}

#[test]
fn the_recipe_is_read_from_git_and_not_from_the_checkout() {
    let world = World::new(&echoing("committed"));
    world.pull(1).push();
    world.inside(1, "sed -i s/committed/edited/ jackin.tasks.toml").exits(0);

    world.jverify("run 1").exits(0).prints("committed\n");
}

#[test]
fn the_operators_recipe_wins_and_is_remembered_until_taken_back() {
    let world = World::new(&echoing("theirs"));
    world.pull(1).push();
    write(&world.path("mine.toml"), &echoing("mine"));

    world.jverify("run 1 --recipe ../mine.toml").exits(0).prints("mine\n");
    write(&world.path("mine.toml"), &echoing("mine again"));
    let mut elsewhere = world.command(&["run", "1", "-R", "origin.git"]);
    Outcome::of(elsewhere.current_dir(world.path(""))).exits(0).prints("mine again\n").says("mine.toml");
    world.jverify("run 1 --recipe=").exits(0).prints("theirs\n");
}

#[test]
fn tasks_needs_no_engine() {
    let world = two_areas();
    world.pull(1).file("src/lib.rs", "").push();

    let nowhere = format!("unix://{}", world.path("no-engine.sock").display());
    let outcome = Outcome::of(world.command(&["tasks", "1"]).env("DOCKER_HOST", nowhere)).exits(0).says("src/lib.rs");
    let place = |name| outcome.stdout.find(name).unwrap();
    assert!(place("code") < place("prose"), "{}", outcome.stdout);
}

#[test]
fn a_setting_given_to_tasks_is_remembered_for_the_run() {
    let world = World::new(&echoing("theirs"));
    world.pull(1).push();
    write(&world.path("mine.toml"), &echoing("mine"));

    world.jverify("tasks 1 --recipe ../mine.toml").exits(0).says("mine.toml");
    world.jverify("run 1").exits(0).prints("mine\n");
}
