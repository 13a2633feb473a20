//! Requests to one repository's API: credentials, redirects, pages, ETags and rate limits.

use std::fmt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use reqwest::header::{self, HeaderMap};
use reqwest::{StatusCode, Url, redirect};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use super::{hosts, token};
use crate::base::digest;
use crate::base::disk::stored::{self, Stored};

const TIMEOUT: Duration = Duration::from_secs(5);
/// GitHub itself gives up after ten seconds of work.
const WRITE_TIMEOUT: Duration = Duration::from_secs(20);
const MOST_PAGES: usize = 30;
const MOST_REDIRECTS: usize = 5;
/// A limit that lifts within this is waited for, once.
const SHORT_WAIT: Duration = Duration::from_secs(2);
const UNSTATED_WAIT: Duration = Duration::from_mins(1);

/// Why GitHub said nothing. jverify works without it, so this is never an [`crate::base::Error`].
#[derive(Clone, Debug, PartialEq)]
pub enum Trouble {
    NoToken,
    /// With the status. GitHub answers 404 for what a token may not see.
    Refused(u16),
    RateLimited(SystemTime),
    Unreachable(String),
}

impl Trouble {
    /// Whether the same request may well succeed later.
    pub fn is_passing(&self) -> bool {
        matches!(self, Self::RateLimited(_) | Self::Unreachable(_))
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoToken => formatter.write_str("branch only: for PR details, run `gh auth login` or set GH_TOKEN"),
            Self::Refused(status) => {
                write!(formatter, "branch only: GitHub refused the token ({status}); run `gh auth login`")
            }
            Self::RateLimited(until) => {
                let minutes = until.duration_since(SystemTime::now()).unwrap_or_default().as_secs().div_ceil(60);
                write!(formatter, "GitHub's rate limit is reached, for {minutes} min more")
            }
            Self::Unreachable(why) => write!(formatter, "GitHub did not answer: {why}"),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Answer {
    etag: Option<String>,
    body: String,
    next: Option<String>,
}

/// Stored, so that other commands keep quiet too.
#[derive(Serialize, Deserialize)]
struct Pause {
    #[serde(with = "humantime_serde")]
    until: SystemTime,
}

impl Stored for Answer {
    const VERSION: u32 = 1;
}

impl Stored for Pause {
    const VERSION: u32 = 1;
}

pub struct Client {
    host: String,
    api: Url,
    pub(super) owner: String,
    name: String,
    cache: PathBuf,
    connection: OnceCell<Result<(reqwest::Client, String), Trouble>>,
}

impl Client {
    /// `None` where `path` on `host` is no GitHub repository. Answers are cached in the folder `cache`.
    pub fn of(host: &str, path: &str, cache: PathBuf) -> Option<Self> {
        let (owner, name) = path.split_once('/').filter(|(_, name)| !name.contains('/'))?;
        let api = Url::parse(&hosts::api(host)?).ok().filter(|api| api.scheme().starts_with("http"))?;
        Some(Self {
            host: host.into(),
            api,
            owner: owner.into(),
            name: name.into(),
            cache,
            connection: OnceCell::new(),
        })
    }

    /// `path` is below the repository.
    pub(super) async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T, Trouble> {
        parse(&self.fetch(self.url(path, &[])).await?)
    }

    /// The token's own account.
    pub(super) async fn account<T: DeserializeOwned>(&self) -> Result<T, Trouble> {
        let mut url = self.api.clone();
        url.path_segments_mut().expect("an http URL has a path").pop_if_empty().push("user");
        parse(&self.fetch(url).await?)
    }

    /// Sends one request, once, and gives the status and whatever JSON came with it.
    pub(super) async fn post(&self, path: &[&str], body: &impl Serialize) -> Result<(u16, serde_json::Value), Trouble> {
        let (http, token) = self.connection().await?;
        let request = http
            .post(self.url(path, &[]))
            .bearer_auth(token)
            .timeout(WRITE_TIMEOUT)
            .header(header::CONTENT_TYPE, "application/json");
        let response = request.body(serde_json::json!(body).to_string()).send().await.map_err(unreachable)?;
        let status = response.status().as_u16();
        Ok((status, serde_json::from_slice(&response.bytes().await.map_err(unreachable)?).unwrap_or_default()))
    }

    async fn connection(&self) -> Result<&(reqwest::Client, String), Trouble> {
        self.connection.get_or_init(|| self.connect()).await.as_ref().map_err(Clone::clone)
    }

    pub(super) async fn pages<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Result<Vec<T>, Trouble> {
        let (mut next, mut pages) = (Some(self.url(path, &[query, &[("per_page", "100")]].concat())), Vec::new());
        while let Some(url) = next.filter(|url| url.origin() == self.api.origin() && pages.len() < MOST_PAGES) {
            let answer = self.fetch(url).await?;
            pages.push(parse(&answer)?);
            next = answer.next.and_then(|url| url.parse().ok());
        }
        Ok(pages)
    }

    fn url(&self, path: &[&str], query: &[(&str, &str)]) -> Url {
        let mut url = self.api.clone();
        url.path_segments_mut()
            .expect("an http URL has a path")
            .pop_if_empty()
            .extend(["repos", &self.owner, &self.name])
            .extend(path);
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        url
    }

    async fn fetch(&self, url: Url) -> Result<Answer, Trouble> {
        let (http, token) = self.connection().await?;
        let file = |name: &str| self.cache.join(digest::of([name, token]) + ".json");
        let mut known = stored::read::<Answer>(&file(url.as_str())).ok().flatten();
        let mut limited = None;
        for _ in 0..2 {
            let paused = stored::read::<Pause>(&file("pause")).ok().flatten().map(|pause| pause.until).or(limited);
            match paused.and_then(|until| Some((until, until.duration_since(SystemTime::now()).ok()?))) {
                Some((until, wait)) if wait > SHORT_WAIT => return Err(Trouble::RateLimited(until)),
                Some((_, wait)) => tokio::time::sleep(wait).await,
                None => {}
            }
            let mut request = http.get(url.clone()).bearer_auth(token);
            if let Some(etag) = known.as_ref().and_then(|known| known.etag.as_ref()) {
                request = request.header(header::IF_NONE_MATCH, etag);
            }
            let response = request.send().await.map_err(unreachable)?;
            let (status, headers) = (response.status(), response.headers().clone());
            let body = String::from_utf8_lossy(&response.bytes().await.map_err(unreachable)?).into_owned();
            tracing::trace!("GET {url}: {status}");
            // What cannot be cached is only asked for again.
            if let Some(known) = known.take_if(|_| status == StatusCode::NOT_MODIFIED) {
                return Ok(known);
            } else if status.is_success() {
                let answer = Answer {
                    etag: text(&headers, "etag").map(Into::into),
                    next: text(&headers, "link").and_then(next_page),
                    body,
                };
                let _ = stored::write(&file(url.as_str()), &answer);
                return Ok(answer);
            } else if let Some(until) = limit(status, &headers, &body) {
                let _ = stored::write(&file("pause"), &Pause { until: *limited.insert(until) });
            } else if matches!(status.as_u16(), 401 | 403 | 404) {
                return Err(Trouble::Refused(status.as_u16()));
            } else {
                return Err(Trouble::Unreachable(status.to_string()));
            }
        }
        Err(Trouble::RateLimited(limited.unwrap_or_else(SystemTime::now)))
    }

    async fn connect(&self) -> Result<(reqwest::Client, String), Trouble> {
        let (token, origin) = (token::find(&self.host).await.ok_or(Trouble::NoToken)?, self.api.origin());
        let headers = [("accept", "application/vnd.github+json"), ("x-github-api-version", "2022-11-28")];
        let headers = headers
            .map(|(name, value)| (header::HeaderName::from_static(name), header::HeaderValue::from_static(value)));
        let is_plain = self.api.scheme() == "http";
        // Loading the system's certificates takes long enough to hold up whatever shares this thread.
        let build = tokio::task::spawn_blocking(move || {
            #[expect(
                deprecated,
                reason = "the other provider adds post-quantum key exchange, and minutes of C to every build"
            )]
            let _ = rustls::crypto::ring::default_provider().install_default();
            let same_origin = redirect::Policy::custom(move |attempt| {
                let stays = attempt.url().origin() == origin && attempt.previous().len() <= MOST_REDIRECTS;
                if stays { attempt.follow() } else { attempt.stop() }
            });
            let client = reqwest::Client::builder().user_agent(concat!("jverify/", env!("CARGO_PKG_VERSION")));
            let client = client.default_headers(headers.into_iter().collect()).redirect(same_origin).timeout(TIMEOUT);
            if is_plain { client.tls_certs_only([]) } else { client }.build()
        });
        Ok((build.await.map_err(|error| Trouble::Unreachable(error.to_string()))?.map_err(unreachable)?, token))
    }
}

