//! Carries one process's output, input and terminal, and sees it to its end.

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use tokio::io::AsyncWriteExt;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::guard::{Breach, Guard};
use super::workspace::Workspace;
use super::{Event, Output, Session};
use crate::base::{Error, Result};
use crate::bundle::Lease;
use crate::sandbox::{Launch, Process, ProcessInput};

/// The most output that may wait for the front end.
const BACKLOG: usize = 8 << 20;
/// With more than this waiting, the process is made to linger after it exits. With less, all that the
/// engine still holds fits in the backlog, and so is read before the engine would drop it.
const BEHIND: usize = 1 << 20;
/// What a piece of output costs beyond its bytes.
const OVERHEAD: usize = 128;
const CTRL_C: u8 = 3;

/// How much of a server's output is kept, to say why it failed.
const LAST_OUTPUT: usize = 400;

pub(super) struct Command<'a> {
    /// Whose output it is. A shell's is no task's.
    pub task: Option<Arc<str>>,
    pub words: Vec<String>,
    pub folder: String,
    pub env: Vec<String>,
    /// It reads what is piped in, and at a terminal Ctrl-C is its own to deal with.
    pub interactive: bool,
    pub timeout: Option<Duration>,
    pub guard: Guard,
    pub role: Role<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Role<'a> {
    /// A task or a shell, which may leave processes running in the background.
    Foreground,
    /// Unless it is interactive, a terminal that it would share stays jverify's, so that the URLs stay on it.
    Server { stop: &'a CancellationToken, last_output: &'a Mutex<Vec<u8>> },
}

#[derive(Clone)]
pub(super) enum Ending {
    Exited { code: i64, saw_ctrl_c: bool },
    TimedOut,
    Breached(Breach),
}

impl Workspace<'_> {
    pub async fn execute(&self, mut lease: Lease, command: Command<'_>) -> Result<Ending> {
        let (session, bundle) = (self.placed.session, &self.placed.target.bundle);
        let (is_server, stop) = match command.role {
            Role::Foreground => (false, &session.cancel),
            Role::Server { stop, .. } => (true, stop),
        };
        let terminal = session
            .terminal
            .as_ref()
            .filter(|terminal| command.interactive || !is_server || terminal.is_a_pane)
            .map(|terminal| *terminal.size.borrow());
        let (hold_file, hold) = bundle.control_file(&format!("hold-{}", lease.mark));
        let mut process = self
            .container
            .launch(Launch {
                command: command.words,
                folder: command.folder,
                env: command.env,
                terminal,
                // Some watchers quit when their stdin ends, so a server has one that never does.
                takes_input: command.interactive || is_server,
                mark: lease.mark.clone(),
                witnesses: bundle.witnesses(&self.placed.placement),
                hold,
            })
            .await?;
        let leader = process.leader;
        // The mark finds the process too, and a full disk must not leave it running unwatched.
        let _ = lease.record_leader(leader);

        let takes_input = terminal.is_some() || command.interactive;
        session.emit(Event::Attached { terminal: terminal.is_some(), input: takes_input });
        let (input, mut saw_ctrl_c) = (takes_input.then(|| process.take_input()).flatten(), false);
        let printed = Cell::new(0);
        let stopped = {
            let mut output = std::pin::pin!(carry_output(
                session,
                &mut process,
                command.task,
                command.role,
                &printed,
                Linger { file: hold_file, is_on: false }
            ));
            let stopped = tokio::select! {
                biased;
                () = stop.cancelled() => Some(Err(Error::interrupted())),
                breach = Box::pin(self.watch(command.guard, &printed)), if command.guard != Guard::None => {
                    Some(Ok(Ending::Breached(breach)))
                }
                carried = &mut output => carried.err().map(Err),
                () = sleep(command.timeout) => Some(Ok(Ending::TimedOut)),
                never = carry_input(session, input, command.interactive, &mut saw_ctrl_c) => match never {},
            };
            if let Some(stopped) = &stopped {
                let is_broken = stopped.is_err() && !stop.is_cancelled();
                let last_words = async {
                    if !is_broken {
                        drop(tokio::time::timeout(Duration::from_secs(3), output).await)
                    }
                };
                let end = async {
                    match stopped {
                        Ok(Ending::Breached(breach)) if breach.takes_the_sandbox() => self.container.remove().await,
                        _ => self.container.end(&lease.mark, Some(leader)).await,
                    }
                };
                let (ended, ()) = tokio::join!(end, last_words);
                ended.inspect_err(|_| session.emit(Event::Detached))?;
            }
            stopped
        };
        session.emit(Event::Detached);
        let was_ended = stopped.is_some();
        let ending = match stopped {
            Some(stopped) => stopped,
            None => Ok(Ending::Exited { code: self.exit_code(&mut process).await?, saw_ctrl_c }),
        };
        if is_server && !was_ended || matches!(ending, Ok(Ending::Exited { code: 130, saw_ctrl_c: true })) {
            self.container.end(&lease.mark, Some(leader)).await?;
        }
        // Its size is measured again only after a use.
        let _ = bundle.beat();
        lease.release();
        ending
    }

    /// Stopping a container kills what runs in it, and that exit code is no finding.
    async fn exit_code(&self, process: &mut Process) -> Result<i64> {
        let code = process.exit_code().await;
        let may_be_killed = !matches!(code, Ok(0..126));
        if may_be_killed && !self.container.answers().await {
            return Err(Error::no_verdict("the container was stopped or removed while a command ran in it")
                .hint("run it again"));
        }
        code
    }
}

