//! How a checkout differs from its head, and that difference as a patch.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::Checkout;
use super::command::{fields, path_from, terminated};
use crate::base::{Result, disk};

#[derive(Clone, Debug, Default)]
pub struct Edits {
    /// Tracked files that were changed or deleted.
    pub changed: Vec<PathBuf>,
    /// Unignored new files.
    pub new: Vec<PathBuf>,
    /// Unignored folders that are repositories of their own.
    pub repositories: Vec<PathBuf>,
    /// Some of the tree could not be read, so there may be more.
    pub incomplete: bool,
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.changed.is_empty() && self.new.is_empty() && self.repositories.is_empty()
    }
}

impl Checkout {
    /// Untracked paths for which `is_cache` holds are no edits.
    pub async fn edits(&self, is_cache: impl Fn(&Path) -> bool) -> Result<Edits> {
        let options =
            ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=no", "--ignore-submodules=all"];
        let (status, mut edits) = tokio::try_join!(self.git().args(options).checked(), self.additions(is_cache))?;
        edits.incomplete |= was_denied(&status);
        let mut modified = Vec::new();
        for (code, name) in fields(&status.stdout).filter_map(|record| record.split_at_checked(3)) {
            if code == b" M " { &mut modified } else { &mut edits.changed }.push(path_from(name));
        }
        edits.changed.extend(self.truly_modified(modified).await?);
        Ok(edits)
    }

    /// The untracked part of [`Self::edits`], which is far quicker to find.
    pub async fn additions(&self, is_cache: impl Fn(&Path) -> bool) -> Result<Edits> {
        let list = || self.git().args(["ls-files", "--others", "--exclude-standard", "-z"]);
        // New folders come whole at first, so that git never walks through a cache.
        let top = list().args(["--directory"]).checked().await?;
        let mut edits = Edits { incomplete: was_denied(&top), ..Edits::default() };
        let names = fields(&top.stdout).filter(|name| !is_cache(&path_from(name)));
        let (folders, files): (Vec<_>, Vec<_>) = names.partition(|name| name.ends_with(b"/"));
        edits.new.extend(files.into_iter().map(path_from));
        for folders in folders.chunks(500) {
            let inside = list().args(["--"]).args(folders.iter().map(|name| path_from(name))).checked().await?;
            edits.incomplete |= was_denied(&inside);
            for name in fields(&inside.stdout).filter(|name| !is_cache(&path_from(name))) {
                if name.ends_with(b"/") { &mut edits.repositories } else { &mut edits.new }.push(path_from(name));
            }
        }
        Ok(edits)
    }

    /// git calls a file modified for ever if it was committed against its own line-end attribute.
    async fn truly_modified(&self, mut files: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        if files.is_empty() {
            return Ok(files);
        }
        let text = self.git().args(["diff-files", "--raw", "-z"]).bytes().await?;
        let records: Vec<_> = fields(&text).collect();
        let same_mode = records.chunks_exact(2).filter_map(|record| {
            match str::from_utf8(record[0]).ok()?.split(' ').collect::<Vec<_>>()[..] {
                [before, after, id, _, "M"] if before[1..] == *after && after != "120000" => Some((record[1], id)),
                _ => None,
            }
        });
        let (names, ids): (Vec<_>, Vec<_>) = same_mode.filter(|(name, _)| !name.contains(&b'\n')).unzip();
        let raw = self
            .git()
            .args(["hash-object", "--no-filters", "--stdin-paths"])
            .input(names.join(&b'\n'))
            .output()
            .await?;
        let raw = String::from_utf8_lossy(&raw.stdout);
        let same =
            names.iter().zip(ids).zip(raw.lines()).filter(|((_, id), raw)| id == raw).map(|((name, _), _)| *name);
        let same: std::collections::HashSet<_> = same.collect();
        files.retain(|file| !same.contains(file.as_os_str().as_bytes()));
        Ok(files)
    }

    /// Writes `edits` to `patch`, in a form for `git apply`. The index stays as it is.
    pub async fn write_patch(&self, edits: &Edits, patch: &Path) -> Result<()> {
        let scratch = tempfile::tempdir_in(&self.git_dir)?;
        let git = || self.git().env("GIT_INDEX_FILE", scratch.path().join("index"));
        let is_file = |file: &&PathBuf| {
            let folder = disk::real_folder(&self.work_tree, file.parent().unwrap_or(file));
            folder.is_some()
                && self.work_tree.join(file).symlink_metadata().is_ok_and(|it| it.is_file() || it.is_symlink())
        };
        let (present, gone): (Vec<_>, Vec<_>) = edits.changed.iter().chain(&edits.new).partition(is_file);
        git().args(["read-tree", "HEAD"]).run().await?;
        git().args(["update-index", "--force-remove", "-z", "--stdin"]).input(terminated(gone)).run().await?;
        git().args(["update-index", "--add", "--replace", "-z", "--stdin"]).input(terminated(present)).run().await?;
        let file = fs_err::File::create(patch)?;
        git()
            .args(["diff-index", "--cached", "--patch", "--binary", "HEAD", "--"])
            .output_to(file.try_clone()?)
            .run()
            .await?;
        // The files are about to be deleted, and this is then their only copy.
        Ok(file.sync_all()?)
    }
}

fn was_denied(output: &std::process::Output) -> bool {
    String::from_utf8_lossy(&output.stderr).contains("Permission denied")
}
