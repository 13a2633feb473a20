//! Who may use a bundle at one time, and what an interrupted or killed jverify leaves running.

use rustix::process::Signal;

use crate::running::{survivors, world_with};
use crate::support::{Running, World};

/// `family` is four processes: its own, a background one, one in a session of its own, and one deaf to signals.
const TASKS: &str = r#"
[[task]]
name = 'family'
run = '''
echo $$ >pids
sleep 600 & echo $! >>pids
setsid sleep 600 & echo $! >>pids
sh -c 'trap "" TERM INT HUP; echo $$ >>pids; echo started; while :; do sleep 1; done' &
wait
'''
[[task]]
name = 'gated'
run = 'echo started; until [ -e go ]; do sleep 0.1; done; echo ended'
[[task]]
name = 'quick'
run = 'echo quick'
"#;

/// A shell in PR `number` that stays until its stdin is closed.
pub fn attach_shell(world: &World, number: u32) -> Running {
    let words = ["shell", &number.to_string(), "--", "sh", "-c", "echo $$ >pids; echo attached; cat"];
    Running::start(&mut world.command(&words)).until("attached")
}

#[test]
fn sigint_ends_the_task_and_all_its_children_and_exits_130() {
    let world = world_with(TASKS);
    let run = world.start("run 7 family quick").until("started");
    assert_eq!(survivors(&world), 4);

    run.signal(Signal::INT).finish().exits(130).prints("started\n").says("interrupted");
    assert_eq!(survivors(&world), 0);
    world.jverify("run 7 quick").exits(0);
}

#[test]
fn an_interrupted_run_spares_the_shell_beside_it() {
    let world = world_with(TASKS);
    let shell = attach_shell(&world, 7);
    world.start("run 7 gated").until("started").signal(Signal::INT).finish().exits(130);
    assert_eq!(survivors(&world), 1);
    shell.finish().exits(0);
}

#[test]
fn a_second_run_exits_4_and_names_the_holder_while_a_shell_still_attaches() {
    let world = world_with(TASKS);
    world.pull(8).file("other", "").push();
    let run = world.start("run 7 gated").until("started");

    for line in ["run 7 quick", "build 7", "refresh 7", "clean 7"] {
        world.jverify(line).exits(4).says("jverify run 7").says(&format!("pid {}", run.child.id())).says("hint:");
    }
    world.jverify("status 7").exits(0).says("busy");
    world.jverify("run 8 quick").exits(0).prints("quick\n");

    world.inside(7, "touch go").exits(0);
    run.finish().exits(0).prints("started\nended\n");
    world.jverify("run 7 quick").exits(0);
}

#[test]
fn after_kill_9_the_next_run_ends_the_orphans() {
    let world = world_with(TASKS);
    world.start("run 7 family").until("started").signal(Signal::KILL).finish();
    assert_eq!(survivors(&world), 4);

    world.jverify("run 7 quick").exits(0).prints("quick\n");
    assert_eq!(survivors(&world), 0);
}

#[test]
fn a_shell_whose_jverify_was_killed_holds_nothing_up() {
    let world = world_with(TASKS);
    let words = ["shell", "7", "--", "sh", "-c", "echo $$ >pids; echo attached; sleep 600"];
    Running::start(&mut world.command(&words)).until("attached").signal(Signal::KILL).finish();

    world.jverify("run 7 quick").exits(0);
    assert_eq!(survivors(&world), 0);
    world.jverify("clean 7").exits(0);
}

#[test]
fn an_attached_shell_lets_a_run_go_on_but_not_move_the_checkout() {
    let world = world_with(TASKS);
    let shell = attach_shell(&world, 7);
    world.jverify("run 7 quick").exits(0);

    world.pull(7).file("moved", "").push();
    for line in ["run 7 quick", "run 7 quick --no-refresh --config blank", "refresh 7", "clean 7"] {
        world.jverify(line).exits(4).says("shell").says(&format!("pid {}", shell.child.id())).says("hint:");
    }
    world.jverify("run 7 quick --no-refresh").exits(0);
    assert!(!world.checkout(7).join("moved").exists());

    shell.finish().exits(0);
    world.jverify("run 7 quick").exits(0);
    assert!(world.checkout(7).join("moved").exists());
}

#[test]
fn force_ends_an_attached_shell() {
    let world = world_with(TASKS);
    let ended = |mut shell: Running| {
        crate::support::eventually("the shell ends", || shell.so_far().code.is_some());
        shell.finish().exits(3);
    };
    let shell = attach_shell(&world, 7);
    world.pull(7).file("moved", "").push();
    world.jverify("refresh 7 --force").exits(0);
    ended(shell);
    let checkout = world.checkout(7);
    assert!(checkout.join("moved").exists());

    let shell = attach_shell(&world, 7);
    world.jverify("clean 7 --force").exits(0);
    ended(shell);
    assert!(!checkout.exists());
}
