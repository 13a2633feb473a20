//! Joins a session to this process's stdio and signals.

use std::sync::mpsc;
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::arguments::Global;
use super::exit::{self, Exit};
use super::printer::Printer;
use super::terminal;
use crate::base::{ErrorKind, Result};
use crate::verify::{Context, Session};

/// How long an interrupted command waits for a reader that may have stopped for good.
const LAST_WORDS: Duration = Duration::from_secs(2);

/// Does `work` in a session. Once all of its narration is printed, `conclude` prints what it came to.
pub async fn in_session<T>(
    context: &Context,
    global: &Global,
    work: impl AsyncFnOnce(&Session<'_>) -> Result<T>,
    conclude: impl FnOnce(T) -> Exit,
) -> Result<Exit> {
    let (events, received) = mpsc::channel();
    let (keys, input) = tokio::sync::mpsc::channel(4);
    let printer = Printer::new(global, keys);
    let printing = tokio::task::spawn_blocking(move || printer.print_all(received));

    let listening = events.clone();
    let session =
        Session::new(context, terminal::find(global.json)?.filter(|_| !global.is_unattended), input, move |event| {
            drop(listening.send(Some(event)))
        });
    cancel_on_signals(session.cancel.clone())?;
    let outcome = work(&session).await;

    let _ = events.send(None);
    let given_up = async {
        session.cancel.cancelled().await;
        tokio::time::sleep(LAST_WORDS).await;
    };
    tokio::select! {
        _ = printing => {}
        () = given_up => leave_now(),
    }
    Ok(match outcome {
        Ok(outcome) => conclude(outcome),
        Err(error) => exit::fail(&error, global.json, session.is_recorded().then_some(&session.run_id)),
    })
}

/// For a command that is no one session.
pub fn on_signals() -> Result<CancellationToken> {
    let cancel = CancellationToken::new();
    cancel_on_signals(cancel.clone()).map(|()| cancel)
}

/// The first signal ends the session in good order. A second does not wait for that.
fn cancel_on_signals(cancel: CancellationToken) -> Result<()> {
    for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup(), SignalKind::quit()] {
        let (mut signals, cancel) = (signal(kind)?, cancel.clone());
        tokio::spawn(async move {
            signals.recv().await;
            cancel.cancel();
            // Wrappers such as `timeout` and `sudo` deliver the same signal twice, and so does a closing terminal.
            tokio::time::sleep(Duration::from_millis(300)).await;
            if let Ok(mut again) = signal(kind) {
                again.recv().await;
                leave_now();
            }
        });
    }
    Ok(())
}

fn leave_now() -> ! {
    terminal::restore();
    std::process::exit(Exit::from(ErrorKind::Interrupted).0.into())
}
