//! How a checkout differs from its head, and that difference as a patch.

use std::collections::{BTreeSet, HashSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Output;

use super::Checkout;
use super::command::{Git, fields, path_from, terminated};
use crate::base::{Result, disk};

#[derive(Clone, Debug, Default)]
pub struct Edits {
    /// Tracked files that were changed or deleted.
    pub changed: Vec<PathBuf>,
    /// Unignored new files.
    pub new: Vec<PathBuf>,
    /// Unignored folders that are repositories of their own, or the `.git` of one.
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
        // `--killed` adds a folder that took a tracked file's place, and repeats some of the others.
        let list = || self.git().args(["ls-files", "--others", "--killed", "--exclude-standard", "-z"]);
        let names = |output: &Output| -> BTreeSet<_> {
            fields(&output.stdout).filter(|name| !is_cache(&path_from(name))).map(<[u8]>::to_vec).collect()
        };
        // New folders come whole at first, so that git never walks through a cache.
        let top = list().args(["--directory"]).checked().await?;
        let mut edits = Edits { incomplete: was_denied(&top), ..Edits::default() };
        let (folders, files): (Vec<_>, Vec<_>) = names(&top).into_iter().partition(|name| name.ends_with(b"/"));
        edits.new.extend(files.iter().map(|name| path_from(name)));
        for folders in folders.chunks(500) {
            // `.git` matches nothing. Were all names in one folder, git would forget what it tracks around that.
            let inside = list().args(["--", ".git"]).args(folders.iter().map(|name| path_from(name))).checked().await?;
            edits.incomplete |= was_denied(&inside);
            for name in names(&inside) {
                if name.ends_with(b"/") { &mut edits.repositories } else { &mut edits.new }.push(path_from(&name));
            }
        }
        Ok(edits)
    }

    /// [`Self::edits`], and each `.git` in a tracked folder, as of a clone that replaced one. git passes over those.
    pub async fn all_to_save(&self, is_cache: impl Fn(&Path) -> bool) -> Result<Edits> {
        let folders = Git::at(&self.git_dir).args(["ls-tree", "-r", "-d", "--name-only", "-z", "HEAD"]).bytes();
        let (mut edits, folders) = tokio::try_join!(self.edits(&is_cache), folders)?;
        let places = fields(&folders).map(path_from).chain([PathBuf::new()]).map(|folder| folder.join(".git"));
        edits.repositories.extend(places.filter(|place| {
            self.work_tree.join(place).join("HEAD").symlink_metadata().is_ok()
                && disk::real_folder(&self.work_tree, place).is_some()
                && !is_cache(place)
        }));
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
        let same: HashSet<_> = same.collect();
        files.retain(|file| !same.contains(file.as_os_str().as_bytes()));
        Ok(files)
    }

    /// Whether it is a file or a link, and no link leads to it.
    pub fn has_file(&self, file: &Path) -> bool {
        disk::real_folder(&self.work_tree, file.parent().unwrap_or(file)).is_some()
            && self.work_tree.join(file).symlink_metadata().is_ok_and(|it| it.is_file() || it.is_symlink())
    }

    /// Writes `edits` to `patch`, in a form for `git apply`. The index stays as it is.
    pub async fn write_patch(&self, edits: &Edits, patch: &Path) -> Result<()> {
        let file = fs_err::File::create(patch)?;
        if edits.changed.is_empty() && edits.new.is_empty() {
            return Ok(());
        }
        let scratch = tempfile::tempdir_in(&self.git_dir)?;
        let index = scratch.path().join("index");
        let git = || self.git().env("GIT_INDEX_FILE", &index).config("index.skipHash", true);
        // git replaces an index and never writes into one. A link keeps its time, by which git knows what to doubt.
        if fs_err::hard_link(self.index(), &index).is_err() {
            git().args(["read-tree", "HEAD"]).run().await?;
        }
        let (present, gone): (Vec<_>, Vec<_>) =
            edits.changed.iter().chain(&edits.new).partition(|file| self.has_file(file));
        for (files, how) in [(gone, "--force-remove"), (present, "--add")] {
            if !files.is_empty() {
                git().args(["update-index", how, "--replace", "-z", "--stdin"]).input(terminated(files)).run().await?;
            }
        }
        git()
            .args(["diff-index", "--cached", "--patch", "--binary", "HEAD", "--"])
            .output_to(file.try_clone()?)
            .run()
            .await?;
        // The files are about to be deleted, and this is then their only copy.
        Ok(file.sync_all()?)
    }
}

