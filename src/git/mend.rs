//! Finding and mending damage to jverify's own git folders.

use super::{Checkout, Mirror};
use crate::base::{Result, disk};

impl Mirror {
    /// Empties it if git finds it damaged, and says whether it did. This reads every object.
    pub async fn mend(&self) -> Result<bool> {
        let lock = self.lock().await?;
        let check = self.git().args(["fsck", "--no-dangling", "--no-progress"]).output().await?;
        // Real histories have objects that are whole but ill-formed, which git also counts as errors.
        let is_fault = |line: &str| !["error in ", "warning", "notice"].iter().any(|start| line.starts_with(start));
        let said = String::from_utf8_lossy(&[check.stdout, check.stderr].concat()).into_owned();
        let is_damaged = !check.status.success() && said.lines().any(is_fault);
        if is_damaged {
            self.start_over(&lock)?;
        }
        Ok(is_damaged)
    }
}

impl Checkout {
    /// Makes an index that cannot be read anew, and says whether it did. The files, and so any edits, stay.
    pub async fn mend(&self) -> Result<bool> {
        if !self.is_settled() || self.git().args(["ls-files"]).run().await.is_ok() {
            return Ok(false);
        }
        disk::remove(&self.index())?;
        Ok(self.git().args(["read-tree", "HEAD"]).run().await.is_ok())
    }
}
