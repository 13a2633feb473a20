//! The operator's edits to a checkout: telling them from what tasks left, and saving them.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use futures::future::OptionFuture;
use serde::{Deserialize, Serialize};

use super::prune::is_tagged_cache;
use super::{Bundle, Gate, History, Metadata, Placement};
use crate::base::disk::stored::{self, Stored};
use crate::base::{Error, Narrator, Result, digest, disk, text};
use crate::git::{Edits, SandboxGit};
use crate::recipe::RelativePath;
use crate::sandbox::Engine;

/// What a task left is saved with the edits up to this size. A larger file may be what filled the disk.
const HUGE: u64 = 10 << 20;

/// Lies beside saved edits, and says what they apply to.
#[derive(Serialize, Deserialize)]
struct About {
    repository: String,
    head: Option<String>,
}

impl Stored for About {
    const VERSION: u32 = 1;
}

fn cache_folders(placement: Option<&Placement>) -> &[RelativePath] {
    placement.map_or(&[], |placement| &placement.cache_folders)
}

impl Bundle {
    pub async fn edits(&self, cache_folders: &[RelativePath]) -> Result<Edits> {
        self.checkout().edits(|path| self.is_cache(cache_folders, path)).await
    }

    pub async fn additions(&self, cache_folders: &[RelativePath]) -> Result<Edits> {
        self.checkout().additions(|path| self.is_cache(cache_folders, path)).await
    }

    async fn all_to_save(&self, placement: Option<&Placement>) -> Result<Edits> {
        self.checkout().all_to_save(|path| self.is_cache(cache_folders(placement), path)).await
    }

    /// Deeper down, an unignored and untagged `target` is as likely to be somebody's new module.
    fn is_cache(&self, cache_folders: &[RelativePath], path: &Path) -> bool {
        let by_name = path == Path::new("target") || path.ends_with("node_modules");
        cache_folders.iter().any(|folder| path.starts_with(folder.as_path()))
            || disk::real_folder(&self.checkout().work_tree, path)
                .is_some_and(|folder| by_name || is_tagged_cache(&folder))
    }

