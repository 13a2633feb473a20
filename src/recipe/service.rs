//! A `[[service]]`: a database or the like, started beside the sandbox for the tasks that need it.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::Variables;
use super::values::Word;

#[derive(Clone, Debug)]
pub struct Service {
    /// Also its host name.
    pub name: String,
    pub image: String,
    pub env: Variables,
    /// In place of the image's own.
    pub command: Option<Vec<String>>,
    /// A script that succeeds, inside the service, once that can be used.
    pub ready: Option<String>,
    pub timeout: Duration,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenService {
    /// Also its host name.
    #[schemars(with = "String")]
    pub name: Spanned<String>,
    image: String,
    #[serde(default)]
    env: Variables,
    command: Option<Vec<String>>,
    ready: Option<Word>,
    #[serde(default, with = "humantime_serde")]
    #[schemars(with = "Option<String>")]
    timeout: Option<Duration>,
}

impl WrittenService {
    pub fn has_host_name(&self) -> bool {
        let name = self.name.get_ref();
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        is_plain && name.starts_with(|c: char| c.is_ascii_alphabetic()) && name.len() < 64
    }
}

impl From<WrittenService> for Service {
    fn from(written: WrittenService) -> Self {
        let WrittenService { name, image, env, command, ready, timeout } = written;
        let (ready, timeout) = (ready.map(|ready| ready.0), timeout.unwrap_or(Duration::from_mins(2)));
        Self { name: name.into_inner(), image, env, command, ready, timeout }
    }
}
