//! Edits to a checkout are never lost, and a verdict says when it includes some.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::support::{BUSYBOX, DEBIAN, Outcome, World, recipe, write};

const TASKS: &str = "task = [
    { name = 'show', run = 'cat README.md' },
    { name = 'litter', run = 'mkdir -p out; echo report >out/report.xml' },
    { name = 'format', run = 'echo formatted >README.md' },
]";

fn checked_out(image: &str) -> World {
    let world = World::new(&recipe(image, TASKS));
    world.pull(1).file(".gitignore", "*.log\n").file("doomed", "doomed\n").file("tool", "tool\n").push();
    world.jverify("run 1 show").exits(0);
    world
}

/// The path at the end of the line that says that `what` was saved.
#[track_caller]
pub fn saved(outcome: &Outcome, what: &str) -> PathBuf {
    let line = outcome.stderr.lines().find(|line| line.contains("saved") && line.contains(what));
    let line = line.unwrap_or_else(|| panic!("{what} was not saved in\n{}", outcome.stderr));
    line[line.find(" /").unwrap() + 1..].into()
}

/// Applies `patch` to `commit` in the author's clone, and gives what `script` then prints there.
#[track_caller]
fn applied(world: &World, commit: &str, patch: &Path, script: &str) -> Outcome {
    world.git(&["checkout", "--quiet", "--force", "--detach", commit]);
    world.git(&["apply", patch.to_str().unwrap()]);
    Outcome::of(world.program("sh").current_dir(world.path("author")).args(["-ec", script])).exits(0)
}

#[track_caller]
fn edited(world: &World, task: &str) -> bool {
    world.jverify(&format!("run 1 {task} --json")).exits(0).json()["edited"].as_bool().unwrap()
}

#[test]
fn every_kind_of_edit_is_saved_before_a_move_as_a_patch_that_applies() {
    let world = checked_out(BUSYBOX);
    let old = world.git(&["rev-parse", "HEAD"]);
    let edit = r#"echo edited >README.md; rm doomed; chmod +x tool; ln -s README.md link; : >empty; echo noise >a.log
        mkdir -p deep/er; echo new >'deep/er/café "x".md'; printf '\000\001\377' >binary"#;
    world.inside(1, edit).exits(0);
    world.pull(1).file("README.md", "new head\n").push();

    let patch = saved(&world.jverify("run 1 show").exits(0).prints("new head\n"), "edits");
    world.inside(1, "ls").exits(0).prints("README.md\njackin.tasks.toml\n");
    let check =
        "cat README.md deep/er/*; readlink link; test -x tool; test -f empty; test ! -e doomed; test ! -e a.log";
    applied(&world, &old, &patch, check).prints("edited\nnew\nREADME.md\n");
    assert_eq!(fs::read(world.path("author/binary")).unwrap(), [0, 1, 255]);
}

#[test]
fn edits_made_on_the_host_outlive_the_widest_clean() {
    let world = checked_out(BUSYBOX);
    let checkout = world.checkout(1);
    write(&checkout.join("README.md"), "edited\n");
    write(&checkout.join("notes.txt"), "notes\n");

    let patch = saved(&world.jverify("clean 1").exits(0), "edits");
    assert!(!checkout.exists());
    world.jverify("clean --all --caches").exits(0);
    applied(&world, "HEAD", &patch, "cat README.md notes.txt").prints("edited\nnotes\n");
}

#[test]
fn a_second_save_does_not_overwrite_the_first() {
    let world = checked_out(BUSYBOX);

    let patches = ["first", "second"].map(|words| {
        write(&world.checkout(1).join("README.md"), words);
        (words, saved(&world.jverify("refresh 1").exits(0), "edits"))
    });
    for (words, patch) in patches {
        applied(&world, "HEAD", &patch, "cat README.md").prints(words);
    }
    world.jverify("refresh 1").exits(0).never_says("saved");
}

#[test]
fn a_nested_repository_is_saved_whole_beside_the_patch() {
    let world = checked_out(BUSYBOX);
    let script = "echo edited >README.md; git init -q vendor/lib; cd vendor/lib
        echo committed >a; git add a; git commit -qm Mine; echo loose >b";
    Outcome::of(world.program("sh").current_dir(world.checkout(1)).args(["-ec", script])).exits(0);

    let outcome = world.jverify("refresh 1").exits(0);
    let nested = saved(&outcome, "nested repository");
    assert!(nested.starts_with(saved(&outcome, "edits.patch").parent().unwrap()));
    assert!(!world.checkout(1).join("vendor").exists());
    let check = "git log --format=%s; cat a b";
    Outcome::of(world.program("sh").current_dir(nested).args(["-ec", check])).prints("Mine\ncommitted\nloose\n");
}

#[test]
fn a_repository_that_was_begun_in_a_tracked_folder_is_saved() {
    let world = World::new(&recipe(BUSYBOX, TASKS));
    world.pull(1).file("vendor/lib.c", "theirs\n").push();

    for (folder, command) in [("vendor", "refresh 1"), (".", "refresh 1"), ("vendor", "clean 1")] {
        world.jverify("run 1 show").exits(0);
        let script = "git init -q; git add .; git commit -qm Mine";
        Outcome::of(world.program("sh").current_dir(world.checkout(1).join(folder)).args(["-ec", script])).exits(0);
        let nested = saved(&world.jverify(command).exits(0), "nested repository");
        Outcome::of(world.program("git").current_dir(nested).args(["log", "--format=%s"])).prints("Mine\n");
    }
}