    /// The paths of `edits` that are not just what a task left.
    pub fn unexcused<'a>(&self, edits: &'a Edits, history: &History) -> Vec<&'a Path> {
        let new = edits.new.iter().chain(&edits.repositories).filter(|path| !self.is_excused(history, path));
        edits.changed.iter().chain(new).map(PathBuf::as_path).collect()
    }

    fn is_excused(&self, history: &History, path: &Path) -> bool {
        history.leftovers.get(path.to_string_lossy().as_ref()) == Some(&self.stamp(path))
    }

    /// The edits, less what tasks left.
    pub async fn own_edits(&self, placement: Option<&Placement>) -> Result<Edits> {
        let edits = self.edits(cache_folders(placement)).await?;
        let own: HashSet<_> = self.unexcused(&edits, &self.history(placement)?).into_iter().collect();
        let only_own = |paths: &[PathBuf]| paths.iter().filter(|path| own.contains(path.as_path())).cloned().collect();
        Ok(Edits { new: only_own(&edits.new), repositories: only_own(&edits.repositories), ..edits.clone() })
    }

    /// Excuses each new file of `after` that was not among the operator's `before` the tasks ran.
    pub fn excuse(&self, before: &[PathBuf], after: &Edits, history: &mut History) {
        let before: HashSet<_> = before.iter().collect();
        let left = after.new.iter().chain(&after.repositories).filter(|path| !before.contains(path));
        history.leftovers = left.map(|path| (path.to_string_lossy().into(), self.stamp(path))).collect();
    }

    fn stamp(&self, relative: &Path) -> String {
        let metadata = self.checkout().work_tree.join(relative).symlink_metadata();
        metadata.map(|it| format!("{} {}.{}", it.len(), it.ctime(), it.ctime_nsec())).unwrap_or_default()
    }

    /// Removes the sandbox, saves all that differs from the head outside the bundle, says where, and gives what it was.
    /// Where this fails, the caller deletes nothing.
    pub async fn vacate(
        &self,
        gate: &Gate,
        engine: Option<&Engine>,
        metadata: Option<&Metadata>,
        narrator: &Narrator,
    ) -> Result<Edits> {
        Ok(self.vacate_after(async { Ok(()) }, gate, engine, metadata, narrator).await?.1)
    }

    /// The same, with `work` done while the sandbox goes. It may take long, so edits are looked for only after it.
    /// Where it fails, the files stay as they are.
    pub(super) async fn vacate_after<T>(
        &self,
        work: impl Future<Output = Result<T>>,
        _gate: &Gate,
        engine: Option<&Engine>,
        metadata: Option<&Metadata>,
        narrator: &Narrator,
    ) -> Result<(T, Edits)> {
        let look = async {
            let done = work.await?;
            let placement = metadata.and_then(|metadata| metadata.placement.as_ref());
            let edits = self.checkout().is_settled().then(|| self.all_to_save(placement));
            Ok::<_, Error>((done, OptionFuture::from(edits).await))
        };
        let (done, seen) = match engine {
            Some(engine) => engine.remove_and(&self.owner(), look).await??,
            None => look.await?,
        };
        let saved = OptionFuture::from(seen.map(|edits| self.save(edits, metadata, narrator))).await;
        Ok((done, saved.transpose()?.unwrap_or_default()))
    }

    /// `edits` is from a first look, which the sandbox may have outlived. So a path in it may now lead through a link.
    async fn save(&self, mut edits: Result<Edits>, metadata: Option<&Metadata>, narrator: &Narrator) -> Result<Edits> {
        let (checkout, placement) = (self.checkout(), metadata.and_then(|metadata| metadata.placement.as_ref()));
        match &edits {
            Ok(Edits { changed, new, repositories, incomplete: false }) if repositories.is_empty() => {
                for file in changed.iter().chain(new).filter(|file| checkout.has_file(file)) {
                    disk::restore_access(&checkout.work_tree.join(file))?;
                }
            }
            _ => {
                disk::make_accessible(&checkout.work_tree)?;
                edits = self.all_to_save(placement).await;
            }
        }
        if let Ok(edits) = &mut edits {
            let history = self.history(placement)?;
            let is_huge =
                |path: &Path| checkout.work_tree.join(path).symlink_metadata().is_ok_and(|it| it.len() > HUGE);
            edits.new.retain(|path| !(self.is_excused(&history, path) && is_huge(path)));
        }
        let has_commits = SandboxGit::has_own_objects(&self.sandbox_git());
        if self.slot.is_scratch() {
            return edits.or_else(|_| checkout.unsettle().map(|()| Edits::default()));
        } else if edits.as_ref().is_ok_and(Edits::is_empty) && !has_commits {
            return edits;
        }

        let now = humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string().replace(':', "");
        let name = format!("{}-{now}-{}", self.slot, digest::random(4));
        let folder = self.repository.home.edits().join(&self.repository.key).join(name);
        let saving = async {
            disk::create_private(&folder)?;
            let head = metadata.map(|metadata| metadata.revision.head.clone());
            stored::write(&folder.join("about.json"), &About { repository: self.repository.name(), head })?;
            self.save_into(&folder, edits, has_commits, narrator).await
        };
        saving.await.map_err(|error| {
            let hint = format!(
                "nothing was deleted; mend that and try again, or take them from {}",
                checkout.work_tree.display()
            );
            error.context(format!("cannot save the edits of {}", self.slot.title())).hint(hint)
        })
    }

    async fn save_into(
        &self,
        folder: &Path,
        edits: Result<Edits>,
        has_commits: bool,
        narrator: &Narrator,
    ) -> Result<Edits> {
        let checkout = self.checkout();
        let take = |from: &Path, name: &Path, what: &str| {
            let target = folder.join(name);
            fs_err::create_dir_all(target.parent().unwrap_or(folder))?;
            fs_err::rename(from, &target)?;
            narrator.note(format!("saved {what} to {}", target.display()));
            Ok::<_, std::io::Error>(())
        };
        let Ok(edits) = edits else {
            take(&checkout.work_tree, Path::new("checkout"), "the whole checkout, which git could not compare,")?;
            return Ok(Edits::default());
        };
        let files = edits.changed.len() + edits.new.len();
        if files > 0 {
            let patch = folder.join("edits.patch");
            checkout.write_patch(&edits, &patch).await?;
            narrator.note(format!("saved the edits to {} to {}", text::count(files, "file"), patch.display()));
        }
        for nested in &edits.repositories {
            take(&checkout.work_tree.join(nested), &Path::new("repositories").join(nested), "a nested repository")?;
        }
        if has_commits {
            disk::make_accessible(&self.sandbox_git())?;
            take(&self.sandbox_git(), Path::new("sandbox.git"), "what was committed or stashed inside")?;
        }
        Ok(edits)
    }
}
