//! What CI says of a commit. GitHub has two systems for that, and both are read.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Client, Trouble};

/// A later one outweighs an earlier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Checks {
    None,
    Passing,
    Pending,
    Cancelled,
    Failing,
}

impl fmt::Display for Checks {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => formatter.write_str("no checks"),
            state => write!(formatter, "checks {}", format!("{state:?}").to_lowercase()),
        }
    }
}

#[derive(Deserialize)]
struct CheckRuns {
    check_runs: Vec<CheckRun>,
}

#[derive(Deserialize)]
struct CheckRun {
    conclusion: Option<String>,
}

#[derive(Deserialize)]
struct CombinedStatus {
    state: String,
    total_count: u64,
}

impl Client {
    pub async fn checks(&self, commit: &str) -> Result<Checks, Trouble> {
        let pages = self.pages::<CheckRuns>(&["commits", commit, "check-runs"], &[]).await?;
        let runs = pages.into_iter().flat_map(|page| page.check_runs).map(|run| match run.conclusion.as_deref() {
            Some("success" | "neutral" | "skipped") => Checks::Passing,
            Some("cancelled") => Checks::Cancelled,
            None | Some("stale") => Checks::Pending,
            Some(_) => Checks::Failing,
        });
        let status: CombinedStatus = self.get(&["commits", commit, "status"]).await?;
        let combined = match status.state.as_str() {
            // With no status at all, the state reads `pending`.
            _ if status.total_count == 0 => Checks::None,
            "success" => Checks::Passing,
            "pending" => Checks::Pending,
            _ => Checks::Failing,
        };
        Ok(runs.fold(combined, Ord::max))
    }
}
