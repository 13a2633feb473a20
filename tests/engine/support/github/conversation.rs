//! The fake's comments and drafts.

use serde_json::{Value, json};

use super::app::{LOGIN, account};
use super::{Answer, Request, State};

impl State {
    pub fn add_comment(&mut self, mut comment: Value) -> Value {
        comment["id"] = (1000 + self.comments.len()).into();
        self.comments.push(comment.clone());
        comment
    }

    pub(super) fn comments_on(&self, number: &str, on_lines: bool) -> Vec<Value> {
        let of_reviews = self.reviews.iter().filter(|review| review["pr"] == number).flat_map(|review| {
            let comments = review["comments"].as_array().cloned().unwrap_or_default();
            comments.into_iter().map(|mut comment| (comment["user"] = review["user"].clone(), comment).1)
        });
        let own = self.comments.iter().filter(|comment| comment["pr"] == number).cloned();
        own.chain(of_reviews).filter(|comment| comment["path"].is_string() == on_lines).collect()
    }

    pub(super) fn take_comment(&mut self, number: &str, thread: Option<&str>, request: &Request) -> Answer {
        let mut comment =
            json!({ "pr": number, "user": account(LOGIN), "body": request.body.as_ref().unwrap()["body"] });
        if let Some(thread) = thread.map(|id| id.parse::<u64>().unwrap()) {
            let Some(first) = self.comments.iter().find(|it| it["id"] == thread) else {
                return (404, String::new(), json!({ "message": "Not Found" }));
            };
            self.violations.extend(first["in_reply_to_id"].is_u64().then(|| "a reply to a reply".into()));
            (comment["path"], comment["in_reply_to_id"]) = (first["path"].clone(), thread.into());
        }
        (201, String::new(), self.add_comment(comment))
    }

    pub(super) fn open_pull(&mut self, asked: Value) -> Answer {
        if self.app.refuses_drafts {
            let error = json!({ "message": "Draft pull requests are not supported in this repository." });
            return (422, String::new(), json!({ "message": "Validation Failed", "errors": [error] }));
        } else if self.pulls.values().any(|pull| pull["head"]["ref"] == asked["head"]) {
            self.violations.push(format!("a second pull request for {}", asked["head"]));
        }
        let number = self.pulls.keys().last().map_or(100, |last| (last + 1).max(100));
        let Value::Object(mut own) = asked else { panic!("no object") };
        own.extend(["head", "base"].map(|side| (side.into(), json!({ "ref": own[side] }))));
        own.insert("user".into(), account(LOGIN));
        self.add_pull(number, own.into());
        self.follow_branches();
        (201, String::new(), self.pull(number).unwrap())
    }

    /// Keeps the pull ref of each of the bot's pull requests on its branch.
    pub(super) fn follow_branches(&self) {
        for (number, pull) in self.pulls.iter().filter(|(_, pull)| pull["user"]["login"] == LOGIN) {
            self.git(&["update-ref", &format!("refs/pull/{number}/head"), pull["head"]["ref"].as_str().unwrap()]);
        }
    }
}
