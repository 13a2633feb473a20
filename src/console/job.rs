//! A run or a refresh, on a thread of its own, with each task's output going to that task's pane.

use std::collections::HashMap;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::pane::Pane;
use super::review::Update;
use super::workers::{Worker, Workers};
use crate::base::{Result, text};
use crate::recipe::Selection;
use crate::review::{self, Evidence, Proof};
use crate::sandbox::TerminalSize;
use crate::verify::{self, Event, Output, Report, Request, Session, Target, Terminal};

/// Output is drawn at most this often, which leaves the processor to keys and to the task.
const FRAME: Duration = Duration::from_millis(16);
/// A pane is locked for one such piece at a time, so that drawing never waits for more.
const PIECE: usize = 8 << 10;

#[derive(Clone, Default)]
pub(super) struct Panes(Arc<Mutex<HashMap<String, Pane>>>);

impl Panes {
    pub fn lock(&self) -> MutexGuard<'_, HashMap<String, Pane>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Clone)]
pub(super) enum Order {
    Run(Selection),
    Compare(Selection),
    Prove(String),
    Refresh,
}

pub(super) struct Job {
    pub id: u64,
    pub cancel: CancellationToken,
    pub keys: tokio::sync::mpsc::Sender<Bytes>,
    /// The tasks that it has started.
    pub tasks: Vec<String>,
    /// It has let go of the bundle, and only keeps servers up.
    pub is_serving: bool,
}

pub(super) struct Ended {
    pub run_id: Option<String>,
    pub outcome: Result<Outcome>,
}

pub(super) enum Outcome {
    Ran(Box<Report>),
    Proved(Box<Proof>),
    Refreshed,
}

impl Job {
    /// `serving` names the servers that are up already.
    pub fn start(
        workers: &mut Workers,
        target: &Target,
        order: Order,
        serving: Vec<String>,
        panes: &Panes,
        size: watch::Receiver<TerminalSize>,
    ) -> Self {
        let (id, (keys, input)) = (fastrand::u64(..), tokio::sync::mpsc::channel(1024));
        let (target, panes, replies) = (target.clone(), panes.clone(), keys.clone());
        let cancel = workers.start(async move |worker: &Worker| {
            let (events, received) = mpsc::channel();
            let tell = worker.teller(&target);
            let feeder = Feeder { id, panes, size: size.clone(), replies, tell: tell.clone() };
            let feeding = tokio::task::spawn_blocking(move || feeder.feed(&received));

            let variables = [("TERM", "xterm-256color"), ("COLORTERM", "truecolor")]
                .map(|(name, value)| (name.into(), value.into()));
            let terminal = Terminal { size, is_a_pane: true, variables: variables.into() };
            let mut session =
                Session::new(&worker.context, Some(terminal), input, move |event| drop(events.send(event)));
            session.cancel = worker.cancel.clone();
            // The console moves a checkout only when asked to.
            let request = Request { no_refresh: true, keep_image: true, serving, ..Request::default() };
            let examine = async |selection, compare| {
                let show = |evidence: &Evidence| tell(Update::Evidence(evidence.clone().into()));
                Ok(Outcome::Ran(
                    review::examine(&session, &target, &request, &selection, compare, show).await?.report.into(),
                ))
            };
            let outcome = match order {
                Order::Run(selection) => examine(selection, false).await,
                Order::Compare(selection) => examine(selection, true).await,
                Order::Prove(task) => {
                    review::prove(&session, &target, &request, &task, &[]).await.map(|it| Outcome::Proved(it.into()))
                }
                Order::Refresh => {
                    verify::refresh(&session, &target, &Request::default(), false).await.map(|_| Outcome::Refreshed)
                }
            };
            let run_id = session.is_recorded().then(|| session.run_id.clone());
            drop(session);
            let _ = feeding.await;
            tell(Update::Ended(id, Ended { run_id, outcome }));
        });
        Self { id, cancel, keys, tasks: Vec::new(), is_serving: false }
    }
}

struct Feeder<Tell> {
    id: u64,
    panes: Panes,
    size: watch::Receiver<TerminalSize>,
    replies: tokio::sync::mpsc::Sender<Bytes>,
    tell: Tell,
}

impl<Tell: Fn(Update)> Feeder<Tell> {
    fn feed(&self, events: &Receiver<Event>) {
        let mut last_started = String::new();
        while let Ok(first) = events.recv() {
            let mut waiting = Vec::new();
            for event in [first].into_iter().chain(events.try_iter()) {
                if let Event::Output(output) = event {
                    waiting.push(output);
                    continue;
                }
                self.show(&std::mem::take(&mut waiting));
                match &event {
                    Event::TaskStarted { name, command } => {
                        self.panes.lock().insert(name.clone(), Pane::new(*self.size.borrow()));
                        self.write(
                            name,
                            format!("\x1b[2m$ {}\x1b[0m\r\n", text::printable_lines(command).replace('\n', "\r\n"))
                                .as_bytes(),
                        );
                        last_started.clone_from(name);
                    }
                    Event::Page(page) => self
                        .write(&last_started, format!("{}\r\n", text::printable(page.to_string().trim())).as_bytes()),
                    _ => {}
                }
                (self.tell)(Update::Event(self.id, event));
            }
            if !waiting.is_empty() {
                self.show(&std::mem::take(&mut waiting));
                (self.tell)(Update::Output);
                std::thread::sleep(FRAME);
            }
        }
    }

    /// Of a flood, the lines that would scroll out of reach at once are not even parsed.
    fn show(&self, outputs: &[Output]) {
        for outputs in outputs.chunk_by(|one, next| one.task == next.task) {
            let task = outputs[0].task.as_deref().unwrap_or_default();
            let mut room = self.panes.lock().get(task).map_or(0, Pane::capacity);
            let fills = |output: &Output| {
                room = room.saturating_sub(output.bytes.iter().filter(|byte| **byte == b'\n').count());
                room == 0
            };
            let first = outputs.iter().rposition(fills).unwrap_or(0);
            outputs[first..]
                .iter()
                .flat_map(|output| output.bytes.chunks(PIECE))
                .for_each(|piece| self.write(task, piece));
        }
    }

    fn write(&self, task: &str, bytes: &[u8]) {
        let reply = self.panes.lock().get_mut(task).map(|pane| pane.feed(bytes)).unwrap_or_default();
        if !reply.is_empty() {
            // A program that asks and never reads gets no more answers.
            let _ = self.replies.try_send(reply.into());
        }
        // The lock is not fair, and the drawing thread may be waiting for it.
        std::thread::yield_now();
    }
}
