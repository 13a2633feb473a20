//! Runs and times other programs.

use std::process::{Command, Output, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use tokio::signal::unix::{SignalKind, signal};

use super::Result;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Turns Ctrl-C into an error from [`Finished::of`], so that everything is dropped and cleaned up.
pub fn catch_interrupts() -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let mut interrupts = runtime.block_on(async { signal(SignalKind::interrupt()) })?;
    std::thread::spawn(move || {
        runtime.block_on(interrupts.recv());
        INTERRUPTED.store(true, Ordering::Relaxed);
    });
    Ok(())
}

pub struct Finished {
    pub output: Output,
    pub seconds: f64,
    command: String,
}

impl Finished {
    /// Runs `command` to its end, whatever its exit code.
    pub fn of(command: &mut Command) -> Result<Self> {
        let words = std::iter::once(command.get_program()).chain(command.get_args());
        let shown = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        let started = Instant::now();
        let output = command.stdin(Stdio::null()).output().map_err(|error| format!("`{shown}`: {error}"))?;
        let seconds = started.elapsed().as_secs_f64();
        if INTERRUPTED.load(Ordering::Relaxed) {
            return Err("interrupted".into());
        }
        Ok(Self { output, seconds, command: shown })
    }

    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&self.output.stdout).trim().to_owned()
    }

    /// Both streams.
    pub fn text(&self) -> String {
        format!("{}\n{}", self.stdout(), String::from_utf8_lossy(&self.output.stderr))
    }

    /// An error that names the command and quotes its last lines.
    pub fn complaint(&self, what: &str) -> Box<dyn std::error::Error> {
        let text = self.text();
        let lines: Vec<_> = text.lines().collect();
        let last = lines[lines.len().saturating_sub(20)..].join("\n");
        format!("`{}` {what} ({})\n{last}", self.command, self.output.status).into()
    }
}

/// Runs a command that must succeed.
pub fn succeed(command: &mut Command) -> Result<Finished> {
    let finished = Finished::of(command)?;
    if finished.output.status.success() { Ok(finished) } else { Err(finished.complaint("failed")) }
}

/// Runs a step of cleaning up. A failure is reported, and the remaining steps still run.
pub fn tidy(command: &mut Command) {
    match command.stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => {}
        Ok(output) => eprintln!("warning: while cleaning up: {}", String::from_utf8_lossy(&output.stderr).trim()),
        Err(error) => eprintln!("warning: while cleaning up: {error}"),
    }
}

pub fn docker<'a>(arguments: impl IntoIterator<Item = &'a str>) -> Command {
    let mut command = Command::new("docker");
    command.args(arguments);
    command
}

/// git in `folder`, with no hooks and no housekeeping in the background.
pub fn git<'a>(folder: &std::path::Path, arguments: impl IntoIterator<Item = &'a str>) -> Command {
    let mut command = Command::new("git");
    for setting in ["core.hooksPath=/dev/null", "gc.auto=0", "maintenance.auto=false"] {
        command.args(["-c", setting]);
    }
    for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
        command.env_remove(variable);
    }
    command.current_dir(folder).args(arguments);
    command
}
