//! The `.git` that a sandbox sees. The host writes it once, from nothing, and never runs git in it.

use std::path::Path;

use super::checkout::create_folder_inside;
use super::command::{Git, terminated};
use super::contents::Part;
use super::mirror::create_git_dir;
use super::{Checkout, Contents};
use crate::base::{Result, disk};

pub struct SandboxGit<'a> {
    /// Where it is on the host.
    pub dir: &'a Path,
    /// Where the sandbox sees the checkout.
    pub workspace: &'a str,
    /// Where the sandbox sees each of [`Contents::object_folders`].
    pub object_mounts: &'a [String],
    /// A branch and its tip, to show as the remote's.
    pub base: (&'a str, &'a str),
}

impl SandboxGit<'_> {
    pub async fn write(&self, checkout: &Checkout, contents: &Contents) -> Result<()> {
        disk::empty(self.dir)?;
        for (number, (part, objects)) in contents.parts.iter().zip(self.object_mounts).enumerate() {
            let dir = if number == 0 { self.dir.to_owned() } else { self.dir.join(format!("modules/{number}")) };
            create_git_dir(&dir, &part.commit, "\tbare = false\n\tlogAllRefUpdates = true\n")?;
            disk::write(&dir.join("objects/info/alternates"), format!("{objects}\n"))?;
            let mut refs = part
                .mirror
                .git()
                .args(["for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"])
                .bytes()
                .await?;
            if number == 0 {
                refs.extend(format!("{} refs/remotes/origin/{}\n", self.base.1, self.base.0).bytes());
            } else if let Some(folder) = create_folder_inside(&checkout.work_tree, &part.path)? {
                disk::write(&folder.join(".git"), format!("gitdir: {}/.git/modules/{number}\n", self.workspace))?;
            }
            disk::write(&dir.join("packed-refs"), refs)?;
            if contents.is_plain() {
                fs_err::copy(checkout.index(), dir.join("index"))?;
            } else {
                write_index(part, checkout, &dir.join("index")).await?;
            }
        }
        Ok(())
    }

    /// Whether anything was committed, stashed or staged in the `.git` at `dir`, or in a submodule's.
    pub fn has_own_objects(dir: &Path) -> bool {
        let inside = |parent: &Path, name: &str| {
            let children = disk::real_folder(parent, Path::new(name)).and_then(|folder| disk::children(&folder).ok());
            children.into_iter().flatten().filter(|child| !child.is_symlink())
        };
        let holds_any =
            |folder: &Path| !folder.ends_with("info") && disk::children(folder).is_ok_and(|files| !files.is_empty());
        inside(dir, "modules")
            .chain([dir.to_owned()])
            .any(|dir| inside(&dir, "objects").any(|folder| holds_any(&folder)))
    }
}

async fn write_index(part: &Part, checkout: &Checkout, index: &Path) -> Result<()> {
    let git = |git: Git| git.env("GIT_INDEX_FILE", index);
    git(part.mirror.git()).args(["read-tree", &part.commit]).run().await?;
    if part.large_files.is_empty() {
        return Ok(());
    }
    // With no LFS filter inside, git would call each of them modified.
    let files = terminated(part.large_files.iter().map(|(file, _)| file));
    git(checkout.git()).args(["update-index", "--assume-unchanged", "-z", "--stdin"]).input(files).run().await
}
