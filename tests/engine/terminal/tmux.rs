//! A real terminal: one pane of a tmux server that belongs to one test.

use std::path::Path;
use std::process::Command;

use crate::support::{Outcome, World, eventually};

/// A plain `sh` in the operator's clone, with jverify on its PATH. The server ends when this is dropped.
pub struct Tmux<'a> {
    world: &'a World,
    socket_folder: tempfile::TempDir,
}

impl<'a> Tmux<'a> {
    pub fn start(world: &'a World, columns: u16, rows: u16) -> Self {
        let tmux = Self { world, socket_folder: tempfile::tempdir().unwrap() };
        let programs = Path::new(env!("CARGO_BIN_EXE_jverify")).parent().unwrap();
        let path = format!("PATH={}:{}", programs.display(), std::env::var("PATH").unwrap());
        let (columns, rows) = (columns.to_string(), rows.to_string());
        tmux.ask(&["new-session", "-d", "-x", &columns, "-y", &rows, "env", &path, "PS1=host> ", "sh"]);
        tmux.until("host>");
        tmux
    }

    /// Types `line`, and presses Enter.
    pub fn enter(&self, line: &str) -> &Self {
        self.ask(&["send-keys", "-l", "--", &format!("{line}\r")]);
        self
    }

    /// Presses a key that has this name in tmux, such as `C-c`, `Up` or `q`.
    pub fn press(&self, key: &str) -> &Self {
        self.ask(&["send-keys", key]);
        self
    }

    pub fn resize(&self, columns: u16, rows: u16) -> &Self {
        self.ask(&["resize-window", "-x", &columns.to_string(), "-y", &rows.to_string()]);
        self
    }

    /// The text on the screen, with wrapped lines joined and no spaces at their ends.
    pub fn screen(&self) -> String {
        self.ask(&["capture-pane", "-p", "-J"]).lines().map(|line| format!("{}\n", line.trim_end())).collect()
    }

    /// The value of a tmux format, such as `#{alternate_on}`.
    pub fn show(&self, format: &str) -> String {
        self.ask(&["display-message", "-p", format]).trim().into()
    }

    /// Waits for `words` on the screen. What was typed is there too.
    #[track_caller]
    pub fn until(&self, words: &str) -> &Self {
        eventually(&format!("the screen shows {words:?}"), || self.screen().contains(words));
        self
    }

    /// Waits until the last line is the prompt of a shell in PR `number`, with `typed` after it.
    #[track_caller]
    pub fn until_prompt(&self, number: u32, typed: &str) -> &Self {
        let lines = ['$', '#'].map(|sign| format!("\nPR#{number} /workspace {sign} {typed}"));
        eventually(&format!("the last line is {:?}", lines[0]), || {
            let screen = format!("\n{}", self.screen());
            lines.iter().any(|line| screen.trim_end().ends_with(line.trim_end()))
        });
        self
    }

    /// Any tmux command, which must succeed.
    #[track_caller]
    pub fn ask(&self, arguments: &[&str]) -> String {
        Outcome::of(self.command().args(arguments)).exits(0).stdout
    }

    fn command(&self) -> Command {
        let mut command = self.world.program("tmux");
        command.current_dir(self.world.path("clone")).args(["-u", "-f", "/dev/null", "-S"]);
        command.arg(self.socket_folder.path().join("socket"));
        command
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- screen\n{}", Outcome::of(self.command().args(["capture-pane", "-p"])).stdout.trim_end());
        }
        let _ = self.command().arg("kill-server").output();
    }
}
