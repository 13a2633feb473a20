//! Carries a job's due requests through: plans, does the plan, and tries again or gives up.

use std::time::{Duration, SystemTime};

use super::plan::{Deed, Plan};
use super::{Ask, Bot, Job, Kind, Request};
use crate::base::{Error, ErrorKind, Result, digest};
use crate::bundle::Slot;
use crate::github::{Client, JobId};
use crate::model::Spent;
use crate::recipe::{Selection, Status};
use crate::review;
use crate::review::model::{self, Assistant};
use crate::verify::{self, Session};

/// With the pauses between them, these outlast an outage of some two hours. A crash counts as one too.
const MOST_TRIES: u32 = 9;
const LONGEST_PAUSE: Duration = Duration::from_hours(1);

impl Bot {
    /// Handles the requests that are due first, unless another process is at this job. Says whether it was this one.
    pub async fn work(&self, session: &Session<'_>, id: JobId) -> Result<bool> {
        let Some(_claim) = self.store.claim(&id.to_string())? else { return Ok(false) };
        let job = self.store.job(id)?;
        if job.due_at().is_none_or(|due| due > SystemTime::now()) {
            return Ok(false);
        }
        let requests = match &job.plan {
            Some(plan) => job.open.iter().filter(|request| plan.keys.contains(&request.key)).cloned().collect(),
            None => job.due(),
        };
        self.store.update(id, |job| job.tries += 1)?;
        let outcome = match job.tries < MOST_TRIES {
            true => Box::pin(self.attempt(session, &job, &requests)).await,
            false => Err(Error::no_verdict(format!("the work was begun {MOST_TRIES} times, and never ended"))),
        };
        let Err(error) = outcome else { return Ok(true) };
        if session.cancel.is_cancelled() {
            self.store.update(id, |job| job.tries -= 1)?;
            return Err(Error::interrupted());
        }
        session.narrator.warn(format!("job {id}: {}", error.message));
        self.store.update(id, |job| job.failed(&requests, &error)).map(|()| true)
    }

    /// Works, or lets the service work, until the request `key` is handled or must wait for long.
    pub async fn see_through(&self, session: &Session<'_>, id: JobId, key: &str) -> Result<Job> {
        loop {
            self.work(session, id).await?;
            let job = self.store.job(id)?;
            let is_put_off = job.not_before > SystemTime::now() + Duration::from_secs(10);
            if is_put_off || job.open.iter().all(|request| request.key != key) {
                return Ok(job);
            }
            let pause = tokio::time::sleep(Duration::from_millis(200));
            session.cancel.run_until_cancelled(pause).await.ok_or_else(Error::interrupted)?;
        }
    }

    async fn attempt(&self, session: &Session<'_>, job: &Job, requests: &[Request]) -> Result<()> {
        let (id, client) = (job.id, self.app.on(job.repository.clone()).client());
        if job.plan.is_none() {
            let plan = self.plan(session, &client, job, requests).await?;
            self.store.update(id, |job| job.plan = Some(plan))?;
        }
        loop {
            let job = self.store.job(id)?;
            let Some(plan) = &job.plan else { return Ok(()) };
            // A merge or a reopening can make what was planned moot.
            let Some(deed) = plan.deeds.first().filter(|_| job.open.iter().any(|it| plan.keys.contains(&it.key)))
            else {
                return self.store.update(id, |job| job.handled(&plan.keys, plan.report.clone(), plan.has_failed));
            };
            if !self.carry_out(&client, &job, deed).await? {
                self.store.update(id, |job| job.plan = None)?;
                return Err(Error::no_verdict("the pull request changed while the bot worked on it"));
            }
            self.store.update(id, |job| job.plan.as_mut().map(|plan| plan.deeds.remove(0)))?;
        }
    }

    async fn plan(&self, session: &Session<'_>, client: &Client, job: &Job, requests: &[Request]) -> Result<Plan> {
        // Tokens that cannot be counted are spent all the same.
        let meter = |cost: Spent| drop(self.store.update(job.id, |job| job.spent += cost));
        let assistant = self.model.as_ref().map(|model| Assistant { model, meter: &meter });
        let request = &requests[0];
        match request.ask {
            Ask::Review => Box::pin(self.review(session, client, job, requests, assistant)).await,
            Ask::Change | Ask::Feedback => Box::pin(self.change(session, client, job, requests, assistant)).await,
            Ask::Closed => {
                let person = if request.by.is_empty() { String::new() } else { format!("@{} ", request.by) };
                let text = format!(
                    "{person}This was closed without a merge. How should I go on? Reopen it and I will take up your \
                     comments here, or write `@{} change` and what you want instead, and I will start a new draft.",
                    self.app.slug().await?
                );
                Ok(Plan::new(requests, Some(text.clone()), Deed::answer(request, text)))
            }
            Ask::Tidy => {
                let slot = job.pull.filter(|_| job.kind == Kind::Review).map_or(Slot::Job(job.id), Slot::Pull);
                verify::discard_scratch(session, &self.repository(&job.repository)?, slot).await?;
                Ok(Plan::new(requests, None, []))
            }
        }
    }

    async fn review(
        &self,
        session: &Session<'_>,
        client: &Client,
        job: &Job,
        requests: &[Request],
        assistant: Option<Assistant<'_>>,
    ) -> Result<Plan> {
        let slot = Slot::Pull(job.pull.unwrap_or_default());
        let target = self.context.target_in(&self.repository(&job.repository)?, slot);
        let evidence = review::gather(&session.aside(), &target, &Default::default(), &Selection::Relevant).await?;
        let ran = evidence.report.tasks.iter().filter(|task| task.status != Status::Skipped);
        self.store.update(job.id, |job| job.tasks = ran.map(|task| task.name.clone()).collect())?;

        let asked: Vec<_> = requests.iter().map(|request| request.text.as_str()).collect();
        let reading = match assistant {
            Some(assistant) => Some(model::read(session, &target, &evidence, assistant, &asked.join("\n\n")).await?),
            None => None,
        };
        let occasion = digest::of(requests.iter().map(|request| &request.key));
        let (text, review) = review::prepare(client, &evidence, reading.as_ref(), &occasion).await?;
        Ok(Plan::new(requests, Some(text), [Deed::Review(review)]))
    }
}

impl Job {
    fn failed(&mut self, requests: &[Request], error: &Error) {
        self.trouble = Some(error.message.clone());
        if error.kind != ErrorKind::Usage && self.tries < MOST_TRIES {
            self.not_before = SystemTime::now() + Duration::from_secs(4u64.pow(self.tries - 1)).min(LONGEST_PAUSE);
            return;
        }
        match self.plan.take().filter(|plan| plan.has_failed) {
            // Not even the apology gets through.
            Some(plan) => self.handled(&plan.keys, plan.report, true),
            None => (self.plan, self.tries) = (Some(Plan::apology(self, requests, error)), 0),
        }
    }
}
