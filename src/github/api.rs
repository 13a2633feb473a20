//! Requests to GitHub's API: credentials, redirects, pages, ETags and rate limits.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use reqwest::header::{self, HeaderMap};
use reqwest::{RequestBuilder, Response, StatusCode, Url, redirect};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::OnceCell;

use super::app::{Installation, Key, Scope};
use super::{Trouble, hosts, token};
use crate::base::disk::stored::{self, Stored};
use crate::base::{digest, http};

const TIMEOUT: Duration = Duration::from_secs(5);
/// GitHub itself gives up after ten seconds of work.
const WRITE_TIMEOUT: Duration = Duration::from_secs(20);
const MOST_PAGES: usize = 30;
const MOST_REDIRECTS: usize = 5;
/// A limit that lifts within this is waited for, once.
const SHORT_WAIT: Duration = Duration::from_secs(2);
const UNSTATED_WAIT: Duration = Duration::from_mins(1);
/// A new installation token may be unknown to GitHub for about five seconds.
const TRIES_OF_A_NEW_TOKEN: usize = 4;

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

/// Whom the requests come from.
#[derive(Clone)]
pub(super) enum Caller {
    /// Answers are cached in the folder `cache`.
    Operator {
        host: String,
        token: OnceCell<Option<String>>,
        cache: PathBuf,
    },
    App(Arc<Key>),
    Installation(Installation),
}

#[derive(Clone)]
pub(super) struct Api {
    base: Url,
    pub caller: Caller,
    http: Arc<OnceCell<reqwest::Client>>,
}

impl Api {
    /// `None` where `host` is not known to be GitHub.
    pub fn of(host: &str, caller: Caller) -> Option<Self> {
        let base = Url::parse(&hosts::api(host)?).ok().filter(|api| api.scheme().starts_with("http"))?;
        Some(Self { base, caller, http: Arc::default() })
    }

    /// The same server and connections, for another caller.
    pub fn called_by(&self, caller: Caller) -> Self {
        Self { caller, ..self.clone() }
    }

    pub fn url(&self, path: &[&str], query: &[(&str, &str)]) -> Url {
        let mut url = self.base.clone();
        url.path_segments_mut().expect("an http URL has a path").pop_if_empty().extend(path);
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        url
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T, Trouble> {
        parse(&self.fetch(self.url(path, &[])).await?)
    }

    /// Reads on for as long as `goes_on` holds for the last page.
    pub async fn pages<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
        goes_on: impl Fn(&T) -> bool,
    ) -> Result<Vec<T>, Trouble> {
        let (mut next, mut pages) = (Some(self.url(path, &[query, &[("per_page", "100")]].concat())), Vec::new());
        while let Some(url) = next.filter(|url| url.origin() == self.base.origin() && pages.len() < MOST_PAGES) {
            let answer = self.fetch(url).await?;
            pages.push(parse(&answer)?);
            next = answer.next.filter(|_| pages.last().is_some_and(&goes_on)).and_then(|url| url.parse().ok());
        }
        Ok(pages)
    }

    /// Gives the status and whatever JSON came with it. What GitHub may have acted on is never sent again.
    pub async fn post(&self, path: &[&str], body: &impl Serialize) -> Result<(u16, Value), Trouble> {
        let request = |http: &reqwest::Client| http.post(self.url(path, &[])).timeout(WRITE_TIMEOUT).json(body);
        let response = self.send(request).await?;
        let status = response.status().as_u16();
        Ok((status, serde_json::from_slice(&response.bytes().await.map_err(unreachable)?).unwrap_or_default()))
    }

    async fn token(&self) -> Result<String, Trouble> {
        match &self.caller {
            Caller::Operator { host, token, .. } => {
                token.get_or_init(|| token::find(host)).await.clone().ok_or(Trouble::NoToken)
            }
            Caller::App(key) => Ok(key.token()),
            Caller::Installation(installation) => Box::pin(installation.token(Scope::Comment)).await,
        }
    }

