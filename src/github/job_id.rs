//! The id of one of the bot's jobs, which names its branch.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const PREFIX: &str = "jverify/";

/// It is random, so that two homes never claim one branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct JobId(u32);

impl JobId {
    pub fn random() -> Self {
        Self(fastrand::u32(..))
    }

    pub fn branch(self) -> String {
        format!("{PREFIX}{self}")
    }

    pub fn of_branch(branch: &str) -> Option<Self> {
        branch.strip_prefix(PREFIX)?.parse().ok()
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:08x}", self.0)
    }
}

impl FromStr for JobId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let id = u32::from_str_radix(text, 16).ok().map(Self);
        id.filter(|id| id.to_string() == text)
            .ok_or("a job's id is eight digits and letters, as `jverify bot jobs` shows")
    }
}

impl From<JobId> for String {
    fn from(id: JobId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for JobId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}
