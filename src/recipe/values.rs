//! Values that check themselves as they are read, so that an error points at their line.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A path that stays inside the checkout. The empty one is its root.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct RelativePath(String);

impl RelativePath {
    pub(super) fn trusted(path: &str) -> Self {
        Self(path.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn as_path(&self) -> &Path {
        Path::new(&self.0)
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn join(&self, rest: &Self) -> Self {
        Self(format!("{}/{}", self.0, rest.0).trim_matches('/').into())
    }

    /// This path as a sandbox sees it, where the checkout is at `root`.
    pub fn under(&self, root: &str) -> String {
        if self.is_root() { root.into() } else { format!("{root}/{}", self.0) }
    }
}

impl TryFrom<String> for RelativePath {
    type Error = String;

    fn try_from(path: String) -> Result<Self, String> {
        let parts: Vec<_> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        if path.starts_with('/') || parts.first() == Some(&"~") || parts.contains(&"..") {
            return Err(format!("`{path}` must be relative to the repository's root, without `..`"));
        }
        if path.contains(char::is_control) {
            return Err(format!("`{path}` has a control character; separate folders with `/`"));
        }
        Ok(Self(parts.join("/")))
    }
}

impl fmt::Display for RelativePath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(if self.is_root() { "." } else { &self.0 })
    }
}

/// The name of an environment variable that jverify does not set itself.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct VariableName(String);

impl VariableName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for VariableName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let reserved = ["HOME", "JACKIN_CONFIG_DIR", "JACKIN_HOME_DIR"];
        if name.is_empty() || name.contains(|c: char| c == '=' || c.is_control() || c.is_whitespace()) {
            Err(format!("`{name}` is not a variable's name"))
        } else if name == "PATH" {
            Err("jverify builds PATH itself; list further folders in the recipe's `path`".into())
        } else if name.starts_with("JVERIFY_") || reserved.contains(&name.as_str()) {
            Err(format!("jverify sets `{name}` itself"))
        } else {
            Ok(Self(name))
        }
    }
}

/// Text that can be a word of a command line or a variable's value.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub(super) struct Word(pub String);

impl TryFrom<String> for Word {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        // Linux refuses a longer argument or variable, and the task would seem to have failed.
        const LONGEST: usize = 120_000;
        match text {
            text if text.contains('\0') => Err("a program cannot be given a NUL character"),
            text if text.len() > LONGEST => Err("this is longer than the limit of 120,000 bytes; move it into a file"),
            text => Ok(Self(text)),
        }
    }
}

/// Literal values: nothing in them is expanded.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct Variables(BTreeMap<VariableName, Word>);

impl Variables {
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.0.as_str()))
    }
}