fn was_denied(output: &Output) -> bool {
    String::from_utf8_lossy(&output.stderr).contains("Permission denied")
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;
    use crate::git::mirror::create_git_dir;

    /// Puts a thing of each kind at each path in turn, and removes whatever is in its way.
    fn put(root: &Path, steps: &[(&str, &str)]) -> Result<()> {
        fs_err::create_dir_all(root)?;
        for (name, kind) in steps {
            let path = root.join(name);
            for folder in path.ancestors().skip(usize::from(*kind != "repository")).collect::<Vec<_>>().iter().rev() {
                if folder.starts_with(root) && !folder.symlink_metadata().is_ok_and(|it| it.is_dir()) {
                    disk::remove(folder).and_then(|()| fs_err::create_dir(folder))?;
                }
            }
            match *kind {
                "repository" => create_git_dir(&path.join(".git"), "ref: refs/heads/main", "")?,
                "nothing" => disk::remove(&path)?,
                "link" => disk::remove(&path).and_then(|()| std::os::unix::fs::symlink("b", &path))?,
                text => disk::remove(&path).and_then(|()| fs_err::write(&path, text))?,
            }
        }
        Ok(())
    }

    fn files(root: &Path) -> BTreeMap<PathBuf, Option<String>> {
        let entries = walkdir::WalkDir::new(root).into_iter().flatten().filter(|entry| !entry.file_type().is_dir());
        let text =
            |entry: &walkdir::DirEntry| entry.file_type().is_file().then(|| fs_err::read_to_string(entry.path()));
        entries.map(|it| (it.path().strip_prefix(root).unwrap().into(), text(&it).map(|text| text.unwrap()))).collect()
    }

    async fn save_and_restore(head: &[(&str, &str)], changes: &[(&str, &str)]) -> Result<()> {
        let scratch = tempfile::tempdir()?;
        let [git_dir, work_tree, copy, patch] = ["git", "tree", "copy", "patch"].map(|name| scratch.path().join(name));
        let checkout = Checkout { git_dir, work_tree };
        create_git_dir(&checkout.git_dir, "ref: refs/heads/main", "")?;
        put(&checkout.work_tree, head).and(put(&copy, &[]))?;
        checkout.git().args(["add", "--all"]).run().await?;
        checkout.git().signed("Ada", "ada@example.com", "").args(["commit", "--allow-empty", "-mHead"]).run().await?;
        put(&checkout.work_tree, changes)?;
        let expected = files(&checkout.work_tree);

        let edits = checkout.all_to_save(|_| false).await?;
        checkout.write_patch(&edits, &patch).await?;
        if patch.metadata()?.len() > 0 {
            checkout.git().args(["apply", "--cached"]).args([patch]).run().await?;
        }
        checkout.git().on_work_tree(&copy).args(["checkout-index", "--all"]).run().await?;
        let mut restored = files(&copy);
        for nested in &edits.repositories {
            restored.extend(files(&checkout.work_tree.join(nested)).into_iter().map(|it| (nested.join(it.0), it.1)));
        }
        assert_eq!(restored, expected);
        Ok(())
    }

    #[tokio::test]
    async fn what_git_lists_only_when_pressed_is_saved() {
        for changes in [
            &[("a/b/inner", "new")][..],
            &[("a/b", "repository"), ("a/b/inner", "new")],
            &[("a", "repository"), ("a/c/inner", "new")],
        ] {
            save_and_restore(&[("a/b", "old"), ("a/kept", "old")], changes).await.unwrap();
        }
    }

    fn steps(kinds: &'static [&str]) -> impl Strategy<Value = Vec<(&'static str, &'static str)>> {
        proptest::collection::vec((select(&["a", "b", "a/a", "a/b", "b/a", "a/a/a"][..]), select(kinds)), 1..5)
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, ..crate::seeded() })]

        #[test]
        fn what_is_saved_gives_the_edited_tree_back(
            head in steps(&["one", "two", "link"]),
            changes in steps(&["one", "two", "link", "nothing", "repository"]),
        ) {
            tokio::runtime::Runtime::new()?.block_on(save_and_restore(&head, &changes)).unwrap();
        }
    }
}
