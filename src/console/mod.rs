//! The terminal console, a front end on the same calls as the commands.
//!
//! One loop takes messages, changes the state and draws. All that can be slow runs on other threads.

mod app;
mod form;
mod job;
mod keys;
mod pane;
mod review;
mod screen;
mod selection;
mod sidebar;
mod view;
mod workers;

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Instant;

pub use screen::Screen;
use tokio::signal::unix::{SignalKind, signal};

use self::app::{App, Flow, Message};
use self::workers::Workers;
use crate::base::{Result, disk};
use crate::verify::{Context, Target, Upkeep};

pub struct Start {
    /// The repository that a flag named.
    pub repository: Option<String>,
    /// A pull request to go straight to.
    pub review: Option<Target>,
    /// Opens a URL.
    pub open: fn(&str),
    /// Starts work in the background, and gives what to tell the operator.
    pub keep_up: fn(&Context, &Upkeep) -> Option<String>,
}

/// Returns once the operator has quit and all that the console started has ended.
pub async fn run(context: Context, start: Start) -> Result<()> {
    let (messages, received) = mpsc::channel();
    // In raw mode no key sends one of these. An interrupt can only come from a shell that has the terminal.
    let _interrupts = signal(SignalKind::interrupt())?;
    for kind in [SignalKind::terminate(), SignalKind::hangup()] {
        let (mut signals, messages) = (signal(kind)?, messages.clone());
        tokio::spawn(async move { signals.recv().await.map(|()| messages.send(Message::Quit).is_ok()) });
    }
    let workers = Workers::new(context, messages);
    disk::blocking(move || {
        let mut screen = Screen::enter()?;
        let mut app = App::new(workers, start);
        let outcome = attend(&mut app, &mut screen, &received);
        app.workers.finish();
        outcome
    })
    .await
}

fn attend(app: &mut App, screen: &mut Screen, received: &Receiver<Message>) -> Result<()> {
    let keyboard = screen::Keyboard::start(app.workers.messages());
    loop {
        screen.draw(|frame| view::draw(frame, app))?;
        app.begin_work();
        let wait = app.next_tick().map(|tick| tick.saturating_duration_since(Instant::now()));
        let first = match wait.map_or_else(|| received.recv().map_err(Into::into), |wait| received.recv_timeout(wait)) {
            Ok(message) => message,
            Err(RecvTimeoutError::Timeout) => Message::Tick,
            Err(RecvTimeoutError::Disconnected) => Message::Quit,
        };
        for message in [first].into_iter().chain(received.try_iter().take(256)) {
            let is_input = matches!(message, Message::Input(_));
            match app.handle(message) {
                Flow::Go => {}
                Flow::Repaint => screen.repaint()?,
                Flow::Shell(target) => app.back_from_shell(screen.lend_to_shell(&target, app.workers.context())?),
                // The last frame says that the console is waiting for its work to end.
                Flow::Quit => return screen.draw(|frame| view::draw(frame, app)).or(Ok(())),
            }
            if is_input {
                keyboard.read_on();
            }
        }
    }
}
