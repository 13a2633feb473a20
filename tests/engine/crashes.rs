//! `kill -9` at seeded random moments. `KILLS` says how many times, and `.ci/run` makes that 200.

use std::os::unix::process::CommandExt;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::support::{BUSYBOX, Running, World, recipe, write};

/// Like make, the build goes by times, so a checkout that was left half-moved would give an old answer.
const TASKS: &str = "
    [[task]]
    name = 'build'
    run = 'mkdir -p target; [ target/answer -nt answer ] || { cp answer target/draft; mv target/draft target/answer; }'
    build = true
    [[task]]
    name = 'check'
    run = 'cat target/answer; sleep 0.1; ! grep -q wrong target/answer'";

fn is_kept(world: &World, edit: &str) -> bool {
    let files =
        ["home/edits", "home/repos"].into_iter().flat_map(|folder| walkdir::WalkDir::new(world.path(folder))).flatten();
    let mut files = files.filter(|file| file.file_name() == "notes" || file.file_name() == "edits.patch");
    files.any(|file| std::fs::read_to_string(file.path()).is_ok_and(|text| text.contains(edit)))
}

/// Only a command that is still running when it is killed counts.
fn kill_again_and_again(seed: u64, kills: usize) {
    let (mut random, world) = (fastrand::Rng::with_seed(seed), World::new(&recipe(BUSYBOX, TASKS)));
    world.main().file("answer", "base").script("mkdir many; for n in $(seq 300); do echo $n >many/$n; done").push();
    let push = |round: usize, random: &mut fastrand::Rng| {
        let answer = format!("{} {round}\n", if random.bool() { "right" } else { "wrong" });
        let change = if random.u8(..4) == 0 { world.fork(1) } else { world.pull(1) };
        change.file("answer", &answer).script(&format!("for n in $(seq 100); do echo {round} >many/$n; done")).push();
        answer
    };
    let (mut answer, mut landed, mut longest) = (push(0, &mut random), 0, [Duration::from_millis(700); 6]);
    for round in 1.. {
        let kind = round % longest.len();
        let (what, before, line) = [
            ("a run", "", "run 1"),
            ("a first fetch", "clean --all --caches", "run 1"),
            ("a warm", "", "warm"),
            ("a copy", "clean", "run 1"),
            ("a move", "", "run 1"),
            ("a clean", "", "clean --all --caches"),
        ][kind];
        let edit = format!("edit {round} of {seed}.");
        let checkout = world.jverify("path 1");
        let is_edited = checkout.code == Some(0);
        if is_edited {
            write(&std::path::Path::new(checkout.stdout.trim()).join("notes"), &edit);
        }
        match what {
            "a move" => answer = push(round, &mut random),
            "a warm" => drop(world.main().file("answer", &format!("base {round}")).push()),
            "a copy" => drop(world.jverify("warm").exits(0)),
            _ => {}
        }
        if !before.is_empty() {
            world.jverify(before).exits(0);
        }

        let (moment, started) = (longest[kind].mul_f64(random.f64()), Instant::now());
        let mut victim = Running::start(world.command(&line.split(' ').collect::<Vec<_>>()).process_group(0));
        while started.elapsed() < moment && victim.child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(1));
        }
        // The moments follow how long each command takes on this machine.
        let is_running = victim.child.try_wait().unwrap().is_none();
        longest[kind] = if is_running { longest[kind].mul_f64(1.03) } else { started.elapsed() };
        landed += usize::from(is_running);
        // Its git dies with it, or is left to go on.
        if random.bool() && is_running {
            kill_process_group(Pid::from_child(&victim.child), Signal::KILL).unwrap();
        }
        drop(victim);

        println!("round {round} of seed {seed}: {what}, killed after {moment:?}");
        world.jverify("run 1").exits(answer.starts_with("wrong").into()).prints(&answer);
        assert!(!is_edited || is_kept(&world, &edit), "{edit} is lost");
        if landed == kills || round % 12 == 0 {
            world.leaves_nothing();
        }
        if landed == kills {
            break;
        }
    }
}

#[test]
fn after_each_kill_the_next_verdict_is_right_no_edit_is_lost_and_nothing_is_left() {
    let kills = std::env::var("KILLS").map_or(12, |kills| kills.parse().unwrap());
    std::thread::scope(|scope| {
        [480, 481].map(|seed| scope.spawn(move || kill_again_and_again(seed, kills / 2))).map(|it| it.join().unwrap())
    });
}
