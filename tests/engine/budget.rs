//! The disk budget, and what `status` says of the disk.

use crate::support::{BUSYBOX, World, recipe};

const TEN_MEGABYTES: &str =
    "task = [{ name = 'build', run = 'mkdir -p target; head -c 10000000 /dev/zero >target/big', build = true }]";

fn world() -> World {
    let world = World::new(&recipe(BUSYBOX, TEN_MEGABYTES));
    (1..=4).for_each(|number| drop(world.pull(number).file("README.md", &number.to_string()).push()));
    world
}

fn bundles(world: &World) -> Vec<u64> {
    let status = world.jverify("status --json").exits(0).json();
    status["bundles"].as_array().unwrap().iter().map(|bundle| bundle["pr"].as_u64().unwrap()).collect()
}

#[test]
fn status_shows_what_bundles_bases_and_the_mirror_take() {
    let world = world();
    world.jverify("warm").exits(0);
    world.jverify("run 1").exits(0);
    let status = world.repository_status();
    let megabytes =
        ["bundle_bytes", "warm_bytes", "mirror_bytes"].map(|key| status[key].as_u64().unwrap().div_ceil(1_000_000));
    assert_eq!(megabytes, [11, 11, 1]);

    world.inside(1, "cp target/big target/bigger").exits(0);
    world.jverify("status").exits(0).says("bundles 20.").says("warm bases 10.").says("of a budget of");
}

#[test]
fn the_longest_idle_bundle_is_evicted_after_its_edits_are_saved_and_a_busy_one_never() {
    let world = world();
    world.settings("disk = '35 MB'");
    world.jverify("run 1").exits(0);
    let mut shell = world.command(&["shell", "1", "--", "sh", "-c", "echo attached; cat"]);
    let _shell = crate::support::Running::start(&mut shell).until("attached");
    world.jverify("run 2").exits(0);
    world.inside(2, "echo precious >notes").exits(0);
    world.jverify("run 3").exits(0).never_says("evicted");

    let outcome = world.jverify("run 4").exits(0).says("evicted PR 2").says("budget of 35.0 MB");
    let patch = outcome.stderr.split_whitespace().find(|word| word.ends_with(".patch")).unwrap();
    assert!(std::fs::read_to_string(patch).unwrap().contains("+precious"));
    assert_eq!((bundles(&world), world.labelled("container").len()), (vec![1, 3, 4], 3));
}

#[test]
fn an_evicted_bundle_keeps_its_settings() {
    let world = world();
    world.settings("disk = '15 MB'");
    world.jverify("run 1 --network none").exits(0);
    world.jverify("run 2").exits(0).says("evicted PR 1");
    world.inside(1, "ls /sys/class/net; ls target").exits(1).prints("lo\n");
}

#[test]
fn an_older_base_is_evicted_and_what_was_just_used_is_not() {
    let world = world();
    world.jverify("warm").exits(0);
    let newer = world.main().file("other", "").push();
    world.settings("disk = '1 MB'");
    world.jverify("warm").exits(0).says("evicted a warm base");

    assert_eq!(world.jverify("run 1 --json").exits(0).never_says("evicted").json()["warm_base"], newer);
    assert_eq!(bundles(&world), [1]);
}
