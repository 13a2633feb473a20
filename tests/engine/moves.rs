//! Following a head, and what a move keeps and resets.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::support::{BUSYBOX, DEBIAN, Outcome, World, recipe, write};

const APP: &str = "task = [
    { name = 'build', run = 'sh build.sh', build = true },
    { name = 'smoke', run = 'app' },
]";
const SHOW: &str = "task = [{ name = 'show', run = 'cat README.md' }]";

fn builds(words: &str) -> String {
    format!("mkdir -p target/debug; printf '#!/bin/sh\\necho {words}\\n' >target/debug/app; chmod +x target/debug/app")
}

/// A world whose PR 1 was run at one head and has since been force-pushed, with both heads.
fn force_pushed() -> (World, String, String) {
    let world = World::new(&recipe(BUSYBOX, SHOW));
    let old = world.pull(1).file("README.md", "old\n").push();
    world.jverify("run 1").exits(0).prints("old\n");
    let new = world.pull(1).file("README.md", "new\n").push();
    (world, old, new)
}

#[test]
fn after_a_force_push_the_smoke_task_runs_the_new_heads_program() {
    let world = World::new(&recipe(BUSYBOX, APP));
    let old = world.pull(1).file("build.sh", &builds("old app")).push();
    world.jverify("run 1 smoke").exits(0).prints("old app\n");

    let new = world.pull(1).file("build.sh", &builds("new app")).push();
    world.jverify("run 1 smoke").exits(0).prints("new app\n").says(&old[..7]).says(&new[..7]);
    assert_eq!(world.jverify("run 1 --json").exits(0).never_says(&old[..7]).json()["head"], new);
}

#[test]
fn a_head_that_no_longer_builds_the_program_runs_neither_the_old_one_nor_the_images() {
    let world = World::new(&recipe(BUSYBOX, APP));
    world.pull(1).file("build.sh", &builds("old app")).push();
    world.jverify("run 1 smoke").exits(0).prints("old app\n");

    for build in ["true", "true # still"] {
        world.pull(1).file("build.sh", build).push();
        world.jverify("run 1 smoke").exits(1).prints("");
    }
}

#[test]
fn no_refresh_stays_on_the_old_head_and_names_it() {
    let (world, old, _) = force_pushed();

    world.jverify("run 1 --no-refresh").exits(0).prints("old\n").never_says("warning");
    assert_eq!(world.jverify("run 1 --no-refresh --json").exits(0).json()["head"], old);
    world.jverify("run 1").exits(0).prints("new\n");
}

#[test]
fn offline_a_run_goes_on_with_a_warning_and_a_refresh_fails() {
    let (world, old, _) = force_pushed();
    fs::rename(world.path("origin.git"), world.path("away.git")).unwrap();

    world.jverify("run 1").exits(0).prints("old\n").says("warning").says("offline").says(&old[..7]);
    world.jverify("run 1 --no-refresh").exits(0).prints("old\n").never_says("offline");
    world.jverify("refresh 1").exits(3);
    world.jverify("run 2").exits(3);

    fs::rename(world.path("away.git"), world.path("origin.git")).unwrap();
    world.jverify("run 1").exits(0).prints("new\n");
}

#[test]
fn only_refresh_moves_the_checkout_that_a_shell_sees() {
    let (world, old, new) = force_pushed();
    let script = "cat README.md; echo $JVERIFY_HEAD";

    assert_eq!(world.jverify("tasks 1 --json").exits(0).json()["head"], new);
    world.inside(1, script).exits(0).prints(&format!("old\n{old}\n"));
    world.jverify("refresh 1").exits(0).says(&old[..7]).says(&new[..7]);
    world.inside(1, script).exits(0).prints(&format!("new\n{new}\n"));
}

#[test]
fn refresh_resets_the_checkout_where_the_head_has_not_moved() {
    let world = World::new(&recipe(BUSYBOX, SHOW));
    world.pull(1).push();
    world.inside(1, "echo edited >README.md; touch stray /tmp/stray").exits(0);

    world.jverify("refresh 1").exits(0);
    world.inside(1, "cat README.md; ls . /tmp").exits(0).says("hello").never_says("stray");
}

