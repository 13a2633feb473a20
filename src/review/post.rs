//! A review: the evidence on an unedited head, set against the last review, and posted where that is asked for.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, examine};
use super::finding::Finding;
use super::markdown::{self, code};
use crate::base::disk::stored::{self, Stored};
use crate::base::{Error, Result, digest, disk};
use crate::bundle::Side;
use crate::github::{Client, LineComment, NewReview, NotPosted};
use crate::recipe::{Selection, Status};
use crate::verify::{Request, Session, Target, lookup};

/// More at once can trip GitHub's limits on abuse.
const MOST_COMMENTS: usize = 30;
/// These fit in a review's body beside its summary.
const MOST_REMEMBERED: usize = 100;
const MARKER: &str = "<!-- jverify ";

pub struct Reviewed {
    pub evidence: Evidence,
    /// The whole review, as Markdown.
    pub text: String,
    pub posted: bool,
    /// Why it was not posted, where that was asked for.
    pub failure: Option<Error>,
}

/// What a review tells the next. It is the last line of its body, so nothing from a pull request can pose as it.
#[derive(Default, Serialize, Deserialize)]
struct Memory {
    open: Vec<Remembered>,
}

/// A finding's identity, its task, and a few words that name it.
#[derive(Clone, Serialize, Deserialize)]
struct Remembered(String, String, String);

impl Stored for Memory {
    const VERSION: u32 = 1;
}

impl Memory {
    fn in_body(body: &str) -> Option<Self> {
        let encoded = body.trim_end().lines().last()?.strip_prefix(MARKER)?.split(' ').nth(1)?;
        serde_json::from_slice(&hex::decode(encoded).ok()?).ok()
    }
}

/// The findings against the last review's.
struct Draft<'a> {
    evidence: &'a Evidence,
    new: Vec<&'a Finding>,
    remarks: Vec<String>,
    memory: Memory,
}

impl<'a> Draft<'a> {
    fn new(evidence: &'a Evidence, earlier: Option<Memory>) -> Self {
        let (is_first, mut earlier) = (earlier.is_none(), earlier.unwrap_or_default().open);
        let (mut seen, mut new, mut still_open, mut open) = (HashMap::new(), Vec::new(), Vec::new(), Vec::new());
        for finding in &evidence.findings {
            let identity = finding.identity();
            let identity =
                format!("{identity}{}", seen.entry(identity.clone()).and_modify(|count| *count += 1).or_insert(0u32));
            let name: String = finding.test.as_ref().unwrap_or(&finding.message).chars().take(60).collect();
            let name = name[..name.floor_char_boundary(60)].to_owned();
            match earlier.iter().position(|Remembered(other, ..)| *other == identity) {
                Some(at) => still_open
                    .push((earlier.swap_remove(at), format!("{name} {}", finding.place().unwrap_or_default())).1),
                None => new.push(finding),
            }
            open.push(Remembered(identity, finding.task.clone(), name));
        }
        // Where its task did not run this time, a finding is not known to be fixed.
        let ran = |task: &str| {
            evidence.report.tasks.iter().any(|result| result.name == task && result.status != Status::Skipped)
        };
        let (fixed, unchecked): (Vec<_>, Vec<_>) = earlier.into_iter().partition(|Remembered(_, task, _)| ran(task));
        let names = |findings: &[Remembered]| findings.iter().map(|Remembered(.., name)| name.clone()).collect();

        let mut remarks = Vec::new();
        if !is_first {
            remarks.push(format!(
                "Since the last review: {} fixed, {} still open, {} new.",
                fixed.len(),
                still_open.len(),
                new.len()
            ));
        }
        for (label, names) in
            [("Fixed", names(&fixed)), ("Still open", still_open), ("Not checked again", names(&unchecked))]
        {
            let items: Vec<_> = names.iter().map(|name: &String| format!("- {}", code(name.trim()))).collect();
            remarks.extend((!items.is_empty()).then(|| format!("{label}:\n{}", items.join("\n"))));
        }
        open.extend(unchecked);
        open.truncate(MOST_REMEMBERED);
        Self { evidence, new, remarks, memory: Memory { open } }
    }

    async fn post(&self, client: &Client, number: u64) -> Result<bool, NotPosted> {
        let report = &self.evidence.report;
        let shown = client.shown(number, &report.head).await?;
        let (mut comments, mut rest) = (Vec::new(), Vec::new());
        for finding in &self.new {
            match finding
                .path
                .clone()
                .zip(finding.lines())
                .filter(|(path, lines)| shown.has(path, lines) && comments.len() < MOST_COMMENTS)
            {
                Some((path, lines)) => {
                    comments.push(LineComment { path, lines, body: markdown::finding(finding, true) })
                }
                None => rest.push(*finding),
            }
        }
        // The same outcome on the same head is the same review, also when a later command tries again.
        let outcomes = report.tasks.iter().map(|task| format!("{} {}", task.name, task.status));
        let identities = self.evidence.findings.iter().map(Finding::identity);
        let marker =
            format!("{MARKER}{} ", digest::of([report.head.clone()].into_iter().chain(outcomes).chain(identities)));
        let memory = hex::encode(stored::compact(&self.memory));
        let body = format!("{}\n{marker}{memory} -->", markdown::summary(self.evidence, &self.remarks, &rest));
        client.post_review(number, &NewReview { commit: report.head.clone(), body, marker, comments }).await
    }
}

/// It runs in a bundle of its own, so the operator's edits are neither part of it nor disturbed.
pub async fn review(
    session: &Session<'_>,
    target: &Target,
    request: &Request,
    selection: &Selection,
    post: bool,
) -> Result<Reviewed> {
    let (target, repository) = (&target.at(Some(Side::Review)), &target.bundle.repository);
    let (number, client) = (target.bundle.slot.number().unwrap_or_default(), lookup::client(repository));
    if post && client.is_none() {
        return Err(Error::usage(format!("nothing was posted: {} is not on GitHub", repository.name()))
            .hint("leave out --post"));
    }
    let mut evidence = examine(session, target, request, selection, true, |_| {}).await?;
    evidence.report.stopped.take().map_or(Ok(()), Err)?;
    evidence.add_suggestions(session, target).await?;
    evidence.say_each_once();

    let (_in_use, last) = (repository.enter().await?, repository.dir().join(format!("pulls/{number}.review.json")));
    let posted_before = match &client {
        Some(client) => Some(
            client.own_reviews(number).await.map(|bodies| bodies.iter().rev().find_map(|body| Memory::in_body(body))),
        ),
        None => None,
    };
    // What was only printed has been said to nobody on GitHub.
    let (earlier, trouble) = match posted_before {
        Some(Ok(posted)) if post || posted.is_some() => (posted, None),
        Some(Err(trouble)) if post => (None, Some(NotPosted::from(trouble))),
        _ => (stored::read(&last)?, None),
    };
    let draft = Draft::new(&evidence, earlier);
    let text = markdown::summary(&evidence, &draft.remarks, &draft.new);
    stored::write(&last, &draft.memory)?;

    let (mut posted, mut failure) = (false, None);
    if let Some(client) = client.filter(|_| post) {
        // Kept first, so that a command that is killed while posting has lost nothing.
        let kept: PathBuf = repository.home.root().join("reviews").join(format!("{}.md", evidence.report.run_id));
        disk::write(&kept, &text)?;
        let outcome = match trouble {
            Some(trouble) => Err(trouble),
            None => session.narrator.step("posting the review", draft.post(&client, number)).await,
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
    Ok(Reviewed { evidence, text, posted, failure })
}
