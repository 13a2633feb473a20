//! Posting a review. It can only ever be a comment.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::account::Account;
use super::patch::{Hunk, hunks};
use super::{Client, NotPosted, Trouble};

/// It has no outcome: there is no way to say "approve" or "request changes" with it.
#[derive(Serialize, Deserialize)]
pub struct NewReview {
    /// The commit that was verified.
    pub commit: String,
    pub body: String,
    /// Text of `body` that no other review has.
    pub marker: String,
    pub comments: Vec<LineComment>,
}

#[derive(Serialize, Deserialize)]
pub struct LineComment {
    pub path: String,
    /// In the head's version of the file.
    pub lines: RangeInclusive<u32>,
    pub body: String,
}

/// The lines that GitHub's own diff shows, by file.
pub struct Shown(HashMap<String, Vec<Hunk>>);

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
    id: Option<u64>,
    user: Option<Account>,
    body: Option<String>,
    state: String,
}

impl Shown {
    /// From each file's name and patch.
    pub fn new(patches: impl IntoIterator<Item = (String, impl AsRef<str>)>) -> Self {
        Self(patches.into_iter().map(|(file, patch)| (file, hunks(patch.as_ref()))).collect())
    }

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

impl Client {
    /// GitHub lists the files of whatever head it has, so that is checked afterwards.
    pub async fn shown(&self, number: u64, commit: &str) -> Result<Shown, NotPosted> {
        let files = self.list::<File>(&["pulls", &number.to_string(), "files"], &[]).await?;
        match self.pull(number).await?.head {
            head if head == commit => {
                Ok(Shown::new(files.into_iter().map(|file| (file.filename, file.patch.unwrap_or_default()))))
            }
            to => Err(NotPosted::Moved { from: commit.into(), to }),
        }
    }

    async fn reviews(&self, number: u64) -> Result<Vec<Review>, Trouble> {
        self.list(&["pulls", &number.to_string(), "reviews"], &[]).await
    }

    /// The bodies of the reviews that this token's account has submitted, oldest first. Anybody can imitate one.
    pub async fn own_reviews(&self, number: u64) -> Result<Vec<String>, Trouble> {
        let (login, reviews) = (self.login().await?, self.reviews(number).await?.into_iter());
        let own = reviews
            .filter(|review| review.state != "PENDING" && review.user.as_ref().is_some_and(|user| user.login == login));
        Ok(own.filter_map(|review| review.body).collect())
    }

    pub async fn is_approval(&self, number: u64, review: u64) -> Result<bool, Trouble> {
        Ok(self.reviews(number).await?.iter().any(|it| it.id == Some(review) && it.state == "APPROVED"))
    }

    /// Posts all of `review` or none of it, and never twice. False where it was there already.
    pub async fn post_review(&self, number: u64, review: &NewReview) -> Result<bool, NotPosted> {
        let is_there = async || Ok(self.own_reviews(number).await?.iter().any(|body| body.contains(&review.marker)));
        let is_on_the_diff = async || {
            self.shown(number, &review.commit).await?.objection(review).map_or(Ok(()), |it| Err(NotPosted::Refused(it)))
        };
        self.post_once(&["pulls", &number.to_string(), "reviews"], &request(review), is_there, is_on_the_diff).await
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
