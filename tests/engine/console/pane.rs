//! The output pane as a terminal.

use super::reviewing;
use crate::running::{survivors, world_with};

#[test]
fn it_has_colours_progress_bars_scrollback_and_search() {
    let world = world_with(r#"task = [{ name = 'loud', run = './loud' }]"#);
    let script = r"#!/bin/sh
        echo needle; seq 1000 1500; printf 'at 10%%\rat 99%%\n\033[31mred\033[0m\n\033]0;owned\007'";
    world.pull(7).file("loud", script).push();
    let tmux = reviewing(&world, "loud");
    tmux.press("Enter").until_row("loud", "passed").until("at 99%");
    assert!(!tmux.screen().contains("10%") && tmux.show("#{pane_title}") != "owned");
    assert!(["\x1b[31mred", "\x1b[38;5;1mred"].iter().any(|red| tmux.ask(&["capture-pane", "-pe"]).contains(red)));

    tmux.press("PageUp").until("lines up").until("1480").keys("G").until("at 99%");
    tmux.enter("/NEEDLE").until("no match").enter("/needl").until("needle").until("1001");
}

#[test]
fn a_focused_task_gets_every_key_and_the_whole_window_until_ctrl_bracket() {
    let world = world_with(
        "task = [{ name = 'ask', run = 'while read a; do echo got $a $(stty size); done', interactive = true }]",
    );
    let tmux = reviewing(&world, "ask");
    tmux.press("Enter").until_row("ask", "running").keys("i").until("Ctrl-]").until_gone("Relevant");
    crate::support::eventually("it has the window's size", || tmux.enter("qxs").screen().contains("got qxs 29 100"));
    tmux.press("C-]").until_row("ask", "running").press("Tab").until("Ctrl-]").press("C-d").until_row("ask", "passed");
}

#[test]
fn stop_and_quit_each_end_a_task_and_debug_never_paints_the_screen() {
    let world = world_with("task = [{ name = 'slow', run = 'sleep 600 & echo $! $$ >pids; echo be$((1))gun; wait' }]");
    let tmux = crate::terminal::tmux::Tmux::start(&world, 100, 30);
    tmux.enter("jverify --debug console 7; echo code $?").until("slow · ").press("Enter").until("be1gun");
    assert!(!tmux.screen().contains("exec in") && !tmux.screen().contains("git "));
    tmux.keys("x").until("interrupted").until_gone("working");
    assert_eq!(survivors(&world), 0);
    world.jverify("logs 7").exits(0).says("exec in");

    tmux.press("Enter").until_row("slow", "running").until("be1gun").keys("q").until("code 0");
    assert_eq!(survivors(&world), 0);
}

#[test]
fn a_flood_ends_with_its_last_line_on_the_screen() {
    let world = world_with("task = [{ name = 'flood', run = 'seq 300000' }]");
    reviewing(&world, "flood").press("Enter").until_row("flood", "passed").until("│ 300000 ").until("│ 299999 ");
}
