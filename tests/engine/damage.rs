//! What goes wrong around jverify: the engine, and its own files.

use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Arc, Mutex};

use crate::support::{BUSYBOX, Outcome, World, docker, recipe};

/// PR 1 passes, PR 2 fails, and task `wait` waits.
fn world() -> World {
    let tasks = "task = [{ name = 'check', run = 'grep right answer' }, { name = 'wait', run = 'echo waiting; sleep 600', paths = ['x'] }]";
    let world = World::new(&recipe(BUSYBOX, tasks));
    world.main().file("answer", "right enough").push();
    world.pull(1).file("answer", "right\n").push();
    world.pull(2).file("answer", "wrong\n").push();
    world
}

fn gives_true_verdicts(world: &World) {
    world.jverify("run 1").exits(0).prints("right\n");
    world.jverify("run 2").exits(1);
}

#[test]
fn a_container_that_was_taken_off_its_network_is_replaced() {
    let world = world();
    world.jverify("run 1").exits(0);
    docker(&["network", "disconnect", &world.labelled("network")[0], &world.labelled("container")[0]]);
    world.inside(1, "test -e /sys/class/net/eth0").exits(0);
}

#[test]
fn a_container_that_is_removed_under_a_task_gives_no_verdict() {
    let world = world();
    for verb in [&["rm", "--force"][..], &["restart", "-t", "0"]] {
        let run = world.start("run 1 wait").until("waiting");
        docker(&[verb, &[&world.labelled("container")[0]]].concat());
        run.finish().exits(3).says("no verdict");
    }
    gives_true_verdicts(&world);
    world.leaves_nothing();
}

#[test]
fn a_network_that_a_killed_run_asked_for_may_come_after_the_next_runs_own() {
    let world = world();
    gives_true_verdicts(&world);
    let earlier = docker(&["network", "inspect", "--format", "{{.Name}}", &world.labelled("network")[0]]);
    world.jverify("clean").exits(0);
    world.jverify("run 2").exits(1);
    docker(&["network", "create", "--label", &format!("jverify.home={}", world.path("home").display()), &earlier]);
    gives_true_verdicts(&world);
    world.leaves_nothing();
}

#[test]
fn a_connection_that_breaks_under_a_task_gives_no_verdict_and_the_next_run_ends_the_task() {
    let world = world();
    let engine = bollard::context::resolve_host("unix:///var/run/docker.sock").unwrap().replace("unix://", "");
    let (listener, open) = (UnixListener::bind(world.path("engine.sock")).unwrap(), Arc::new(Mutex::new(Vec::new())));
    let known = open.clone();
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let engine = UnixStream::connect(&engine).unwrap();
            for (from, to) in [(&client, &engine), (&engine, &client)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                std::thread::spawn(move || {
                    (std::io::copy(&mut std::io::Read::by_ref(&mut from), &mut to), to.shutdown(Shutdown::Write))
                });
            }
            known.lock().unwrap().push(client);
        }
    });
    let mut command = world.command(&["run", "1", "wait"]);
    let run = crate::support::Running::start(
        command.env("DOCKER_HOST", format!("unix://{}", world.path("engine.sock").display())),
    );
    let run = run.until("waiting");
    std::fs::remove_file(world.path("engine.sock")).unwrap();
    open.lock().unwrap().iter().for_each(|client| drop(client.shutdown(Shutdown::Both)));
    run.finish().exits(3);

    gives_true_verdicts(&world);
    world.inside(1, "ps").never_says("sleep 600");
    world.leaves_nothing();
}

#[test]
fn an_engine_on_another_machine_gets_one_message() {
    let world = world();
    // Both are refused before any connection is made.
    for (address, tls) in [("ssh://localhost", ""), ("tcp://localhost:2376", "1")] {
        let refusal =
            Outcome::of(world.command(&["run", "1"]).env("DOCKER_HOST", address).env("DOCKER_TLS_VERIFY", tls))
                .exits(3);
        assert_eq!(refusal.says("cannot see this machine's files").stderr.matches("error:").count(), 1);
    }
}

#[test]
fn damaged_files_are_made_anew_and_no_edit_is_lost() {
    let world = world();
    let damage = [
        "for file in $(find . ../../engine -name '*.json'); do echo '{' >$file; done",
        "echo junk >bundles/pr-1/git/index",
        "rm -rf mirror.git",
        "rm -rf mirror.git/objects/*",
        "for file in $(find mirror.git/objects -type f); do chmod u+w $file; echo junk >$file; done",
        "id=$(git -C mirror.git rev-parse refs/pull/1/head:jackin.tasks.toml); rm mirror.git/objects/$(echo $id | sed 's|..|&/|')",
        "echo '[junk' >mirror.git/config",
        "for file in $(find mirror.git/refs -type f); do : >$file; done",
        "rm -rf bundles/pr-2 bundles/pr-1/home warm/*/git",
    ];
    gives_true_verdicts(&world);
    for (round, script) in damage.iter().enumerate() {
        println!("{script}");
        world.jverify("warm check").exits(0);
        world.inside(1, &format!("echo edit-{round} >notes")).exits(0);
        Outcome::of(world.program("sh").args(["-ec", &format!("cd home/repos/*; {script}")])).exits(0);
        gives_true_verdicts(&world);
        Outcome::of(world.program("grep").args([
            "-rqs",
            &format!("edit-{round}"),
            "--include=notes",
            "--include=edits.patch",
            "home",
        ]))
        .exits(0);
    }
    world.leaves_nothing();
}
