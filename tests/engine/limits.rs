//! Tasks that take too much, and files that are too large or are no files.

use crate::support::{BUSYBOX, Outcome, World, recipe, write};

fn world(limits: &str, greedy: &str) -> World {
    let tasks = "task = [
        { name = 'greedy', run = 'sh greedy' },
        { name = 'calm', run = 'true' },
        { name = 'early', run = 'sh greedy', serve.ready = 'http://localhost:3000/' },
        { name = 'late', run = 'httpd -p 3000; until [ -e go ]; do sleep 0.1; done; sh greedy', serve.ready = 'http://localhost:3000/' },
    ]";
    let world = World::new(&recipe(BUSYBOX, tasks));
    world.fork(1).file("greedy", greedy).push();
    world.settings(&format!("[limits]\n{limits}"));
    world
}

/// The task fails for `reason`, and the bundle is as usable as before.
#[track_caller]
fn fails(world: &World, reason: &str) {
    let document = world.start("run 1 --json").finish().exits(1).json();
    crate::support::has(&document["tasks"][0]["reason"], &[reason]);
    world.jverify("run 1 calm").exits(0);
    world.inside(1, "[ $(ps | wc -l) -lt 15 ]").exits(0);
}

#[test]
fn too_many_processes() {
    for greedy in [
        "while :; do sleep 600 & done",
        "while :; do (sleep 600 &) & wait; done 2>&-",
        "(while :; do sleep 600 & done) 2>&-; exec sleep 600",
    ] {
        fails(&world("processes = 100", greedy), "the limit of 100 processes (limits.processes)");
    }
}

#[test]
fn too_much_memory_also_in_a_child() {
    let world = world("memory = '64 MiB'", "tail /dev/zero || exit 2");
    fails(&world, "the memory limit (limits.memory)");
    world.inside(1, "echo 'exit 137' >greedy").exits(0);
    fails(&world, "exit code 137");
}

#[test]
fn endless_output() {
    fails(
        &world("output = '5 MB'", "while :; do head -c 1000000 /dev/zero; sleep 0.01; done"),
        "the limit of 5.0 MB of output (limits.output)",
    );
}

#[test]
fn a_hang() {
    fails(&world("timeout = '1s'", "trap '' TERM; sleep 600"), "timed out after 1s (limits.timeout)");
}

#[test]
fn an_untrusted_pr_leaves_nothing_running_unless_a_shell_is_there() {
    let tasks = "[[task]]\nname = 'daemon'\nrun = 'setsid env -i /bin/sleep 600 >&- 2>&- &'\nonce = true
        [[task]]\nname = 'use'\nrun = 'ps | grep -q \"[s]leep 600\"'\nneeds = ['daemon']
        [[task]]\nname = 'calm'\nrun = 'true'";
    let world = World::new(&recipe(BUSYBOX, tasks));
    world.fork(1).file("other", "").push();
    world.jverify("run 1 calm").exits(0).never_says("removed");
    for _ in 0..2 {
        world.jverify("run 1 use").exits(0).says("may leave nothing running");
        assert_eq!(world.labelled("container"), [""; 0]);
    }

    let mut shell = world.command(&["shell", "1", "--", "sh", "-c", "echo attached; cat"]);
    let _shell = crate::support::Running::start(&mut shell).until("attached");
    world.pull(2).file("trusted", "").push();
    for line in ["run 1 use", "run 2 use"] {
        world.jverify(line).exits(0).never_says("removed");
    }
    assert_eq!(world.labelled("container").len(), 2);
}

#[test]
fn what_a_shell_leaves_in_an_untrusted_pr_goes_when_it_ends() {
    let world = world("", "");
    world.pull(2).file("trusted", "").push();
    world.jverify("shell 1 --forward 4000 -- sleep 1").exits(0).never_says("removed");
    world.inside(1, "setsid sleep 600 >&- 2>&- & exit 7").exits(7).says("may leave nothing running");
    world.inside(2, "setsid sleep 600 >&- 2>&- &").exits(0).never_says("removed");
    assert_eq!(world.labelled("container").len(), 1);
}

#[test]
fn a_server_is_held_to_the_limits_before_and_after_it_answers() {
    let flood = "while :; do head -c 1000000 /dev/zero; sleep 0.01; done";
    world("output = '5 MB'", flood).jverify("run 1 early").exits(1).says("of output (limits.output)");

    let world = world("processes = 100", "(while :; do sleep 600 & done) 2>&-; exec sleep 600");
    let serving = world.serve("run 1 late");
    write(&world.checkout(1).join("go"), "");
    serving.running.finish().exits(0).says("late reached the limit of 100 processes");
    assert_eq!(world.labelled("container"), [""; 0]);
}

