//! Measuring and removing folder trees.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::optional;

/// What a folder holds, in name order. A missing folder holds nothing.
pub fn children(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = optional(fs_err::read_dir(folder))?.into_iter().flatten();
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// `relative` under `root`, if it and each step to it is a folder and no symlink.
pub fn real_folder(root: &Path, relative: &Path) -> Option<PathBuf> {
    relative.components().try_fold(root.to_owned(), |parent, name| {
        let path = parent.join(name);
        path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()).then_some(path)
    })
}

/// The disk that a tree takes, as far as it can be read.
pub fn size(path: &Path) -> u64 {
    size_and_files(path).0
}

/// The same, and how many files that is.
pub fn size_and_files(path: &Path) -> (u64, u64) {
    fn measure(metadata: std::fs::Metadata, path: &dyn Fn() -> PathBuf) -> (u64, u64) {
        let own = metadata.blocks() * 512;
        if !metadata.is_dir() {
            return (own / metadata.nlink().max(1), 1);
        }
        let entries: Vec<_> = std::fs::read_dir(path()).into_iter().flatten().flatten().collect();
        let (bytes, files) = entries
            .par_iter()
            .filter_map(|entry| Some(measure(entry.metadata().ok()?, &|| entry.path())))
            .reduce(|| (0, 0), |one, other| (one.0 + other.0, one.1 + other.1));
        (own + bytes, files)
    }
    path.symlink_metadata().map_or((0, 0), |metadata| measure(metadata, &|| path.to_owned()))
}

/// Removes a file or a tree, read-only folders included. No sandbox may be running in it.
pub fn remove(path: &Path) -> io::Result<()> {
    let Some(metadata) = optional(fs_err::symlink_metadata(path))? else { return Ok(()) };
    if !metadata.is_dir() {
        return optional(fs_err::remove_file(path)).map(drop);
    }
    if std::fs::remove_dir_all(path).is_ok() {
        return Ok(());
    }
    make_accessible(path)?;
    optional(fs_err::remove_dir_all(path)).map(drop)
}

/// Leaves `folder` there and empty. An existing one keeps its identity, which a mount may depend on.
pub fn empty(folder: &Path) -> io::Result<()> {
    fs_err::create_dir_all(folder)?;
    restore_access(folder)?;
    children(folder)?.iter().try_for_each(|child| remove(child))
}

/// Gives the owner back the right to read a file or change a folder, and says whether it is a folder.
pub fn restore_access(path: &Path) -> io::Result<bool> {
    let Some(metadata) = optional(fs_err::symlink_metadata(path))? else { return Ok(false) };
    let wanted = if metadata.is_dir() { 0o700 } else { 0o400 };
    if !metadata.is_symlink() && metadata.mode() & wanted != wanted {
        fs_err::set_permissions(path, Permissions::from_mode(metadata.mode() | wanted))?;
    }
    Ok(metadata.is_dir())
}

/// [`restore_access`], for a whole tree. No sandbox may be running in it.
pub fn make_accessible(path: &Path) -> io::Result<()> {
    if restore_access(path)? {
        children(path)?.par_iter().try_for_each(|child| make_accessible(child))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_reaches_through_a_symlink() {
        let root = tempfile::tempdir().unwrap();
        let (outside, tree) = (root.path().join("outside"), root.path().join("tree"));
        super::super::write(&outside.join("inner/precious"), vec![1; 1 << 20]).unwrap();
        std::fs::create_dir(&tree).unwrap();
        std::os::unix::fs::symlink(&outside, tree.join("link")).unwrap();

        assert_eq!(real_folder(&tree, Path::new("link/inner")), None);
        assert!(size(&tree) < 1 << 20 && size(&outside) >= 1 << 20);
        remove(&tree).unwrap();
        assert!(!tree.exists() && outside.join("inner/precious").exists());
    }
}
