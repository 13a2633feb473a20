//! Looking things up in a commit's files.

use super::Mirror;
use crate::base::{Error, Result};

impl Mirror {
    /// The lines of text files under `folder` that match an extended regular expression, as `path:line:text`.
    pub async fn grep(&self, commit: &str, pattern: &str, folder: &str) -> Result<Vec<String>> {
        let git = self.git().config("core.quotePath", false).args(["grep", "-nIE", "--max-count=50", "-e", pattern]);
        let output = git.args([commit, "--"]).args(Some(folder).filter(|it| !it.is_empty())).output().await?;
        if !matches!(output.status.code(), Some(0 | 1)) {
            return Err(Error::usage("that search cannot be made").detail(String::from_utf8_lossy(&output.stderr)));
        }
        let lines = String::from_utf8_lossy(&output.stdout);
        Ok(lines.lines().filter_map(|line| Some(line.strip_prefix(commit)?.get(1..)?.into())).collect())
    }

    /// Who last wrote a line of a file.
    pub async fn author_of(&self, commit: &str, path: &str, line: u32) -> Result<String> {
        let blame = self.git().args(["blame", "--porcelain", &format!("-L{line},{line}"), commit, "--", path]);
        Ok(blame.text().await?.lines().find_map(|line| line.strip_prefix("author ")).unwrap_or_default().into())
    }
}
