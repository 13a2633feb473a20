//! The terminal: taken for the console, lent to a shell, and given back whatever happens.

use std::io::{self, BufWriter, Stdout};
use std::process::Command;
use std::sync::mpsc::{self, Sender};

use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::{cursor, event, execute, terminal};
use ratatui::style::Color;
use ratatui::{Frame, Terminal};

use super::app::Message;
use crate::base::Result;
use crate::verify::{Context, Target};

pub struct Screen {
    terminal: Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    has_colour: bool,
}

fn take() -> io::Result<()> {
    terminal::enable_raw_mode()?;
    execute!(io::stdout(), terminal::EnterAlternateScreen, event::EnableBracketedPaste)
}

fn give_back() {
    // A terminal that has gone needs nothing restored.
    let _ = execute!(io::stdout(), event::DisableBracketedPaste, terminal::LeaveAlternateScreen, cursor::Show);
    let _ = terminal::disable_raw_mode();
}

impl Screen {
    /// From here on, a panic on any thread restores the terminal and ends the process.
    pub fn enter() -> Result<Self> {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            give_back();
            report(panic);
            std::process::exit(101);
        }));
        let terminal = Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(64 << 10, io::stdout())))?;
        let screen = Self { terminal, has_colour: std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) };
        take()?;
        Ok(screen)
    }

    pub(super) fn draw(&mut self, draw: impl FnOnce(&mut Frame)) -> Result<()> {
        self.terminal.draw(|frame| {
            draw(frame);
            for cell in frame.buffer_mut().content.iter_mut().filter(|_| !self.has_colour) {
                cell.set_fg(Color::Reset).set_bg(Color::Reset);
            }
        })?;
        Ok(())
    }

    pub(super) fn repaint(&mut self) -> Result<()> {
        let area = self.terminal.size()?.into();
        Ok(self.terminal.resize(area)?)
    }

    /// Runs `jverify shell` on the ordinary screen, and gives its exit code.
    pub(super) fn lend_to_shell(&mut self, target: &Target, context: &Context) -> Result<Option<i32>> {
        let mut shell = Command::new(std::env::current_exe()?);
        shell.args(["shell", &target.bundle.slot.number().unwrap_or_default().to_string()]);
        shell
            .args(["--repo", &target.bundle.repository.mirror.remote().public_url()])
            .args(context.debug.then_some("--debug"));
        give_back();
        let status = shell.status();
        take()?;
        self.repaint()?;
        Ok(status.ok().and_then(|status| status.code()))
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back();
    }
}

/// Reads one event at a time, so that it takes no key from a shell that the last one started.
pub(super) struct Keyboard(Sender<()>);

impl Keyboard {
    pub fn start(messages: Sender<Message>) -> Self {
        let (go_on, permission) = mpsc::channel();
        std::thread::spawn(move || {
            while messages.send(event::read().map_or(Message::Quit, Message::Input)).is_ok()
                && permission.recv().is_ok()
            {}
        });
        Self(go_on)
    }

    pub fn read_on(&self) {
        let _ = self.0.send(());
    }
}
