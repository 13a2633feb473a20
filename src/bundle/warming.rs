//! The work of building a repository's warm base: who is at it, and how the last attempt ended.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::SystemTime;

use futures::future::join_all;
use serde::{Deserialize, Serialize};

use super::{Repository, WarmBase};
use crate::base::Result;
use crate::base::disk::Lock;
use crate::base::disk::stored::{self, Stored};
use crate::sandbox::Image;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attempt {
    pub run_id: String,
    pub outcome: AttemptOutcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AttemptOutcome {
    /// Still under way, or killed.
    Unfinished,
    Failed,
    Built,
}

/// What a run last asked to have warmed in the background.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Wish {
    pub image_id: String,
    pub tasks: BTreeSet<String>,
    #[serde(with = "humantime_serde")]
    pub made_at: SystemTime,
}

impl Stored for Wish {
    const VERSION: u32 = 1;
}

impl Stored for Attempt {
    const VERSION: u32 = 1;
}

/// The warm base for a new checkout, or why there is none.
pub(super) enum Choice {
    Nearest { base: Box<WarmBase>, differing_files: usize },
    Cold(Option<String>),
}

impl Repository {
    /// One process at a time works on a repository's warm bases.
    pub fn try_warming(&self) -> Result<Option<Lock>> {
        Ok(Lock::try_exclusive(&self.lock_file("warming"))?)
    }

    pub async fn warming(&self) -> Result<Lock> {
        Ok(Lock::exclusive(&self.lock_file("warming")).await?)
    }

    pub fn is_warming(&self) -> bool {
        Lock::is_held(&self.lock_file("warming"))
    }

    /// Tells whoever is warming to stop, and waits until they have. Nobody starts again while the lock is held.
    pub async fn stop_warming(&self) -> Result<Lock> {
        let _request = Lock::exclusive(&self.lock_file("stop-warming")).await?;
        self.warming().await
    }

    pub fn is_told_to_stop_warming(&self) -> bool {
        Lock::is_held(&self.lock_file("stop-warming"))
    }

    pub(super) fn attempt_file(&self) -> PathBuf {
        self.dir().join("warm-attempt.json")
    }

    pub(super) fn wish_file(&self) -> PathBuf {
        self.dir().join("warm-wish.json")
    }

    pub fn last_attempt(&self) -> Result<Option<Attempt>> {
        stored::read(&self.attempt_file())
    }

    pub fn record_attempt(&self, attempt: &Attempt) -> Result<()> {
        stored::write(&self.attempt_file(), attempt)
    }

    pub fn last_wish(&self) -> Result<Option<Wish>> {
        stored::read(&self.wish_file())
    }

    pub fn record_wish(&self, wish: &Wish) -> Result<()> {
        stored::write(&self.wish_file(), wish)
    }

    /// Why the last attempt gave no base, if it did not.
    pub fn warming_trouble(&self) -> Result<Option<String>> {
        Ok(self.last_attempt()?.and_then(|Attempt { outcome, run_id }| match outcome {
            AttemptOutcome::Built => None,
            AttemptOutcome::Failed => Some(format!("the warm base failed to build (jverify logs {run_id})")),
            AttemptOutcome::Unfinished if self.is_warming() => Some("the warm base is still being built".into()),
            AttemptOutcome::Unfinished => Some("the warm base was left half-made".into()),
        }))
    }

    pub(super) async fn choose_warm_base(&self, head: &str, image: &Image) -> Result<Choice> {
        let (usable, others): (Vec<_>, Vec<_>) =
            self.warm_bases()?.into_iter().partition(|base| base.about.image_id == image.id);
        let distances = join_all(usable.iter().map(|base| self.mirror.changed_files(&base.about.commit, head))).await;
        let measured = usable.into_iter().zip(distances).filter_map(|(base, files)| Some((files.ok()?.len(), base)));
        if let Some((differing_files, base)) = measured.min_by_key(|(distance, _)| *distance) {
            return Ok(Choice::Nearest { base: base.into(), differing_files });
        }
        let other_image =
            others.first().map(|base| format!("the warm base belongs to another image ({})", base.about.image_name));
        let broken = self.broken_warm_bases()?.first().map(|_| "the warm base is damaged or half-made".into());
        Ok(Choice::Cold(self.warming_trouble()?.or(other_image).or(broken)))
    }
}
