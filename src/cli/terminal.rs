//! The operator's terminal: finding it, lending it to a process, and getting it back as it was.

use std::io::{self, IsTerminal, Read};
use std::sync::{Mutex, PoisonError};

use bytes::Bytes;
use rustix::termios::{self, OptionalActions, Termios};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{mpsc, watch};

use crate::base::Result;
use crate::sandbox::TerminalSize;
use crate::verify::Terminal;

/// The terminal's modes from before it was lent.
static LENT: Mutex<Option<Termios>> = Mutex::new(None);

/// Plain text, a cursor, wrapping and ordinary keys; no mouse, focus or paste reports.
const PLAIN: &str =
    "\x1b[0m\x1b[?25h\x1b[?7h\x1b[?1l\x1b>\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1004l\x1b[?2004l";
const ENTER_ALTERNATE: &str = "\x1b[?1049h";
const LEAVE_ALTERNATE: &str = "\x1b[?1049l";

/// The terminal, if all that a task would read and write is on one, and jverify is in its foreground.
pub fn find(json: bool) -> Result<Option<Terminal>> {
    if !(is_ours_to_read()
        && io::stdin().is_terminal()
        && io::stderr().is_terminal()
        && (json || io::stdout().is_terminal()))
    {
        return Ok(None);
    }
    let (sizes, size) = watch::channel(current_size());
    let mut resizes = signal(SignalKind::window_change())?;
    tokio::spawn(async move { while resizes.recv().await.is_some() && sizes.send(current_size()).is_ok() {} });

    // Few images know a terminal by a newer name, and each of these understands xterm's codes.
    let is_recent =
        |name: &str| ["kitty", "ghostty", "alacritty", "wezterm", "foot"].iter().any(|recent| name.contains(recent));
    let term = std::env::var("TERM").ok().filter(|name| !is_recent(name)).unwrap_or_else(|| "xterm-256color".into());
    let others =
        ["COLORTERM", "NO_COLOR"].into_iter().filter_map(|name| Some((name.into(), std::env::var(name).ok()?)));
    Ok(Some(Terminal { size, is_a_pane: false, variables: others.chain([("TERM".into(), term)]).collect() }))
}

/// Reading its terminal would stop a job that is in the background.
fn is_ours_to_read() -> bool {
    termios::tcgetpgrp(io::stdin()).map_or(true, |foreground| foreground == rustix::process::getpgrp())
}

fn current_size() -> TerminalSize {
    match termios::tcgetwinsize(io::stdin()) {
        Ok(size) if size.ws_col > 0 && size.ws_row > 0 => TerminalSize { columns: size.ws_col, rows: size.ws_row },
        _ => TerminalSize { columns: 80, rows: 24 },
    }
}

/// Sends stdin to `keys` from now on, until either ends.
pub fn read_input(keys: mpsc::Sender<Bytes>) {
    std::thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while is_ours_to_read()
            && let Ok(read @ 1..) = io::stdin().read(&mut buffer)
            && keys.blocking_send(Bytes::copy_from_slice(&buffer[..read])).is_ok()
        {}
    });
}

/// The terminal while a process in the sandbox has it: every key goes there, Ctrl-C included.
pub struct Lent {
    on_alternate_screen: bool,
}

impl Lent {
    pub fn new() -> Option<Self> {
        let before = termios::tcgetattr(io::stdin()).ok()?;
        let mut raw = before.clone();
        raw.make_raw();
        *LENT.lock().unwrap_or_else(PoisonError::into_inner) = Some(before);
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &raw).ok()?;
        Some(Self { on_alternate_screen: false })
    }

    /// Leaving the alternate screen moves the cursor, so that is done only where a process stayed on it.
    pub fn observe(&mut self, output: &[u8]) {
        let switches = [ENTER_ALTERNATE, LEAVE_ALTERNATE].map(str::as_bytes);
        if let Some(last) = output.windows(ENTER_ALTERNATE.len()).rfind(|code| switches.contains(code)) {
            self.on_alternate_screen = last == switches[0];
        }
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        if self.on_alternate_screen {
            let _ = rustix::io::write(io::stderr(), LEAVE_ALTERNATE.as_bytes());
        }
        restore();
    }
}

/// Undoes the lending, if the terminal is lent. It takes no lock on stderr, which a stuck printer may hold.
pub fn restore() {
    if let Some(before) = LENT.lock().unwrap_or_else(PoisonError::into_inner).take() {
        let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, &before);
        let _ = rustix::io::write(io::stderr(), PLAIN.as_bytes());
    }
}

pub fn restore_on_panic() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        restore();
        report(panic);
    }));
}
