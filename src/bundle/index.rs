//! git tells times apart only by the second. So the first look for edits in a new checkout reads every file that was
//! written in the same second as the index, which on a large one takes longer than all else in the command.

use std::time::Duration;

use super::{Bundle, Origin, Placement};
use crate::base::Result;

/// The index of some 5,000 files, which git reads again in a few hundredths of a second.
const SMALL_INDEX: u64 = 400_000;

impl Bundle {
    /// After a move to `placement`.
    pub fn is_worth_vouching_for(&self, placement: &Placement) -> bool {
        placement.origin == Origin::Cold
            && !self.slot.is_scratch()
            && self.checkout().index().metadata().is_ok_and(|index| index.len() > SMALL_INDEX)
    }

    /// Has git do that reading as soon as its result will last.
    pub async fn vouch_for_new_files(&self) -> Result<()> {
        tokio::time::sleep(Duration::from_secs(1)).await;
        // Checked first, since taking the gate would bring back a folder of a home that was deleted meanwhile.
        if self.checkout().is_settled() {
            let _gate = self.gate().await?;
            self.checkout().refresh_index().await?;
        }
        Ok(())
    }
}
