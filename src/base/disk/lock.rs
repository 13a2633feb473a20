//! File locks. The kernel drops them when their process dies, so none is ever stale.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::time::Duration;

/// Waiting polls, so that a waiter can be dropped and leaves no thread behind.
const POLL: Duration = Duration::from_millis(10);

#[derive(Debug)]
pub struct Lock {
    file: File,
    is_handed_over: bool,
}

impl Lock {
    pub fn try_exclusive(path: &Path) -> io::Result<Option<Self>> {
        Self::attempt(path, File::try_lock)
    }

    pub async fn exclusive(path: &Path) -> io::Result<Self> {
        Self::wait(path, File::try_lock).await
    }

    pub async fn shared(path: &Path) -> io::Result<Self> {
        Self::wait(path, File::try_lock_shared).await
    }

    /// Whether some process holds `path` exclusively. Asking holds it for an instant.
    pub fn is_held(path: &Path) -> bool {
        File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// The locked file, for a child process. The lock then lasts as long as that keeps it open.
    pub fn hand_over(mut self) -> io::Result<File> {
        self.is_handed_over = true;
        self.file.try_clone()
    }

    /// Lets each child process share the lock. Where this one is killed, the lock then lasts until they have ended.
    pub fn shared_with_children(self) -> io::Result<Self> {
        rustix::io::fcntl_setfd(&self.file, rustix::io::FdFlags::empty())?;
        Ok(self)
    }

    /// The other end of [`Self::hand_over`].
    pub fn inherited(file: File) -> Self {
        Self { file, is_handed_over: false }
    }

    /// Replaces the locked file's content, which tells others about its holder.
    pub fn describe(&self, description: &[u8]) -> io::Result<()> {
        std::os::unix::fs::FileExt::write_all_at(&self.file, description, 0)?;
        self.file.set_len(description.len() as u64)
    }

    async fn wait(path: &Path, take: fn(&File) -> Result<(), TryLockError>) -> io::Result<Self> {
        loop {
            if let Some(lock) = Self::attempt(path, take)? {
                return Ok(lock);
            }
            tokio::time::sleep(POLL).await;
        }
    }

    fn attempt(path: &Path, take: fn(&File) -> Result<(), TryLockError>) -> io::Result<Option<Self>> {
        fs_err::create_dir_all(path.parent().unwrap_or(path))?;
        let file =
            fs_err::OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)?.into_file();
        match take(&file) {
            Ok(()) => Ok(Some(Self { file, is_handed_over: false })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a child that another thread is starting shares the file until it execs.
        if !self.is_handed_over {
            let _ = self.file.unlock();
        }
    }
}
