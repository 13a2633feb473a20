//! How the lower layers tell a front end what they are doing, without knowing which one listens.

use std::sync::Arc;
use std::time::{Duration, Instant};

/// A step that ends sooner than this is not worth a line.
const SLOW: Duration = Duration::from_millis(400);

#[derive(Clone, Debug, PartialEq)]
pub enum Narration {
    /// A step has turned out to be slow.
    StepStarted(String),
    /// The latest word on the step under way.
    Progress(String),
    StepEnded(String, Duration),
    Note(String),
    Warning(String),
}

#[derive(Clone)]
pub struct Narrator(Arc<dyn Fn(Narration) + Send + Sync>);

impl Narrator {
    pub fn new(listener: impl Fn(Narration) + Send + Sync + 'static) -> Self {
        Self(Arc::new(listener))
    }

    pub fn note(&self, text: impl Into<String>) {
        self.0(Narration::Note(text.into()));
    }

    pub fn warn(&self, text: impl Into<String>) {
        self.0(Narration::Warning(text.into()));
    }

    pub fn progress(&self, text: impl Into<String>) {
        self.0(Narration::Progress(text.into()));
    }

    /// Runs `work`, and narrates it if it is slow.
    pub async fn step<T>(&self, label: impl Into<String>, work: impl Future<Output = T>) -> T {
        let started = Instant::now();
        let mut work = Box::pin(work);
        if let Ok(outcome) = tokio::time::timeout(SLOW, &mut work).await {
            return outcome;
        }
        self.announce(label.into(), started, work).await
    }

    /// Runs `work`, which the operator should hear of however quick it is.
    pub async fn notable_step<T>(&self, label: impl Into<String>, work: impl Future<Output = T>) -> T {
        self.announce(label.into(), Instant::now(), Box::pin(work)).await
    }

    async fn announce<T>(&self, label: String, started: Instant, work: impl Future<Output = T>) -> T {
        self.0(Narration::StepStarted(label.clone()));
        let outcome = work.await;
        self.0(Narration::StepEnded(label, started.elapsed()));
        outcome
    }
}
