//! The ways to name a pull request and its repository, and what a mirror takes from the operator's clone.

use crate::support::{BUSYBOX, DEBIAN, Outcome, World, recipe, write};

const SHOP: &str = "https://github.com/acme/shop";
const ONE_TASK: &str = "task = [{ name = 'show', run = 'cat README.md' }]";

#[track_caller]
fn in_clone(world: &World, script: &str) -> String {
    let outcome = Outcome::of(world.program("sh").current_dir(world.path("clone")).args(["-ec", script]));
    outcome.exits(0).stdout.trim().into()
}

/// A world whose remote answers as `acme/shop`, and the head of its PR 480. git can reach nothing but files.
fn shop() -> (World, String) {
    let world = World::new(&recipe(BUSYBOX, ONE_TASK));
    let head = world.pull(480).file("README.md", "the shop\n").push();
    let origin = world.path("origin.git");
    let config = format!(
        "[protocol]\nallow = never\n[protocol \"file\"]\nallow = always
         [url \"{}\"]\ninsteadOf = {SHOP}\ninsteadOf = {SHOP}.git\n",
        origin.display()
    );
    write(&world.path("user/.gitconfig"), &config);
    in_clone(&world, &format!("git remote set-url origin {SHOP}.git"));
    (world, head)
}

/// A world with a second remote, `other.git`, and the heads of PR 1 on origin and there.
fn two_remotes() -> (World, String, String) {
    let world = World::new(&recipe(BUSYBOX, ONE_TASK));
    let other = world.pull(1).file("README.md", "other\n").push();
    in_clone(&world, "git clone -q --mirror ../origin.git ../other.git");
    let origin = world.pull(1).file("README.md", "origin\n").push();
    (world, origin, other)
}

#[track_caller]
fn head_from(world: &World, folder: &str, arguments: &[&str]) -> String {
    let mut command = world.command(&[&["tasks", "--json"], arguments].concat());
    Outcome::of(command.current_dir(world.path(folder))).exits(0).json()["head"].as_str().unwrap().into()
}

#[test]
fn every_spelling_names_the_same_bundle() {
    let (world, head) = shop();
    world.jverify("run 480").exits(0).prints("the shop\n").says("acme/shop");
    let checkout = format!("{}\n", world.checkout(480).display());

    for spelling in ["480", "#480", "acme/shop#480", &format!("{SHOP}/pull/480"), &format!("{SHOP}/pull/480/files")] {
        assert_eq!(head_from(&world, "clone", &[spelling]), head, "{spelling}");
        world.jverify(&format!("path {spelling}")).exits(0).prints(&checkout);
    }
}

#[test]
fn a_reference_that_names_its_repository_needs_no_clone() {
    let (world, head) = shop();

    assert_eq!(head_from(&world, "user", &["acme/shop#480"]), head);
    assert_eq!(head_from(&world, "user", &[&format!("{SHOP}/pull/480")]), head);
    assert_eq!(head_from(&world, "user", &["480", "-R", "acme/shop"]), head);
    assert_eq!(head_from(&world, "user", &["480", "--repo", SHOP]), head);
    Outcome::of(world.command(&["tasks", "480"]).current_dir(world.path("user"))).exits(2).says("-R");
}

#[test]
fn a_dot_is_the_pull_request_of_the_current_branch() {
    let world = World::new(&recipe(BUSYBOX, ONE_TASK));
    let head = world.pull(1).file("one", "").push();
    world.pull(2).file("two", "").push();

    world.jverify("tasks .").exits(3).says("main");
    in_clone(&world, "git fetch -q; git checkout -q pr-1");
    assert_eq!(head_from(&world, "clone", &["."]), head);
    in_clone(&world, "git commit -q --allow-empty -m Unpushed");
    assert_eq!(head_from(&world, "clone", &["."]), head);
}

#[test]
fn a_dot_follows_a_branch_that_tracks_a_pull_ref() {
    let world = World::new(&recipe(BUSYBOX, ONE_TASK));
    world.fork(7).file("first", "").push();
    in_clone(
        &world,
        "git fetch -q origin refs/pull/7/head:theirs; git checkout -q theirs
         git config branch.theirs.remote origin; git config branch.theirs.merge refs/pull/7/head",
    );
    let head = world.fork(7).file("second", "").push();

    assert_eq!(head_from(&world, "clone", &["."]), head);
}

#[test]
fn a_path_or_file_url_overrides_the_clones_remote() {
    let (world, origin, other) = two_remotes();
    let absolute = world.path("other.git").display().to_string();

    for spelling in ["../other.git", &absolute, &format!("file://{absolute}")] {
        assert_eq!(head_from(&world, "clone", &["1", "-R", spelling]), other, "{spelling}");
    }
    assert_eq!(head_from(&world, "clone", &["1"]), origin);
}

#[test]
fn upstream_comes_before_origin_from_any_folder_of_the_clone() {
    let (world, _, other) = two_remotes();
    in_clone(&world, "git remote add upstream ../other.git; mkdir -p deep/down");

    assert_eq!(head_from(&world, "clone", &["1"]), other);
    assert_eq!(head_from(&world, "clone/deep/down", &["1"]), other);
}

#[test]
fn the_remote_that_gh_resolved_comes_before_upstream() {
    let (world, origin, _) = two_remotes();
    in_clone(&world, "git remote add upstream ../other.git; git config remote.origin.gh-resolved base");

    assert_eq!(head_from(&world, "clone", &["1"]), origin);
}

#[test]
fn gh_may_resolve_to_a_repository_that_is_no_remote() {
    let (world, head) = shop();
    in_clone(&world, "git remote set-url origin https://github.com/ada/shop");
    in_clone(&world, "git config remote.origin.gh-resolved acme/shop");

    assert_eq!(head_from(&world, "clone", &["480"]), head);
}

#[test]
fn nothing_private_in_the_operators_clone_is_readable_in_the_sandbox() {
    let (world, _) = shop();
    let private = in_clone(
        &world,
        "git pull -q
         hide() { echo $1 >$1; git add $1; git commit -qm $1; git rev-parse HEAD HEAD:$1; }
         git checkout -q --detach; hide other-remote; git update-ref refs/remotes/private/main HEAD
         git remote add private ../private.git
         git checkout -q --detach main; hide tagged; git tag private-tag
         git checkout -q main; hide unpushed
         echo stashed >README.md; git stash -q; git rev-parse stash stash:README.md
         git gc -q",
    );

    let script = "git cat-file --batch-all-objects --batch-check; git for-each-ref";
    let mut shell = world.command(&["shell", "480", "--image", DEBIAN, "--", "sh", "-ec", script]);
    let mut outcome = Outcome::of(&mut shell).exits(0).says(&world.git(&["rev-parse", "origin/main"]));
    assert_eq!(private.lines().count(), 8);
    for id in private.lines().chain(["private"]) {
        outcome = outcome.never_says(id);
    }
}

#[test]
fn a_bundle_outlives_the_clone_that_its_mirror_borrowed_from() {
    let world = World::new(&recipe(DEBIAN, "task = [{ name = 'log', run = 'git log --oneline | wc -l' }]"));
    in_clone(&world, "git pull -q");
    world.pull(1).push();
    world.jverify("tasks 1").exits(0);

    in_clone(&world, "rm -rf .git");
    world.jverify("run 1 -R ../origin.git").exits(0).prints("3\n");
}
