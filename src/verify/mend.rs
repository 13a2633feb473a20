//! Tries a command again where git failed for damage that can be mended.

use super::Session;
use crate::base::Result;
use crate::bundle::Bundle;
use crate::git;

impl Session<'_> {
    pub(super) async fn mending<T>(&self, bundle: &Bundle, work: impl AsyncFn() -> Result<T>) -> Result<T> {
        let error = match Box::pin(work()).await {
            Err(error) if git::may_be_damage(&error) => error,
            outcome => return outcome,
        };
        let (repository, _in_use) = (&bundle.repository, bundle.repository.enter().await?);
        let mend = async { Ok(repository.mirror.mend().await? || bundle.checkout().mend().await?) };
        if !self.interruptible(self.narrator.step("checking jverify's copy of the repository", mend)).await? {
            return Err(error);
        }
        self.narrator.warn(format!("jverify's copy of {} was damaged, and is being made anew", repository.name()));
        repository.forget_revisions()?;
        Box::pin(work()).await
    }
}
