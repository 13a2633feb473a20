//! Comments on a conversation, and replies in a thread of line comments.

use serde::{Deserialize, Serialize};

use super::account::Account;
use super::{Client, NotPosted, Trouble};

/// Where a comment stands, and so where it is answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// Of the pull request or the issue.
    pub number: u64,
    /// The first line comment of its thread. A review's summary and a conversation have no threads.
    pub thread: Option<u64>,
}

#[derive(Deserialize)]
pub struct Comment {
    user: Option<Account>,
    pub body: String,
    pub path: Option<String>,
    pub line: Option<u32>,
}

impl Client {
    /// `kind` is `pulls` for line comments, and `issues` for the conversation.
    async fn own_comments(&self, kind: &str, number: u64) -> Result<Vec<Comment>, Trouble> {
        let login = self.login().await?;
        let mut comments = self.list::<Comment>(&[kind, &number.to_string(), "comments"], &[]).await?;
        comments.retain(|comment| comment.user.as_ref().is_some_and(|user| user.login == login));
        Ok(comments)
    }

    pub async fn own_line_comments(&self, number: u64) -> Result<Vec<Comment>, Trouble> {
        self.own_comments("pulls", number).await
    }

    /// Says `text` at `place`, once for each `key`.
    pub async fn answer(&self, place: Place, key: &str, text: &str) -> Result<(), NotPosted> {
        let (marker, number) = (format!("<!-- jverify {key} -->"), place.number.to_string());
        let body = serde_json::json!({ "body": format!("{text}\n\n{marker}") });
        let post = async |path: &[&str]| {
            let is_there = async || {
                let own = self.own_comments(path[0], place.number).await?;
                Ok(own.iter().any(|comment| comment.body.trim_end().ends_with(&marker)))
            };
            self.post_once(path, &body, is_there, async || Ok(())).await.map(drop)
        };
        if let Some(thread) = place.thread {
            match post(&["pulls", &number, "comments", &thread.to_string(), "replies"]).await {
                // The thread has been deleted.
                Err(NotPosted::Rejected(404, _)) => {}
                outcome => return outcome,
            }
        }
        post(&["issues", &number, "comments"]).await
    }
}
