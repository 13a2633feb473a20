//! A pull request from a fork is given nothing, and does not grade itself.

use serde_json::json;

use crate::support::{BUSYBOX, Outcome, World, recipe, write};

const NOTHING: &str = "the base's recipe\n";
const EVERYTHING: &str = "its own recipe\nconfig.toml\ntool.conf\ntoken\nvariable\n";

/// A recipe that says whose it is, and then each thing that it was given.
fn reporting(whose: &str) -> String {
    let run = format!(
        "echo \"{whose} recipe\"; ls $JACKIN_CONFIG_DIR; test -z \"$TOOL_DIR\" || ls $TOOL_DIR
         ! grep -qr hush-hush $JACKIN_CONFIG_DIR || echo token; test -z \"$GRANTED\" || echo variable"
    );
    recipe(BUSYBOX, &format!("[[task]]\nname = 'report'\nrun = '''{run}'''"))
}

/// A world whose operator grants all that can be granted.
fn generous() -> World {
    let world = World::new(&reporting("the base's"));
    write(&world.path("user/.config/jackin/config.toml"), "[env]\nTOKEN = 'hush-hush'\n");
    write(&world.path("user/tool/tool.conf"), "");
    world.settings("config = 'copy'\nenv = ['GRANTED']\nsecrets = true\nconfig_dirs = { TOOL_DIR = '~/tool' }");
    world
}

fn fork(world: &World, content: &str) -> String {
    world.fork(1).file("jackin.tasks.toml", &reporting("its own")).file("content", content).push()
}

fn jverify(world: &World, line: &str) -> Outcome {
    Outcome::of(world.command(&line.split(' ').collect::<Vec<_>>()).env("GRANTED", "granted-value"))
}

#[test]
fn a_branch_of_the_repository_gets_its_own_recipe_and_every_grant() {
    let world = generous();
    world.pull(1).file("jackin.tasks.toml", &reporting("its own")).push();

    jverify(&world, "run 1").exits(0).prints(EVERYTHING).never_says("untrusted");
}

#[test]
fn a_fork_gets_a_blank_config_no_grant_and_the_bases_recipe() {
    let world = generous();
    fork(&world, "");

    jverify(&world, "run 1").exits(0).prints(NOTHING).says("untrusted");
    jverify(&world, "run 1 --config copy").exits(0).prints(NOTHING).says("--trust");
    jverify(&world, "shell 1 -- env").exits(0).never_says("granted-value");
    let report = jverify(&world, "run 1 --json").exits(0).json();
    assert_eq!((&report["config"], &report["recipe_changed"]), (&json!("blank"), &json!(true)));
}

#[test]
fn a_fork_cannot_bring_the_only_recipe() {
    let world = World::without_recipe();
    let head = fork(&world, "");

    world.jverify("run 1").exits(2).prints("").says(&format!("--trust {head}"));
}

#[test]
fn trust_holds_for_that_one_commit() {
    let world = generous();
    let read = fork(&world, "harmless");
    jverify(&world, "run 1").exits(0).prints(NOTHING);

    jverify(&world, &format!("run 1 --trust {read}")).exits(0).prints(EVERYTHING);
    jverify(&world, "run 1").exits(0).prints(EVERYTHING);

    let unread = fork(&world, "something else");
    jverify(&world, "run 1").exits(0).prints(NOTHING);
    jverify(&world, &format!("run 1 --trust {read}")).prints(NOTHING).says(&unread);
}

#[test]
fn trust_takes_only_a_commit_id() {
    let world = generous();
    let head = fork(&world, "");

    for vague in ["HEAD", "refs/pull/1/head", &head[..3]] {
        jverify(&world, &format!("run 1 --trust {vague}")).exits(2).prints("").says(&head);
    }
}

#[test]
fn when_trust_falls_the_bundle_is_remade_with_default_settings() {
    let world = generous();
    world.pull(1).file("jackin.tasks.toml", &reporting("its own")).push();
    jverify(&world, "run 1 --role smith").exits(0).prints(EVERYTHING);
    let hoard = "mkdir target; for folder in target $HOME $JACKIN_HOME_DIR /tmp; do touch $folder/hoard; done";
    world.inside(1, hoard).exits(0);

    fork(&world, "");
    jverify(&world, "run 1").exits(0).prints(NOTHING).says("no longer trusted");
    let search = "echo \"[$JVERIFY_ROLE]\"; find . $HOME $JACKIN_HOME_DIR /tmp -name hoard";
    world.inside(1, search).exits(0).prints("[]\n");
}

#[test]
fn what_an_untrusted_head_left_never_meets_a_grant() {
    let world = generous();
    fork(&world, "unread");
    world.inside(1, "mkdir target; touch target/planted $HOME/planted /tmp/planted").exits(0);

    let read = fork(&world, "harmless");
    jverify(&world, &format!("run 1 --trust {read}")).exits(0).prints(EVERYTHING);
    world.inside(1, "find . $HOME /tmp -name planted").exits(0).prints("");
}
