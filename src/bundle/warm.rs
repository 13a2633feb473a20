//! Warm bases: built checkouts of a base branch, from which new bundles are copied.
//!
//! One is built as a bundle of its own, published by a rename, and never changed. Bundles share nothing
//! writable with it or with each other: a shared build folder lets one PR pass on another's program.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::{Bundle, Gate, Placement, Repository, Revision};
use crate::base::disk::stored::{self, Stored};
use crate::base::disk::{self, Lock};
use crate::base::{Result, digest};
use crate::git::Checkout;

/// All of a bundle that outlasts a move.
pub(super) const PARTS: [&str; 3] = ["checkout", "home", "git"];
const KEPT: usize = 3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WarmAbout {
    pub commit: String,
    pub branch: String,
    /// False for a base that was built for older pull requests.
    pub was_tip: bool,
    pub image_id: String,
    pub image_name: String,
    pub recipe_digest: String,
    /// The tasks that were run in it.
    pub tasks: BTreeSet<String>,
    #[serde(with = "humantime_serde")]
    pub built_at: SystemTime,
    pub bytes: u64,
}

impl Stored for WarmAbout {
    const VERSION: u32 = 1;
}

#[derive(Clone)]
pub struct WarmBase {
    pub repository: Repository,
    id: String,
    pub about: WarmAbout,
}

impl Repository {
    fn warm_folder(&self) -> PathBuf {
        self.dir().join("warm")
    }

    /// Holds at most one finished spare, named after its base, and the draft of one.
    fn spare_folder(&self) -> PathBuf {
        self.dir().join("spare")
    }

    /// The whole ones, most recently used first.
    pub fn warm_bases(&self) -> Result<Vec<WarmBase>> {
        let mut bases = Vec::new();
        for dir in
            disk::children(&self.warm_folder())?.iter().filter(|dir| PARTS.iter().all(|part| dir.join(part).is_dir()))
        {
            let (id, about) =
                (dir.file_name().unwrap_or_default().to_string_lossy().into(), stored::read(&dir.join("warm.json"))?);
            bases.extend(about.map(|about| WarmBase { repository: self.clone(), id, about }));
        }
        bases.sort_by_cached_key(|base| std::cmp::Reverse(base.last_used()));
        Ok(bases)
    }

    /// The folders that should be warm bases, and are not whole.
    pub(super) fn broken_warm_bases(&self) -> Result<Vec<PathBuf>> {
        let mut folders = disk::children(&self.warm_folder())?;
        let whole = self.warm_bases()?;
        folders.retain(|dir| whole.iter().all(|base| base.dir() != *dir));
        Ok(folders)
    }

    /// Drops all that is left of warming once the bases are gone, so that the next run starts it anew.
    pub fn forget_warming(&self) -> Result<()> {
        let records = [self.attempt_file(), self.wish_file(), self.spare_folder()];
        records.iter().chain(&self.broken_warm_bases()?).try_for_each(|path| self.home.discard(path))
    }

    /// Says whether there was one.
    pub fn discard_spare(&self) -> Result<bool> {
        let Some(_making) = Lock::try_exclusive(&self.lock_file("spare"))? else { return Ok(false) };
        let spares = disk::children(&self.spare_folder())?;
        spares.iter().try_for_each(|spare| self.home.discard(spare))?;
        Ok(!spares.is_empty())
    }
}

impl WarmBase {
    fn dir(&self) -> PathBuf {
        self.repository.warm_folder().join(&self.id)
    }

    fn spare(&self) -> PathBuf {
        self.repository.spare_folder().join(&self.id)
    }

    /// Held shared while the base is copied. Its time is that of the last use.
    fn lock_file(&self) -> PathBuf {
        self.repository.lock_file(&format!("warm-{}", self.id))
    }

    pub fn last_used(&self) -> SystemTime {
        self.lock_file().metadata().and_then(|lock| lock.modified()).unwrap_or(self.about.built_at)
    }

    pub fn has_spare(&self) -> bool {
        self.spare().exists()
    }

    /// With its spare.
    pub fn bytes(&self) -> u64 {
        self.about.bytes * if self.has_spare() { 2 } else { 1 }
    }

    /// Keeps the base from being removed, unless it is gone already.
    pub(super) async fn keep(&self) -> Result<Option<Lock>> {
        let lock = Lock::shared(&self.lock_file()).await?;
        lock.describe(b"used")?;
        Ok(self.dir().exists().then_some(lock))
    }

