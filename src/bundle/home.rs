//! jverify's home, and the part of it that belongs to one repository.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Bundle, Details, Revision, Slot};
use crate::base::disk::stored::{self, Stored};
use crate::base::disk::{self, Lock};
use crate::base::{Error, Result, digest};
use crate::git::{Mirror, Remote};

#[derive(Clone, Debug)]
pub struct Home {
    root: PathBuf,
}

#[derive(Clone)]
pub struct Repository {
    pub home: Home,
    /// Its folder's name.
    pub key: String,
    pub mirror: Mirror,
}

#[derive(Serialize, Deserialize)]
struct About {
    url: String,
}

impl Stored for About {
    const VERSION: u32 = 1;
}

impl Home {
    pub fn open(root: &Path) -> Result<Self> {
        disk::create_private(root)?;
        // Whatever the home's own mode, these hold config copies, output and files that a stranger made.
        for folder in ["repos", "runs", "trash"] {
            disk::create_private(&root.join(folder))?;
        }
        let root = fs_err::canonicalize(root)?;
        match root.to_str() {
            Some(_) => Ok(Self { root }),
            None => {
                Err(Error::usage("the engine cannot mount a path that is not UTF-8")
                    .hint("choose another JVERIFY_HOME"))
            }
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn runs(&self) -> PathBuf {
        self.root.join("runs")
    }

    pub(super) fn edits(&self) -> PathBuf {
        self.root.join("edits")
    }

    pub fn repository(&self, remote: Remote) -> Repository {
        self.repository_at(remote.identity.key(), remote)
    }

    fn repository_at(&self, key: String, remote: Remote) -> Repository {
        let mirror = Mirror::new(self.root.join("repos").join(&key).join("mirror.git"), remote);
        Repository { home: self.clone(), key, mirror }
    }

    /// The repository in the folder named `key`. Where its URL is lost, it can still be shown and cleaned.
    pub fn stored_repository(&self, key: &str) -> Result<Repository> {
        let folder = self.root.join("repos").join(key);
        let about = stored::read::<About>(&folder.join("repository.json"))?;
        let url = about.map_or_else(|| folder.to_string_lossy().into(), |about| about.url);
        Ok(self.repository_at(key.into(), Remote::parse(&url, &self.root)?))
    }

    pub fn repositories(&self) -> Result<Vec<Repository>> {
        let folders = disk::children(&self.root.join("repos"))?;
        folders
            .iter()
            .filter(|path| path.is_dir())
            .filter_map(|path| path.file_name()?.to_str())
            .map(|key| self.stored_repository(key))
            .collect()
    }

    /// The repository, and the slot, whose folder holds `path`.
    pub fn owner_of(&self, path: &Path) -> Option<(String, Option<Slot>)> {
        let mut parts = path.strip_prefix(self.root.join("repos")).ok()?.iter().map(|part| part.to_string_lossy());
        Some((parts.next()?.into(), parts.nth(1).and_then(|slot| slot.parse().ok())))
    }

    /// Takes a file or folder out of use at once. [`Self::empty_trash`] frees its disk.
    pub fn discard(&self, path: &Path) -> Result<()> {
        let target = self.root.join("trash").join(digest::random(16));
        // On a full disk even a rename can fail.
        if std::fs::rename(path, target).is_err() {
            disk::remove(path)?;
        }
        Ok(())
    }

    /// The files and folders in the trash, counted up to `most`.
    pub fn trash_count(&self, most: usize) -> usize {
        walkdir::WalkDir::new(self.root.join("trash")).min_depth(1).into_iter().flatten().take(most).count()
    }

    /// One process at a time does it, since two would only slow each other. No other waits for it: it looks again
    /// once it has let go of the lock, and so finds what they have added.
    pub async fn empty_trash(&self) -> Result<()> {
        while self.trash_count(1) > 0
            && let Some(_emptying) = Lock::try_exclusive(&self.root.join("locks/trash"))?
        {
            let items = disk::children(&self.root.join("trash"))?;
            disk::blocking(move || Ok(items.par_iter().try_for_each(|item| disk::remove(item))?)).await?;
        }
        Ok(())
    }
}

impl Repository {
    pub fn dir(&self) -> PathBuf {
        self.home.root.join("repos").join(&self.key)
    }

    pub fn name(&self) -> String {
        self.mirror.remote().identity.to_string()
    }

    /// Locks lie apart from what they guard, so that removing the one never removes the other.
    pub(super) fn lock_file(&self, name: &str) -> PathBuf {
        self.home.root.join("locks").join(&self.key).join(name)
    }

    /// Keeps the mirror from being removed, for as long as the lock is held.
    pub async fn enter(&self) -> Result<Lock> {
        let lock = Lock::shared(&self.lock_file("in-use")).await?;
        let about = self.dir().join("repository.json");
        let url = self.mirror.remote().public_url();
        if stored::read::<About>(&about)?.is_none_or(|about| about.url != url) {
            stored::write(&about, &About { url })?;
        }
        Ok(lock)
    }

    /// The lock that says that no command is using the repository, if none is.
    pub fn try_vacate(&self) -> Result<Option<Lock>> {
        Ok(Lock::try_exclusive(&self.lock_file("in-use"))?)
    }

    pub fn bundle(&self, slot: Slot) -> Bundle {
        Bundle { dir: self.dir().join("bundles").join(slot.to_string()), repository: self.clone(), slot }
    }

    pub fn bundles(&self) -> Result<Vec<Bundle>> {
        let folders = disk::children(&self.dir().join("bundles"))?;
        let mut slots: Vec<Slot> = folders.iter().filter_map(|path| path.file_name()?.to_str()?.parse().ok()).collect();
        slots.sort();
        Ok(slots.into_iter().map(|slot| self.bundle(slot)).collect())
    }

    pub(super) fn submodule_mirrors(&self) -> PathBuf {
        self.dir().join("submodules")
    }

    /// The disk that its own mirror and its submodules' take.
    pub fn mirror_bytes(&self) -> u64 {
        disk::size(&self.dir().join("mirror.git")) + disk::size(&self.submodule_mirrors())
    }

    /// What the remote last said of a pull request, with or without a bundle.
    pub fn last_seen(&self, number: u64) -> Result<Option<Revision>> {
        stored::read(&self.dir().join(format!("pulls/{number}.json")))
    }

    /// The revision of its last verdict, which outlives its bundle.
    pub fn last_verified(&self, number: u64) -> Result<Option<Revision>> {
        stored::read(&self.dir().join(format!("pulls/{number}.verified.json")))
    }

    pub fn record_verified(&self, number: u64, revision: &Revision) -> Result<()> {
        self.mirror.pin(&format!("verified-{number}"), &revision.head)?;
        stored::write(&self.dir().join(format!("pulls/{number}.verified.json")), revision)
    }

    pub fn details(&self, number: u64) -> Option<Details> {
        stored::read(&self.dir().join(format!("pulls/{number}.github.json"))).ok()?
    }

    pub fn store_details(&self, details: &Details) -> Result<()> {
        stored::write(&self.dir().join(format!("pulls/{}.github.json", details.pull.number)), details)
    }

    /// Drops each stored revision, whose commits the mirror may no longer have.
    pub fn forget_revisions(&self) -> Result<()> {
        let is_revision = |file: &&PathBuf| file.with_extension("").extension().is_none_or(|kind| kind == "verified");
        Ok(disk::children(&self.dir().join("pulls"))?
            .iter()
            .filter(is_revision)
            .try_for_each(|file| disk::remove(file))?)
    }

    pub fn remember(&self, number: u64, revision: &Revision) -> Result<()> {
        stored::write(&self.dir().join(format!("pulls/{number}.json")), revision)
    }
}