#[test]
fn a_move_rewrites_only_the_files_that_differ() {
    let world = World::new(&recipe(BUSYBOX, SHOW));
    world.main().file("src/same.rs", "same\n").file("src/differs.rs", "base\n").push();
    world.pull(1).file("src/differs.rs", "one\n").file("src/gone.rs", "").file("shape", "file\n").push();
    world.jverify("run 1").exits(0);
    let checkout = world.checkout(1);
    let stamp = |file| checkout.join(file).metadata().map(|it| (it.modified().unwrap(), it.ino())).unwrap();
    let (same, differs) = (stamp("src/same.rs"), stamp("src/differs.rs"));

    world.pull(1).file("src/differs.rs", "two\n").file("shape/inner", "folder\n").push();
    world.jverify("run 1").exits(0);
    assert_eq!(stamp("src/same.rs"), same);
    assert!(stamp("src/differs.rs").0 > differs.0);
    world.inside(1, "ls src; cat src/differs.rs shape/inner").exits(0).prints("differs.rs\nsame.rs\ntwo\nfolder\n");
}

#[test]
fn a_dropped_cache_gets_its_tracked_files_back() {
    let world = World::new(&recipe(BUSYBOX, &format!("cache = ['build']\n{SHOW}")));
    world.main().file("build/README", "kept\n").file(".gitignore", "*.o\n").push();
    world.pull(1).file("gone.c", "").push();
    world.inside(1, "touch build/gone.o").exits(0);

    world.pull(1).file("other", "").push();
    world.jverify("refresh 1").exits(0).says("dropped the cache");
    world.inside(1, "ls build").exits(0).prints("README\n");
}

#[test]
fn a_file_that_git_always_calls_modified_follows_a_move() {
    let world = World::new(&recipe(BUSYBOX, "task = [{ name = 'show', run = 'cat dos.txt' }]"));
    let dos = world.main().file("dos.txt", "old\r\n").push();
    world.git(&["update-index", "--assume-unchanged", "dos.txt"]);
    world.pull(1).after(&dos).file(".gitattributes", "*.txt text eol=lf\n").push();
    world.git(&["update-index", "--no-assume-unchanged", "dos.txt"]);
    world.jverify("run 1").exits(0).prints("old\r\n").never_says("edit");

    world.pull(1).file(".gitattributes", "*.txt text eol=lf\n").file("dos.txt", "new\n").push();
    world.jverify("run 1").exits(0).prints("new\n").never_says("edit");
}

/// Each head is some of a few paths, as a file, a program, a link or a folder.
#[test]
fn after_any_moves_the_checkout_is_just_the_head() {
    let (world, mut random) = (World::new(&recipe(BUSYBOX, SHOW)), fastrand::Rng::with_seed(480));
    let shapes = [
        "true",
        "echo one >?",
        "echo two >?",
        "echo one >?; chmod +x ?",
        "ln -s README.md ?",
        "mkdir -p ?/deep; echo one >?/deep/file",
        "mkdir ?; echo two >?/deep",
    ];
    let list = "find . -path ./.git -prune -o -type l -print -o -type f -exec md5sum {} + -perm -100 -print | sort";
    for round in 0..12 {
        let mut steps = ["a", "b", "target"].map(|path| random.choice(shapes).unwrap().replace('?', path)).to_vec();
        steps.push(format!("echo {round} >round"));
        let expected = world.path(&format!("expected-{round}"));
        world.pull(1).script(&format!("{}; {{ {list}; }} >'{}'", steps.join("; "), expected.display())).push();
        world.jverify("refresh 1").exits(0);
        let found = Outcome::of(world.program("sh").args(["-c", list]).current_dir(world.checkout(1)));
        found.prints(&fs::read_to_string(expected).unwrap());
        if random.u8(..3) == 0 {
            write(&world.checkout(1).join("README.md"), "edited");
        }
    }
}

const LITTER: &str = "for folder in target/debug node_modules web/node_modules tagged listed ignored stray $HOME; do
        mkdir -p $folder; touch $folder/litter
    done
    echo 'Signature: 8a477f597d28d172789f06886806bc55' >tagged/CACHEDIR.TAG; touch litter web/litter /tmp/litter";
const FIND_LITTER: &str = "find . /tmp -name litter | sort; ls $HOME";