async fn sleep(duration: Option<Duration>) {
    match duration {
        Some(duration) => tokio::time::sleep(duration).await,
        None => std::future::pending().await,
    }
}

/// The file that keeps a process from exiting.
struct Linger {
    file: PathBuf,
    is_on: bool,
}

impl Linger {
    fn set(&mut self, is_on: bool) {
        if std::mem::replace(&mut self.is_on, is_on) != is_on {
            let _ = if is_on { std::fs::write(&self.file, "") } else { std::fs::remove_file(&self.file) };
        }
    }
}

impl Drop for Linger {
    fn drop(&mut self) {
        self.set(false);
    }
}

async fn carry_output(
    session: &Session<'_>,
    process: &mut Process,
    task: Option<Arc<str>>,
    role: Role<'_>,
    printed: &Cell<u64>,
    mut linger: Linger,
) -> Result<()> {
    let room = Arc::new(Semaphore::new(BACKLOG));
    let mut sizes = session.terminal.as_ref().map(|terminal| terminal.size.clone());
    loop {
        let resized = async {
            let sizes = sizes.as_mut()?;
            sizes.changed().await.ok()?;
            Some(*sizes.borrow_and_update())
        };
        let output = tokio::select! {
            biased;
            Some(size) = resized => {
                process.resize(size).await;
                continue;
            }
            output = process.next() => output?,
            _ = room.acquire_many(BACKLOG as u32), if linger.is_on => {
                linger.set(false);
                continue;
            }
        };
        let Some(output) = output else { return Ok(()) };
        printed.update(|bytes| bytes + output.bytes.len() as u64);
        if let Role::Server { last_output, .. } = role {
            let mut last = last_output.lock().unwrap_or_else(PoisonError::into_inner);
            last.extend_from_slice(&output.bytes);
            let excess = last.len().saturating_sub(LAST_OUTPUT);
            last.drain(..excess);
        }
        if BACKLOG - room.available_permits() > BEHIND {
            linger.set(true);
        }
        let cost = (output.bytes.len() + OVERHEAD).min(BACKLOG) as u32;
        let room = room.clone().acquire_many_owned(cost).await.expect("the semaphore is never closed");
        // As it came, a piece keeps its whole read buffer alive, which the backlog does not count.
        let bytes = Bytes::copy_from_slice(&output.bytes);
        session.emit(Event::Output(Output { task: task.clone(), stream: output.stream, bytes, _room: room }));
    }
}

async fn carry_input(
    session: &Session<'_>,
    sink: Option<ProcessInput>,
    interactive: bool,
    saw_ctrl_c: &mut bool,
) -> std::convert::Infallible {
    if let Some(mut sink) = sink {
        let mut input = session.input.lock().await;
        while let Some(bytes) = input.recv().await {
            let is_ctrl_c = session.terminal.is_some() && bytes.contains(&CTRL_C);
            *saw_ctrl_c = is_ctrl_c;
            let written = sink.write_all(&bytes).await;
            if is_ctrl_c && !interactive {
                session.cancel.cancel();
            }
            if written.is_err() {
                break;
            }
        }
        // With a terminal, the engine would close the output too.
        if session.terminal.is_none() {
            let _ = sink.shutdown().await;
        }
    }
    std::future::pending().await
}
