//! A repository with the App installed, the bot serving it, and people who do things on GitHub.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::github::app::{self, account};
use super::github::lay_over;
use super::{FakeGitHub, FakeModel, Running, World, eventually, free_port, http, write};

pub const SECRET: &str = "hush";

pub struct Shop {
    /// It is first, so that it has ended before the world is cleaned.
    service: Option<Running>,
    pub port: u16,
    pub world: World,
    pub github: FakeGitHub,
    pub model: FakeModel,
}

impl Shop {
    pub fn new(mut world: World) -> Self {
        let (github, model) = (world.on_github(), world.with_model());
        write(&world.path("app.pem"), &app::KEY);
        let key = world.path("app.pem").display().to_string();
        let own = [
            ("JVERIFY_APP_ID", app::ID.into()),
            ("JVERIFY_APP_KEY_FILE", key),
            ("JVERIFY_WEBHOOK_SECRET", SECRET.into()),
        ];
        world.variables.extend(own);
        Self { service: None, port: free_port(), world, github, model }
    }

    /// Kills the service, if there is one, and starts it with further `flags`.
    pub fn serve(&mut self, flags: &str) {
        self.kill();
        let mut service = self.world.start(format!("bot serve --listen 127.0.0.1:0 {flags}").trim_end());
        eventually("it listens", || {
            let said = service.so_far();
            assert_eq!(said.code, None, "{}", said.stderr);
            let port =
                said.stderr.split_once("127.0.0.1:").and_then(|(_, rest)| rest.split_once("/webhook")?.0.parse().ok());
            port.map(|port| self.port = port).is_some()
        });
        self.service = Some(service);
    }

    pub fn kill(&mut self) {
        self.service = None;
    }

    pub fn stop(&mut self) {
        self.service.take().unwrap().signal(Signal::TERM).finish().exits(0);
    }

    pub fn log(&mut self) -> String {
        self.service.as_mut().map(|service| service.so_far().stderr).unwrap_or_default()
    }

    /// Gives the status, which is 502 while the bot is down.
    pub fn deliver(&self, delivery: &Value) -> u16 {
        let body = delivery["request"]["payload"].to_string();
        let tag = ring::hmac::sign(&ring::hmac::Key::new(ring::hmac::HMAC_SHA256, SECRET.as_bytes()), body.as_bytes());
        let [event, guid] = ["event", "guid"].map(|key| delivery[key].as_str().unwrap());
        let headers = format!(
            "x-github-event: {event}\r\nx-github-delivery: {guid}\r\nx-hub-signature-256: sha256={}\r\n",
            hex::encode(tag)
        );
        let status =
            if super::is_listening(self.port) { http::post(self.port, "/webhook", &headers, &body) } else { 502 };
        let (mut attempt, mut github) = (delivery.clone(), self.github.state());
        (attempt["id"], attempt["status_code"]) = (github.app.deliveries.len().into(), status.into());
        github.app.deliveries.push(attempt);
        status
    }

    /// A delivery about a pull request, or where there is none of that number, an issue.
    pub fn event(&self, event: &str, action: &str, by: &str, number: u32, mut own: Value) -> Value {
        let github = self.github.state();
        let pull = github.pulls.get(&number);
        let mut thread = json!({ "number": number, "title": "The title", "body": "The story", "updated_at": "2027-01-02T10:00:00Z" });
        thread["user"] = pull.map_or(account("eve"), |pull| pull["user"].clone());
        pull.inspect(|_| thread["pull_request"] = json!({ "url": "" }));
        lay_over(&mut own[if event == "issue_comment" { "issue" } else { "pull_request" }], thread);
        github.delivery(event, action, by, own)
    }

    fn delivered(&self, delivery: Value) -> Value {
        self.deliver(&delivery);
        delivery
    }

    pub fn comment(&self, by: &str, number: u32, text: &str) -> Value {
        let comment =
            self.github.state().add_comment(json!({ "pr": number.to_string(), "user": account(by), "body": text }));
        self.delivered(self.event("issue_comment", "created", by, number, json!({ "comment": comment })))
    }

    /// Gives its id. `state` is in lower case.
    pub fn review(&self, by: &str, number: u32, state: &str, text: &str) -> u64 {
        let id = fastrand::u64(..1 << 40);
        let mut review = json!({ "id": id, "pr": number.to_string(), "user": account(by), "state": state.to_uppercase(), "body": text });
        self.github.state().reviews.push(review.clone());
        review["state"] = state.into();
        self.deliver(&self.event("pull_request_review", "submitted", by, number, json!({ "review": review })));
        id
    }

    /// Gives its id.
    pub fn line_comment(&self, by: &str, number: u32, review: u64, thread: Option<u64>, text: &str) -> u64 {
        let comment = self.github.state().add_comment(json!({
            "pr": number.to_string(), "user": account(by), "body": text, "path": "a.c", "line": 1,
            "pull_request_review_id": review, "in_reply_to_id": thread,
        }));
        self.deliver(&self.event("pull_request_review_comment", "created", by, number, json!({ "comment": comment })));
        comment["id"].as_u64().unwrap()
    }

    /// `state` is `open`, `closed` or `merged`. The delivery is not sent yet.
    pub fn set_state(&self, by: &str, number: u32, state: &str) -> Value {
        let changes = json!({ "state": if state == "open" { "open" } else { "closed" }, "merged": state == "merged" });
        lay_over(self.github.state().pulls.get_mut(&number).unwrap(), changes);
        self.event("pull_request", if state == "open" { "reopened" } else { "closed" }, by, number, json!({}))
    }

    pub fn jobs(&self) -> Vec<Value> {
        self.world.jverify("bot jobs --json").exits(0).json().as_array().unwrap().clone()
    }

    /// Waits until the job at that place in the list has this state and number of reports, and nothing open.
    #[track_caller]
    pub fn until(&mut self, job: usize, state: &str, reports: usize) -> Value {
        let mut last = Value::Null;
        let is_there = |it: &Value| {
            it["state"] == state && it["reports"].as_array().unwrap().len() == reports && it["open"] == json!([])
        };
        let waited = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            eventually("the job is there", || {
                (last = self.jobs().get(job).cloned().unwrap_or_default(), is_there(&last)).1
            })
        }));
        assert!(waited.is_ok(), "not {state} with {reports} reports: {last:#}\n{}", self.log());
        last
    }

    /// The bot's own reviews, or its comments.
    pub fn posted(&self, reviews: bool) -> Vec<Value> {
        let github = self.github.state();
        let all = if reviews { &github.reviews } else { &github.comments };
        all.iter().filter(|it| it["user"]["login"] == app::LOGIN).cloned().collect()
    }

    /// git in the remote itself.
    #[track_caller]
    pub fn origin(&self, line: &str) -> String {
        self.world.git(&[&["--git-dir", "../origin.git"], &line.split(' ').collect::<Vec<_>>()[..]].concat())
    }
}
