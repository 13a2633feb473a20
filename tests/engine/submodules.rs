//! Submodules and LFS files are in the checkout, or the run names what is missing.

use std::fs;

use crate::edits::saved;
use crate::support::{BUSYBOX, DEBIAN, Outcome, World, recipe, write};

const FILES_ONLY: &str = "[protocol]\nallow = never\n[protocol \"file\"]\nallow = always\n";

/// A world whose one task prints `files`.
fn showing(image: &str, files: &str) -> World {
    let world = World::new(&recipe(image, &format!("task = [{{ name = 'show', run = 'cat {files}' }}]")));
    write(&world.path("user/.gitconfig"), FILES_ONLY);
    world
}

/// Commits what `script` does to the repository `name`, beside the remote, and gives the commit.
#[track_caller]
fn library(world: &World, name: &str, script: &str) -> String {
    let script = format!(
        "git init -q -b main {name}; cd {name}; {script}; git add --ignore-removal .; git commit -qm Change
         git rev-parse HEAD"
    );
    Outcome::of(world.program("sh").args(["-ec", &script])).exits(0).stdout.trim().into()
}

/// A script that records a submodule without cloning it.
fn submodule(path: &str, url: &str, commit: &str) -> String {
    format!(
        "git config -f .gitmodules submodule.{path}.path {path}; git config -f .gitmodules submodule.{path}.url {url}
         mkdir -p {path}; git update-index --add --cacheinfo 160000,{commit},{path}"
    )
}

/// A script that commits `content` as the LFS file `big.bin`, and puts it on the file server `server`.
fn large_file(server: &str, content: &str) -> String {
    format!(
        "echo '*.bin filter=lfs diff=lfs merge=lfs -text' >.gitattributes
         echo {content} >big.bin; git lfs pointer --file big.bin >pointer; id=$(sed -n 's/^oid sha256://p' pointer)
         git init -q --bare ../{server}; store=../{server}/lfs/objects/$(echo $id | cut -c1-2)/$(echo $id | cut -c3-4)
         mkdir -p $store; mv big.bin $store/$id; mv pointer big.bin"
    )
}

#[test]
fn nested_submodules_are_in_the_checkout_and_follow_a_move() {
    let world = showing(DEBIAN, "vendor/lib/file vendor/lib/inner/file");
    let inner_url = world.path("inner").display().to_string();

    for round in ["one", "two"] {
        let inner = library(&world, "inner", &format!("echo inner {round} >file"));
        let lib =
            library(&world, "lib", &format!("echo lib {round} >file; {}", submodule("inner", &inner_url, &inner)));
        world.pull(1).script(&submodule("vendor/lib", "../lib", &lib)).push();

        world.jverify("run 1").exits(0).prints(&format!("lib {round}\ninner {round}\n")).never_says("edits");
        let script = "git status --porcelain; git -C vendor/lib rev-parse HEAD; git -C vendor/lib/inner rev-parse HEAD";
        world.inside(1, script).exits(0).prints(&format!("{lib}\n{inner}\n"));
    }
}

#[test]
fn a_submodule_that_the_new_head_drops_is_gone() {
    let world = showing(BUSYBOX, "README.md");
    let lib = library(&world, "lib", "echo lib >file");
    world.pull(1).script(&submodule("lib", "../lib", &lib)).push();
    world.inside(1, "cat lib/file").exits(0).prints("lib\n");

    world.pull(1).push();
    world.jverify("run 1").exits(0).never_says("saved");
    world.inside(1, "ls").exits(0).prints("README.md\njackin.tasks.toml\n");
}

#[test]
fn an_edit_inside_a_submodule_marks_the_verdict_and_is_saved() {
    let world = showing(BUSYBOX, "lib/file");
    let lib = library(&world, "lib", "echo original >file");
    world.pull(1).script(&submodule("lib", "../lib", &lib)).push();
    world.inside(1, "echo edited >lib/file; echo added >lib/new").exits(0);
    assert_eq!(world.jverify("run 1 --json").exits(0).json()["edited"], true);

    let patch = saved(&world.jverify("refresh 1").exits(0), "edits");
    world.inside(1, "ls lib; cat lib/file").exits(0).prints("file\noriginal\n");
    let script = "git submodule --quiet update --init; git apply \"$0\"; cat lib/file lib/new";
    let mut apply = world.program("sh");
    Outcome::of(apply.current_dir(world.path("author")).args(["-ec", script]).arg(patch)).prints("edited\nadded\n");
}

