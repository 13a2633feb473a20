//! The disk that a bundle takes. It is measured again only after the bundle has been used.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::Bundle;
use crate::base::disk;
use crate::base::disk::stored::{self, Stored};

/// So many take a few milliseconds to measure.
const FEW_FILES: u64 = 2_000;

#[derive(Serialize, Deserialize)]
struct Measurement {
    bytes: u64,
    #[serde(default)]
    files: u64,
    /// The bundle's [`Bundle::last_used`] when it was taken.
    after_use: SystemTime,
}

impl Stored for Measurement {
    const VERSION: u32 = 1;
}

impl Bundle {
    /// Quick for any bundle. One with many files gives its size after the last command that made its
    /// checkout anew, or lasted long enough to write much.
    pub fn last_size(&self) -> u64 {
        match stored::read::<Measurement>(&self.dir.join("size.json")) {
            Ok(Some(known)) if known.files > FEW_FILES => known.bytes,
            _ => self.size(),
        }
    }

    pub fn size(&self) -> u64 {
        let (file, after_use) = (self.dir.join("size.json"), self.last_used());
        let is_still = self.checkout().is_settled() && self.attached().is_empty();
        match stored::read::<Measurement>(&file) {
            Ok(Some(known)) if is_still && known.after_use == after_use => known.bytes,
            _ => {
                let (bytes, files) = disk::size_and_files(&self.dir);
                // A plain write, which cannot bring back a folder that was just removed. Losing it costs only time.
                let after_use = if is_still { after_use } else { SystemTime::UNIX_EPOCH };
                if let Ok(measurement) = stored::encode(&Measurement { bytes, files, after_use }) {
                    let _ = std::fs::write(file, measurement);
                }
                bytes
            }
        }
    }
}
