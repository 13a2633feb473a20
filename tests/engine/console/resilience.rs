//! Whatever happens, the screen stays in order and the terminal comes back as it was.

use serde_json::json;

use super::{reviewing, world};
use crate::running::world_with;
use crate::support::World;
use crate::terminal::tmux::Tmux;

const WATCHED: &str = "before=$(stty -g); COMMAND; echo code $? $([ $(stty -g) = $before ] && echo restored)";

#[track_caller]
fn is_sane(tmux: &Tmux, code: u8) {
    tmux.until(&format!("code {code} restored"));
    assert_eq!(tmux.show("#{alternate_on} #{cursor_flag}"), "0 1");
}

#[test]
fn any_size_of_window_and_back() {
    let world = world_with("task = [{ name = 'wide', run = 'echo 日本語日本語日本語日本語日本語; sleep 600' }]");
    let tmux = reviewing(&world, "wide");
    tmux.press("Enter").until("│ 日本語");
    tmux.resize(20, 5).until("Too small").resize(2, 2).until_gone("small").resize(40, 12).until_row("wide", "running");
    tmux.keys("?").until("Keys").keys("?c").until("Settings").press("Escape").until_gone("Settings");
    tmux.resize(200, 50).until("Relevant to this PR").until("e arguments").keys("q").until("code 0");
}

#[test]
fn a_title_with_cjk_emoji_and_escape_codes_stays_inside_its_box() {
    let (world, github) = world();
    github.pull(480, json!({ "title": "修复 🚀 \u{1b}[2J\u{1b}]0;owned\u{7}\u{202e} 附加费附加费附加费附加费附加费附加费附加费附加费附加费" }));
    let tmux = Tmux::start(&world, 80, 24);
    let is_in_order = || {
        let screen = tmux.screen();
        assert!(
            screen
                .lines()
                .take(23)
                .all(|line| console::measure_text_width(line) == 80 && line.ends_with(['│', '╮', '╯'])),
            "{screen}"
        );
    };
    tmux.enter("jverify").until("Reword").keys("j").until("checks passing").until(r"修复 🚀 \u{1b}[2J");
    is_in_order();
    tmux.keys("R").until("Relevant");
    is_in_order();
    assert_ne!(tmux.show("#{pane_title}"), "owned");
}

#[test]
fn no_color_leaves_no_colour_even_of_a_task_and_keeps_the_selection() {
    let world = world_with(r#"task = [{ name = 'red', run = 'printf "\033[31mre$((1))d"' }]"#);
    let tmux = Tmux::start(&world, 100, 30);
    tmux.enter("NO_COLOR=1 jverify console 7").until("red · ").press("Enter").until("re1d").until_row("red", "passed");
    let screen = tmux.ask(&["capture-pane", "-pe"]);
    assert!(
        !regex::Regex::new(r"\x1b\[(\d+;)*([349][0-8])[;m]").unwrap().is_match(&screen) && screen.contains("7m"),
        "{screen:?}"
    );
}

#[test]
fn quitting_and_a_signal_restore_the_terminal() {
    let world = world_with("task = [{ name = 'one', run = 'true' }]");
    let tmux = Tmux::start(&world, 100, 30);
    tmux.enter(&WATCHED.replace("COMMAND", "jverify")).until("Worktrees").press("C-c");
    is_sane(&tmux, 0);

    let command = "sh -c 'echo $$ >../pid; exec jverify'";
    tmux.enter("clear").until_gone("restored").enter(&WATCHED.replace("COMMAND", command)).until("Worktrees");
    let pid =
        rustix::process::Pid::from_raw(std::fs::read_to_string(world.path("pid")).unwrap().trim().parse().unwrap());
    rustix::process::kill_process(pid.unwrap(), rustix::process::Signal::TERM).unwrap();
    is_sane(&tmux, 0);
}

/// The program has no way to be made to panic, so this test runs itself in the terminal and does.
#[test]
fn a_panic_on_any_thread_restores_the_terminal_and_is_readable() {
    if std::env::var_os("PANIC_ON_THE_SCREEN").is_some() {
        let _screen = jverify::console::Screen::enter().unwrap();
        std::thread::spawn(|| panic!("in a {}", "worker")).join().unwrap();
    }
    let world = World::without_recipe();
    let command = format!(
        "PANIC_ON_THE_SCREEN=1 {} --nocapture a_panic_on_any_thread",
        std::env::current_exe().unwrap().display()
    );
    let tmux = Tmux::start(&world, 100, 30);
    is_sane(tmux.enter(&WATCHED.replace("COMMAND", &command)).until("\nin a worker\n"), 101);
}
