//! What a webhook says, and whether GitHub sent it.

use serde::Deserialize;

use super::account::Account;
use super::{Installed, Place};

/// All others are answered and dropped.
pub const EVENTS: [&str; 4] = ["issue_comment", "pull_request", "pull_request_review", "pull_request_review_comment"];
/// GitHub sends no larger payload.
pub const LARGEST_PAYLOAD: usize = 25 << 20;

/// `signature` is the header `X-Hub-Signature-256`. The comparison takes constant time.
pub fn is_signed(secret: &str, body: &[u8], signature: &str) -> bool {
    let key = ring::hmac::Key::new(ring::hmac::HMAC_SHA256, secret.as_bytes());
    let tag = signature.strip_prefix("sha256=").and_then(|digits| hex::decode(digits).ok());
    tag.is_some_and(|tag| ring::hmac::verify(&key, body, &tag).is_ok())
}

#[derive(Debug)]
pub struct Event {
    pub repository: Installed,
    /// Who did it.
    pub sender: Account,
    pub place: Place,
    /// Who opened the pull request. `None` for a plain issue.
    pub pull_author: Option<String>,
    pub what: What,
}

#[derive(Debug)]
pub enum What {
    Said(Said),
    /// Of a user's login or of `org/team`, at a time that tells one request from the next.
    ReviewRequested {
        of: String,
        at: String,
    },
    /// It was closed, merged or reopened. Deliveries come in any order, so GitHub must be asked which holds.
    StateChanged,
}

#[derive(Debug)]
pub struct Said {
    /// The same in every delivery of it.
    pub key: String,
    pub text: String,
    /// The review that it is, or is part of.
    pub review: Option<u64>,
    pub is_approval: bool,
    /// What it is about beyond its own text: a line of the diff, or an issue.
    pub subject: Option<String>,
}

#[derive(Deserialize)]
struct Payload {
    action: String,
    repository: Installed,
    installation: Identified,
    sender: Account,
    issue: Option<Thread>,
    pull_request: Option<Thread>,
    comment: Option<Written>,
    review: Option<Written>,
    requested_reviewer: Option<Account>,
    requested_team: Option<Team>,
}

#[derive(Deserialize)]
struct Identified {
    id: u64,
}

#[derive(Deserialize)]
struct Team {
    slug: String,
}

#[derive(Deserialize)]
struct Thread {
    number: u64,
    user: Option<Account>,
    title: Option<String>,
    body: Option<String>,
    updated_at: Option<String>,
    /// An issue has it only where it is a pull request.
    pull_request: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct Written {
    id: u64,
    user: Option<Account>,
    body: Option<String>,
    state: Option<String>,
    pull_request_review_id: Option<u64>,
    in_reply_to_id: Option<u64>,
    path: Option<String>,
    line: Option<u32>,
    diff_hunk: Option<String>,
}

impl Event {
    /// `None` for all that the bot has no use for.
    pub fn parse(name: &str, body: &[u8]) -> Option<Self> {
        let payload: Payload = serde_json::from_slice(body).ok()?;
        let is_pull = payload.pull_request.is_some() || payload.issue.as_ref()?.pull_request.is_some();
        let (thread, mut sender) = (payload.pull_request.or(payload.issue)?, payload.sender);
        let mut place = Place { number: thread.number, thread: None };
        let mut said = |kind: &str, written: Written, review, subject| {
            sender = written.user.unwrap_or(sender.clone());
            let is_approval = written.state.is_some_and(|state| state.eq_ignore_ascii_case("approved"));
            let (key, text) = (format!("{kind}-{}", written.id), written.body.unwrap_or_default());
            What::Said(Said { key, text, review, is_approval, subject })
        };
        let what = match (name, payload.action.as_str()) {
            ("issue_comment", "created") => {
                let issue = [thread.title, thread.body].map(Option::unwrap_or_default).join("\n\n");
                said("comment", payload.comment?, None, (!is_pull).then_some(issue))
            }
            ("pull_request_review", "submitted") => {
                let id = payload.review.as_ref()?.id;
                said("review", payload.review?, Some(id), None)
            }
            ("pull_request_review_comment", "created") => {
                let comment = payload.comment?;
                place.thread = Some(comment.in_reply_to_id.unwrap_or(comment.id));
                let line = comment.line.map(|line| format!(":{line}")).unwrap_or_default();
                let hunk = comment.diff_hunk.as_deref().unwrap_or_default();
                let (review, subject) =
                    (comment.pull_request_review_id, format!("{}{line}\n{hunk}", comment.path.as_ref()?));
                said("line", comment, review, Some(subject))
            }
            ("pull_request", "review_requested") => {
                let owner = payload.repository.full_name.split('/').next()?;
                let team = payload.requested_team.map(|team| format!("{owner}/{}", team.slug));
                let of = payload.requested_reviewer.map(|user| user.login).or(team)?;
                What::ReviewRequested { of, at: thread.updated_at.unwrap_or_default() }
            }
            ("pull_request", "closed" | "reopened") => What::StateChanged,
            _ => return None,
        };
        Some(Self {
            repository: Installed { installation: payload.installation.id, ..payload.repository },
            pull_author: is_pull.then(|| thread.user.unwrap_or_default().login),
            sender,
            place,
            what,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_signature_is_the_one_that_github_documents() {
        let signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
        let check = |body: &str, signature| is_signed("It's a Secret to Everybody", body.as_bytes(), signature);
        assert!(check("Hello, World!", signature));
        assert!(!check("Hello, World?", signature));
        assert!(["", "sha256=", &signature[..69], &signature[7..]].iter().all(|cut| !check("Hello, World!", cut)));
    }
}
