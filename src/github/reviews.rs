//! Posting a review, which is jverify's only write to GitHub. It can only ever be a comment.

use std::collections::HashMap;
use std::fmt;
use std::ops::RangeInclusive;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::patch::{Hunk, hunks};
use super::{Client, Trouble};

/// The account of a workflow's token, which may not ask who it is.
const ACTIONS: &str = "github-actions[bot]";
/// Time for a request that timed out to land after all.
const BEFORE_LOOKING: Duration = Duration::from_secs(2);

/// It has no outcome: there is no way to say "approve" or "request changes" with it.
pub struct NewReview {
    /// The commit that was verified.
    pub commit: String,
    pub body: String,
    /// Text of `body` that no other review has.
    pub marker: String,
    pub comments: Vec<LineComment>,
}

pub struct LineComment {
    pub path: String,
    /// In the head's version of the file.
    pub lines: RangeInclusive<u32>,
    pub body: String,
}

/// The lines that GitHub's own diff shows, by file.
pub struct Shown(HashMap<String, Vec<Hunk>>);

#[derive(Debug, PartialEq)]
pub enum NotPosted {
    /// It is certain that there is no such review.
    Refused(String),
    /// There may be one.
    Unknown(String),
}

#[derive(Serialize)]
struct Request<'a> {
    commit_id: &'a str,
    event: &'static str,
    body: &'a str,
    comments: Vec<WireComment<'a>>,
}

#[derive(Serialize)]
struct WireComment<'a> {
    path: &'a str,
    line: u32,
    side: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    start_line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    start_side: Option<&'static str>,
    body: &'a str,
}

#[derive(Deserialize)]
struct File {
    filename: String,
    patch: Option<String>,
}

#[derive(Deserialize)]
struct Review {
    user: Option<Account>,
    body: Option<String>,
    state: String,
}

#[derive(Deserialize)]
struct Account {
    login: String,
}

impl Shown {
    pub fn has(&self, path: &str, lines: &RangeInclusive<u32>) -> bool {
        let is_inside = |hunk: &Hunk| hunk.new.contains(lines.start()) && hunk.new.contains(lines.end());
        !lines.is_empty() && self.0.get(path).is_some_and(|hunks| hunks.iter().any(is_inside))
    }

    /// Why GitHub would refuse the whole of `review`, if it would.
    fn objection(&self, review: &NewReview) -> Option<String> {
        let comment = review.comments.iter().find(|comment| !self.has(&comment.path, &comment.lines))?;
        Some(format!("the diff does not show line {} of {}", comment.lines.end(), comment.path))
    }
}

impl fmt::Display for NotPosted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(why) => write!(formatter, "nothing was posted: {why}"),
            Self::Unknown(why) => write!(formatter, "it is unknown whether the review was posted: {why}"),
        }
    }
}

impl From<Trouble> for NotPosted {
    fn from(trouble: Trouble) -> Self {
        Self::Refused(trouble.to_string().trim_start_matches("branch only: ").into())
    }
}

impl Client {
    /// GitHub lists the files of whatever head it has, so that is checked afterwards.
    pub async fn shown(&self, number: u64, commit: &str) -> Result<Shown, NotPosted> {
        let files = self.pages::<Vec<File>>(&["pulls", &number.to_string(), "files"], &[]).await?;
        match self.pull(number).await?.head {
            head if head == commit => Ok(Shown(
                files
                    .into_iter()
                    .flatten()
                    .map(|file| (file.filename, hunks(&file.patch.unwrap_or_default())))
                    .collect(),
            )),
            head => Err(NotPosted::Refused(format!("the head moved from {commit} to {head}"))),
        }
    }

    /// The bodies of the reviews that this token's account has submitted, oldest first. Anybody can imitate one.
    pub async fn own_reviews(&self, number: u64) -> Result<Vec<String>, Trouble> {
        let login = match self.account::<Account>().await {
            Ok(account) => account.login,
            Err(Trouble::Refused(403)) => ACTIONS.into(),
            Err(trouble) => return Err(trouble),
        };
        let reviews =
            self.pages::<Vec<Review>>(&["pulls", &number.to_string(), "reviews"], &[]).await?.into_iter().flatten();
        let own = reviews
            .filter(|review| review.state != "PENDING" && review.user.as_ref().is_some_and(|user| user.login == login));
        Ok(own.filter_map(|review| review.body).collect())
    }

