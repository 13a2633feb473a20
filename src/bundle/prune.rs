//! Deletes from a checkout all that the next head does not track, except its cache folders.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::Home;
use crate::base::{Result, disk};
use crate::git::{Folder, Tree};
use crate::recipe::RelativePath;

pub(super) fn is_tagged_cache(folder: &Path) -> bool {
    folder.join("CACHEDIR.TAG").symlink_metadata().is_ok_and(|tag| tag.is_file())
}

pub(super) struct Prune<'a> {
    pub home: &'a Home,
    pub root: &'a Path,
    /// Folders that held source, whatever their name.
    pub never_caches: &'a HashSet<&'a Path>,
    /// The recipe's cache folders.
    pub listed: &'a [RelativePath],
}

impl Prune<'_> {
    /// Gives the cache folders that were kept.
    pub fn run(&self, next: &Tree) -> Result<Vec<PathBuf>> {
        self.folder(Path::new(""), &next.root())
    }

    fn folder(&self, relative: &Path, tracked: &Folder) -> Result<Vec<PathBuf>> {
        let folder = self.root.join(relative);
        disk::restore_access(&folder)?;
        let mut subfolders = Vec::new();
        for entry in fs_err::read_dir(&folder)? {
            let (entry, kind) = entry.and_then(|entry| entry.file_type().map(|kind| (entry, kind)))?;
            if kind.is_dir() {
                subfolders.push(entry.file_name());
            } else if !((kind.is_file() || kind.is_symlink()) && tracked.has_file(&entry.file_name())) {
                fs_err::remove_file(entry.path())?;
            }
        }
        let is_tracked = !tracked.is_empty() || relative == Path::new("");
        let kept = subfolders
            .par_iter()
            .map(|name| self.subfolder(&relative.join(name), &tracked.subfolder(name), is_tracked));
        Ok(kept.collect::<Result<Vec<_>>>()?.concat())
    }

    fn subfolder(&self, relative: &Path, tracked: &Folder, parent_is_tracked: bool) -> Result<Vec<PathBuf>> {
        let folder = self.root.join(relative);
        let mut listed = self.listed.iter().map(RelativePath::as_path).filter(|cache| cache.starts_with(relative));
        if relative == Path::new(".git") {
            // The sandbox's own `.git` is mounted here.
            disk::empty(&folder)?;
            return Ok(Vec::new());
        } else if listed.clone().any(|cache| cache == relative) {
            return Ok(vec![folder]);
        } else if !tracked.is_empty() || listed.next().is_some() {
            return self.folder(relative, tracked);
        }
        // A cache goes with its project's folder: a cold build would not find that folder at all.
        let is_cache = relative.ends_with("target") || relative.ends_with("node_modules") || is_tagged_cache(&folder);
        if is_cache && parent_is_tracked && !self.never_caches.contains(relative) {
            return Ok(vec![folder]);
        }
        self.home.discard(&folder).map(|()| Vec::new())
    }
}
