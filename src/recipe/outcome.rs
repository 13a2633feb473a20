//! How a task ended, and the verdict that the endings add up to.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Passed,
    Failed,
    Skipped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskResult {
    pub name: String,
    pub status: Status,
    pub exit_code: Option<i64>,
    pub seconds: f64,
    pub reason: Option<String>,
}

impl TaskResult {
    pub fn skipped(name: &str, reason: impl Into<String>) -> Self {
        Self { name: name.into(), status: Status::Skipped, exit_code: None, seconds: 0.0, reason: Some(reason.into()) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Passed,
    Failed,
    None,
}

impl Verdict {
    pub fn of(results: &[TaskResult]) -> Self {
        let any = |status| results.iter().any(|result| result.status == status);
        match (any(Status::Failed), any(Status::Passed)) {
            (true, _) => Self::Failed,
            (false, true) => Self::Passed,
            (false, false) => Self::None,
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
        })
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::None => "no verdict",
        })
    }
}
