//! What is stored about a bundle. These types are formats: a change to one needs a version.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{Bundle, Gate, Hold};
use crate::base::Result;
use crate::base::disk::stored::{self, Stored};
use crate::git::CommitSummary;
use crate::github::{Checks, Pull};
use crate::recipe::{RelativePath, TaskResult, Verdict};
use crate::sandbox::Counters;
use crate::settings::{Cache, Choices, ConfigProfile};

/// A pull request as the remote last showed it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    pub head: String,
    pub summary: CommitSummary,
    /// By GitHub's word, else by whether the head was the tip of one of the remote's own branches.
    pub trusted: bool,
    /// The base, unless the operator chooses one: by GitHub's word, else the remote's default branch.
    pub own_base: Option<String>,
    pub base: String,
    pub base_tip: String,
    /// Where the head departs from the base, if that is known.
    pub fork_point: Option<String>,
    #[serde(with = "humantime_serde")]
    pub checked_at: SystemTime,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metadata {
    /// The settings that flags gave.
    pub remembered: Choices,
    /// The one commit that `--trust` named.
    pub trusted_commit: Option<String>,
    pub revision: Revision,
    /// `None` until a move to the revision's head has finished.
    pub placement: Option<Placement>,
}

/// What the last move put in place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Placement {
    /// New with each move.
    pub token: String,
    pub trusted: bool,
    /// Whether it was given nothing, though it may be trusted.
    #[serde(default)]
    pub confined: bool,
    pub config: ConfigProfile,
    /// Changes with what the config copy is to be made from.
    pub config_digest: String,
    /// The secrets that the config copy lacks, by name.
    pub withheld: Vec<String>,
    pub cache: Cache,
    pub origin: Origin,
    pub image_id: String,
    pub image_name: String,
    pub recipe_digest: String,
    /// The recipe's own cache folders.
    pub cache_folders: Vec<RelativePath>,
    pub object_folders: Vec<PathBuf>,
    /// Submodules and LFS files that could not be had.
    pub missing: Vec<String>,
}

/// Where a checkout's caches came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Cold,
    /// From the bundle's own earlier head.
    Kept,
    Warm {
        commit: String,
        differing_files: usize,
    },
}

/// What runs have done in a bundle.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    /// The [`Placement::token`] under which `leftovers` were left.
    pub token: String,
    /// New files that tasks made, each with a stamp that changes when the file does.
    pub leftovers: BTreeMap<String, String>,
    /// The `once` tasks that have passed, each as a digest of itself and the container's life.
    pub done_once: BTreeSet<String>,
    /// As they stood after the last failure, with the life of the container that they belong to.
    #[serde(default)]
    pub counters: (String, Counters),
    pub last_run: Option<LastRun>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LastRun {
    pub run_id: String,
    pub head: String,
    pub edited: bool,
    pub verdict: Verdict,
    pub tasks: Vec<TaskResult>,
    #[serde(with = "humantime_serde")]
    pub ended_at: SystemTime,
}

/// What GitHub last said of a pull request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Details {
    #[serde(flatten)]
    pub pull: Pull,
    pub checks: Option<Checks>,
    #[serde(with = "humantime_serde")]
    pub fetched_at: SystemTime,
}

impl Details {
    /// Its state first, and then what else is known, each in a few words.
    pub fn summary(&self) -> Vec<String> {
        let Pull { state, author, fork, bot, additions, deletions, .. } = &self.pull;
        let lines = additions.zip(*deletions).map(|(added, removed)| format!("+{added} -{removed}"));
        let by = author.as_ref().map(|author| format!("by {author}{}", if *bot { " (a bot)" } else { "" }));
        let facts = [
            Some(state.to_string()),
            self.checks.map(|checks| checks.to_string()),
            lines,
            by,
            fork.then(|| "from a fork".into()),
        ];
        facts.into_iter().flatten().collect()
    }
}

impl Stored for Details {
    const VERSION: u32 = 1;
}

impl Metadata {
    pub fn is_trusted(&self) -> bool {
        self.revision.trusted || self.trusted_commit.as_ref() == Some(&self.revision.head)
    }
}

impl Stored for Revision {
    const VERSION: u32 = 1;
}

impl Stored for Metadata {
    const VERSION: u32 = 1;
}

impl Stored for History {
    const VERSION: u32 = 1;
}

impl Bundle {
    /// A placement is given only while its folders are all there.
    pub fn metadata(&self) -> Result<Option<Metadata>> {
        let metadata = stored::read::<Metadata>(&self.dir.join("bundle.json"))?;
        Ok(metadata.map(|mut metadata| {
            metadata.placement.take_if(|placement| !self.is_whole(placement));
            metadata
        }))
    }

    pub fn store(&self, _gate: &Gate, metadata: &Metadata) -> Result<()> {
        stored::write(&self.dir.join("bundle.json"), metadata)
    }

    /// The history, less what does not hold for `placement`.
    pub fn history(&self, placement: Option<&Placement>) -> Result<History> {
        let history = stored::read::<History>(&self.dir.join("history.json"))?.unwrap_or_default();
        Ok(match placement {
            Some(Placement { token, .. }) if *token != history.token => {
                History { token: token.clone(), last_run: history.last_run, ..History::default() }
            }
            _ => history,
        })
    }

    pub fn store_history(&self, _hold: &Hold, history: &History) -> Result<()> {
        stored::write(&self.dir.join("history.json"), history)
    }
}
