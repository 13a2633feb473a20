//! The operator's files are only read, whatever a pull request commits or a task leaves behind.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use crate::support::{BUSYBOX, DEBIAN, Outcome, World, recipe, write};

const SHOW: &str = "task = [{ name = 'show', run = 'cat README.md' }]";

/// The mode, time and bytes of all that is under some folders of a world.
struct Snapshot(BTreeMap<PathBuf, (u32, i64, i64, Vec<u8>)>);

impl Snapshot {
    fn of(world: &World, folders: &[&str]) -> Self {
        let entries = folders.iter().flat_map(|folder| walkdir::WalkDir::new(world.path(folder)));
        let describe = |entry: walkdir::DirEntry| {
            let it = fs::symlink_metadata(entry.path()).unwrap();
            let bytes = if it.is_file() { fs::read(entry.path()).unwrap() } else { Vec::new() };
            (entry.into_path(), (it.mode(), it.mtime(), it.mtime_nsec(), bytes))
        };
        Self(entries.map(Result::unwrap).map(describe).collect())
    }

    #[track_caller]
    fn equals(&self, other: &Self) {
        let paths = self.0.keys().chain(other.0.keys());
        let differing: Vec<_> = paths.filter(|path| self.0.get(*path) != other.0.get(*path)).collect();
        assert!(differing.is_empty(), "touched: {differing:#?}");
    }
}

/// Takes PR 1 through a run, a move, a refresh and a clean, with `plant` run inside before each of the last three.
#[track_caller]
fn whole_life(world: &World, plant: &str, force_push: impl FnOnce()) {
    world.jverify("run 1").exits(0);
    force_push();
    for command in ["run 1", "refresh 1", "clean 1"] {
        world.inside(1, plant).exits(0);
        world.jverify("run 1 --no-refresh").exits(0);
        world.jverify("status 1").exits(0);
        world.jverify(command).exits(0);
    }
}

/// A program that leaves the world's `marker`, which only the host can reach.
fn tripwire(world: &World) -> String {
    format!("#!/bin/sh\necho \"$0\" >>{}\n", world.path("marker").display())
}

#[track_caller]
fn assert_nothing_ran(world: &World) {
    assert_eq!(fs::read_to_string(world.path("marker")).ok(), None);
}

fn operators_files_survive(variables: &[(&str, &str)]) {
    let spoil = "echo spoilt | tee README.md $JACKIN_CONFIG_DIR/config.toml $JACKIN_HOME_DIR/instance $HOME/.gitconfig";
    let world = World::new(&recipe(BUSYBOX, &format!("task = [{{ name = 'spoil', run = '{spoil}' }}]")));
    write(&world.path("user/.config/jackin/config.toml"), "[env]\nTOKEN = 'hush-hush'\n");
    write(&world.path("user/.jackin/instance"), "mine\n");
    write(&world.path("user/.gitconfig"), "[fetch]\nprune = true\n");
    let work = "git pull -q; echo staged >staged; git add staged; echo dirty >README.md";
    Outcome::of(world.program("sh").current_dir(world.path("clone")).args(["-ec", work])).exits(0);
    let before = Snapshot::of(&world, &["clone", "user"]);

    for (step, line) in ["tasks 1", "run 1", "shell 1 -- true", "refresh 1", "status", "clean"].iter().enumerate() {
        let head = world.pull(1).file("step", &step.to_string()).push();
        let origin = Snapshot::of(&world, &["origin.git"]);
        let mut command = world.command(&line.split(' ').collect::<Vec<_>>());
        command.env("JACKIN_HOME_DIR", world.path("user/.jackin"));
        let outcome = Outcome::of(command.envs(variables.iter().map(|(name, to)| (name, world.path(to))))).exits(0);
        if ["tasks 1", "run 1", "refresh 1"].contains(line) {
            outcome.says(&head[..7]);
        }
        before.equals(&Snapshot::of(&world, &["clone", "user"]));
        origin.equals(&Snapshot::of(&world, &["origin.git"]));
    }
}

#[test]
fn the_operators_clone_config_and_state_stay_byte_for_byte() {
    operators_files_survive(&[]);
}

#[test]
fn they_stay_so_with_gits_variables_pointing_at_the_clone() {
    operators_files_survive(&[
        ("GIT_DIR", "clone/.git"),
        ("GIT_WORK_TREE", "clone"),
        ("GIT_INDEX_FILE", "clone/.git/index"),
        ("GIT_OBJECT_DIRECTORY", "clone/.git/objects"),
        ("GIT_COMMON_DIR", "clone/.git"),
    ]);
}

#[test]
fn committed_hooks_do_not_run_under_a_global_hooks_path() {
    let world = World::new(&recipe(BUSYBOX, SHOW));
    let hooks = ["post-checkout", "post-index-change", "reference-transaction", "post-merge", "pre-auto-gc"];
    let with_hooks = |change: &str| {
        let pull = world.pull(1).file("README.md", change);
        hooks.iter().fold(pull, |pull, hook| pull.file(&format!(".githooks/{hook}"), &tripwire(&world))).push();
    };
    world.git(&["config", "core.hooksPath", "no-hooks"]);
    write(&world.path("user/.gitconfig"), "[core]\nhooksPath = .githooks\n");
    with_hooks("old");

    whole_life(&world, "echo edited >README.md", || with_hooks("new"));
    assert_nothing_ran(&world);
}