#[test]
fn a_fifo_or_a_link_loop_hangs_nothing() {
    let tasks = "[[task]]\nname = 'plant'\nrun = 'sh plant'\nreport = 'report.xml'";
    let world = World::new(&recipe(BUSYBOX, tasks));
    let plant =
        "mkdir -p a b/.git/objects b/.git/refs; mkfifo report.xml .gitignore a/.gitignore .gitattributes b/.git/HEAD
        ln -s loop loop; echo x >a/new; echo x >>README.md; false";
    world.pull(1).file("plant", plant).push();
    let planting = "mkdir -p user/.config/jackin; cd user/.config/jackin; mkfifo a.toml; ln -s /dev/zero b; ln -s c c; ln -s . d; echo >own";
    Outcome::of(world.program("sh").args(["-ec", planting])).exits(0);
    world.start("run 1 --markdown out.md").finish().exits(1).says("the report report.xml of plant is not used");
    world.inside(1, "ls $JACKIN_CONFIG_DIR; mkfifo .gitignore").prints("d\nown\n");
    world.start("refresh 1").finish().exits(0).says("saved the edits");
    for odd in ["a.toml", "b", "c"] {
        world.start(&format!("tasks 1 --recipe ../user/.config/jackin/{odd}")).finish().exits(2).says("is not a file");
    }
    world
        .pull(2)
        .script("ln -sf jackin.tasks.toml.2 jackin.tasks.toml; ln -s jackin.tasks.toml jackin.tasks.toml.2")
        .push();
    world.start("tasks 2").finish().exits(0).says("uses the one on main");
}

#[test]
fn a_recipe_a_report_and_a_config_folder_past_their_limits_are_refused() {
    let tasks = "[[task]]\nname = 'big'\nrun = 'truncate -s 1T report.xml; false'\nreport = 'report.xml'";
    let world = World::new(&recipe(BUSYBOX, tasks));
    world.pull(1).push();
    world.pull(2).file("jackin.tasks.toml", &"# more\n".repeat(200_000)).push();
    world.jverify("run 2").exits(2).says("the limit of 1 MiB");
    world.jverify("run 1 --markdown out.md").exits(1).says("over 64 MiB");
    write(&world.path("user/.config/jackin/big"), "");
    std::fs::File::create(world.path("user/.config/jackin/big")).unwrap().set_len(1 << 40).unwrap();
    world.jverify("refresh 1").exits(2).says("100 MiB in 20,000 files");
}

/// A file system of its own for jverify's home.
struct SmallDisk<'a>(&'a World);

impl<'a> SmallDisk<'a> {
    fn mount(world: &'a World, size: &str) -> Self {
        std::fs::create_dir(world.path("home")).unwrap();
        let disk = Self(world);
        disk.as_root(&format!("mount -t tmpfs -o size={size},mode=777 tmpfs home")).exits(0);
        disk
    }

    fn as_root(&self, line: &str) -> Outcome {
        let sudo = if rustix::process::geteuid().is_root() { "" } else { "sudo -n " };
        Outcome::of(self.0.program("sh").args(["-c", &format!("{sudo}{line}")]))
    }
}

impl Drop for SmallDisk<'_> {
    fn drop(&mut self) {
        self.0.jverify("clean --all --caches --force");
        self.as_root("umount --lazy home");
    }
}

#[test]
#[ignore = "it mounts a file system, which takes root; .ci/run runs it"]
fn a_task_that_fills_the_disk_is_stopped_before_it_is_full() {
    let world = world("", "trap '' TERM; while head -c 4000000 /dev/zero >>huge; do sleep 0.02; done");
    let _disk = SmallDisk::mount(&world, "400m");
    let is_stopped = |outcome: Outcome| {
        outcome.says("(limits.free_disk)");
        assert!(jverify::base::disk::free_space(&world.path("home")).unwrap() > 50 << 20);
        std::fs::remove_file(world.checkout(1).join("huge")).unwrap();
    };
    is_stopped(world.jverify("run 1 early").exits(3));
    is_stopped(world.inside(1, "sh greedy").exits(3));
    let serving = world.serve("run 1 late");
    write(&world.checkout(1).join("go"), "");
    is_stopped(serving.running.finish().exits(0));

    world.jverify("run 1").exits(3).says("(limits.free_disk)");
    assert!(jverify::base::disk::free_space(&world.path("home")).unwrap() > 50 << 20);
    world.jverify("run 1 calm").exits(0);
    world.leaves_nothing();
    assert!(jverify::base::disk::free_space(&world.path("home")).unwrap() > 390 << 20);
}

#[test]
#[ignore = "it mounts a file system, which takes root; .ci/run runs it"]
fn a_full_disk_gives_no_verdict_and_loses_no_edit() {
    let world = world("", "head -c 100000 /dev/zero >made");
    let _disk = SmallDisk::mount(&world, "20m");
    world.inside(1, "echo precious >notes").exits(0);
    world.fork(2).file("greedy", "true").file("more", &"x".repeat(100_000)).push();
    Outcome::of(world.program("sh").args(["-c", "cat /dev/zero >home/filler"])).exits(1);
    for line in ["run 1", "run 2", "refresh 1", "clean 1", "warm calm"] {
        world.jverify(line).exits(3);
    }
    std::fs::remove_file(world.path("home/filler")).unwrap();
    world.inside(1, "cat notes").prints("precious\n");
    world.jverify("run 1").exits(0);
    world.jverify("run 2").exits(0);
    world.leaves_nothing();
}