    async fn send(&self, request: impl Fn(&reqwest::Client) -> RequestBuilder) -> Result<Response, Trouble> {
        let mut tries = 1..TRIES_OF_A_NEW_TOKEN;
        loop {
            let (token, http) = (self.token().await?, self.http.get_or_try_init(|| self.connect()).await?);
            let response = request(http).bearer_auth(token).send().await.map_err(unreachable)?;
            match (&self.caller, response.status()) {
                (Caller::Installation(_), StatusCode::UNAUTHORIZED) if tries.next().is_some() => {
                    tokio::time::sleep(SHORT_WAIT).await
                }
                (Caller::Installation(installation), StatusCode::UNAUTHORIZED) => {
                    installation.forget_tokens();
                    return Ok(response);
                }
                _ => return Ok(response),
            }
        }
    }

    async fn fetch(&self, url: Url) -> Result<Answer, Trouble> {
        // An App's tokens change too often for a cache to serve.
        let cache = match &self.caller {
            Caller::Operator { cache, .. } => Some((cache, self.token().await?)),
            _ => None,
        };
        let file = |name: &str| cache.as_ref().map(|(folder, token)| folder.join(digest::of([name, token]) + ".json"));
        let mut known = file(url.as_str()).and_then(|file| stored::read::<Answer>(&file).ok()?);
        let mut limited = None;
        for _ in 0..2 {
            let paused = file("pause").and_then(|file| stored::read::<Pause>(&file).ok()?);
            let paused = paused.map(|pause| pause.until).or(limited);
            match paused.and_then(|until| Some((until, until.duration_since(SystemTime::now()).ok()?))) {
                Some((until, wait)) if wait > SHORT_WAIT => return Err(Trouble::RateLimited(until)),
                Some((_, wait)) => tokio::time::sleep(wait).await,
                None => {}
            }
            let etag = known.as_ref().and_then(|known| known.etag.as_ref());
            let request = |http: &reqwest::Client| {
                etag.iter().fold(http.get(url.clone()), |request, etag| request.header(header::IF_NONE_MATCH, *etag))
            };
            let response = self.send(request).await?;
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
                let _ = file(url.as_str()).map(|file| stored::write(&file, &answer));
                return Ok(answer);
            } else if let Some(until) = limit(status, &headers, &body) {
                limited = Some(until);
                let _ = file("pause").map(|file| stored::write(&file, &Pause { until }));
            } else if matches!(status.as_u16(), 401 | 403 | 404) {
                return Err(Trouble::Refused(status.as_u16()));
            } else {
                return Err(Trouble::Unreachable(status.to_string()));
            }
        }
        Err(Trouble::RateLimited(limited.unwrap_or_else(SystemTime::now)))
    }

    async fn connect(&self) -> Result<reqwest::Client, Trouble> {
        let headers = [("accept", "application/vnd.github+json"), ("x-github-api-version", "2022-11-28")];
        let headers = headers
            .map(|(name, value)| (header::HeaderName::from_static(name), header::HeaderValue::from_static(value)));
        let origin = self.base.origin();
        let same_origin = redirect::Policy::custom(move |attempt| {
            let stays = attempt.url().origin() == origin && attempt.previous().len() <= MOST_REDIRECTS;
            if stays { attempt.follow() } else { attempt.stop() }
        });
        let client = http::client_for(&self.base).default_headers(headers.into_iter().collect());
        let build = tokio::task::spawn_blocking(move || client.redirect(same_origin).timeout(TIMEOUT).build());
        build.await.map_err(|error| Trouble::Unreachable(error.to_string()))?.map_err(unreachable)
    }
}

fn parse<T: DeserializeOwned>(answer: &Answer) -> Result<T, Trouble> {
    serde_json::from_str(&answer.body)
        .map_err(|error| Trouble::Unreachable(format!("its answer cannot be read ({error})")))
}

fn unreachable(error: reqwest::Error) -> Trouble {
    Trouble::Unreachable(if error.is_timeout() { "timed out".into() } else { http::cause(&error) })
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
