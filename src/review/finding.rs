//! One thing that is wrong, and what that rests on.

use std::ops::RangeInclusive;

use serde::Serialize;

use crate::base::digest;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// The code does not compile, or cannot be imported.
    Error,
    Lint,
    Warning,
    Test,
    Format,
    /// A task failed, and its output says nothing that jverify can place.
    #[default]
    Task,
}

/// As JSON it is a contract with users' scripts.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Finding {
    pub task: String,
    pub kind: Kind,
    /// From the repository's root, once it has been placed.
    pub path: Option<String>,
    pub line: Option<u32>,
    /// The last line that a suggestion replaces.
    pub end_line: Option<u32>,
    pub message: String,
    pub rule: Option<String>,
    pub test: Option<String>,
    /// What the tool says to do.
    pub advice: Option<String>,
    /// Text to put in place of the lines.
    pub suggestion: Option<String>,
    /// The output that it was read from.
    pub excerpt: String,
    /// The command that shows it again.
    pub command: String,
}

impl Finding {
    pub fn lines(&self) -> Option<RangeInclusive<u32>> {
        self.line.map(|line| line..=self.end_line.unwrap_or(line))
    }

    /// `path:line`, as far as that is known.
    pub fn place(&self) -> Option<String> {
        self.path.as_ref().map(|path| self.line.map_or(path.clone(), |line| format!("{path}:{line}")))
    }

    pub fn title(&self) -> &'static str {
        match self.kind {
            Kind::Error => "Error",
            Kind::Lint => "Lint",
            Kind::Warning => "Warning",
            Kind::Test => "Failing test",
            Kind::Format => "Formatting",
            Kind::Task => "Failing task",
        }
    }

    pub fn why_it_matters(&self) -> &'static str {
        match self.kind {
            Kind::Error => "the code is rejected before it can run, so nothing that depends on it was verified",
            Kind::Lint => "the repository's own checks refuse this",
            Kind::Warning => "a line that this PR wrote draws a warning, though the task goes on",
            Kind::Test => "the code does not do what this test expects of it",
            Kind::Format => "the repository's own check wants this written otherwise",
            Kind::Task => "the repository's recipe requires this task to pass",
        }
    }

    /// The same wherever its lines have moved to, and whatever numbers its message has this time.
    pub fn identity(&self) -> String {
        let parts = match (&self.test, self.kind) {
            (Some(test), _) => vec![test.clone()],
            (None, Kind::Task) => Vec::new(),
            (None, _) => {
                vec![self.path.clone().unwrap_or_default(), self.message.replace(|c: char| c.is_ascii_digit(), "")]
            }
        };
        // What a formatter objects to is told apart only by its text.
        let text = self
            .suggestion
            .iter()
            .chain((self.kind == Kind::Format && self.suggestion.is_none()).then_some(&self.excerpt));
        digest::of([&self.task].into_iter().chain(&parts).chain(text))[..12].into()
    }
}
