//! A work tree, and the host's git folder for it, which lies outside it where no sandbox can reach.

use std::collections::{BTreeMap, HashMap};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::command::{Git, fields, path_from, terminated};
use super::mirror::create_git_dir;
use super::{Contents, Entry, Tree};
use crate::base::{Result, disk};

#[derive(Clone, Debug)]
pub struct Checkout {
    pub git_dir: PathBuf,
    pub work_tree: PathBuf,
}

/// What a reset will do to a file that the index has otherwise, or lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Added,
    /// Changed or deleted.
    Altered,
}

/// Which tracked files may differ from `HEAD`. Knowing that saves a look at the others.
#[derive(Clone, Copy)]
pub enum Stale {
    None,
    /// Those that have a [`Fate`].
    Fated,
    Any,
}

impl Checkout {
    pub(super) fn git(&self) -> Git {
        Git::at(&self.git_dir).on_work_tree(&self.work_tree)
    }

    pub fn index(&self) -> PathBuf {
        self.git_dir.join("index")
    }

    /// Whether the last [`Self::reset`] finished. Only then can the tree hold edits.
    pub fn is_settled(&self) -> bool {
        self.git_dir.join("settled").exists() && self.work_tree.is_dir()
    }

    pub fn unsettle(&self) -> Result<()> {
        Ok(disk::remove(&self.git_dir.join("settled"))?)
    }

    pub fn settle(&self) -> Result<()> {
        Ok(disk::write(&self.git_dir.join("settled"), "")?)
    }

    pub fn keep_only_index(&self) -> Result<()> {
        Ok(disk::children(&self.git_dir)?
            .iter()
            .filter(|path| **path != self.index())
            .try_for_each(|path| disk::remove(path))?)
    }

    /// After a copy every inode is new, and a reset would write every file again. This reads each one, and
    /// vouches in the index for those that are still what it says.
    pub async fn recognize_copies(&self) -> Result<()> {
        create_git_dir(&self.git_dir, "ref: refs/heads/none", "")?;
        self.refresh_index().await
    }

    pub async fn refresh_index(&self) -> Result<()> {
        self.git().args(["update-index", "-q", "--refresh"]).run().await
    }

    /// Readies the git folder for `contents`, keeping only its index, and makes them its `HEAD`.
    pub async fn begin(&self, contents: &Contents) -> Result<()> {
        self.keep_only_index()?;
        let config =
            "\tcompression = 0\n[checkout]\n\tworkers = 0\n[user]\n\tname = jverify\n\temail = jverify@localhost\n";
        create_git_dir(&self.git_dir, &contents.commit, config)?;
        let folders = contents.object_folders();
        let alternates: Vec<_> = folders.iter().map(|folder| folder.as_os_str().as_bytes()).collect();
        disk::write(&self.git_dir.join("objects/info/alternates"), alternates.join(&b'\n'))?;
        if !contents.is_plain() {
            let files = self.take_in_large_files(contents).await?;
            disk::write(&self.git_dir.join("HEAD"), self.commit_flat(&files).await? + "\n")?;
        }
        Ok(())
    }

    /// The paths at which `HEAD` differs from the index. git passes over each folder that is the same in both.
    pub async fn fates(&self) -> Result<BTreeMap<PathBuf, Fate>> {
        let options = ["diff-index", "--cached", "-R", "--name-status", "--no-renames", "-z", "HEAD", "--"];
        let output = Git::at(&self.git_dir).args(options).bytes().await?;
        let fate = |status: &[u8]| if status == b"A" { Fate::Added } else { Fate::Altered };
        let records: Vec<_> = fields(&output).collect();
        Ok(records.chunks_exact(2).map(|record| (path_from(record[1]), fate(record[0]))).collect())
    }

    /// The files of `contents`, with the content of LFS files in place of their pointers.
    async fn take_in_large_files(&self, contents: &Contents) -> Result<Tree> {
        let mut stored = HashMap::new();
        for part in contents.parts.iter().filter(|part| !part.large_files.is_empty()) {
            let sources: Vec<_> = part.large_files.iter().map(|(_, content)| content.as_os_str().as_bytes()).collect();
            let store = Git::at(&self.git_dir).args(["hash-object", "-w", "--no-filters", "--stdin-paths"]);
            let ids = store.input(sources.join(&b'\n')).text().await?;
            let files = part.large_files.iter().map(|(file, _)| part.path.join(file));
            stored.extend(files.zip(ids.lines().map(str::to_owned)));
        }
        let files = contents.files.iter();
        Ok(files.map(|(file, it)| (file, Entry { id: stored.get(file).map_or(it.id, String::as_str), ..it })).collect())
    }

    /// Makes the next reset write these files anew, whether they differ or not.
    pub async fn forget(&self, files: &[PathBuf]) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        self.git().args(["update-index", "--force-remove", "-z", "--stdin"]).input(terminated(files)).run().await
    }

    /// Writes the files that differ from `contents`, and no others. It removes nothing untracked.
    pub async fn reset(&self, contents: &Contents, stale: Stale) -> Result<()> {
        let is_done = match stale {
            Stale::None => true,
            // git refuses this way where it doubts a file that it is to replace, as for the wrong line ends.
            Stale::Fated => self.git().args(["reset", "--merge", "--quiet"]).run().await.is_ok(),
            Stale::Any => false,
        };
        if !is_done {
            // Unlike `read-tree -u --reset`, this looks at the files on every core.
            self.git().args(["checkout", "--force", "--quiet"]).run().await?;
        }
        for folder in &contents.empty_folders {
            create_folder_inside(&self.work_tree, folder)?;
        }
        Ok(())
    }

    async fn commit_flat(&self, files: &Tree) -> Result<String> {
        let git = || self.git().env("GIT_INDEX_FILE", self.git_dir.join("flat-index"));
        git().args(["update-index", "-z", "--index-info"]).input(files.index_info()).run().await?;
        let tree = git().args(["write-tree"]).text().await?;
        git().args(["commit-tree", "-m", "contents", &tree]).text().await
    }
}

/// Makes `relative` under `root`, unless that would leave `root` or pass through a symlink.
pub(super) fn create_folder_inside(root: &Path, relative: &Path) -> Result<Option<PathBuf>> {
    let mut folder = root.to_owned();
    for part in relative.components() {
        let std::path::Component::Normal(name) = part else { return Ok(None) };
        folder.push(name);
        match disk::optional(fs_err::symlink_metadata(&folder))? {
            _ if name.eq_ignore_ascii_case(".git") => return Ok(None),
            Some(metadata) if !metadata.is_dir() => return Ok(None),
            Some(_) => {}
            None => fs_err::create_dir(&folder)?,
        }
    }
    Ok(Some(folder))
}
