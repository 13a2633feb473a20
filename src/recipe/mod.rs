//! The recipe, and every decision that follows from it alone. There is no I/O here.

mod arguments;
mod globs;
mod needs;
mod outcome;
mod parse;
mod plan;
mod relevance;
mod routes;
mod serve;
mod service;
mod starter;
mod values;

use std::time::Duration;

pub use globs::Globs;
pub use outcome::{Status, TaskResult, Verdict};
pub use parse::schema;
pub use plan::{Plan, Selection, Step};
pub use relevance::{Changes, Relevance, TaskRelevance};
pub use routes::{Route, Site};
pub use serve::Serve;
pub use service::Service;
pub use starter::{Project, starter};
pub use values::{RelativePath, VariableName, Variables};

pub const FILE_NAME: &str = "jackin.tasks.toml";

/// A task's position in [`Recipe::tasks`].
pub type TaskId = usize;

#[derive(Clone, Debug)]
pub struct Recipe {
    /// Where the build set leaves programs.
    pub bin: Vec<RelativePath>,
    pub path: Vec<RelativePath>,
    pub cache: Vec<RelativePath>,
    /// Which files are tests.
    pub tests: Globs,
    pub env: Variables,
    pub container: Option<Container>,
    pub tasks: Vec<Task>,
    pub services: Vec<Service>,
    /// Changes whenever the recipe's text does.
    pub digest: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Container {
    Image(String),
    Dockerfile { file: RelativePath, context: Option<RelativePath> },
}

#[derive(Clone, Debug)]
pub struct Task {
    pub name: String,
    pub run: String,
    pub description: Option<String>,
    pub cwd: RelativePath,
    pub env: Variables,
    pub paths: Option<Globs>,
    /// Both the written needs and the implied ones.
    pub needs: Vec<TaskId>,
    /// The services that it needs, by name.
    pub services: Vec<String>,
    /// For a server, how long it may take to answer.
    pub timeout: Option<Duration>,
    pub build: bool,
    pub once: bool,
    pub interactive: bool,
    pub serve: Option<Serve>,
    pub report: Option<RelativePath>,
    pub fix: Option<String>,
}

impl Recipe {
    pub fn is_in_build_set(&self, name: &str) -> bool {
        self.task(name).is_some_and(|task| task.build)
    }

    pub fn task(&self, name: &str) -> Option<&Task> {
        self.tasks.iter().find(|task| task.name == name)
    }
}

/// What a repository with no recipe gets, for a shell: no tasks, and the default folders.
impl Default for Recipe {
    fn default() -> Self {
        Self {
            bin: vec![RelativePath::trusted("target/debug")],
            path: Vec::new(),
            cache: Vec::new(),
            tests: Globs::usual_tests(),
            env: Variables::default(),
            container: None,
            tasks: Vec::new(),
            services: Vec::new(),
            digest: String::new(),
        }
    }
}

#[cfg(test)]
pub(crate) mod samples {
    use super::*;

    /// Code, docs, a smoke test and a docs server.
    pub const PROJECT: &str = include_str!("../../tests/fixtures/project.toml");

    pub fn recipe(text: &str) -> Recipe {
        Recipe::parse(FILE_NAME, text.as_bytes()).unwrap_or_else(|error| panic!("{error}"))
    }

    pub fn changes(files: &[&str]) -> Changes {
        Changes { files: files.iter().map(Into::into).collect(), select_all: None }
    }
}
