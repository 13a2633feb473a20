//! Questions that the mirror answers from its objects, with no network.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::command::{config_entries, failure, fields, path_from, terminated};
use super::{Mirror, Tree};
use crate::base::Result;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommitSummary {
    pub subject: String,
    #[serde(with = "humantime_serde")]
    pub committed_at: SystemTime,
}

impl Mirror {
    pub async fn summary(&self, commit: &str) -> Result<CommitSummary> {
        let text = self.git().args(["log", "-1", "--format=%ct %s", commit, "--"]).text().await?;
        let (seconds, subject) = text.split_once(' ').unwrap_or((&text, ""));
        // The author chose this date, and it must stay one that can be stored.
        let since_1970 = Duration::from_secs(seconds.parse::<u32>().unwrap_or_default().into());
        Ok(CommitSummary {
            subject: subject.chars().take(200).collect(),
            committed_at: SystemTime::UNIX_EPOCH + since_1970,
        })
    }

    /// The commit from which `head` departs from `base`, if that can be known.
    pub async fn fork_point(&self, base: &str, head: &str) -> Result<Option<String>> {
        match self.merge_base(base, head).await? {
            Some(commit) if commit == head => match self.parent_of_merge(base, head).await? {
                Some(before) => Ok(self.merge_base(&before, head).await?.filter(|commit| commit != head)),
                None => Ok(None),
            },
            other => Ok(other),
        }
    }

    /// Whether `base` has `head`, or a commit that GitHub titled as the squash of pull request `number`.
    pub async fn is_merged(&self, base: &str, head: &str, number: u64) -> Result<bool> {
        if self.contains(base, head).await? {
            return Ok(true);
        }
        let subjects = self.git().args(["log", "--first-parent", "--format=%s", &format!("{head}..{base}"), "--"]);
        Ok(subjects.text().await?.lines().any(|subject| subject.ends_with(&format!("(#{number})"))))
    }

    /// Whether `commit` is `tip` or lies behind it.
    pub async fn contains(&self, tip: &str, commit: &str) -> Result<bool> {
        Ok(self.merge_base(tip, commit).await?.as_deref() == Some(commit))
    }

    async fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>> {
        let output = self.git().args(["merge-base", one, other]).output().await?;
        match output.status.code() {
            Some(0) => Ok(Some(String::from_utf8_lossy(&output.stdout).trim().into())),
            Some(1) => Ok(None),
            _ => Err(failure("git merge-base failed").detail(String::from_utf8_lossy(&output.stderr))),
        }
    }

    /// What `base` was just before it took in `head`.
    async fn parent_of_merge(&self, base: &str, head: &str) -> Result<Option<String>> {
        let descendants = self.git().args(["rev-list", "--ancestry-path", "--parents", &format!("{head}..{base}")]);
        let descendants = descendants.text().await?;
        let first_parents: HashMap<_, _> =
            descendants.lines().filter_map(|line| Some((line.split(' ').next()?, line.split(' ').nth(1)?))).collect();
        let chain = std::iter::successors(Some(base), |commit| first_parents.get(commit).copied());
        Ok(chain.skip(1).last().map(Into::into))
    }

    /// The paths that differ. A rename gives both of its names.
    pub async fn changed_files(&self, from: &str, to: &str) -> Result<Vec<PathBuf>> {
        let options = ["diff-tree", "-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none"];
        Ok(fields(&self.git().args(options).args([from, to, "--"]).bytes().await?).map(path_from).collect())
    }

    pub async fn tree(&self, commit: &str) -> Result<Tree> {
        Ok(Tree::from_ls_tree(self.git().args(["ls-tree", "-r", "-z", "--full-tree", commit]).bytes().await?))
    }

    /// A file's size and content, following symlinks inside the tree. One larger than `limit` is not read.
    pub async fn read_file(&self, commit: &str, path: &str, limit: u64) -> Result<Option<(u64, Vec<u8>)>> {
        let ask =
            self.git().args(["cat-file", "--batch-check", "--follow-symlinks"]).input(format!("{commit}:{path}\n"));
        let answer = ask.text().await?;
        let [id, "blob", size] = answer.split(' ').collect::<Vec<_>>()[..] else {
            // git says the same of a path that the commit lacks, and of an object that the mirror has lost.
            let is_lost = answer.ends_with(" missing")
                && self.git().args(["ls-tree", commit, "--", path]).text().await?.starts_with("100");
            return if is_lost { Err(failure(format!("the mirror has lost {path}"))) } else { Ok(None) };
        };
        let size = size.parse().unwrap_or(u64::MAX);
        let content = if size <= limit { self.git().args(["cat-file", "blob", id]).bytes().await? } else { Vec::new() };
        Ok(Some((size, content)))
    }

    /// The content of each blob, in order.
    pub async fn blobs(&self, ids: &[&str]) -> Result<Vec<Vec<u8>>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let output =
            self.git().args(["cat-file", "--batch=%(objectsize)"]).input(ids.join("\n") + "\n").bytes().await?;
        let mut rest = output.as_slice();
        let mut next = || {
            let line = rest.iter().position(|byte| *byte == b'\n')?;
            let size: usize = str::from_utf8(&rest[..line]).ok()?.parse().ok()?;
            let content = rest.get(line + 1..line + 1 + size)?.to_vec();
            rest = rest.get(line + size + 2..)?;
            Some(content)
        };
        ids.iter().map(|id| next().ok_or_else(|| failure(format!("the mirror lacks object {id}")))).collect()
    }

    /// The entries of a committed file in git's config format. A missing or broken one has none.
    pub(super) async fn config_file(&self, commit: &str, path: &str) -> Result<Vec<(String, String)>> {
        let mut list =
            self.git().args(["config", "--no-includes", "-z", "--list", "--blob", &format!("{commit}:{path}")]);
        Ok(config_entries(&list.output().await?.stdout))
    }

    /// Writes `paths` of `commit` under `folder`.
    pub async fn export(&self, commit: &str, paths: &[&Path], folder: &Path) -> Result<()> {
        let scratch = tempfile::tempdir_in(&self.dir)?;
        let git = || {
            self.git().env("GIT_INDEX_FILE", scratch.path().join("index")).env("GIT_WORK_TREE", folder).inside(folder)
        };
        git().args(["read-tree", commit]).run().await?;
        git().args(["checkout-index", "-z", "--stdin"]).input(terminated(paths)).run().await
    }
}
