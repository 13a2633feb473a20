//! Files and folder trees. Nothing here follows a symlink inside a tree, since a sandbox may have made it.

mod copy;
mod lock;
pub mod stored;
mod tree;

use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

pub use copy::copy;
pub use lock::Lock;
pub use tree::{children, empty, make_accessible, real_folder, remove, restore_access, size, size_and_files};

use super::Result;

/// Runs file work off the async threads.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

/// Turns "not found" into `None`.
pub fn optional<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// The file's content, or `None` where it has more than `limit` bytes.
pub fn read_at_most(path: &Path, limit: u64) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    fs_err::File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    Ok((bytes.len() as u64 <= limit).then_some(bytes))
}

/// The text of a small file that somebody else controls. `None` for anything else, such as a FIFO.
pub fn read_text(path: &Path, limit: u64) -> Option<String> {
    let file = std::fs::OpenOptions::new()
        .read(true)
        .custom_flags(rustix::fs::OFlags::NONBLOCK.bits() as i32)
        .open(path)
        .ok()?;
    let mut bytes = Vec::new();
    file.metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() <= limit)?;
    file.take(limit).read_to_end(&mut bytes).ok()?;
    Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// A plain file under `root` with the time of its last change, reached through no symlink even while a sandbox runs.
pub fn read_beneath(root: &Path, relative: &Path, limit: u64) -> Option<(Vec<u8>, std::time::SystemTime)> {
    use rustix::fs::{Mode, OFlags, openat};
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let descend = |folder: std::fs::File, name| openat(folder, name, flags, Mode::empty()).ok().map(Into::into);
    let file = relative.iter().try_fold(std::fs::File::open(root).ok()?, descend)?;
    let (metadata, mut bytes) = (file.metadata().ok().filter(|it| it.is_file() && it.len() <= limit)?, Vec::new());
    file.take(limit).read_to_end(&mut bytes).ok()?;
    Some((bytes, metadata.modified().ok()?))
}

/// Makes a folder, and any above it, that only the operator can enter.
pub fn create_private(path: &Path) -> io::Result<()> {
    let made = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(path);
    made.map_err(|error| io::Error::new(error.kind(), format!("failed to create `{}`: {error}", path.display())))
}

/// Writes a file, and the folders above it, so that a reader sees all of it or none.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    write_with_mode(path, content.as_ref(), None)
}

/// [`write`], keeping the mode that the file has.
pub fn rewrite(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    write_with_mode(path, content.as_ref(), optional(path.metadata())?.map(|old| old.permissions().mode()))
}

/// [`write`], for a file that can be run.
pub fn write_program(path: &Path, script: &str) -> io::Result<()> {
    write_with_mode(path, script.as_bytes(), Some(0o755))
}

fn write_with_mode(path: &Path, content: &[u8], mode: Option<u32>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs_err::create_dir_all(folder)?;
    let draft = folder.join(format!(".draft-{}", super::digest::random(12)));
    let set_mode = |()| mode.map_or(Ok(()), |mode| fs_err::set_permissions(&draft, PermissionsExt::from_mode(mode)));
    let written = fs_err::write(&draft, content).and_then(set_mode).and_then(|()| fs_err::rename(&draft, path));
    written.inspect_err(|_| drop(std::fs::remove_file(&draft)))
}

/// The size of the file system that holds `path`.
pub fn capacity(path: &Path) -> io::Result<u64> {
    let stats = rustix::fs::statvfs(path)?;
    Ok(stats.f_blocks.saturating_mul(stats.f_frsize))
}

/// The bytes that the operator may still write to the file system that holds `path`.
pub fn free_space(path: &Path) -> io::Result<u64> {
    let stats = rustix::fs::statvfs(path)?;
    Ok(stats.f_bavail.saturating_mul(stats.f_frsize))
}
