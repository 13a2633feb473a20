//! What `clean` removes, what it keeps, and what it reports.

use std::path::PathBuf;
use std::process::Command;

use jverify::base::disk::Lock;

use crate::images::world_building;
use crate::locking::attach_shell;
use crate::running::world_with;
use crate::support::{Outcome, World, docker, write};

const TASKS: &str = "task = [
    { name = 'quick', run = 'true' },
    { name = 'fill', run = 'mkdir -p target; head -c 3000000 /dev/urandom >target/big' },
    { name = 'gated', run = 'echo started; until [ -e go ]; do sleep 0.1; done' },
]";

/// Makes a new pull request and its bundle, and gives its checkout.
#[track_caller]
fn bundle(world: &World, number: u32) -> PathBuf {
    world.pull(number).file(&format!("file-{number}"), "").push();
    world.jverify(&format!("run {number} quick")).exits(0);
    world.checkout(number)
}

fn freed_bytes(outcome: Outcome) -> u64 {
    outcome.exits(0).json()["freed_bytes"].as_u64().unwrap()
}

#[track_caller]
fn assert_the_engine_holds_nothing_of(world: &World) {
    for kind in ["container", "network", "volume"] {
        assert_eq!(world.labelled(kind), [""; 0], "a {kind} is left");
    }
}

#[test]
fn a_dry_run_says_what_clean_then_frees() {
    let world = world_with(TASKS);
    world.jverify("run 7 fill").exits(0);
    let (checkout, containers) = (world.checkout(7), world.labelled("container"));

    world.jverify("clean --dry-run --caches").exits(0).says("would remove PR 7");
    let foreseen = freed_bytes(world.jverify("clean --dry-run --json"));
    assert!(checkout.join("target/big").exists());
    assert_eq!(world.labelled("container"), containers);

    let freed = freed_bytes(world.jverify("clean --json"));
    assert!([foreseen, freed].iter().all(|bytes| (3_000_000..3_500_000).contains(bytes)), "{foreseen} and {freed}");
    assert!(!checkout.exists());
    assert_eq!(freed_bytes(world.jverify("clean --json")), 0);
}

#[test]
fn a_bare_clean_keeps_the_bundles_that_are_in_use() {
    let world = world_with(TASKS);
    let [running, attached, idle] = [7, 8, 9].map(|number| bundle(&world, number));
    let (run, shell) = (world.start("run 7 gated").until("started"), attach_shell(&world, 8));

    world.jverify("clean --caches").exits(0).says("removed PR 9").says("PR 7 is busy").says("PR 8 has a shell");
    assert_eq!([running.exists(), attached.exists(), idle.exists()], [true, true, false]);
    assert_eq!(world.labelled("container").len(), 2);

    world.inside(7, "touch go").exits(0);
    run.finish().exits(0);
    shell.finish().exits(0);
}

#[test]
fn named_and_merged_bundles_go_and_the_others_stay() {
    let world = world_with(TASKS);
    let checkouts = [7, 8, 9].map(|number| bundle(&world, number));
    let existing = || checkouts.each_ref().map(|checkout| checkout.exists());

    world.jverify("clean 7").exits(0).says("removed PR 7");
    assert_eq!(existing(), [false, true, true]);

    world.main().script("git merge --quiet --no-ff --message Merge origin/pr-8").push();
    world.jverify("clean --merged").exits(0).says("removed PR 8");
    assert_eq!(existing(), [false, false, true]);
    assert_eq!(world.labelled("container").len(), 1);
    world.jverify("run 9 quick").exits(0);
}

