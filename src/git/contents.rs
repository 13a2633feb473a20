//! All that belongs in a checkout of a commit: its own files, its submodules' and its LFS files.
//!
//! They become one flat tree of plain files. So git on the host never meets a submodule, into which it
//! would descend and read a config, nor a filter, and moves and saved edits treat every file alike.

use std::path::{Path, PathBuf};

use super::{Mirror, Tree, lfs};
use crate::base::{Error, Narrator, Result, text};

const DEEPEST_SUBMODULE: usize = 8;

#[derive(Default)]
pub struct Contents {
    pub commit: String,
    pub files: Tree,
    /// What could not be had, each with its reason.
    pub missing: Vec<String>,
    /// The repository itself, then each submodule that could be had.
    pub(super) parts: Vec<Part>,
    /// Submodules that are left as empty folders.
    pub(super) empty_folders: Vec<PathBuf>,
}

pub(super) struct Part {
    pub mirror: Mirror,
    pub path: PathBuf,
    pub commit: String,
    /// The LFS files that were had, each with the file that holds its content.
    pub large_files: Vec<(PathBuf, PathBuf)>,
}

pub struct Sources<'a> {
    /// The commit whose `.gitmodules` and `.lfsconfig` say where to fetch from.
    pub authority: &'a str,
    /// Where the mirrors of submodules are kept.
    pub submodule_mirrors: &'a Path,
    pub narrator: &'a Narrator,
}

impl Contents {
    pub async fn gather(mirror: &Mirror, commit: &str, sources: &Sources<'_>) -> Result<Self> {
        let mut contents = Self { commit: commit.into(), ..Self::default() };
        let root =
            Part { mirror: mirror.clone(), path: PathBuf::new(), commit: commit.into(), large_files: Vec::new() };
        Box::pin(contents.add(root, Some(sources.authority), sources, 0)).await?;
        contents.missing.sort();
        Ok(contents)
    }

    /// The object folders that a git inside the sandbox must be able to read.
    pub fn object_folders(&self) -> Vec<PathBuf> {
        self.parts.iter().map(|part| part.mirror.objects()).collect()
    }

    /// Whether the files are just the commit's own tree.
    pub(super) fn is_plain(&self) -> bool {
        self.empty_folders.is_empty() && matches!(&self.parts[..], [only] if only.large_files.is_empty())
    }

    /// With no `authority`, nothing further is fetched for this part.
    async fn add(
        &mut self,
        mut part: Part,
        authority: Option<&str>,
        sources: &Sources<'_>,
        depth: usize,
    ) -> Result<()> {
        let tree = part.mirror.tree(&part.commit).await?;
        let submodules: Vec<_> = tree.submodules().map(|(place, it)| (place.to_owned(), it.id.to_owned())).collect();
        let (found, lacking) = lfs::gather(&part.mirror, &part.commit, &tree, authority, sources.narrator).await?;
        part.large_files = found;
        self.missing.extend(
            lacking.into_iter().map(|(file, why)| format!("LFS file {} ({why})", part.path.join(file).display())),
        );
        if depth == 0 && submodules.is_empty() {
            self.files = tree;
        } else {
            let files = tree.iter().filter(|(_, entry)| !entry.is_submodule());
            self.files.extend(files.map(|(file, entry)| (part.path.join(file), entry)));
        }
        let (parent, parent_path, is_own_authority) =
            (part.mirror.clone(), part.path.clone(), authority == Some(&part.commit));
        self.parts.push(part);

        let declared = match authority {
            Some(authority) if !submodules.is_empty() => parent.config_file(authority, ".gitmodules").await?,
            _ => Vec::new(),
        };
        for (place, commit) in submodules {
            let path = parent_path.join(&place);
            let name = declared
                .iter()
                .find_map(|(key, value)| key.strip_suffix(".path").filter(|_| Path::new(value) == place));
            let value = |key: &str| {
                declared.iter().rfind(|(own, _)| Some(own) == name.map(|name| format!("{name}.{key}")).as_ref())
            };
            let fetched = match value("url") {
                _ if value("update").is_some_and(|(_, how)| how == "none") => Ok(None),
                _ if depth == DEEPEST_SUBMODULE => Err(Error::no_verdict("nested too deeply")),
                None if is_own_authority => Err(Error::no_verdict(".gitmodules gives it no URL")),
                None => Err(Error::no_verdict("the base branch gives it no URL, and the PR is untrusted")),
                Some((_, url)) => fetch_submodule(&parent, url, &commit, sources).await.map(Some),
            };
            match fetched {
                Ok(Some(mirror)) => {
                    // A stranger can point a submodule at a commit of their own, so its word counts no more than theirs.
                    let inner = match authority {
                        Some(authority) if !is_own_authority => {
                            vouched(&parent, authority, &place, &mirror, sources).await
                        }
                        _ => Some(commit.clone()),
                    };
                    let part = Part { mirror, path, commit, large_files: Vec::new() };
                    Box::pin(self.add(part, inner.as_deref(), sources, depth + 1)).await?;
                }
                Ok(None) => self.empty_folders.push(path),
                Err(error) => {
                    let why =
                        error.detail.as_deref().and_then(|detail| detail.lines().next()).unwrap_or(&error.message);
                    self.missing.push(format!("submodule {} ({why})", path.display()));
                    self.empty_folders.push(path);
                }
            }
        }
        Ok(())
    }
}

/// The commit at which `authority` has the submodule at `place`.
async fn vouched(
    parent: &Mirror,
    authority: &str,
    place: &Path,
    mirror: &Mirror,
    sources: &Sources<'_>,
) -> Option<String> {
    let commit = parent.tree(authority).await.ok()?.get(place).filter(super::Entry::is_submodule)?.id.to_owned();
    mirror.obtain(&commit, sources.narrator).await.ok().map(|()| commit)
}

async fn fetch_submodule(parent: &Mirror, url: &str, commit: &str, sources: &Sources<'_>) -> Result<Mirror> {
    let remote = parent.remote.submodule(url)?;
    let dir = sources.submodule_mirrors.join(format!("{}.git", remote.identity.key()));
    let label = format!("fetching submodule {}", remote.identity);
    let mirror = Mirror { dir, remote, named_by_operator: false };
    sources.narrator.step(label, mirror.obtain(commit, sources.narrator)).await?;
    Ok(mirror)
}

impl Mirror {
    async fn obtain(&self, commit: &str, narrator: &Narrator) -> Result<()> {
        let kept = format!("refs/commits/{commit}");
        if self.dir.join(&kept).exists() {
            return Ok(());
        }
        self.recover().await?;
        let _lock = self.lock().await?;
        if self.fetch_locked([format!("{commit}:{kept}")], narrator).await.is_ok() {
            return Ok(());
        }
        // Some servers give only what a branch leads to.
        self.fetch_locked(["+refs/heads/*:refs/heads/*".into()], narrator).await?;
        let keep = self.git().args(["update-ref", &kept, commit]).run().await;
        keep.map_err(|_| Error::no_verdict(format!("its repository has no commit {}", text::short(commit))))
    }
}
