//! A faithful, parallel copy of a folder tree.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps};
use tokio_util::sync::CancellationToken;

/// Copies what `from` holds into `to`, with modes and times to the nanosecond, as reflinks where the file
/// system has them. Files that are hard links to each other stay so, but none is linked to its original.
pub fn copy(from: &Path, to: &Path, cancel: &CancellationToken) -> io::Result<()> {
    let copier = Copier { cancel, first_names: Mutex::default(), later: Mutex::default() };
    copier.folder(from, to)?;
    let Later { links, folders } = copier.later.into_inner().unwrap_or_else(PoisonError::into_inner);
    links.par_iter().try_for_each(|(first, name)| fs_err::hard_link(first, name))?;
    folders.par_iter().try_for_each(|(folder, original)| {
        fs_err::set_permissions(folder, original.permissions())?;
        set_times(folder, original)
    })
}

struct Copier<'a> {
    cancel: &'a CancellationToken,
    /// The copy of each inode that has several names.
    first_names: Mutex<HashMap<u64, PathBuf>>,
    later: Mutex<Later>,
}

/// A link must wait for its file, and a folder's time for all that goes into it.
#[derive(Default)]
struct Later {
    links: Vec<(PathBuf, PathBuf)>,
    folders: Vec<(PathBuf, Metadata)>,
}

impl Copier<'_> {
    fn folder(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs_err::create_dir_all(to)?;
        let entries = fs_err::read_dir(from)?.collect::<io::Result<Vec<_>>>()?;
        entries
            .par_iter()
            .try_for_each(|entry| self.entry(&entry.path(), to.join(entry.file_name()), entry.metadata()?))
    }

    fn entry(&self, from: &Path, to: PathBuf, original: Metadata) -> io::Result<()> {
        let later = || self.later.lock().unwrap_or_else(PoisonError::into_inner);
        if self.cancel.is_cancelled() {
            return Err(io::ErrorKind::Interrupted.into());
        } else if original.is_dir() {
            self.folder(from, &to)?;
            later().folders.push((to, original));
            return Ok(());
        } else if original.is_symlink() {
            fs_err::os::unix::fs::symlink(fs_err::read_link(from)?, &to)?;
        } else if !original.is_file() {
            // A socket or a FIFO means nothing without the process that made it.
            return Ok(());
        } else if let Some(first) = self.earlier_name(&original, &to) {
            later().links.push((first, to));
            return Ok(());
        } else {
            fs_err::copy(from, &to)?;
        }
        set_times(&to, &original)
    }

    fn earlier_name(&self, original: &Metadata, name: &Path) -> Option<PathBuf> {
        if original.nlink() < 2 {
            return None;
        }
        match self.first_names.lock().unwrap_or_else(PoisonError::into_inner).entry(original.ino()) {
            Entry::Occupied(first) => Some(first.get().clone()),
            Entry::Vacant(first) => {
                first.insert(name.into());
                None
            }
        }
    }
}

fn set_times(path: &Path, original: &Metadata) -> io::Result<()> {
    let modified = Timespec { tv_sec: original.mtime(), tv_nsec: original.mtime_nsec() as _ };
    let times = Timestamps { last_access: modified, last_modification: modified };
    Ok(rustix::fs::utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)?)
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use super::*;

    #[test]
    fn keeps_times_and_links_but_shares_nothing() {
        let root = tempfile::tempdir().unwrap();
        let (from, to) = (root.path().join("from"), root.path().join("to"));
        super::super::write(&from.join("deep/file"), "one").unwrap();
        let then = SystemTime::UNIX_EPOCH + Duration::new(1_000_000, 123_456_789);
        std::fs::hard_link(from.join("deep/file"), from.join("twin")).unwrap();
        std::os::unix::fs::symlink("/nowhere", from.join("link")).unwrap();
        for path in ["deep/file", "deep"] {
            std::fs::File::open(from.join(path)).unwrap().set_modified(then).unwrap();
        }

        copy(&from, &to, &CancellationToken::new()).unwrap();
        for path in ["deep/file", "deep", "twin"] {
            assert_eq!(to.join(path).metadata().unwrap().modified().unwrap(), then, "{path}");
        }
        assert_eq!(to.join("link").read_link().unwrap(), Path::new("/nowhere"));
        std::fs::write(to.join("twin"), "two").unwrap();
        assert_eq!(std::fs::read_to_string(to.join("deep/file")).unwrap(), "two");
        assert_eq!(std::fs::read_to_string(from.join("twin")).unwrap(), "one");
    }
}
