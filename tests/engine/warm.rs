//! Warm bases: how they come to be, which one is copied, and what happens without one.

use rustix::process::Signal;

use crate::support::{BUSYBOX, DEBIAN, World, eventually, recipe, write};

/// Each build adds the README's text to a list in the cache, so the list tells what a checkout started from.
const BUILD: &str = "[[task]]
name = 'build'
build = true
run = 'sh hook.sh; mkdir -p target; cat README.md >>target/built; cat target/built'
";

fn world() -> World {
    let world = World::new(&recipe(BUSYBOX, BUILD));
    world.main().file("README.md", "base\n").file("hook.sh", "").push();
    for (number, text) in [(1, "one\n"), (2, "two\n"), (3, "three\n")] {
        world.pull(number).file("README.md", text).push();
    }
    world
}

fn until_the_background_is_done(world: &World) {
    eventually("the warming ends", || world.repository_status()["warming"] == false);
}

#[test]
fn the_first_pr_builds_cold_and_the_second_starts_warm_with_no_word_from_the_operator() {
    let world = world();
    world.jverify_at_a_desk("run 1").exits(0).prints("one\n").says("started cold").says("in the background");
    until_the_background_is_done(&world);

    let base = world.git(&["rev-parse", "origin/main"]);
    world.jverify_at_a_desk("run 2").exits(0).prints("base\ntwo\n").says(&base[..7]).never_says("in the background");
    until_the_background_is_done(&world);
    assert_eq!(world.jverify("run 3 --json").exits(0).json()["warm_base"], base);
    assert_eq!(world.labelled("container").len(), 3);
}

#[test]
fn a_base_that_has_moved_is_not_warmed_again_within_the_hour() {
    let world = world();
    world.jverify("warm").exits(0);
    world.main().file("README.md", "later\n").push();
    world.jverify_at_a_desk("run 1").exits(0).prints("base\none\n").never_says("in the background");
    until_the_background_is_done(&world);
    assert_eq!(world.repository_status()["warm_bases"].as_array().unwrap().len(), 1);
}

#[test]
fn ci_the_setting_and_a_fresh_cache_each_keep_the_background_quiet() {
    let world = world();
    world.jverify("run 1").exits(0).never_says("in the background");
    world.jverify_at_a_desk("run 2 --cache fresh").exits(0).never_says("in the background");
    world.settings("warm = false");
    world.jverify_at_a_desk("run 3").exits(0).never_says("in the background");
    let status = world.repository_status();
    assert_eq!((&status["warming"], &status["warm_bytes"]), (&false.into(), &0.into()));
}

#[test]
fn nothing_that_one_pr_writes_shows_in_another_or_in_the_base() {
    let world = world();
    world.jverify("warm").exits(0);
    // The first takes the spare, and the others are copied.
    for number in [1, 2] {
        world.jverify(&format!("run {number}")).exits(0);
        world.inside(number, "echo mine | tee -a target/built target/new ~/new hook.sh").exits(0);
    }
    world.jverify("run 3").exits(0).prints("base\nthree\n");
    world.inside(3, "ls target; ls ~; cat hook.sh").exits(0).prints("built\n");
}

#[test]
fn a_fresh_cache_takes_nothing_from_the_base() {
    let world = world();
    world.jverify("warm").exits(0);
    world.jverify("run 1 --cache fresh").exits(0).prints("one\n").says("fresh");
}

#[test]
fn the_nearest_of_a_few_bases_is_copied() {
    let world = world();
    let mut bases = Vec::new();
    for round in 0..4 {
        bases.push(world.main().file(&format!("a{round}"), "").file(&format!("b{round}"), "").push());
        world.jverify("warm").exits(0);
    }
    world.jverify("warm").exits(0).prints("").says("up to date");
    assert_eq!(world.repository_status()["warm_bases"].as_array().unwrap().len(), 3);

    for (number, base) in [(4, &bases[1]), (5, &bases[3])] {
        world.pull(number).after(base).file("README.md", "new\n").push();
        assert_eq!(world.jverify(&format!("run {number} --json")).exits(0).json()["warm_base"], *base);
    }
}

