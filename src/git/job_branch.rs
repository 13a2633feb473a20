//! A job's own branch: the commits that go onto it, and the only push that jverify makes.

use std::path::Path;

use super::command::Git;
use super::{Mirror, Remote};
use crate::base::{Error, Result};
use crate::github::{JobId, Scope};

/// Whether a change to `path` could change what GitHub runs, with the repository's secrets.
pub fn is_workflow(path: &Path) -> bool {
    let path = path.to_string_lossy().to_lowercase();
    Path::new(&path).starts_with(".github/workflows") || path == ".github"
}

impl Mirror {
    /// The tree of `commit`, with `patch` applied.
    pub async fn patched(&self, commit: &str, patch: &Path) -> Result<String> {
        let scratch = tempfile::tempdir_in(&self.dir)?;
        let git = || self.git().env("GIT_INDEX_FILE", scratch.path().join("index"));
        git().args(["read-tree", commit]).run().await?;
        if patch.metadata()?.len() > 0 {
            let applied = git().args(["apply", "--cached", "--whitespace=nowarn"]).args([patch]).run().await;
            applied.map_err(|error| {
                Error::usage("the edits cannot be committed")
                    .detail(error.detail.unwrap_or_default())
                    .hint("leave submodules and LFS files as they are")
            })?;
        }
        git().args(["write-tree"]).text().await
    }

    /// A commit by the App `login`, dated now.
    pub async fn commit_as(&self, login: &str, tree: &str, parent: &str, message: &str) -> Result<String> {
        let git = self.git().args(["commit-tree", "-p", parent, tree]).input(format!("{message}\n"));
        git.signed(login, &format!("{login}@users.noreply.github.com"), "").text().await
    }

    /// Moves the job's branch from `expected` to `commit`, which is its child. `None` expects no such branch.
    /// False where the branch is no longer there, since then somebody else has moved it.
    pub async fn push(&self, job: JobId, expected: Option<&str>, commit: &str) -> Result<bool> {
        if self.changed_files(&format!("{commit}^"), commit).await?.iter().any(|file| is_workflow(file)) {
            return Err(Error::usage("jverify changes nothing under .github/workflows"));
        }
        let branch = format!("refs/heads/{}", job.branch());
        // A plain push would also bring back a branch that was deleted, or commits that were taken off it.
        let lease = format!("--force-with-lease={branch}:{}", expected.unwrap_or_default());
        let only = ["--porcelain", "--no-follow-tags", "--no-signed", "--recurse-submodules=no", "--no-verify"];
        let git = Git::as_operator(&self.dir, &self.remote, Scope::Push).args(["push", &lease]).args(only);
        let output = git.args([Remote::NAME, &format!("{commit}:{branch}")]).output().await?;
        let said = [&output.stdout, &output.stderr].map(|said| String::from_utf8_lossy(said)).concat();
        match output.status.success() {
            false if !said.contains("(stale info)") => Err(Error::no_verdict(format!("cannot push {}", job.branch()))
                .detail(said)
                .hint("the App needs write access to contents, and no rule may forbid that branch")),
            is_pushed => Ok(is_pushed),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_id_names_a_branch() {
        assert_eq!(JobId::of_branch("jverify/00c0ffee").unwrap().branch(), "jverify/00c0ffee");
        for other in ["main", "jverify/../main", "jverify/+0c0ffee", "jverify/c0ffee", "jverify/00C0FFEE"] {
            assert_eq!(JobId::of_branch(other), None, "{other}");
        }
    }

    #[test]
    fn workflows_are_known_by_any_way_to_them() {
        assert!([".github/workflows/ci.yml", ".GitHub/Workflows", ".github"].iter().all(|it| is_workflow(it.as_ref())));
        assert!(
            ![".github/CODEOWNERS", "a/.github/workflows/b", ".github/workflows.md"]
                .iter()
                .any(|it| is_workflow(it.as_ref()))
        );
    }
}
