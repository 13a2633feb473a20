//! What the bot does unasked: making up for lost deliveries, and keeping warm bases current.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use super::{Bot, Delivery, State};
use crate::base::Result;
use crate::bundle::Slot;
use crate::github::Installed;
use crate::verify::{self, Session, WarmRequest};

/// A repository with no report for this long is no longer worth warming.
const IN_USE: Duration = Duration::from_hours(14 * 24);

impl Bot {
    /// Stores the deliveries since `since` that never arrived.
    pub async fn catch_up(&self, since: SystemTime) -> Result<()> {
        for attempt in self.app.missed_deliveries(since).await? {
            if !self.store.has_received(&attempt.guid)? {
                let body = Some(self.app.payload(&attempt).await?);
                self.log.note(format!("fetched the missed delivery {}", attempt.guid));
                self.store.receive([&Delivery { guid: attempt.guid, event: attempt.event, body }])?;
            }
        }
        self.store.forget_old_deliveries()
    }

    /// Asks about every pull request whose fate a job waits on, since GitHub keeps a lost delivery for three days only.
    /// Like triage it reads and then writes a state, so the two must not run at once.
    pub async fn reconcile(&self) -> Result<()> {
        for job in self.store.jobs()?.iter().filter(|job| !job.is_closed || job.state() == State::AwaitingDirection) {
            let Some(number) = job.pull else { continue };
            // One repository that the App has lost must not hold up the rest.
            if let Ok(pull) = self.app.on(job.repository.clone()).client().pull(number).await {
                self.store.update(job.id, |job| job.observed(number, pull.state, ""))?;
            }
        }
        Ok(())
    }

    /// The repositories in use, each with the tasks that its reviews ran.
    pub fn worth_warming(&self) -> Result<Vec<(Installed, Vec<String>)>> {
        let mut repositories = BTreeMap::<u64, (Installed, BTreeSet<String>)>::new();
        for job in self.store.jobs()? {
            let is_recent = job.reports.last().is_some_and(|last| last.at.elapsed().is_ok_and(|age| age < IN_USE));
            if is_recent && job.state() != State::Failed {
                let (_, mut tasks) = repositories.remove(&job.repository.id).unzip();
                tasks.get_or_insert_default().extend(job.tasks);
                repositories.insert(job.repository.id, (job.repository, tasks.unwrap_or_default()));
            }
        }
        Ok(repositories.into_values().map(|(repository, tasks)| (repository, Vec::from_iter(tasks))).collect())
    }

    /// It builds only where the base branch has moved.
    pub async fn warm(&self, session: &Session<'_>, installed: &Installed, tasks: Vec<String>) -> Result<()> {
        let repository = self.repository(installed)?;
        if self.context.warms_in_background(&self.context.target_in(&repository, Slot::Warm)) {
            let request = WarmRequest { tasks, in_background: true, ..WarmRequest::default() };
            Box::pin(verify::warm(session, &repository, &request)).await?;
        }
        Ok(())
    }
}