#[test]
fn a_slow_pr_from_behind_the_base_gets_its_fork_point_warmed_for_the_next_of_its_age() {
    let world = world();
    let fork_point = world.git(&["rev-parse", "origin/main"]);
    world.pull(1).file("hook.sh", "sleep 2").push();
    let tip = world.main().file("later", "").push();
    world.jverify("warm").exits(0);
    world.jverify_at_a_desk("run 1").exits(0).says("in the background");
    until_the_background_is_done(&world);

    world.pull(4).file("README.md", "new\n").push();
    for (number, base) in [(2, fork_point), (4, tip)] {
        assert_eq!(world.jverify(&format!("run {number} --json")).exits(0).json()["warm_base"], base);
    }
}

#[test]
fn a_base_is_built_with_no_config_and_no_grant() {
    let world = world();
    world.main().file("hook.sh", "echo \"[$TOKEN$(ls $JACKIN_CONFIG_DIR)]\"").push();
    write(&world.path("user/.config/jackin/config.toml"), "a = 1");
    world.settings("env = ['TOKEN']\nsecrets = true");
    crate::support::Outcome::of(world.command(&["warm"]).env("TOKEN", "hush")).exits(0).prints("[]\nbase\n");
}

#[test]
fn a_base_that_fails_to_build_means_a_cold_build_and_a_line() {
    let world = World::new(&recipe(BUSYBOX, &BUILD.replace("hook.sh;", "hook.sh || exit;")));
    world.main().file("hook.sh", "mkdir target; echo junk >target/built; false").push();
    world.pull(1).file("hook.sh", "").push();
    world.jverify("warm").exits(1);
    world
        .jverify("run 1")
        .exits(0)
        .prints("hello\n")
        .says("building cold: the warm base failed to build (jverify logs ");
    assert_eq!(world.labelled("container").len(), 1);
}

#[test]
fn a_base_of_another_image_means_a_cold_build_and_a_line() {
    let world = world();
    world.jverify("warm").exits(0);
    world.jverify(&format!("run 1 --image {DEBIAN}")).exits(0).prints("one\n").says("belongs to another image");
}

#[test]
fn a_base_that_is_half_made_means_a_cold_build_and_a_line() {
    let world = world();
    world.main().file("hook.sh", "mkdir target; echo junk >target/built; echo begun; sleep 600").push();
    let warming = world.start("warm").until("begun");
    world.jverify("run 1").exits(0).prints("one\n").says("still being built");
    warming.signal(Signal::KILL).finish();
    world.jverify("run 2").exits(0).prints("two\n").says("half-made");

    world.main().file("hook.sh", "").push();
    world.jverify("warm").exits(0).prints("base\n");
    world.jverify("run 3").exits(0).prints("base\nthree\n");
}

#[test]
fn cleaning_the_caches_ends_the_background_warm_and_leaves_nothing() {
    let world = world();
    world.main().file("hook.sh", "sleep 600").push();
    world.jverify_at_a_desk("run 1").exits(0);
    eventually("the warm's container is up", || world.labelled("container").len() == 2);
    world.jverify("status").exits(0).says("still being built");

    world.jverify("clean").exits(0).says("clean --caches");
    world.jverify("clean --caches").exits(0);
    assert!(world.labelled("container").is_empty() && world.labelled("network").is_empty());
    world.jverify("status --all").exits(0).never_says("warm");
}

#[test]
fn warm_says_what_it_cannot_warm() {
    let world = World::new(&recipe(BUSYBOX, "task = [{ name = 'ask', run = 'read a', interactive = true }]"));
    world.jverify("warm").exits(5).says("nothing to warm");
    world.jverify("warm ask").exits(2).says("waits for a person");
    world.jverify("warm aks").exits(2).says("did you mean `ask`");
}