    /// Posts all of `review` or none of it, and never twice. False where it was there already.
    pub async fn post_review(&self, number: u64, review: &NewReview) -> Result<bool, NotPosted> {
        let is_there =
            async || Ok::<_, Trouble>(self.own_reviews(number).await?.iter().any(|body| body.contains(&review.marker)));
        if is_there().await? {
            return Ok(false);
        }
        let mut why = String::new();
        for _ in 0..2 {
            if let Some(objection) = self.shown(number, &review.commit).await?.objection(review) {
                return Err(NotPosted::Refused(objection));
            }
            why = match self.post(&["pulls", &number.to_string(), "reviews"], &request(review)).await {
                Ok((200..300, answer)) if answer["state"] == "COMMENTED" => return Ok(true),
                Ok((status @ 300..500, answer)) => {
                    return Err(NotPosted::Refused(format!("GitHub answered {status}: {}", reasons(&answer))));
                }
                Ok((status, _)) => format!("GitHub answered {status}"),
                Err(trouble) => trouble.to_string(),
            };
            // GitHub has no key for idempotence, and the review may exist in spite of that answer.
            tokio::time::sleep(BEFORE_LOOKING).await;
            if is_there().await.map_err(|trouble| NotPosted::Unknown(format!("{why}, and then {trouble}")))? {
                return Ok(true);
            }
        }
        Err(NotPosted::Refused(why))
    }
}

fn request(review: &NewReview) -> Request<'_> {
    let comments = review.comments.iter().map(|LineComment { path, lines, body }| {
        let start_line = Some(*lines.start()).filter(|start| start < lines.end());
        WireComment {
            path,
            line: *lines.end(),
            side: "RIGHT",
            start_line,
            start_side: start_line.map(|_| "RIGHT"),
            body,
        }
    });
    // Left out, the event would make a draft that only its author sees.
    Request { commit_id: &review.commit, event: "COMMENT", body: &review.body, comments: comments.collect() }
}

/// `errors` holds strings or objects.
fn reasons(answer: &serde_json::Value) -> String {
    let errors = answer["errors"].as_array().into_iter().flatten().map(|error| error.get("message").unwrap_or(error));
    [&answer["message"]].into_iter().chain(errors).filter_map(|reason| reason.as_str()).collect::<Vec<_>>().join("; ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn review(lines: RangeInclusive<u32>) -> NewReview {
        let comments = [2..=2, lines].map(|lines| LineComment { path: "a".into(), lines, body: "b".into() }).into();
        NewReview { commit: "c".into(), body: "s".into(), marker: "s".into(), comments }
    }

    #[test]
    fn one_line_that_the_diff_does_not_show_refuses_the_whole_review() {
        let shown = Shown([("a".to_owned(), hunks("@@ -1,2 +1,3 @@\n@@ -8,2 +9,2 @@"))].into());
        assert_eq!(shown.objection(&review(9..=10)), None);
        for (lines, last) in [(4..=4, 4), (3..=9, 9), (10..=11, 11)] {
            assert_eq!(shown.objection(&review(lines)).unwrap(), format!("the diff does not show line {last} of a"));
        }
    }

    #[test]
    fn the_request_is_a_comment_on_the_verified_commit() {
        let expected = serde_json::json!({ "commit_id": "c", "event": "COMMENT", "body": "s", "comments": [
            { "path": "a", "line": 2, "side": "RIGHT", "body": "b" },
            { "path": "a", "start_line": 9, "start_side": "RIGHT", "line": 10, "side": "RIGHT", "body": "b" },
        ]});
        assert_eq!(serde_json::to_value(request(&review(9..=10))).unwrap(), expected);
    }
}
