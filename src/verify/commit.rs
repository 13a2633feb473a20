//! Turns the edits of a scratch checkout into a tree in the mirror.

use std::path::{Path, PathBuf};

use super::{Session, Target};
use crate::base::{Error, Result};
use crate::git::Edits;

/// Gives the tree, and the edited paths that `may_change` kept out of it. What tasks left is no edit.
pub async fn tree_of_edits(
    session: &Session<'_>,
    target: &Target,
    may_change: impl Fn(&Path) -> bool,
) -> Result<(String, Vec<PathBuf>)> {
    let (bundle, _gate) = (&target.bundle, session.gate(target).await?);
    let metadata = bundle.metadata()?.filter(|metadata| metadata.placement.is_some());
    let metadata =
        metadata.ok_or_else(|| Error::no_verdict(format!("the checkout of {} is gone", bundle.slot.title())))?;
    // Nothing may be left that could swap a folder for a link while the host reads.
    session.engine().await?.remove(&bundle.owner()).await?;
    let Edits { changed, new, .. } = bundle.own_edits(metadata.placement.as_ref()).await?;
    let (changed, left_out) = changed.into_iter().chain(new).partition(|path| may_change(path));
    let patch = tempfile::NamedTempFile::new_in(&bundle.dir)?;
    bundle.checkout().write_patch(&Edits { changed, ..Edits::default() }, patch.path()).await?;
    Ok((bundle.repository.mirror.patched(&metadata.revision.head, patch.path()).await?, left_out))
}
