//! From a delivery to a request. Only a person who may write to the repository is listened to.

use std::time::Duration;

use super::store::Addressee;
use super::{Ask, Bot, Kind, Mention, Request, Source, mention};
use crate::base::{Error, Result, digest};
use crate::github::webhook::{Event, Said, What};
use crate::github::{Client, Installed, JobId, Trouble};

/// One review comes as several deliveries.
const FOR_THE_REST: Duration = Duration::from_millis(1500);
const WHILE_GITHUB_IS_AWAY: Duration = Duration::from_secs(10);

/// Why a delivery could not be dealt with.
enum Hitch {
    GitHub(Trouble),
    Own(Error),
}

impl From<Trouble> for Hitch {
    fn from(trouble: Trouble) -> Self {
        Self::GitHub(trouble)
    }
}

impl From<Error> for Hitch {
    fn from(error: Error) -> Self {
        Self::Own(error)
    }
}

impl Bot {
    /// Reads some of the stored deliveries, and says whether there were any. Reading one twice does no harm.
    pub async fn triage(&self) -> Result<bool> {
        let (deliveries, mut read) = (self.store.unread()?, Vec::new());
        if deliveries.is_empty() {
            return Ok(false);
        }
        let slug = self.app.slug().await?;
        for delivery in &deliveries {
            let event = Event::parse(&delivery.event, delivery.body.as_deref().unwrap_or_default());
            let outcome = if let Some(event) = event { self.consider(event, slug).await } else { Ok(()) };
            let later = match outcome {
                Ok(()) => None,
                Err(Hitch::Own(error)) => return Err(error),
                Err(Hitch::GitHub(trouble)) => {
                    self.log.warn(format!("delivery {}: {}", delivery.guid, Error::from(trouble.clone()).message));
                    trouble.is_passing().then_some(WHILE_GITHUB_IS_AWAY)
                }
            };
            read.push((delivery.guid.as_str(), later));
        }
        self.store.mark(&read).map(|()| true)
    }

    async fn consider(&self, event: Event, slug: &str) -> Result<(), Hitch> {
        let Event { repository, sender, place, pull_author, what } = &event;
        let (client, login) = (self.app.on(repository.clone()).client(), format!("{slug}[bot]"));
        let is_own = pull_author.as_ref() == Some(&login);
        let (addressee, request) = match what {
            What::StateChanged => {
                let by = if sender.is_bot() { "" } else { &sender.login };
                return self.look(&client, repository, place.number, is_own, by).await;
            }
            _ if sender.is_bot() => return Ok(()),
            What::ReviewRequested { of, at } => {
                if ![&login]
                    .into_iter()
                    .chain(&self.stand_ins)
                    .any(|name| name.trim_start_matches('@').eq_ignore_ascii_case(of))
                {
                    return Ok(());
                }
                let key = digest::of([&place.number.to_string(), &sender.login, at]);
                (
                    Addressee::Reviewer(place.number),
                    Request { key, ..Request::new(Ask::Review, &sender.login, "", Some(*place)) },
                )
            }
            What::Said(said) => match self.meaning(&client, &event, said, slug, is_own).await? {
                Some(meaning) => meaning,
                None => return Ok(()),
            },
        };
        let place = format!("{}#{}", repository.full_name, place.number);
        if !client.is_writer(&sender.login).await {
            self.log.note(format!("{place}: ignored {}, whom GitHub does not confirm as a writer", sender.login));
        } else if let Some(job) = self.store.ask(repository, addressee, request, FOR_THE_REST)? {
            self.log.note(format!("{place}: job {job} has a request from {}", sender.login));
        }
        Ok(())
    }

    /// What a person's words ask for, if anything.
    async fn meaning(
        &self,
        client: &Client,
        event: &Event,
        said: &Said,
        slug: &str,
        is_own: bool,
    ) -> Result<Option<(Addressee, Request)>, Hitch> {
        let (number, mention) = (event.place.number, mention(&said.text, slug));
        let request = |ask| Request {
            key: said.key.clone(),
            subject: said.subject.clone(),
            ..Request::new(ask, &event.sender.login, &said.text, Some(event.place))
        };
        let own = if is_own { self.maker(client, &event.repository, number).await? } else { None };
        // Once its draft is closed, a job takes no more changes, so that mention starts another.
        let starts_anew = own.is_some() && mention == Some(Mention::Change) && !client.pull(number).await?.is_open();
        if let Some(job) = own.filter(|_| !starts_anew) {
            let is_approval = match said.review.filter(|_| event.place.thread.is_some()) {
                Some(review) => client.is_approval(number, review).await?,
                None => said.is_approval,
            };
            let is_feedback = !is_approval && !said.text.trim().is_empty();
            return Ok(is_feedback.then(|| (Addressee::Existing(job), request(Ask::Feedback))));
        }
        Ok(match (mention, event.pull_author.is_some()) {
            (Some(Mention::Change), is_on_a_pull) => {
                let source = if is_on_a_pull { Source::Pull(number) } else { Source::DefaultBranch };
                Some((Addressee::New(Kind::Change(source)), request(Ask::Change)))
            }
            (Some(Mention::Review), true) => {
                // A review that mentions the bot in several places asks once.
                let key = said.review.map_or(said.key.clone(), |review| format!("in-review-{review}"));
                Some((Addressee::Reviewer(number), Request { key, ..request(Ask::Review) }))
            }
            _ => None,
        })
    }

    /// The job that opened a pull request of the bot's. A crash may have kept its number from being stored.
    async fn maker(&self, client: &Client, repository: &Installed, number: u64) -> Result<Option<JobId>, Hitch> {
        if let Some(job) = self.store.jobs_on(repository.id, number)?.iter().find(|job| job.kind != Kind::Review) {
            return Ok(Some(job.id));
        }
        let named = JobId::of_branch(&client.pull(number).await?.head_branch);
        let job = named.and_then(|id| self.store.job(id).ok());
        Ok(job.filter(|job| job.repository.id == repository.id && job.pull.is_none()).map(|job| job.id))
    }

    /// Asks GitHub where a pull request stands, and tells its jobs.
    async fn look(
        &self,
        client: &Client,
        repository: &Installed,
        number: u64,
        is_own: bool,
        by: &str,
    ) -> Result<(), Hitch> {
        let mut jobs: Vec<_> = self.store.jobs_on(repository.id, number)?.iter().map(|job| job.id).collect();
        jobs.extend(if is_own { self.maker(client, repository, number).await? } else { None });
        if !jobs.is_empty() {
            let state = client.pull(number).await?.state;
            jobs.into_iter().try_for_each(|job| self.store.update(job, |job| job.observed(number, state, by)))?;
        }
        Ok(())
    }

    /// Takes a request from the operator, who holds the App's key and so needs no permission.
    pub async fn order(&self, repository: &Installed, addressee: Addressee, text: &str) -> Result<(JobId, String)> {
        if let Addressee::Reviewer(number) = addressee {
            let pull = self.app.on(repository.clone()).client().pull(number).await;
            pull.map_err(|trouble| Error::from(trouble).context(format!("PR {number}")))?;
        }
        let ask = if matches!(addressee, Addressee::Reviewer(_)) { Ask::Review } else { Ask::Change };
        let request = Request::new(ask, "", text, None);
        let key = request.key.clone();
        Ok((self.store.ask(repository, addressee, request, Duration::ZERO)?.expect("its key is new"), key))
    }
}