    /// Copies the base into `folder`, whose parts may exist already, empty.
    pub(super) async fn copy_to(&self, folder: &Path, cancel: &CancellationToken) -> Result<()> {
        let (from, to, cancel) = (self.dir(), folder.to_owned(), cancel.clone());
        disk::blocking(move || {
            Ok(PARTS.iter().try_for_each(|part| disk::copy(&from.join(part), &to.join(part), &cancel))?)
        })
        .await?;
        Checkout { git_dir: folder.join("git"), work_tree: folder.join("checkout") }.recognize_copies().await
    }

    /// Moves the spare's parts into `folder`, if there is a spare.
    pub(super) fn take_spare(&self, folder: &Path) -> Result<bool> {
        // Of two bundles that want it, one wins this rename.
        let won = folder.join("spare");
        self.repository.home.discard(&won)?;
        if disk::optional(fs_err::rename(self.spare(), &won))?.is_none() {
            return Ok(false);
        }
        let is_whole = PARTS.iter().all(|part| won.join(part).is_dir());
        if is_whole {
            PARTS.iter().try_for_each(|part| fs_err::rename(won.join(part), folder.join(part)))?;
        }
        disk::remove(&won)?;
        Ok(is_whole)
    }

    /// Makes a copy ahead, so that the next new bundle is a rename.
    pub async fn make_spare(&self, cancel: &CancellationToken) -> Result<()> {
        let repository = &self.repository;
        let Some(_making) = Lock::try_exclusive(&repository.lock_file("spare"))?.filter(|_| !self.has_spare()) else {
            return Ok(());
        };
        let Some(_kept) = self.keep().await? else { return Ok(()) };
        repository.home.discard(&repository.spare_folder())?;
        let draft = repository.spare_folder().join("draft");
        match self.copy_to(&draft, cancel).await {
            Ok(()) => Ok(fs_err::rename(draft, self.spare())?),
            Err(error) => repository.home.discard(&draft).and(Err(error)),
        }
    }

    /// Removes the base unless it is being copied, and says whether it did.
    pub fn remove(&self) -> Result<bool> {
        let Some(_unused) = Lock::try_exclusive(&self.lock_file())? else { return Ok(false) };
        [self.dir(), self.spare(), self.lock_file()].iter().try_for_each(|path| self.repository.home.discard(path))?;
        self.repository.mirror.unpin(&format!("warm-{}", self.id))?;
        Ok(true)
    }
}

impl Bundle {
    /// Turns this bundle, whose container is gone, into a warm base, and removes those that it outdates.
    pub fn publish(
        &self,
        _gate: &Gate,
        revision: &Revision,
        placement: &Placement,
        tasks: BTreeSet<String>,
    ) -> Result<WarmBase> {
        let repository = &self.repository;
        disk::make_accessible(&self.dir)?;
        for other in disk::children(&self.dir)?.iter().filter(|path| !PARTS.iter().any(|part| path.ends_with(part))) {
            disk::remove(other)?;
        }
        self.checkout().keep_only_index()?;
        let about = WarmAbout {
            commit: revision.head.clone(),
            branch: revision.base.clone(),
            was_tip: revision.head == revision.base_tip,
            image_id: placement.image_id.clone(),
            image_name: placement.image_name.clone(),
            recipe_digest: placement.recipe_digest.clone(),
            tasks,
            built_at: SystemTime::now(),
            bytes: disk::size(&self.dir),
        };
        stored::write(&self.dir.join("warm.json"), &about)?;
        let base = WarmBase { repository: repository.clone(), id: digest::random(12), about };
        let older = repository.warm_bases()?;
        repository.mirror.pin(&format!("warm-{}", base.id), &revision.head)?;
        fs_err::create_dir_all(repository.warm_folder())?;
        fs_err::rename(&self.dir, base.dir())?;

        let is_replaced =
            |old: &WarmBase| (&old.about.commit, &old.about.image_id) == (&base.about.commit, &base.about.image_id);
        let (replaced, mut others): (Vec<_>, Vec<_>) = older.into_iter().partition(is_replaced);
        // Bases for older pull requests never push out the one for new ones.
        let latest_tip =
            others.iter().filter(|old| old.about.was_tip && !base.about.was_tip).map(|old| old.about.built_at).max();
        others.sort_by_key(|old| Some(old.about.built_at) != latest_tip);
        replaced.iter().chain(others.iter().skip(KEPT - 1)).try_for_each(|old| old.remove().map(drop))?;
        repository.broken_warm_bases()?.iter().try_for_each(|broken| repository.home.discard(broken))?;
        Ok(base)
    }
}
