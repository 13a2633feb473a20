//! A strict stand-in for GitHub's API, on loopback. A request that jverify should not make fails the test.
//!
//! Where `GITHUB_OPENAPI` names GitHub's description of its API, each request is held to that too.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::hash::BuildHasher;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use super::http::{self, Request};
use super::{Outcome, World, write};

pub mod app;
mod conversation;
mod description;
mod git;
mod reviews;

pub const TOKEN: &str = "ghp_test";
/// Far fewer than were asked for, so that every list has pages.
const PAGE: usize = 2;

pub struct FakeGitHub(Arc<Mutex<State>>);

type Answer = (u16, String, Value);

#[derive(Default)]
pub struct State {
    pub pulls: BTreeMap<u32, Value>,
    pub check_runs: Vec<Value>,
    pub statuses: Vec<&'static str>,
    /// The status and the headers of the next answers, whatever is asked.
    pub failures: VecDeque<(u16, String)>,
    /// Requests whose path has this get no answer.
    pub silent_on: Option<&'static str>,
    /// The repository's new name.
    pub renamed: Option<&'static str>,
    /// Each answer's status and path.
    pub log: Vec<String>,
    /// As they were sent, with their `user` and `state`.
    pub reviews: Vec<Value>,
    /// The status of the next answers to a posted review, and whether the review is made all the same.
    pub post_failures: VecDeque<(u16, bool)>,
    /// Those on conversations and on lines, by anybody.
    pub comments: Vec<Value>,
    /// The next request whose method and path have this gets no answer, and is or is not carried out.
    pub stall: Option<(&'static str, bool)>,
    pub app: app::App,
    violations: Vec<String>,
    origin: PathBuf,
    address: String,
}

impl World {
    /// Makes the world's remote acme/shop on GitHub. git is led back to the local one, and the API to the fake.
    pub fn on_github(&mut self) -> FakeGitHub {
        let (url, origin) = ("https://github.com/acme/shop", self.path("origin.git"));
        write(&self.path("user/.gitconfig"), &format!("[url \"{}\"]\ninsteadOf = {url}\n", origin.display()));
        Outcome::of(self.program("git").args(["-C", "clone", "remote", "set-url", "origin", url])).exits(0);
        let state = Arc::new(Mutex::new(State { origin, ..State::default() }));
        let shared = state.clone();
        let address = http::serve(move |request| shared.lock().unwrap().serve(&request));
        self.variables.extend([("GITHUB_API_URL", address.clone()), ("GH_TOKEN", TOKEN.into())]);
        state.lock().unwrap().address = address;
        FakeGitHub(state)
    }
}

impl FakeGitHub {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    /// An open pull request by a person, from branch `pr-N`, with `changes` laid over it. Its head is git's.
    pub fn pull(&self, number: u32, changes: Value) -> &Self {
        self.state().add_pull(number, changes);
        self
    }
}

impl Drop for FakeGitHub {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.state().violations, [""; 0]);
        }
    }
}

pub fn lay_over(value: &mut Value, changes: Value) {
    match changes {
        Value::Object(changes) => changes.into_iter().for_each(|(key, change)| lay_over(&mut value[key], change)),
        change => *value = change,
    }
}

impl State {
    fn add_pull(&mut self, number: u32, changes: Value) {
        let repo = json!({ "id": 1, "full_name": "acme/shop", "default_branch": "main" });
        let mut pull = json!({
            "number": number, "title": format!("Title {number}"), "state": "open", "draft": false, "merged_at": null, "body": null,
            "user": { "login": "ada", "type": "User" }, "additions": 135, "deletions": 173,
            "head": { "ref": format!("pr-{number}"), "repo": repo }, "base": { "ref": "main", "sha": "0".repeat(40), "repo": repo },
        });
        lay_over(&mut pull, changes);
        self.pulls.insert(number, pull);
    }

    fn serve(&mut self, request: &Request) -> http::Answer {
        let path = request.url.path();
        let stall =
            self.stall.take_if(|(on, _)| on.split(' ').all(|part| format!("{} {path}", request.method).contains(part)));
        if self.silent_on.is_some_and(|part| path.contains(part)) || stall.is_some_and(|(_, is_done)| !is_done) {
            return None;
        }
        self.follow_branches();
        if path.starts_with(git::PATH) {
            return Some(self.serve_git(request)).filter(|_| stall.is_none());
        }
        self.violations.extend(violation(request).map(|why| format!("{} {}: {why}", request.method, request.url)));
        let (mut status, headers, body) = self.answer(request);
        let mut body = body.to_string();
        let etag =
            format!("W/\"{}\"", std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::new().hash_one(&body));
        if status == 200 && request.headers.get("if-none-match") == Some(&etag) {
            (status, body) = (304, String::new());
        }
        self.log.push(format!("{status} {path}"));
        Some((status, format!("{headers}etag: {etag}\r\n"), body.into())).filter(|_| stall.is_none())
    }

