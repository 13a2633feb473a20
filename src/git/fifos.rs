//! git opens a work tree's `.gitignore` and `.gitattributes` files and a nested repository's `HEAD`, and would wait
//! for ever on one that is a FIFO.

use std::convert::Infallible;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;
use std::time::Duration;

use rustix::fs::{Mode, OFlags};

/// Removes such FIFOs and wakes their readers, ever less often. A git that is quick never costs a look.
pub(super) async fn sweep(work_tree: Option<&Path>) -> Infallible {
    let Some(work_tree) = work_tree else { return std::future::pending().await };
    let mut pause = Duration::from_secs(1);
    loop {
        tokio::time::sleep(pause).await;
        let work_tree = work_tree.to_owned();
        let _ = tokio::task::spawn_blocking(move || {
            let entries = walkdir::WalkDir::new(work_tree).into_iter().flatten();
            let is_read = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b".git") || name == "HEAD";
            for fifo in entries.filter(|entry| {
                is_read(entry.file_name()) && entry.path().symlink_metadata().is_ok_and(|it| it.file_type().is_fifo())
            }) {
                let _writer = rustix::fs::open(
                    fifo.path(),
                    OFlags::RDWR | OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::CLOEXEC,
                    Mode::empty(),
                );
                let _ = std::fs::remove_file(fifo.path());
            }
        })
        .await;
        pause = (pause * 2).min(Duration::from_secs(16));
    }
}