#[test]
fn committed_attributes_do_not_start_the_operators_filters() {
    let world = World::new(&recipe(BUSYBOX, SHOW));
    let attributed =
        |words: &str| world.pull(1).file(".gitattributes", "* filter=mine diff=mine\n").file("README.md", words).push();
    let (new, old) = (attributed("new"), attributed("old"));
    world.git(&["push", "--quiet", "origin", &format!("{new}:refs/heads/next")]);
    write(&world.path("tripwire"), &tripwire(&world));
    let program = world.path("tripwire").display().to_string();
    let config = format!(
        "[filter \"mine\"]\nclean = {program}\nsmudge = {program}
         [diff \"mine\"]\ncommand = {program}\ntextconv = {program}\n"
    );
    write(&world.path("user/.gitconfig"), &config);

    let force_push = || drop(world.git(&["-C", "../origin.git", "update-ref", "refs/pull/1/head", &new, &old]));
    whole_life(&world, "echo edited >README.md", force_push);
    assert_nothing_ran(&world);
}

/// Makes the repository in the current folder start `tripwire` from the next git command.
fn arming(world: &World) -> String {
    write(&world.path("tripwire"), &tripwire(world));
    let program = world.path("tripwire").display().to_string();
    format!(
        "mkdir -p .git/hooks .git/info; echo '* filter=mine' >.git/info/attributes
         ln -sf {program} .git/hooks/post-index-change; ln -sf {program} .git/hooks/post-checkout
         git config filter.mine.clean {program}; git config core.fsmonitor {program}"
    )
}

#[test]
fn a_config_in_the_sandboxs_git_folder_starts_nothing() {
    let world = World::new(&recipe(DEBIAN, SHOW));
    world.pull(1).file("old", "").push();

    let plant = format!("echo edited >README.md; {}", arming(&world));
    whole_life(&world, &plant, || drop(world.pull(1).file("new", "").push()));
    assert_nothing_ran(&world);
}

#[test]
fn a_config_in_a_nested_repository_starts_nothing() {
    let world = World::new(&recipe(DEBIAN, SHOW));
    world.main().file("tracked/file", "").push();
    world.pull(1).file("old", "").push();
    let plant = format!(
        "for folder in nested tracked target/nested; do (
            rm -rf $folder/.git; git init -q $folder; cd $folder; echo one >file; git add file
            git -c user.name=Ada -c user.email=ada@example.com commit -qm One; echo two >file; {}
        ) done",
        arming(&world)
    );

    whole_life(&world, &plant, || drop(world.pull(1).file("new", "").push()));
    world.inside(1, &plant).exits(0);
    let nested = world.checkout(1).join("nested");
    Outcome::of(world.command(&["run", "."]).current_dir(&nested)).exits(0);
    assert_nothing_ran(&world);

    Outcome::of(world.program("git").arg("status").current_dir(nested));
    assert!(world.path("marker").exists(), "the tripwire works");
}

/// A world with a folder, `precious`, that looks like what a move deletes or rewrites.
fn with_precious() -> (World, String, Snapshot) {
    let world = World::new(&recipe(BUSYBOX, &format!("bin = ['target/debug', 'bin']\ncache = ['out/cache']\n{SHOW}")));
    for file in ["app", "debug/app", "cache/object", "lib.rs", "config.toml", "CACHEDIR.TAG"] {
        write(&world.path("precious").join(file), "#!/bin/sh\n# precious content\n");
    }
    let (precious, before) = (world.path("precious").display().to_string(), Snapshot::of(&world, &["precious"]));
    (world, precious, before)
}

#[test]
fn committed_symlinks_to_the_host_are_not_followed() {
    let (world, precious, before) = with_precious();
    let links = format!("for name in target bin out src node_modules; do ln -s {precious} $name; done");
    world.pull(1).script(&links).push();
    world.jverify("run 1").exits(0);

    world.pull(1).file("src/lib.rs", "theirs").file("bin/app", "theirs").push();
    world.jverify("run 1").exits(0);
    world.inside(1, "cat src/lib.rs").exits(0).prints("theirs");
    world.pull(1).script(&links).push();
    for command in ["run 1", "refresh 1", "run 1 --cache fresh", "clean 1"] {
        world.jverify(command).exits(0);
        before.equals(&Snapshot::of(&world, &["precious"]));
    }
}

#[test]
fn symlinks_that_a_task_leaves_in_the_checkout_are_not_followed() {
    let (world, precious, before) = with_precious();
    world.pull(1).file("src/lib.rs", "old").file("file", "old").push();
    let plant = format!(
        "rm -rf target bin out src node_modules; mkdir out
         for name in target bin out/cache src node_modules; do ln -s {precious} $name; done
         ln -sf {precious}/app file"
    );

    whole_life(&world, &plant, || drop(world.pull(1).file("src/lib.rs", "new").file("file", "new").push()));
    before.equals(&Snapshot::of(&world, &["precious"]));
    let saved = Snapshot::of(&world, &["home"]).0;
    let leaked = saved.iter().find(|(_, (.., bytes))| String::from_utf8_lossy(bytes).contains("precious content"));
    assert_eq!(leaked.map(|(path, _)| path), None);
}

#[test]
fn symlinks_that_a_task_leaves_in_config_state_home_and_git_are_not_followed() {
    let (world, precious, before) = with_precious();
    write(&world.path("user/.config/jackin/config.toml"), "theme = 'dark'\n");
    world.pull(1).file("old", "").push();
    let plant = format!(
        "for folder in $JACKIN_HOME_DIR $HOME .git; do
            ln -sfn {precious} $folder/link; ln -sf {precious}/config.toml $folder/config
         done
         rm -rf .git/objects $JACKIN_CONFIG_DIR; ln -s {precious} .git/objects; ln -s {precious} $JACKIN_CONFIG_DIR"
    );

    whole_life(&world, &plant, || drop(world.pull(1).file("new", "").push()));
    before.equals(&Snapshot::of(&world, &["precious"]));
}