#[test]
fn a_submodule_out_of_reach_is_named_by_each_run_until_a_refresh_finds_it() {
    let world = showing(BUSYBOX, "README.md");
    let lib = library(&world, "away", "echo found >file");
    world.pull(1).script(&submodule("vendor/lib", "../lib", &lib)).push();

    for _ in 0..2 {
        world.jverify("run 1").exits(0).says("missing").says("vendor/lib");
    }
    fs::rename(world.path("away"), world.path("lib")).unwrap();
    world.jverify("refresh 1").exits(0).never_says("missing");
    world.inside(1, "cat vendor/lib/file").exits(0).prints("found\n");
}

#[test]
fn a_submodule_at_a_local_path_needs_the_operators_leave() {
    let world = showing(BUSYBOX, "README.md");
    write(&world.path("user/.gitconfig"), "");
    let private = library(&world, "private", "echo private >file");
    world.pull(1).script(&submodule("lib", world.path("private").to_str().unwrap(), &private)).push();

    world.jverify("run 1").exits(0).says("missing").says("submodule lib");
    world.inside(1, "ls -A lib").exits(0).prints("");
}

#[test]
fn a_fork_may_move_a_submodule_but_not_change_or_add_its_url() {
    let world = showing(BUSYBOX, "README.md");
    world.main().script(&submodule("lib", "../lib", &library(&world, "lib", "echo old >file"))).push();
    let (newer, private) = (library(&world, "lib", "echo newer >file"), library(&world, "private", "echo hush >file"));

    world.fork(1).script(&submodule("lib", "../lib", &newer)).push();
    world.inside(1, "cat lib/file").exits(0).prints("newer\n");

    let both = ["lib", "added"].map(|path| submodule(path, "../private", &private)).join("\n");
    let head = world.fork(1).script(&both).push();
    world.jverify("run 1").exits(0).says("submodule lib").says("submodule added");
    world.inside(1, "find lib added -type f").exits(0).prints("");

    world.jverify(&format!("run 1 --trust {head}")).exits(0).never_says("missing");
    world.inside(1, "cat lib/file added/file").exits(0).prints("hush\nhush\n");
}

#[test]
fn lfs_files_are_in_the_checkout_and_follow_a_move() {
    let world = showing(DEBIAN, "big.bin");
    let url = format!("file://{}", world.path("origin.git").display());
    world.git(&["-C", "../clone", "remote", "set-url", "origin", &url]);

    for content in ["one", "two"] {
        world.pull(1).script(&large_file("origin.git", content)).push();
        world.jverify("run 1").exits(0).prints(&format!("{content}\n")).never_says("edits");
        world.inside(1, "git status --porcelain").exits(0).prints("");
    }
    world.inside(1, "echo edited >big.bin").exits(0);
    assert_eq!(world.jverify("run 1 --json").exits(0).json()["edited"], true);
}

#[test]
fn an_lfs_file_that_the_server_lacks_is_named_and_the_others_arrive() {
    let world = showing(BUSYBOX, "big.bin");
    let lost = world.pull(1).script(&large_file("elsewhere.git", "lost")).script("mv big.bin lost.bin");
    lost.script(&large_file("origin.git", "here")).push();

    world.jverify("run 1").exits(0).prints("here\n").says("missing").says("lost.bin").never_says("big.bin (");
}

#[test]
fn a_fork_cannot_change_the_lfs_server() {
    let world = showing(BUSYBOX, "big.bin");
    let config = format!("[lfs]\nurl = file://{}\n", world.path("private.git").display());
    let head = world.fork(1).script(&large_file("private.git", "hush")).file(".lfsconfig", &config).push();

    world.jverify("run 1").never_says("hush").says("missing").says("big.bin");
    world.jverify(&format!("run 1 --trust {head}")).exits(0).prints("hush\n");
}