fn parse<T: DeserializeOwned>(answer: &Answer) -> Result<T, Trouble> {
    serde_json::from_str(&answer.body)
        .map_err(|error| Trouble::Unreachable(format!("its answer cannot be read ({error})")))
}

fn unreachable(error: reqwest::Error) -> Trouble {
    let cause = std::iter::successors(Some(&error as &dyn std::error::Error), |error| (*error).source()).last();
    Trouble::Unreachable(if error.is_timeout() {
        "timed out".into()
    } else {
        cause.map(ToString::to_string).unwrap_or_default()
    })
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn next_page(link: &str) -> Option<String> {
    link.split('<')
        .filter_map(|link| link.split_once('>'))
        .find(|(_, rest)| rest.contains("rel=\"next\""))
        .map(|(url, _)| url.into())
}

/// When to ask again, where the answer is one of either kind of rate limit.
fn limit(status: StatusCode, headers: &HeaderMap, body: &str) -> Option<SystemTime> {
    let seconds = |name| text(headers, name)?.parse().ok().map(|seconds: u32| Duration::from_secs(seconds.into()));
    let is_spent = text(headers, "x-ratelimit-remaining") == Some("0");
    let stated = seconds("retry-after").map(|wait| SystemTime::now() + wait);
    let stated = stated.or_else(|| Some(SystemTime::UNIX_EPOCH + seconds("x-ratelimit-reset").filter(|_| is_spent)?));
    let is_limit = status == 429 || status == 403 && (stated.is_some() || is_spent || body.contains("secondary rate"));
    is_limit.then(|| stated.unwrap_or_else(|| SystemTime::now() + UNSTATED_WAIT))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_page_is_the_link_that_says_so() {
        assert_eq!(
            next_page(r#"<http://a/?p=1,2>; rel="prev", <http://a/?p=3>; rel="next""#).unwrap(),
            "http://a/?p=3"
        );
        assert_eq!(next_page(r#"<http://a/?p=1>; rel="first""#), None);
    }

    #[test]
    fn a_rate_limit_is_told_from_a_missing_permission() {
        let wait = |status: u16, headers: &[(&'static str, &str)], body| {
            let headers = headers
                .iter()
                .map(|(name, value)| (header::HeaderName::from_static(name), value.parse().unwrap()))
                .collect();
            let until = limit(StatusCode::from_u16(status).unwrap(), &headers, body)?;
            Some(until.duration_since(SystemTime::now()).unwrap_or_default().as_secs_f64().round() as u64)
        };
        assert_eq!(
            wait(403, &[("x-ratelimit-remaining", "9"), ("x-ratelimit-reset", "4000000000")], "not accessible"),
            None
        );
        assert_eq!(wait(403, &[("retry-after", "30"), ("x-ratelimit-remaining", "0")], ""), Some(30));
        assert_eq!(wait(403, &[("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1")], ""), Some(0));
        assert_eq!([wait(403, &[], "a secondary rate limit"), wait(429, &[], "")], [Some(60); 2]);
    }
}