fn littered(flags: &str) -> World {
    let world = World::new(&recipe(BUSYBOX, &format!("cache = ['listed']\n{SHOW}")));
    world.main().file(".gitignore", "ignored\n").file("web/package.json", "{}").push();
    world.pull(1).file("README.md", "old\n").push();
    world.jverify(&format!("run 1{flags}")).exits(0);
    world.inside(1, LITTER).exits(0);
    world
}

#[test]
fn a_move_keeps_the_cache_folders_and_deletes_the_rest() {
    let world = littered("");
    world.pull(1).file("README.md", "new\n").push();

    assert_eq!(world.jverify("run 1 --json").exits(0).json()["cache"], "shared");
    let kept = ["listed", "node_modules", "tagged", "target/debug", "web/node_modules"];
    let kept = kept.map(|folder| format!("./{folder}/litter\n")).concat();
    world.inside(1, FIND_LITTER).exits(0).prints(&format!("{kept}litter\n"));
}

#[test]
fn a_fresh_cache_keeps_nothing_from_head_to_head() {
    let world = littered(" --cache fresh");
    world.pull(1).file("README.md", "new\n").push();

    assert_eq!(world.jverify("run 1 --json").exits(0).json()["cache"], "fresh");
    world.inside(1, FIND_LITTER).exits(0).prints("");
}

#[test]
fn changing_to_a_fresh_cache_is_a_move_at_the_same_head() {
    let world = littered("");

    world.jverify("run 1 --cache fresh").exits(0).says("fresh");
    world.inside(1, FIND_LITTER).exits(0).prints("");
}

#[test]
fn config_and_state_last_between_commands_and_are_reset_by_a_move() {
    let world = World::new(&recipe(BUSYBOX, SHOW));
    write(&world.path("user/.config/jackin/config.toml"), "theme = 'dark'\n");
    world.pull(1).file("README.md", "old\n").push();
    let show = "cat $JACKIN_CONFIG_DIR/*; ls -A $JACKIN_HOME_DIR";
    let spoil = "cd $JACKIN_CONFIG_DIR; echo migrated >config.toml; echo more >more; touch $JACKIN_HOME_DIR/instance";

    world.inside(1, spoil).exits(0);
    world.jverify("run 1").exits(0);
    world.inside(1, show).exits(0).prints("migrated\nmore\ninstance\n");

    world.pull(1).file("README.md", "new\n").push();
    world.jverify("run 1").exits(0);
    world.inside(1, show).exits(0).prints("theme = 'dark'\n");
}

#[test]
fn settings_are_shown_and_remembered_across_a_move_for_that_pull_request_alone() {
    let task = "task = [{ name = 'role', run = 'echo $JVERIFY_ROLE/$JVERIFY_ROLE_BRANCH' }]";
    let world = World::new(&recipe(BUSYBOX, task));
    world.pull(1).file("old", "").push();
    world.pull(2).push();
    let flags = format!("--config blank --cache fresh --network none --role smith --role-branch next --image {DEBIAN}");
    world.jverify(&format!("run 1 {flags}")).exits(0).prints("smith/next\n");

    world.pull(1).file("new", "").push();
    let outcome = world.jverify("run 1").exits(0).prints("smith/next\n");
    outcome.says("blank").says("fresh").says("none").says("smith").says(DEBIAN);
    world.inside(1, "test -e /etc/debian_version; test ! -e /sys/class/net/eth0").exits(0);
    world.jverify("run 1 --role-branch later").exits(0).prints("smith/later\n");
    world.jverify("run 2").exits(0).prints("/\n").says("copy").says("shared").says(BUSYBOX);
}

#[test]
fn git_works_inside_before_and_after_a_move() {
    let world = World::new(&recipe(DEBIAN, SHOW));
    world.git(&["tag", "--annotate", "--message", "One", "v1.0"]);
    world.git(&["push", "--quiet", "origin", "v1.0"]);
    let script = "git log -1 --format=%H; git rev-list --count HEAD; git describe --abbrev=7
        git diff --name-only $JVERIFY_BASE HEAD; git status --porcelain
        echo edited >README.md; git diff --name-only; git checkout -q README.md";

    for file in ["first", "second"] {
        let head = world.pull(1).file(file, "").push();
        world.jverify("run 1").exits(0);
        world.inside(1, script).exits(0).prints(&format!("{head}\n3\nv1.0-1-g{}\n{file}\nREADME.md\n", &head[..7]));
    }
}
