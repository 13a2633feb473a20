//! The only code that knows a model's API. It runs on the host, so that no key ever enters a sandbox.

mod conversation;

use std::time::Duration;

pub use conversation::{Call, Conversation, Spent, Tool};
use genai::adapter::AdapterKind;
use genai::resolver::{AuthData, Endpoint};
use genai::{ModelIden, ServiceTarget};
use url::Url;

use crate::base::{Error, Result, http};

pub struct Model {
    pub name: String,
    pub allowance: Allowance,
    client: genai::Client,
    target: ServiceTarget,
    key: String,
}

/// The most that one piece of work may take.
#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    pub turns: u64,
    pub tokens: u64,
    pub time: Duration,
}

impl Model {
    /// `named` is `anthropic:NAME`, `openai:NAME`, or a name alone, of which only `claude…` is Anthropic's.
    pub fn new(named: &str, allowance: Allowance) -> Result<Self> {
        let (is_anthropic, name) = match named.split_once(':') {
            Some((api @ ("anthropic" | "openai"), name)) => (api == "anthropic", name),
            _ => (named.starts_with("claude"), named),
        };
        // By each one's own custom, only OpenAI's base has the version in it.
        let (kind, prefix, usual, version) = match is_anthropic {
            true => (AdapterKind::Anthropic, "ANTHROPIC", "https://api.anthropic.com", "/v1"),
            false => (AdapterKind::OpenAI, "OPENAI", "https://api.openai.com/v1", ""),
        };
        let variable = |name| std::env::var(format!("{prefix}_{name}")).ok().filter(|value| !value.trim().is_empty());
        let (base, key) = match (variable("BASE_URL"), variable("API_KEY")) {
            (None, None) => {
                return Err(Error::usage(format!("the model {name} needs a key"))
                    .hint(format!("set {prefix}_API_KEY, or {prefix}_BASE_URL for a server of your own")));
            }
            (base, key) => (base.unwrap_or(usual.into()), key.unwrap_or("none".into()).trim().to_owned()),
        };
        let wrong =
            || Error::usage(format!("{prefix}_BASE_URL is not an http URL")).hint(format!("write it as {usual}"));
        let url = Url::parse(&format!("{}{version}/", base.trim().trim_end_matches('/'))).ok();
        let url = url.filter(|url| url.scheme().starts_with("http")).ok_or_else(wrong)?;

        let failed = |error: &dyn std::fmt::Display| Error::no_verdict(format!("cannot set up the model: {error}"));
        let http = http::client_for(&url).build().map_err(|error| failed(&error))?;
        Ok(Self {
            name: name.into(),
            allowance,
            client: genai::Client::builder().with_reqwest(http).build().map_err(|error| failed(&error))?,
            target: ServiceTarget {
                endpoint: Endpoint::from_owned(url.as_str()),
                auth: AuthData::from_single(&key),
                model: ModelIden::new(kind, name),
            },
            key,
        })
    }
}
