//! The tools, as types. Their documentation is what a model reads, and a field that is not here cannot be set.

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Workbench;
use crate::base::{Error, Result};
use crate::model::Tool;
use crate::recipe::RelativePath;
use crate::verify::Session;

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum At {
    #[default]
    Head,
    Base,
}

/// Read a file, with line numbers, or list a folder. At the head it shows your own edits too.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Read {
    /// From the repository's root. Empty for the root itself.
    pub path: RelativePath,
    /// `base` is the base branch as it is today, where its rules and decisions are read.
    #[serde(default)]
    pub at: At,
    /// The line to start at.
    pub from: Option<usize>,
}

/// Search the committed files for an extended regular expression.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Search {
    pub pattern: String,
    /// Only under this folder.
    #[serde(default)]
    pub path: RelativePath,
    #[serde(default)]
    pub at: At,
}

/// Show the change to one file. With no path, list the changed files.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Diff {
    #[serde(default)]
    pub path: RelativePath,
    /// The line of the patch to start at.
    pub from: Option<usize>,
}

/// Run a task of the repository's recipe in a sandbox, after all that it needs.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RunTask {
    pub task: String,
    /// Given word for word to the task, such as the name of one test.
    #[serde(default)]
    pub arguments: Vec<String>,
    /// `base` is the commit at which the change left the base branch.
    #[serde(default)]
    pub at: At,
}

/// Run a command with `sh -c` in a sandbox, at the repository's root, for ten minutes at most.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RunCommand {
    pub command: String,
    /// `base` is the commit at which the change left the base branch.
    #[serde(default)]
    pub at: At,
}

/// Write a whole file in your own sandbox at the head.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WriteFile {
    pub path: RelativePath,
    pub content: String,
}

/// Those that [`Workbench::call`] takes. Each kind of work adds the one that ends it.
pub fn tools() -> Vec<Tool> {
    vec![
        Tool::of::<Read>("read"),
        Tool::of::<Search>("search"),
        Tool::of::<Diff>("diff"),
        Tool::of::<RunTask>("run_task"),
        Tool::of::<RunCommand>("run_command"),
        Tool::of::<WriteFile>("write_file"),
    ]
}

pub fn arguments<T: DeserializeOwned>(given: Value) -> Result<T> {
    serde_json::from_value(given).map_err(|error| Error::usage(format!("those arguments are wrong: {error}")))
}

impl Workbench {
    /// An error is meant for the caller too, who can often mend its cause.
    pub async fn call(&mut self, session: &Session<'_>, tool: &str, given: Value) -> Result<String> {
        match tool {
            "read" => self.read(arguments(given)?).await,
            "search" => self.search(arguments(given)?).await,
            "diff" => self.diff(arguments(given)?).await,
            "run_task" => Box::pin(self.run_task(session, arguments(given)?)).await,
            "run_command" => Box::pin(self.run_command(session, arguments(given)?)).await,
            "write_file" => Box::pin(self.write_file(session, arguments(given)?)).await,
            _ => Err(Error::usage(format!("there is no tool `{tool}`"))),
        }
    }
}