    fn answer(&mut self, request: &Request) -> Answer {
        let refusal = |status, headers| (status, headers, json!({ "message": "No" }));
        let token = request.headers.get("authorization").map_or("", |header| header.trim_start_matches("Bearer "));
        let login = if token == TOKEN { reviews::LOGIN } else { app::LOGIN };
        if let Some((status, headers)) = self.failures.pop_front() {
            return refusal(status, headers);
        } else if request.url.path().starts_with("/app") || request.url.path().ends_with("/installation") {
            return self.answer_app(request, token);
        } else if token != TOKEN && self.app.grant(token, "pull_requests") != "write" {
            return refusal(401, String::new());
        } else if let Some(name) = self.renamed.filter(|_| request.url.path().starts_with("/repos/acme/shop/")) {
            return refusal(301, format!("location: {}\r\n", request.url.as_str().replacen("acme/shop", name, 1)));
        }
        let query: HashMap<_, _> = request.url.query_pairs().collect();
        let paged = |items: Vec<Value>, wrap: fn(Value) -> Value| {
            let page = query.get("page").map_or(1, |page| page.parse().unwrap());
            let mut next = request.url.clone();
            next.query_pairs_mut()
                .clear()
                .extend_pairs(query.iter().filter(|(name, _)| *name != "page"))
                .append_pair("page", &(page + 1).to_string());
            let link =
                if items.len() > page * PAGE { format!("link: <{next}>; rel=\"next\"\r\n") } else { String::new() };
            (200, link, wrap(items.into_iter().skip((page - 1) * PAGE).take(PAGE).collect()))
        };
        match request.url.path().split('/').skip(4).collect::<Vec<_>>()[..] {
            ["pulls"] if request.method == "POST" => self.open_pull(request.body.clone().unwrap()),
            ["pulls"] => {
                let label = |pull: &Value| {
                    format!(
                        "{}:{}",
                        pull["head"]["repo"]["full_name"].as_str().unwrap_or("").split('/').next().unwrap(),
                        pull["head"]["ref"].as_str().unwrap()
                    )
                };
                let is_wanted = |pull: &Value| {
                    query.get("head").is_none_or(|head| *head == label(pull))
                        && (query["state"] == "all" || pull["state"] == *query["state"])
                };
                paged(
                    self.pulls.keys().rev().filter_map(|number| self.pull(*number)).filter(is_wanted).collect(),
                    |items| items,
                )
            }
            ["pulls", number] => self
                .pull(number.parse().unwrap())
                .map_or(refusal(404, String::new()), |pull| (200, String::new(), pull)),
            [] if request.url.path() == "/repos/acme/shop" => (200, String::new(), self.repository()),
            ["collaborators", login, "permission"] => self.permission(login),
            [kind @ ("pulls" | "issues"), number, "comments"] if request.method == "GET" => {
                paged(self.comments_on(number, kind == "pulls"), |items| items)
            }
            ["issues", number, "comments"] => self.take_comment(number, None, request),
            ["pulls", number, "comments", thread, "replies"] => self.take_comment(number, Some(thread), request),
            [] if request.url.path() == "/user" && token == TOKEN => {
                (200, String::new(), json!({ "login": reviews::LOGIN }))
            }
            ["pulls", number, "files"] => paged(self.files(number), |items| items),
            ["pulls", number, "reviews"] => match &request.body {
                Some(review) => self.take_review(number, review.clone(), login),
                None => {
                    let is_here = |review: &&Value| review["pr"].is_null() || review["pr"] == number;
                    paged(self.reviews.iter().filter(is_here).cloned().collect(), |items| items)
                }
            },
            ["commits", _, "check-runs"] => paged(self.check_runs.clone(), |items| json!({ "check_runs": items })),
            ["commits", _, "status"] => {
                let status =
                    json!({ "state": self.statuses.first().unwrap_or(&"pending"), "total_count": self.statuses.len() });
                (200, String::new(), status)
            }
            _ => {
                self.violations.push(format!("no such call: {}", request.url));
                refusal(404, String::new())
            }
        }
    }

    fn pull(&self, number: u32) -> Option<Value> {
        let mut pull = self.pulls.get(&number)?.clone();
        pull["head"]["sha"] = self.git(&["rev-parse", &format!("refs/pull/{number}/head")]).trim().into();
        Some(pull)
    }

    fn git(&self, arguments: &[&str]) -> String {
        Outcome::of(Command::new("git").arg("--git-dir").arg(&self.origin).args(arguments)).exits(0).stdout
    }
}

fn violation(request: &Request) -> Option<String> {
    let required = [
        ("accept", "application/vnd.github+json"),
        ("x-github-api-version", "2022-11-28"),
        ("user-agent", "jverify"),
        ("authorization", "Bearer "),
    ];
    if let Some((name, _)) =
        required.iter().find(|(name, start)| !request.headers.get(*name).is_some_and(|value| value.starts_with(start)))
    {
        return Some(format!("wrong or no {name}"));
    }
    let body = request.body.as_ref().unwrap_or(&Value::Null);
    let is_allowed = match (request.method.as_str(), request.url.path().rsplit('/').next().unwrap()) {
        ("GET", _) | ("POST", "comments" | "replies" | "access_tokens") => true,
        ("POST", "reviews") => body["event"] == "COMMENT",
        ("POST", "pulls") => body["draft"] == true && body["head"].as_str().unwrap().starts_with("jverify/"),
        _ => false,
    };
    if is_allowed {
        description::violation(request)
    } else {
        Some("jverify only reads, comments and opens drafts".into())
    }
}
