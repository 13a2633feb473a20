//! A review from start to end: gathering the evidence on an unedited head, and posting where that is asked for.

use std::path::PathBuf;

use super::draft::{Draft, Memory};
use super::evidence::{Evidence, examine};
use super::model::Reading;
use crate::base::disk::stored;
use crate::base::{Error, Result, disk};
use crate::bundle::Side;
use crate::github::{Client, NewReview, NotPosted};
use crate::recipe::Selection;
use crate::verify::{Request, Session, Target, lookup};

pub struct Published {
    /// The whole review, as Markdown.
    pub text: String,
    pub posted: bool,
    /// Why it was not posted, where that was asked for.
    pub failure: Option<Error>,
}

/// It runs in a bundle of its own, so the operator's edits are neither part of it nor disturbed.
pub async fn gather(
    session: &Session<'_>,
    target: &Target,
    request: &Request,
    selection: &Selection,
) -> Result<Evidence> {
    let target = &target.at(Some(Side::Review));
    let mut evidence = Box::pin(examine(session, target, request, selection, true, |_| {})).await?;
    evidence.report.stopped.take().map_or(Ok(()), Err)?;
    Box::pin(evidence.add_suggestions(session, target)).await?;
    evidence.say_each_once();
    Ok(evidence)
}

/// The client that a review of `target` can be posted with.
pub fn poster(target: &Target) -> Result<Client> {
    let repository = &target.bundle.repository;
    lookup::client(repository).ok_or_else(|| {
        Error::usage(format!("nothing was posted: {} is not on GitHub", repository.name())).hint("leave out --post")
    })
}

/// The text of a review, and the same ready to post. Each `occasion` gets a review of its own.
pub async fn prepare(
    client: &Client,
    evidence: &Evidence,
    reading: Option<&Reading>,
    occasion: &str,
) -> Result<(String, NewReview), NotPosted> {
    let number = evidence.report.pr.unwrap_or_default();
    let draft = Draft::new(evidence, reading, Memory::on_github(client, number).await?);
    Ok((draft.text(), draft.for_github(client, number, occasion).await?))
}

pub async fn publish(
    session: &Session<'_>,
    target: &Target,
    evidence: &Evidence,
    reading: Option<&Reading>,
    post: bool,
) -> Result<Published> {
    let (repository, number) = (&target.bundle.repository, evidence.report.pr.unwrap_or_default());
    let client = if post { Some(poster(target)?) } else { lookup::client(repository) };
    let (_in_use, last) = (repository.enter().await?, repository.dir().join(format!("pulls/{number}.review.json")));
    let posted_before = match &client {
        Some(client) => Some(Memory::on_github(client, number).await),
        None => None,
    };
    // What was only printed has been said to nobody on GitHub.
    let (earlier, trouble) = match posted_before {
        Some(Ok(posted)) if post || posted.is_some() => (posted, None),
        Some(Err(trouble)) if post => (None, Some(NotPosted::from(trouble))),
        _ => (stored::read(&last)?, None),
    };
    let draft = Draft::new(evidence, reading, earlier);
    let text = draft.text();
    stored::write(&last, &draft.memory)?;

    let (mut posted, mut failure) = (false, None);
    if let Some(client) = client.filter(|_| post) {
        // Kept first, so that a command that is killed while posting has lost nothing.
        let kept: PathBuf = repository.home.root().join("reviews").join(format!("{}.md", evidence.report.run_id));
        disk::write(&kept, &text)?;
        let posting = async { client.post_review(number, &draft.for_github(&client, number, "").await?).await };
        let outcome = match trouble {
            Some(trouble) => Err(trouble),
            None => session.narrator.step("posting the review", posting).await,
        };
        match outcome {
            Ok(is_new) => {
                session.narrator.note(if is_new {
                    "posted the review, as a comment"
                } else {
                    "this very review is on the PR already"
                });
                (posted, ()) = (true, disk::remove(&kept)?);
            }
            Err(why) => {
                failure = Some(
                    Error::no_verdict(why.to_string())
                        .hint(format!("the review is kept in {}; trying again posts no second one", kept.display())),
                )
            }
        }
    }
    Ok(Published { text, posted, failure })
}
