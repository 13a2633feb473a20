//! A model's reading of a pull request, beside the evidence.

use serde::Serialize;

use super::workbench::section;
use super::{Assistant, Remark, SubmitReview, Workbench};
use crate::base::Result;
use crate::github::{Client, Trouble};
use crate::model::Spent;
use crate::review::{Evidence, markdown};
use crate::verify::{Session, Target, lookup};

/// As JSON it is a contract with users' scripts.
#[derive(Clone, Debug, Serialize)]
pub struct Reading {
    pub by: String,
    /// `None` where the model came to no end, and `stopped` then says why.
    pub summary: Option<String>,
    pub stopped: Option<String>,
    pub findings: Vec<Remark>,
    /// The changed files that it was not shown in full.
    pub unread: Vec<String>,
    #[serde(flatten)]
    pub spent: Spent,
}

impl Workbench {
    /// A reading with nothing said yet.
    pub(super) fn reading(&self, by: &str, spent: Spent) -> Reading {
        Reading { by: by.into(), summary: None, stopped: None, findings: Vec::new(), unread: self.unread(), spent }
    }
}

/// `asked` is what those who asked for the review wrote.
pub async fn read(
    session: &Session<'_>,
    target: &Target,
    evidence: &Evidence,
    assistant: Assistant<'_>,
    asked: &str,
) -> Result<Reading> {
    let mut bench = Workbench::open(session, target, &evidence.report.again()).await?;
    let mut briefing = vec![section("request_of_a_maintainer", asked), section("checks", &markdown(evidence))];
    if let Some(client) = lookup::client(&target.bundle.repository) {
        // The change itself can be read without these.
        briefing.extend(from_github(&client, evidence.report.pr.unwrap_or_default()).await.unwrap_or_default());
    }
    briefing.push(bench.introduction().await?);

    let name = &assistant.model.name;
    let judge = async |session: &Session<'_>, bench: &mut Workbench, review: SubmitReview| {
        bench.accept(session, name, review).await
    };
    Ok(match Box::pin(assistant.work(session, &mut bench, &briefing.join("\n"), judge)).await? {
        (Ok(reading), spent) => Reading { spent, ..reading },
        (Err(why), spent) => Reading { stopped: Some(why), ..bench.reading(name, spent) },
    })
}

async fn from_github(client: &Client, number: u64) -> Result<Vec<String>, Trouble> {
    let reviews = client.own_reviews(number).await?;
    let reviews = reviews.iter().rev().map(|body| body.rsplit_once("<!--").map_or(body.as_str(), |(text, _)| text));
    let comments = client.own_line_comments(number).await?.into_iter().rev().map(|comment| {
        format!("{}:{}\n{}", comment.path.unwrap_or_default(), comment.line.unwrap_or_default(), comment.body)
    });
    Ok(vec![
        section("description", &client.description(number).await?),
        section("your_earlier_reviews_newest_first", &reviews.collect::<Vec<_>>().join("\n\n")),
        section("your_earlier_line_comments_newest_first", &comments.collect::<Vec<_>>().join("\n\n")),
    ])
}
