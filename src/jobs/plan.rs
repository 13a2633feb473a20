//! What a piece of work comes to on GitHub. These are all the writes that the bot has, and a stored format.

use serde::{Deserialize, Serialize};

use super::{Bot, Job, Request};
use crate::base::{Error, Result};
use crate::github::{Client, NewReview, NotPosted, Place};
use crate::review::code;

pub(super) const DRAFT_NOTICE: &str = "This is a draft, and jverify never merges it.";

#[derive(Serialize, Deserialize)]
pub(super) struct Plan {
    /// The requests that it handles.
    pub keys: Vec<String>,
    pub report: Option<String>,
    pub has_failed: bool,
    /// Those still to do, in order.
    pub deeds: Vec<Deed>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Deed {
    Review(NewReview),
    Push {
        expected: Option<String>,
        commit: String,
    },
    Draft {
        base: String,
        title: String,
        body: String,
    },
    /// Points the person who asked to the draft.
    Announce {
        place: Place,
        key: String,
    },
    Answer {
        place: Place,
        key: String,
        text: String,
    },
}

impl Plan {
    pub fn new(requests: &[Request], report: Option<String>, deeds: impl IntoIterator<Item = Deed>) -> Self {
        let keys = requests.iter().map(|request| request.key.clone()).collect();
        Self { keys, report, has_failed: false, deeds: deeds.into_iter().collect() }
    }

    /// Tells each who asked why nothing came of it. The details are for the operator, since they can name the host's files.
    pub fn apology(job: &Job, requests: &[Request], error: &Error) -> Self {
        let text =
            format!("I could not do this: {}. `jverify bot show {}` has the details.", code(&error.message), job.id);
        let answers = requests.iter().filter_map(|request| Deed::answer(request, text.clone()));
        Self { has_failed: true, ..Self::new(requests, Some(error.to_string()), answers) }
    }
}

impl Deed {
    /// `None` for a request that came from no comment.
    pub fn answer(request: &Request, text: String) -> Option<Self> {
        Some(Self::Answer { place: request.place?, key: request.key.clone(), text })
    }
}

/// What trying again cannot mend is the job's end.
fn weigh(why: NotPosted) -> Error {
    if why.is_final() { Error::usage(why.to_string()) } else { why.into() }
}

impl Bot {
    /// False where things have moved on since the plan was made, so that it must be made anew.
    pub(super) async fn carry_out(&self, client: &Client, job: &Job, deed: &Deed) -> Result<bool> {
        let number = job.pull.unwrap_or_default();
        match deed {
            Deed::Review(review) => match client.post_review(number, review).await {
                Err(NotPosted::Moved { .. }) => return Ok(false),
                posted => drop(posted.map_err(weigh)?),
            },
            Deed::Push { expected, commit } => return self.push(client, job, expected.as_deref(), commit).await,
            Deed::Draft { base, title, body } => {
                let number = client.open_draft(job.id, base, title, body).await.map_err(weigh);
                let number = number
                    .map_err(|error| error.context(format!("{} is pushed, but has no draft", job.id.branch())))?;
                self.store.update(job.id, |job| job.opened(number))?;
            }
            Deed::Announce { place, key } => {
                client.answer(*place, key, &format!("I opened #{number}. {DRAFT_NOTICE}")).await.map_err(weigh)?
            }
            Deed::Answer { place, key, text } => client.answer(*place, key, text).await.map_err(weigh)?,
        }
        Ok(true)
    }

    async fn push(&self, client: &Client, job: &Job, expected: Option<&str>, commit: &str) -> Result<bool> {
        let repository = self.repository(&job.repository)?;
        let (_in_use, mirror) = (repository.enter().await?, &repository.mirror);
        let is_open = if let Some(number) = job.pull { client.pull(number).await?.is_open() } else { true };
        // `clean --caches` may have taken the commit with the mirror.
        if !is_open || mirror.summary(commit).await.is_err() {
            return Ok(false);
        } else if mirror.push(job.id, expected, commit).await? {
            return Ok(true);
        }
        // It may have been pushed before a crash, and built upon since.
        match mirror.fetch(None, &job.id.branch(), &self.log).await?.base {
            Some(tip) => mirror.contains(&tip, commit).await,
            None => Ok(false),
        }
    }
}
