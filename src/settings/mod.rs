//! The operator's settings: defaults for bundles, grants and limits. Only these can grant.

mod choices;
mod fence;
mod file;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

pub use choices::{Cache, Choices, ConfigProfile, Network};
pub use fence::{AllowedHost, Fence};
pub use file::Settings;
use serde::Deserialize;

use crate::recipe::VariableName;

/// The settings in force for one repository.
#[derive(Clone, Debug)]
pub struct RepositorySettings {
    pub defaults: Choices,
    pub grants: Grants,
    pub limits: Limits,
    pub fence: Fence,
    /// Whether runs may start warming in the background.
    pub warm: bool,
    /// Whether the merge result is verified where the command line does not say.
    pub merge: bool,
    pub build_args: BTreeMap<String, String>,
}

/// What a trusted pull request is given beyond its own code.
#[derive(Clone, Debug, Default)]
pub struct Grants {
    /// Host variables, by name.
    pub env: Vec<VariableName>,
    pub secrets: Secrets,
    /// Further config folders, by the variable that points at each one's copy.
    pub config_dirs: BTreeMap<VariableName, PathBuf>,
    /// The image of a privileged Docker engine, to run beside the sandbox.
    pub private_engine: Option<String>,
}

impl Grants {
    /// The granted host variables that are set, with their values.
    pub fn variables(&self) -> Vec<(String, String)> {
        self.env
            .iter()
            .filter_map(|name| Some((name.as_str().to_owned(), std::env::var(name.as_str()).ok()?)))
            .collect()
    }
}

/// Which secrets stay in the config copy.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "`secrets` is true, false or a list of names")]
pub enum Secrets {
    All(bool),
    Named(Vec<String>),
}

impl Default for Secrets {
    fn default() -> Self {
        Self::All(false)
    }
}

impl Secrets {
    /// `name` is a variable in an `env` table, or the key that holds a URL.
    pub fn grants(&self, name: &str) -> bool {
        match self {
            Self::All(all) => *all,
            Self::Named(names) => names.iter().any(|granted| granted == name),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Limits {
    /// `None` means three quarters of the engine's memory.
    pub memory: Option<u64>,
    pub processes: u32,
    /// For a task that sets none and that nobody is watching.
    pub timeout: Duration,
    /// The most that one task may print.
    pub output: u64,
    /// The disk that a task must leave free. `None` means a figure that suits the disk.
    pub free_disk: Option<u64>,
    /// How long an unused container stays up.
    pub idle: Duration,
    /// Whether the container gives way to all other work.
    pub in_background: bool,
}
