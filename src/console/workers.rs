//! Threads for slow work, which report back as messages.

use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::thread::JoinHandle;

use tokio::runtime::Handle;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::app::Message;
use super::review::Update;
use crate::verify::{Context, Target};

pub(super) struct Workers {
    context: Arc<Context>,
    runtime: Handle,
    messages: Sender<Message>,
    quit: CancellationToken,
    threads: Vec<JoinHandle<()>>,
}

/// What a worker has to work with.
pub(super) struct Worker {
    pub context: Arc<Context>,
    messages: Sender<Message>,
    pub cancel: CancellationToken,
}

impl Worker {
    pub fn send(&self, message: Message) {
        // Nobody listens once the console has quit.
        let _ = self.messages.send(message);
    }

    /// A way to update the review of `target`, from any thread.
    pub fn teller(&self, target: &Target) -> impl Fn(Update) + Clone + Send + Sync + use<> {
        let (messages, review) = (self.messages.clone(), target.bundle.dir.clone());
        move |update| drop(messages.send(Message::Review(review.clone(), update.into())))
    }
}

impl Workers {
    pub fn new(context: Context, messages: Sender<Message>) -> Self {
        Self {
            context: context.into(),
            runtime: Handle::current(),
            messages,
            quit: CancellationToken::new(),
            threads: Vec::new(),
        }
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    pub fn messages(&self) -> Sender<Message> {
        self.messages.clone()
    }

    /// Starts `work`, which must watch its worker's `cancel` and clean up. It is told to stop by the returned token.
    pub fn start(&mut self, work: impl AsyncFnOnce(&Worker) + Send + 'static) -> CancellationToken {
        let (runtime, cancel) = (self.runtime.clone(), self.quit.child_token());
        let worker = Worker { context: self.context.clone(), messages: self.messages(), cancel: cancel.clone() };
        self.threads.retain(|thread| !thread.is_finished());
        // The stack that the same work has on the main thread of a command.
        let thread = std::thread::Builder::new().stack_size(8 << 20).spawn(move || runtime.block_on(work(&worker)));
        self.threads.push(thread.expect("the system has room for a thread"));
        cancel
    }

    /// Starts `work`, which only looks something up. It is abandoned when the returned guard is dropped.
    pub fn look_up(&mut self, work: impl AsyncFnOnce(&Worker) + Send + 'static) -> DropGuard {
        self.start(async move |worker: &Worker| worker.cancel.run_until_cancelled(work(worker)).await.unwrap_or(()))
            .drop_guard()
    }

    /// Stops all work, and waits for it.
    pub fn finish(self) {
        self.quit.cancel();
        self.threads.into_iter().for_each(|thread| drop(thread.join()));
    }
}