#[test]
fn what_was_committed_inside_is_still_an_edit_and_is_saved() {
    let world = checked_out(DEBIAN);
    let commit = "echo mine >README.md; git -c user.name=Ada -c user.email=ada@example.com commit -qam Mine";
    world.inside(1, commit).exits(0);

    assert!(edited(&world, "show"));
    let patch = saved(&world.jverify("clean 1").exits(0), "edits.patch");
    applied(&world, "HEAD", &patch, "cat README.md").prints("mine\n");
}

#[test]
fn nothing_is_deleted_when_the_edits_cannot_be_saved() {
    let world = checked_out(BUSYBOX);
    let checkout = world.checkout(1);
    write(&checkout.join("README.md"), "edited\n");
    write(&checkout.join("notes.txt"), "notes\n");
    world.pull(1).file("README.md", "new head\n").push();
    // A file where the folder of saved edits belongs stops root too.
    let obstacle = world.path("home/edits");
    let _ = fs::remove_dir(&obstacle);
    write(&obstacle, "");

    for command in ["run 1 show", "refresh 1", "clean 1"] {
        world.jverify(command).exits(3).says("cannot save");
        assert_eq!(fs::read_to_string(checkout.join("README.md")).unwrap(), "edited\n", "{command}");
        assert_eq!(fs::read_to_string(checkout.join("notes.txt")).unwrap(), "notes\n", "{command}");
    }

    fs::remove_file(obstacle).unwrap();
    let patch = saved(&world.jverify("run 1 show").exits(0).prints("new head\n"), "edits");
    assert!(fs::read_to_string(patch).unwrap().contains("+notes"));
}

#[test]
fn a_verdict_says_edited_just_while_the_tree_differs_from_the_head() {
    let world = checked_out(BUSYBOX);
    let checkout = world.checkout(1);
    assert!(!edited(&world, "show"));

    write(&checkout.join("ignored.log"), "");
    assert!(!edited(&world, "show"));

    write(&checkout.join("README.md"), "jello\n");
    world.jverify("run 1 show").exits(0).prints("jello\n").says("local edits");
    write(&checkout.join("README.md"), "hello\n");
    assert!(!edited(&world, "show"));

    write(&checkout.join("new.rs"), "");
    assert!(edited(&world, "show"));
    assert!(edited(&world, "show"), "a run does not excuse the operator's file");
    world.jverify("refresh 1").exits(0);
    assert!(!edited(&world, "show"));
}

#[test]
fn a_file_that_a_task_left_is_excused_until_somebody_changes_it() {
    let world = checked_out(BUSYBOX);

    assert!(!edited(&world, "litter"));
    assert!(!edited(&world, "litter"));
    assert!(!edited(&world, "show"));
    write(&world.checkout(1).join("out/report.xml"), "mine now\n");
    assert!(edited(&world, "show"));
}

#[test]
fn a_tracked_file_that_a_task_changed_is_never_excused() {
    let world = checked_out(BUSYBOX);

    assert!(!edited(&world, "format"), "the tree was clean when this run began");
    assert!(edited(&world, "show"));
    assert!(edited(&world, "show"));
}

#[test]
fn a_patch_holds_an_edit_that_keeps_the_size_and_the_time_and_each_swap_of_a_file_and_a_folder() {
    let world = World::new(&recipe(BUSYBOX, TASKS));
    world.pull(1).file("was-file", "file\n").file("was-folder/inner", "inner\n").push();
    // Often in the checkout's own second, in which git cannot tell the times apart.
    let edit = "touch -r README.md /tmp/time; echo jello >README.md; touch -r /tmp/time README.md
        rm -r was-file was-folder; mkdir was-file; echo folder >was-file/inner; echo file >was-folder";
    world.inside(1, edit).exits(0);

    let shown = world.jverify("diff 1 --edits").exits(0).stdout;
    let patch = saved(&world.jverify("refresh 1").exits(0), "edits");
    assert_eq!(fs::read_to_string(&patch).unwrap(), shown);
    applied(&world, "HEAD", &patch, "cat README.md was-file/inner was-folder").prints("jello\nfolder\nfile\n");
    world.jverify("diff 1 --edits").exits(0).prints("");
}

#[test]
fn a_large_new_checkout_has_its_index_renewed_in_the_background_and_keeps_its_edits() {
    let world = World::new(&recipe(BUSYBOX, TASKS));
    // Long names make the index large with few files.
    let files = "mkdir many; cd many; for n in $(seq 1600); do echo $n >$(printf %0200d $n); done; git add .";
    world.pull(1).script(files).file("README.md", "hello\n").push();

    world.inside(1, "echo jello >README.md").exits(0);
    world.has_no_process();
    let checkout = world.checkout(1);
    let second = |path: PathBuf| path.metadata().unwrap().mtime();
    let newest = fs::read_dir(checkout.join("many")).unwrap().map(|file| second(file.unwrap().path())).max();
    assert!(Some(second(checkout.with_file_name("git").join("index"))) > newest);
    let patch = saved(&world.jverify("clean 1").exits(0), "edits to 1 file");
    applied(&world, "HEAD", &patch, "cat README.md").prints("jello\n");
    world.leaves_nothing();
}
