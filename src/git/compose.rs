//! Commits that exist only in the mirror, and differences as patches.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::command::{Git, fields, path_from};
use super::{Checkout, Mirror, Tree};
use crate::base::{Error, Result};

pub struct Merged {
    /// Where there are conflicts, it has their markers.
    pub commit: String,
    pub conflicts: Vec<PathBuf>,
}

impl Mirror {
    /// Needs git 2.38.
    pub async fn merge(&self, base: &str, head: &str) -> Result<Merged> {
        let output = self
            .git()
            .args(["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", base, head])
            .output()
            .await?;
        let mut fields = fields(&output.stdout);
        let (Some(0 | 1), Some(tree)) = (output.status.code(), fields.next()) else {
            let error =
                Error::no_verdict("git cannot merge these commits").detail(String::from_utf8_lossy(&output.stderr));
            return Err(error.hint("merging takes git 2.38 or later, and two commits with a common history"));
        };
        let commit =
            self.commit(&String::from_utf8_lossy(tree), &[base, head], &format!("Merge {head} into {base}")).await?;
        Ok(Merged { commit, conflicts: fields.map(path_from).collect() })
    }

    /// What `head`, which left its branch at `old_fork`, would be had it left at `new_fork`.
    pub async fn rebase(&self, head: &str, old_fork: &str, new_fork: &str) -> Result<Merged> {
        // With this parent, the old fork point is the merge base even where the branch was rewritten.
        self.merge(&self.commit(&format!("{new_fork}^{{tree}}"), &[old_fork], "The new base").await?, head).await
    }

    /// `base`, with `files` as they are in `head`.
    pub async fn overlay(&self, base: &str, head: &str, files: &[PathBuf]) -> Result<String> {
        let (ours, theirs) = tokio::try_join!(self.tree(base), self.tree(head))?;
        let files: HashSet<_> = files.iter().map(PathBuf::as_path).collect();
        let tree: Tree = ours.iter().filter(|(file, _)| !files.contains(file)).collect();
        let laid: Tree = theirs.iter().filter(|(file, _)| files.contains(file)).collect();
        let scratch = tempfile::tempdir_in(&self.dir)?;
        let git = || self.git().env("GIT_INDEX_FILE", scratch.path().join("index"));
        git()
            .args(["update-index", "-z", "--index-info"])
            .input([tree.index_info(), laid.index_info()].concat())
            .run()
            .await?;
        self.commit(&git().args(["write-tree"]).text().await?, &[base], &format!("The tests of {head}")).await
    }

    /// The same parents and tree always give the same commit, so a checkout of it need not move again.
    async fn commit(&self, tree: &str, parents: &[&str], message: &str) -> Result<String> {
        let when = self.git().args(["log", "-1", "--format=@%ct +0000"]).args(parents).args(["--"]).text().await?;
        let git = self.git().args(["commit-tree", "-m", message, tree]);
        let git = git.args(parents.iter().flat_map(|parent| ["-p", parent]));
        git.signed("jverify", "jverify@localhost", &when).text().await
    }

    pub async fn write_diff(&self, from: &str, to: &str, file: fs_err::File) -> Result<()> {
        self.git().args(["diff-tree", "-r", "--patch", "--find-renames", from, to, "--"]).output_to(file).run().await
    }

    /// The patch of one file, with the context that GitHub shows.
    pub async fn patch(&self, from: &str, to: &str, file: &Path) -> Result<String> {
        hunks(self.git().args(["diff-tree", "-r", "--unified=3", from, to, "--"]), file).await
    }

    /// The hunks of one file, with no context.
    pub async fn hunks(&self, from: &str, to: &str, file: &Path) -> Result<String> {
        hunks(self.git().args(["diff-tree", "-r", "--unified=0", from, to, "--"]), file).await
    }
}

impl Checkout {
    /// The hunks by which one file differs from the head, with no context.
    pub async fn hunks(&self, file: &Path) -> Result<String> {
        hunks(self.git().args(["diff-index", "--unified=0", "HEAD", "--"]), file).await
    }
}

async fn hunks(git: Git, file: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&git.args([file]).bytes().await?).into())
}
