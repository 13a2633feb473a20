//! A strict stand-in for GitHub's API, on loopback. A request that jverify should not make fails the test.
//!
//! Where `GITHUB_OPENAPI` names GitHub's description of its API, each request is held to that too.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::hash::BuildHasher;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use super::{Outcome, World, write};

mod reviews;

pub const TOKEN: &str = "ghp_test";
/// Far fewer than were asked for, so that every list has pages.
const PAGE: usize = 2;

pub struct FakeGitHub(Arc<Mutex<State>>);

#[derive(Default)]
pub struct State {
    pulls: BTreeMap<u32, Value>,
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
    violations: Vec<String>,
    origin: PathBuf,
    address: String,
}

struct Request {
    url: url::Url,
    headers: HashMap<String, String>,
    body: Option<Value>,
}

impl World {
    /// Makes the world's remote acme/shop on GitHub. git is led back to the local one, and the API to the fake.
    pub fn on_github(&mut self) -> FakeGitHub {
        let (url, origin) = ("https://github.com/acme/shop", self.path("origin.git"));
        write(&self.path("user/.gitconfig"), &format!("[url \"{}\"]\ninsteadOf = {url}\n", origin.display()));
        Outcome::of(self.program("git").args(["-C", "clone", "remote", "set-url", "origin", url])).exits(0);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        self.variables.extend([("GITHUB_API_URL", address.clone()), ("GH_TOKEN", TOKEN.into())]);
        let state = Arc::new(Mutex::new(State { origin, address, ..State::default() }));
        let shared = state.clone();
        std::thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let state = shared.clone();
                std::thread::spawn(move || serve(&connection, &state));
            }
        });
        FakeGitHub(state)
    }
}

impl FakeGitHub {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    /// An open pull request by a person, from branch `pr-N`, with `changes` laid over it. Its head is git's.
    pub fn pull(&self, number: u32, changes: Value) -> &Self {
        let repo = json!({ "id": 1, "full_name": "acme/shop", "default_branch": "main" });
        let mut pull = json!({
            "number": number, "title": format!("Title {number}"), "state": "open", "draft": false, "merged_at": null, "body": null,
            "user": { "login": "ada", "type": "User" }, "additions": 135, "deletions": 173,
            "head": { "ref": format!("pr-{number}"), "repo": repo }, "base": { "ref": "main", "sha": "0".repeat(40), "repo": repo },
        });
        lay_over(&mut pull, changes);
        self.state().pulls.insert(number, pull);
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

fn lay_over(value: &mut Value, changes: Value) {
    match changes {
        Value::Object(changes) => changes.into_iter().for_each(|(key, change)| lay_over(&mut value[key], change)),
        change => *value = change,
    }
}

fn serve(mut connection: &TcpStream, state: &Mutex<State>) {
    let mut reader = BufReader::new(connection);
    let lines: Vec<_> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let Some((method, rest)) = lines.first().and_then(|line| line.split_once(' ')) else { return };
    let headers =
        lines.iter().filter_map(|line| line.split_once(": ")).map(|(name, value)| (name.to_lowercase(), value.into()));
    let headers: HashMap<String, String> = headers.collect();
    let length = headers.get("content-length").map(|length| length.parse().unwrap());
    let body = length.map(|length| serde_json::from_reader(reader.take(length)).unwrap());
    let mut state = state.lock().unwrap();
    let request = Request {
        url: format!("{}{}", state.address, rest.split(' ').next().unwrap()).parse().unwrap(),
        headers,
        body,
    };
    state.violations.extend(violation(method, &request).map(|why| format!("{method} {}: {why}", request.url)));
    if state.silent_on.is_some_and(|part| request.url.path().contains(part)) {
        drop(state);
        return drop(std::io::copy(&mut connection, &mut std::io::sink()));
    }
    let (mut status, headers, body) = state.answer(&request);
    let mut body = body.to_string();
    let etag = format!("W/\"{}\"", std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::new().hash_one(&body));
    if status == 200 && request.headers.get("if-none-match") == Some(&etag) {
        (status, body) = (304, String::new());
    }
    state.log.push(format!("{status} {}", request.url.path()));
    let _ = write!(
        connection,
        "HTTP/1.1 {status} -\r\n{headers}etag: {etag}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
}

impl State {
    fn answer(&mut self, request: &Request) -> (u16, String, Value) {
        let refusal = |status, headers| (status, headers, json!({ "message": "No" }));
        if let Some((status, headers)) = self.failures.pop_front() {
            return refusal(status, headers);
        } else if request.headers.get("authorization") != Some(&format!("Bearer {TOKEN}")) {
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
            [] if request.url.path() == "/user" => (200, String::new(), json!({ "login": reviews::LOGIN })),
            ["pulls", number, "files"] => paged(self.files(number), |items| items),
            ["pulls", number, "reviews"] => match &request.body {
                Some(review) => self.take_review(number, review.clone()),
                None => paged(self.reviews.clone(), |items| items),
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

fn violation(method: &str, request: &Request) -> Option<String> {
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
    } else if method != "GET" && !(method == "POST" && request.url.path().ends_with("/reviews")) {
        return Some("jverify only reads, and posts reviews".into());
    } else if request.body.as_ref().is_some_and(|body| body["event"] != "COMMENT") {
        return Some("a review may only comment".into());
    }
    let method = &method.to_lowercase();
    let description: Value =
        serde_json::from_slice(&std::fs::read(std::env::var_os("GITHUB_OPENAPI")?).unwrap()).unwrap();
    let fits = |template: &str| {
        let (own, wanted): (Vec<_>, Vec<_>) = (request.url.path().split('/').collect(), template.split('/').collect());
        own.len() == wanted.len()
            && own.iter().zip(wanted).all(|(own, wanted)| *own == wanted || wanted.starts_with('{') && !own.is_empty())
    };
    let Some((_, calls)) = description["paths"]
        .as_object()
        .unwrap()
        .iter()
        .find(|(template, calls)| fits(template) && calls[method].is_object())
    else {
        return Some("not in the API's description".into());
    };
    let resolve =
        |item: &Value| item["$ref"].as_str().map_or(item, |name| description.pointer(&name[1..]).unwrap()).clone();
    let schema = &calls[method]["requestBody"]["content"]["application/json"]["schema"];
    if let Some(key) = request.body.as_ref().and_then(|body| reviews::undescribed(body, schema)) {
        return Some(format!("{key} is not in the API's description"));
    }
    let parameters: Vec<_> = calls[method]["parameters"].as_array().into_iter().flatten().map(resolve).collect();
    request.url.query_pairs().find_map(|(name, value)| {
        let allows = |parameter: &Value| {
            parameter["schema"]["enum"].as_array().is_none_or(|values| values.contains(&value.as_ref().into()))
        };
        let is_described = parameters
            .iter()
            .any(|parameter| parameter["in"] == "query" && parameter["name"] == *name && allows(parameter));
        (!is_described).then(|| format!("{name}={value} is not in the API's description"))
    })
}
