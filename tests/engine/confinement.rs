//! Who the sandbox runs as, and what it is denied.

pub mod user;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use self::user::OrdinaryUser;
use crate::running::world_with;
use crate::support::{Outcome, World, docker, eventually};

const ANY_TASK: &str = "task = [{ name = 'unit', run = 'echo ran' }]";

fn inspect_container(world: &World) -> Value {
    serde_json::from_str(&docker(&["inspect", "--format", "{{json .}}", &world.labelled("container")[0]])).unwrap()
}

#[test]
fn an_ordinary_user_has_a_name_and_a_home_and_owns_what_tasks_write() {
    let world = world_with(
        "task = [{ name = 'write', run = 'set -e; whoami; id -gn; touch made ~/made $JACKIN_HOME_DIR/made' }]",
    );
    let user = OrdinaryUser::of(&world);
    assert_eq!(Outcome::of(&mut user.jverify("run 7")).exits(0).stdout.lines().count(), 2);

    let entries: Vec<_> = walkdir::WalkDir::new(world.path("home")).into_iter().map(Result::unwrap).collect();
    assert_eq!(entries.iter().filter(|entry| entry.file_name() == "made").count(), 3);
    for entry in entries {
        assert_eq!(entry.path().symlink_metadata().unwrap().uid(), user.uid, "{}", entry.path().display());
    }
    Outcome::of(&mut user.jverify("clean --caches")).exits(0);
}

#[test]
fn an_ordinary_user_moves_and_cleans_a_bundle_with_closed_folders() {
    let world = world_with(
        "[[task]]
        name = 'close'
        run = '''
        set -e
        cat src/new.c
        for top in . ~ $JACKIN_HOME_DIR $JACKIN_CONFIG_DIR; do
            mkdir -p $top/read-only/deep $top/closed/deep
            touch $top/read-only/deep/file $top/closed/deep/file
            chmod -R a-w $top/read-only
            chmod 000 $top/closed/deep $top/closed
        done
        chmod 555 src
        '''",
    );
    let next = world.pull(8).file("src/new.c", "newer\n").push();
    let user = OrdinaryUser::of(&world);
    Outcome::of(&mut user.jverify("run 7 --cache fresh")).exits(0).prints("new\n");
    let checkout = PathBuf::from(Outcome::of(&mut user.jverify("path 7")).exits(0).stdout.trim());

    Outcome::of(&mut user.command("git", &format!("-C ../origin.git update-ref refs/pull/7/head {next}"))).exits(0);
    Outcome::of(&mut user.jverify("refresh 7")).exits(0);
    assert!(!checkout.join("closed").exists() && !checkout.join("read-only").exists());
    Outcome::of(&mut user.jverify("run 7")).exits(0).prints("newer\n");

    Outcome::of(&mut user.jverify("clean 7")).exits(0);
    assert!(!checkout.exists());
    let mut left = walkdir::WalkDir::new(world.path("home")).into_iter().map(Result::unwrap);
    assert_eq!(left.find(|entry| entry.file_name() == "closed").map(walkdir::DirEntry::into_path), None);
}

#[test]
fn the_images_entrypoint_is_ignored_and_its_path_survives() {
    let world = world_with("task = [{ name = 'smoke', run = 'app' }]");
    world.jverify("run 7").exits(0).prints("the image's app\n");
    world.jverify("shell 7 -- app").exits(0).prints("the image's app\n");
}

#[test]
fn a_task_has_no_capabilities_and_can_gain_none() {
    let world = world_with("task = [{ name = 'show', run = 'grep -E \"^(Cap|NoNewPrivs)\" /proc/self/status' }]");
    let sets = ["Inh", "Prm", "Eff", "Bnd", "Amb"].map(|set| format!("Cap{set}:\t0000000000000000\n"));
    world.jverify("run 7").exits(0).prints(&format!("{}NoNewPrivs:\t1\n", sets.concat()));
}

#[test]
fn the_container_has_an_init_limits_and_a_label_and_mounts_only_from_the_home() {
    let world = world_with(ANY_TASK);
    world.jverify("run 7").exits(0);
    let container = inspect_container(&world);
    let host = &container["HostConfig"];
    assert_eq!((&host["Init"], &host["Privileged"]), (&json!(true), &json!(false)));
    assert!(host["PidsLimit"].as_i64().unwrap() > 0 && host["Memory"].as_i64().unwrap() > 0, "{host:#}");
    assert!(container["Config"]["Labels"].as_object().unwrap().keys().all(|label| !label.starts_with("jackin.")));
    assert_eq!(world.labelled("network").len(), 1);
    for mount in container["Mounts"].as_array().unwrap() {
        assert!(Path::new(mount["Source"].as_str().unwrap()).starts_with(world.path("home")), "{mount}");
    }
    let sockets = "find / -path /proc -prune -o -path /sys -prune -o -type s -print 2>/dev/null; echo $DOCKER_HOST";
    world.inside(7, &format!("set +e; {sockets}")).exits(0).prints("\n");

    world.settings("[limits]\nprocesses = 77\nmemory = '256 MiB'");
    world.jverify("run 7").exits(0);
    let host = &inspect_container(&world)["HostConfig"];
    assert_eq!((&host["PidsLimit"], &host["Memory"]), (&json!(77), &json!(256 << 20)));
}

#[test]
fn network_none_leaves_only_loopback_until_it_is_changed_back() {
    let world = world_with("task = [{ name = 'addresses', run = 'ip -o -4 address | cut -d\" \" -f2' }]");
    world.jverify("run 7 --network none").exits(0).prints("lo\n");
    world.jverify("run 7").exits(0).prints("lo\n");
    world.jverify("run 7 --network default").exits(0).prints("lo\neth0\n");
}

#[test]
fn two_bundles_cannot_reach_each_other() {
    let world = world_with(ANY_TASK);
    world.pull(8).file("other", "").push();
    let address = world.inside(7, "hostname -i").exits(0).stdout;
    let _listener = world.start("shell 7 -- httpd -f -p 8080");

    let fetch = format!("printf 'GET /README.md HTTP/1.0\\r\\n\\r\\n' | nc -w 2 {} 8080", address.trim());
    eventually("its own bundle reaches the listener", || world.inside(7, &fetch).stdout.contains("hello"));
    world.inside(8, &fetch).exits(1).prints("");
}

#[test]
fn an_unused_container_stops_by_itself_but_not_under_a_silent_task() {
    let world = world_with("task = [{ name = 'silent', run = 'sleep 4' }, { name = 'unit', run = 'echo ran' }]");
    world.settings("[limits]\nidle = '2s'");
    world.jverify("run 7 silent").exits(0);

    let filter = format!("id={}", world.labelled("container")[0]);
    eventually("the container stops", || docker(&["ps", "--quiet", "--filter", &filter]).is_empty());
    world.jverify("run 7 unit").exits(0).prints("ran\n");
}