#[test]
fn only_all_reaches_another_repository_and_only_caches_the_mirrors() {
    let (world, other) = (world_with(TASKS), world_with(TASKS));
    let own = bundle(&world, 7);
    let in_other = |command| format!("{command} -R {}", other.path("origin.git").display());
    world.jverify(&in_other("run 7 quick")).exits(0);
    let others = PathBuf::from(world.jverify(&in_other("path 7")).exits(0).stdout.trim());
    let mirrors = || {
        let entries = walkdir::WalkDir::new(world.path("home")).into_iter().map(Result::unwrap);
        entries.filter(|entry| entry.file_name() == "objects").count()
    };

    world.jverify("clean").exits(0);
    assert_eq!([own.exists(), others.exists()], [false, true]);
    Outcome::of(world.command(&["clean", "--all"]).current_dir(world.path("user"))).exits(0);
    assert!(!others.exists());
    assert_the_engine_holds_nothing_of(&world);
    assert_eq!(mirrors(), 2);

    assert!(freed_bytes(world.jverify("clean --all --caches --json")) > 0);
    assert_eq!(mirrors(), 0);
    world.jverify("run 7 quick").exits(0);
}

#[test]
fn the_last_clean_leaves_nothing_even_of_an_image_that_declares_a_volume() {
    let world = world_building("VOLUME /data", TASKS);
    bundle(&world, 7);
    let inspect = |format| docker(&["inspect", "--format", format, &world.labelled("container")[0]]);
    let (volumes, image) = (inspect("{{range .Mounts}}{{.Name}} {{end}}"), inspect("{{.Image}}"));
    let exists = |kind, name| Outcome::of(Command::new("docker").args([kind, "inspect", name])).code == Some(0);

    world.jverify("clean").exits(0);
    assert_the_engine_holds_nothing_of(&world);
    for volume in volumes.split_whitespace() {
        assert!(!exists("volume", volume), "volume {volume} is left");
    }
    assert!(exists("image", &image));
    world.jverify("clean --caches").exits(0);
    assert!(!exists("image", &image));
}

#[test]
fn another_homes_containers_are_untouched() {
    let (world, other) = (world_with(TASKS), world_with(TASKS));
    let same_repository = format!("-R {}", world.path("origin.git").display());
    world.jverify("run 7 quick").exits(0);
    other.jverify(&format!("shell 7 {same_repository} -- touch /tmp/kept")).exits(0);
    let held = || (other.labelled("container"), other.labelled("network"));
    let before = held();

    world.jverify("clean --all --caches --force").exits(0);
    assert_the_engine_holds_nothing_of(&world);
    assert_eq!(held(), before);
    other.jverify(&format!("shell 7 {same_repository} -- ls /tmp")).exits(0).prints("kept\n");
}

#[test]
fn a_bundle_deleted_by_hand_is_made_again_by_a_run_and_swept_up_by_clean() {
    let world = world_with("task = [{ name = 'show', run = 'cat src/new.c' }]");
    let delete = || std::fs::remove_dir_all(world.checkout(7).parent().unwrap()).unwrap();
    world.jverify("run 7").exits(0);
    delete();
    world.jverify("run 7").exits(0).prints("new\n");
    assert_eq!(world.labelled("container").len(), 1);

    delete();
    world.jverify("clean").exits(0);
    assert_the_engine_holds_nothing_of(&world);
}

#[test]
fn a_home_deleted_by_hand_still_has_its_containers_swept_up() {
    let world = world_with(TASKS);
    world.jverify("run 7 quick").exits(0);
    let copy = world.path("old-home");
    std::fs::rename(world.path("home"), &copy).unwrap();

    world.jverify("clean --all").exits(0);
    let left = world.labelled("container");
    // Whatever happened, the world can now clean up after itself.
    let _ = std::fs::remove_dir_all(world.path("home"));
    std::fs::rename(copy, world.path("home")).unwrap();
    assert_eq!(left, [""; 0]);
}

#[test]
fn no_process_queues_up_behind_the_one_that_empties_the_trash() {
    let world = world_with(TASKS);
    world.jverify("status").exits(0);
    for files in [1, 4_000] {
        (0..files).for_each(|file| write(&world.path(&format!("home/trash/old/{file}")), ""));
        let emptying = Lock::try_exclusive(&world.path("home/locks/trash")).unwrap().unwrap();
        world.jverify("status").exits(0);
        world.has_no_process();
        assert!(world.path("home/trash/old").exists());

        drop(emptying);
        world.jverify("status").exits(0);
        world.has_no_process();
        assert!(!world.path("home/trash/old").exists());
    }
}
