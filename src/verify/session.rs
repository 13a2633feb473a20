//! One command's link to its front end: events out, input and cancellation in, and the run record.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use tokio::sync::{Mutex, OwnedSemaphorePermit, mpsc, watch};
use tokio_util::sync::CancellationToken;
use tracing::instrument::WithSubscriber;

use super::record::{self, Record};
use super::{Context, Header, Page, Report, Target};
use crate::base::{Error, Narration, Narrator, Result};
use crate::recipe::TaskResult;
use crate::sandbox::{Stream, TerminalSize};

pub enum Event {
    Narration(Narration),
    Header(Header),
    TaskStarted {
        name: String,
        command: String,
    },
    /// A process has begun, and may want the terminal or the input until [`Event::Detached`].
    Attached {
        terminal: bool,
        input: bool,
    },
    Output(Output),
    Detached,
    TaskEnded(TaskResult),
    Page(Page),
    /// All is said, and the servers stay up until the session is cancelled.
    Serving,
    Summary(Box<Report>),
}

pub struct Output {
    pub task: Option<Arc<str>>,
    pub stream: Stream,
    pub bytes: Bytes,
    /// Dropping this makes room for more, so a slow front end slows the task instead of filling memory.
    pub(super) _room: OwnedSemaphorePermit,
}

pub struct Terminal {
    pub size: watch::Receiver<TerminalSize>,
    /// Whether each task has a screen of its own.
    pub is_a_pane: bool,
    /// `TERM` and its kin.
    pub variables: Vec<(String, String)>,
}

/// What the operator types or pipes in. It ends when its sender is dropped.
pub type Input = mpsc::Receiver<Bytes>;

#[derive(Clone)]
struct Outlet {
    listener: Arc<dyn Fn(Event) + Send + Sync>,
    tap: Arc<OnceLock<Tap>>,
    record: Record,
}

type Tap = Box<dyn Fn(&Event) + Send + Sync>;

impl Outlet {
    fn emit(&self, event: Event) {
        self.record.note(&event);
        self.tap.get().inspect(|tap| tap(&event));
        (self.listener)(event);
    }
}

pub struct Session<'a> {
    pub context: &'a Context,
    pub run_id: String,
    pub cancel: CancellationToken,
    pub narrator: Narrator,
    pub(super) terminal: Option<Terminal>,
    pub(super) input: Mutex<Input>,
    outlet: Outlet,
}

impl<'a> Session<'a> {
    /// `listener` must not block.
    pub fn new(
        context: &'a Context,
        terminal: Option<Terminal>,
        input: Input,
        listener: impl Fn(Event) + Send + Sync + 'static,
    ) -> Self {
        let outlet = Outlet { listener: Arc::new(listener), tap: Arc::default(), record: Record::default() };
        let narrating = outlet.clone();
        Self {
            context,
            run_id: record::new_run_id(),
            cancel: CancellationToken::new(),
            narrator: Narrator::new(move |narration| narrating.emit(Event::Narration(narration))),
            terminal,
            input: Mutex::new(input),
            outlet,
        }
    }

    /// A session for one further run, with no terminal. It ends with this one, and speaks only to its own record.
    pub fn aside(&self) -> Self {
        self.aside_reading(Bytes::new())
    }

    /// [`Self::aside`], with `input` for the process that it runs.
    pub fn aside_reading(&self, input: Bytes) -> Self {
        let (sender, receiver) = mpsc::channel(1);
        let _ = sender.try_send(input);
        Self { cancel: self.cancel.child_token(), ..Self::new(self.context, None, receiver, drop) }
    }

    /// A session that nobody watches. `listener` gets its narration.
    pub fn unattended(context: &'a Context, listener: impl Fn(Narration) + Send + Sync + 'static) -> Self {
        Self::new(context, None, mpsc::channel(1).1, move |event| {
            if let Event::Narration(narration) = event {
                listener(narration)
            }
        })
    }

    /// Cancels the session once `limit` has passed, and lets `work` end in good order.
    pub async fn within<T>(&self, limit: std::time::Duration, work: impl Future<Output = T>) -> T {
        self.cancelled_by(tokio::time::sleep(limit), work).await
    }

    /// The same, once `cause` has happened.
    pub async fn cancelled_by<T>(&self, cause: impl Future<Output = ()>, work: impl Future<Output = T>) -> T {
        let watch = async {
            cause.await;
            self.cancel.cancel();
            std::future::pending().await
        };
        tokio::select! {
            outcome = work => outcome,
            never = watch => never,
        }
    }

    /// Shows `tap` each event before the front end gets it. A session has one run, and so one tap.
    pub fn tap(&self, tap: impl Fn(&Event) + Send + Sync + 'static) {
        self.outlet.tap.get_or_init(|| Box::new(tap));
    }

    pub fn is_recorded(&self) -> bool {
        self.outlet.record.is_open()
    }

    pub(super) fn emit(&self, event: Event) {
        self.outlet.emit(event);
    }

    pub(super) fn mask_secrets_of(&self, target: &Target) -> Result<()> {
        self.outlet.record.mask(target.secrets()?);
        Ok(())
    }

    /// Does `work`, with all that it says and runs going to a run record.
    pub(super) async fn recorded<T>(
        &self,
        target: &Target,
        command: &str,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let record = &self.outlet.record;
        record.open(&target.bundle, &self.run_id, command, self.context.settings.logs_budget())?;
        self.mask_secrets_of(target)?;
        record.begin(&self.run_id, command);
        let outcome =
            work.with_subscriber(record.subscriber(self.context.debug)).await.map_err(|error| self.blame(error));
        record.close(outcome.as_ref().err());
        outcome
    }

    /// Gives up `work` when the session is cancelled. It must be safe to drop at any point.
    pub(super) async fn interruptible<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.cancel.run_until_cancelled(work).await.unwrap_or_else(|| Err(Error::interrupted()))
    }

    /// Ctrl-C reaches jverify's children too, whose failure is then no fault of theirs.
    pub(super) fn blame(&self, error: Error) -> Error {
        if self.cancel.is_cancelled() { Error::interrupted() } else { error }
    }
}
