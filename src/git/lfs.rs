//! Finds the content of Git LFS files. It is fetched into the mirror, and no filter ever runs.

use std::path::PathBuf;

use super::command::{fields, path_from, terminated};
use super::{Mirror, Remote, Tree};
use crate::base::{Narrator, Result};

type Found = Vec<(PathBuf, PathBuf)>;
type Lacking = Vec<(PathBuf, String)>;

/// For each LFS file of `commit`, the file that holds its content or the reason that none does.
pub(super) async fn gather(
    mirror: &Mirror,
    commit: &str,
    tree: &Tree,
    authority: Option<&str>,
    narrator: &Narrator,
) -> Result<(Found, Lacking)> {
    let pointers = pointers(mirror, commit, tree).await?;
    let mut why = "the server does not have it".to_owned();
    if pointers.iter().any(|(_, content)| !content.is_file()) {
        match authority {
            None => why = "the base branch names no server for it".into(),
            Some(_) if which::which_global("git-lfs").is_err() => why = "git-lfs is not installed".into(),
            Some(authority) => {
                if let Err(error) =
                    narrator.step("fetching LFS files", fetch(mirror, commit, authority, narrator)).await
                {
                    why = error
                        .detail
                        .as_deref()
                        .and_then(|detail| detail.lines().rev().nth(1).or(Some(detail)))
                        .unwrap_or(&error.message)
                        .into();
                }
            }
        }
    }
    let (found, lacking): (Found, Found) = pointers.into_iter().partition(|(_, content)| content.is_file());
    Ok((found, lacking.into_iter().map(|(file, _)| (file, why.clone())).collect()))
}

async fn pointers(mirror: &Mirror, commit: &str, tree: &Tree) -> Result<Found> {
    let attributes: Vec<_> = tree.named(".gitattributes").map(|(_, entry)| entry.id).collect();
    if !mirror.blobs(&attributes).await?.iter().any(|text| String::from_utf8_lossy(text).contains("filter=lfs")) {
        return Ok(Vec::new());
    }
    let scratch = tempfile::tempdir_in(&mirror.dir)?;
    let git = || mirror.git().env("GIT_INDEX_FILE", scratch.path().join("index"));
    git().args(["read-tree", commit]).run().await?;
    let filters = git().args(["check-attr", "--cached", "-z", "--stdin", "filter"]).input(terminated(tree.paths()));
    let filters = filters.bytes().await?;
    let filters: Vec<_> = fields(&filters).collect();
    let files = filters.chunks_exact(3).filter(|record| record[2] == b"lfs").map(|record| path_from(record[0]));
    let files: Vec<_> = files.filter_map(|file| Some((tree.get(&file)?.id, file))).collect();

    let texts = mirror.blobs(&files.iter().map(|(id, _)| *id).collect::<Vec<_>>()).await?;
    let pointer = |((_, file), text): ((&str, PathBuf), Vec<u8>)| {
        let text = str::from_utf8(&text).ok()?.strip_prefix("version https://git-lfs.github.com/spec/v1")?;
        let id = text.lines().find_map(|line| line.strip_prefix("oid sha256:"))?;
        let is_sound = id.len() == 64 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_sound.then(|| (file, mirror.dir.join("lfs/objects").join(&id[..2]).join(&id[2..4]).join(id)))
    };
    Ok(files.into_iter().zip(texts).filter_map(pointer).collect())
}

async fn fetch(mirror: &Mirror, commit: &str, authority: &str, narrator: &Narrator) -> Result<()> {
    // The mirror's HEAD is unborn, so git-lfs finds no `.lfsconfig` but the one that is passed here.
    let mut git = mirror.git_as_operator().config("lfs.storage", "lfs");
    if let Some((key, url)) =
        mirror.config_file(authority, ".lfsconfig").await?.iter().rfind(|(key, _)| key == "lfs.url")
    {
        git = git.config(key, url);
    }
    let _lock = mirror.lock().await?;
    git.config("lfs.fetchrecentalways", false)
        .narrated(narrator)
        .args(["lfs", "fetch", Remote::NAME, commit])
        .run()
        .await
}
