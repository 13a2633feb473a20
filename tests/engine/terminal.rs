//! The shell and tasks at a real terminal, and the state in which they leave it.

pub mod tmux;

use std::io::Write;

use rustix::process::{Pid, Signal};

use self::tmux::Tmux;
use crate::running::{survivors, world_with};
use crate::support::{DEBIAN, World, docker, eventually, write};

const ANY_TASK: &str = "task = [{ name = 'unit', run = 'true' }]";

/// Starts jverify at a terminal of 100 by 40, noting its pid and the terminal's modes around it.
fn start<'a>(world: &'a World, line: &str) -> Tmux<'a> {
    let script = format!(
        "stty -a >../before; sh -c 'echo $$ >../pid; exec jverify {line}'; code=$?
        stty -a >../after; echo; echo \"jverify gave $code.\""
    );
    write(&world.path("watched.sh"), &script);
    let tmux = Tmux::start(world, 100, 40);
    tmux.enter("sh ../watched.sh");
    tmux
}

#[track_caller]
fn ends_with_the_terminal_restored(world: &World, tmux: &Tmux, code: i32) {
    tmux.until("jverify gave");
    assert!(tmux.screen().contains(&format!("jverify gave {code}.")), "the exit code is not {code}");
    let [before, after] = ["before", "after"].map(|name| std::fs::read_to_string(world.path(name)).unwrap());
    assert_eq!(before, after);
    assert_eq!(tmux.show("#{alternate_on} #{cursor_flag} #{mouse_any_flag}"), "0 1 0");
}

/// Leaves the terminal as a full-screen program has it.
fn go_full_screen(tmux: &Tmux) {
    tmux.until_prompt(7, "").enter(r"printf '\033[?1049h\033[?25l\033[?1000h'; sleep 600");
    eventually("the screen switches", || tmux.show("#{alternate_on} #{cursor_flag} #{mouse_any_flag}") == "1 0 1");
}

#[test]
fn the_shell_is_bash_where_the_image_has_it_and_ctrl_p_recalls_a_command_at_once() {
    let world = world_with(ANY_TASK);
    let tmux = start(&world, &format!("shell 7 --image {DEBIAN}"));
    tmux.until_prompt(7, "").enter("echo ${BASH_VERSION:+this is} bash").until("this is bash");
    tmux.until_prompt(7, "").press("C-p");
    tmux.until_prompt(7, "echo ${BASH_VERSION:+this is} bash");
    // Ctrl-P then Ctrl-Q is how the docker CLI detaches.
    tmux.press("C-q").press("C-u").enter("exit 42");
    ends_with_the_terminal_restored(&world, &tmux, 42);
}

#[test]
fn the_shell_is_sh_elsewhere_and_ctrl_c_ends_only_its_command() {
    let world = world_with(ANY_TASK);
    let tmux = start(&world, "shell 7");
    tmux.until_prompt(7, "").enter("kept=yes; sh -c 'echo sleeping-$((1+1)); exec sleep 600'").until("sleeping-2");
    tmux.press("C-c").until_prompt(7, "").enter("echo code=$? kept=$kept").until("code=130 kept=yes");
    tmux.until_prompt(7, "").press("C-d");
    ends_with_the_terminal_restored(&world, &tmux, 0);
}

#[test]
fn the_size_is_right_from_the_first_command_and_follows_a_resize() {
    let world = world_with(ANY_TASK);
    let tmux = Tmux::start(&world, 113, 37);
    tmux.enter("jverify shell 7 -- sh -c 'echo first $(stty size); while sleep 0.1; do stty size >size; done'");
    tmux.until("\nfirst ");
    assert!(tmux.screen().contains("\nfirst 37 113\n"));

    tmux.resize(91, 29);
    let size = world.checkout(7).join("size");
    eventually("the size follows", || std::fs::read_to_string(&size).is_ok_and(|size| size == "29 91\n"));
}

#[test]
fn the_terminal_is_restored_after_sigterm() {
    let world = world_with(ANY_TASK);
    let tmux = start(&world, "shell 7");
    go_full_screen(&tmux);
    let pid = std::fs::read_to_string(world.path("pid")).unwrap().trim().parse().unwrap();
    rustix::process::kill_process(Pid::from_raw(pid).unwrap(), Signal::TERM).unwrap();
    ends_with_the_terminal_restored(&world, &tmux, 130);
    world.inside(7, "ps -o args").exits(0).never_says("sleep 600");
}

#[test]
fn the_terminal_is_restored_after_the_container_is_removed() {
    let world = world_with(ANY_TASK);
    let tmux = start(&world, "shell 7");
    go_full_screen(&tmux);
    docker(&["rm", "--force", &world.labelled("container")[0]]);
    ends_with_the_terminal_restored(&world, &tmux, 3);
    assert!(tmux.screen().contains("container was stopped or removed"));
}

#[test]
fn each_task_gets_the_terminal_and_its_keys() {
    let world = world_with(
        "task = [
            { name = 'plain', run = 'test -t 0 -a -t 1 -a -t 2 && echo size $(stty size) && read a && echo plain-$a' },
            { name = 'menu', run = 'echo choose-$((1+1)); read b; echo menu-$b', interactive = true },
        ]",
    );
    let tmux = start(&world, "run 7");
    tmux.until("size 40 100").enter("one").until("plain-one");
    tmux.until("choose-2").enter("two").until("menu-two");
    ends_with_the_terminal_restored(&world, &tmux, 0);
}

#[test]
fn ctrl_c_during_a_task_ends_the_run_with_130() {
    let world = world_with(
        r#"task = [
            { name = 'slow', run = 'trap "" INT; sleep 600 & echo $$ $! >pids; echo started-$((1+1)); wait' },
            { name = 'next', run = 'touch next-ran' },
        ]"#,
    );
    let tmux = start(&world, "run 7");
    tmux.until("started-2").press("C-c");
    ends_with_the_terminal_restored(&world, &tmux, 130);
    assert_eq!(survivors(&world), 0);
    assert!(!world.checkout(7).join("next-ran").exists());
}

#[test]
fn output_that_is_redirected_at_a_terminal_keeps_its_bytes() {
    let world = world_with("task = [{ name = 'lines', run = 'seq 2; echo aside >&2' }]");
    let tmux = start(&world, "run 7 >../captured");
    ends_with_the_terminal_restored(&world, &tmux, 0);
    assert_eq!(std::fs::read_to_string(world.path("captured")).unwrap(), "1\n2\n");
}

#[test]
fn piped_stdin_reaches_a_command_or_is_the_shells_script() {
    let world = world_with(ANY_TASK);
    let piped = |line, input: &[u8]| {
        let mut shell = world.start(line);
        shell.child.stdin.as_mut().unwrap().write_all(input).unwrap();
        shell.finish()
    };
    piped("shell 7 -- cat", b"a\r\n\x10\x11\x03\x04\0b").exits(0).prints("a\r\n\x10\x11\x03\x04\0b");
    piped("shell 7 -- wc -c", &vec![b'x'; 3_000_000]).exits(0).prints("3000000\n");
    piped("shell 7", b"pwd\nexit 9\n").exits(9).prints("/workspace\n");
}
