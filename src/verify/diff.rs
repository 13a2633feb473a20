//! A pull request's change, what is new since its last verdict, and the operator's own edits, each as a patch.

use super::sides::inspect;
use super::{Request, Session, Target, checkout_path};
use crate::base::{Error, Result, text};
use crate::bundle::Revision;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Difference {
    Whole,
    SinceLastVerdict,
    Edits,
}

/// Gives a file that holds the patch, since that may be large.
pub async fn diff(
    session: &Session<'_>,
    target: &Target,
    request: &Request,
    which: Difference,
) -> Result<tempfile::NamedTempFile> {
    session.mending(&target.bundle, async || write(session, target, request, which).await).await
}

async fn write(
    session: &Session<'_>,
    target: &Target,
    request: &Request,
    which: Difference,
) -> Result<tempfile::NamedTempFile> {
    let (bundle, repository) = (&target.bundle, &target.bundle.repository);
    let (_in_use, before) = (repository.enter().await?, bundle.metadata()?);
    let patch = tempfile::NamedTempFile::new_in(repository.dir())?;
    if which == Difference::Edits {
        let _gate = session.gate(target).await?;
        checkout_path(bundle)?;
        let edits = bundle.own_edits(before.as_ref().and_then(|before| before.placement.as_ref())).await?;
        for nested in &edits.repositories {
            session
                .narrator
                .warn(format!("{} is a repository of its own, which a patch cannot hold", nested.display()));
        }
        bundle.checkout().write_patch(&edits, patch.path()).await?;
        return Ok(patch);
    }

    let inspection = inspect(session, target, request, before.as_ref(), request.ask(before.as_ref())).await?;
    let Revision { head, base, fork_point, .. } = &inspection.pull;
    let from = match which {
        Difference::SinceLastVerdict => last_verified(session, target, fork_point.as_deref()).await?,
        _ => fork_point.clone().ok_or_else(|| {
            Error::no_verdict(format!("cannot tell where {} left {base}", text::short(head)))
                .hint("name the branch that it left with --base")
        })?,
    };
    repository.mirror.write_diff(&from, head, fs_err::File::create(patch.path())?).await?;
    Ok(patch)
}

/// The head of the last verdict, carried over to where the pull request leaves its base now.
async fn last_verified(session: &Session<'_>, target: &Target, fork_point: Option<&str>) -> Result<String> {
    let (repository, number) = (&target.bundle.repository, target.bundle.slot.number().unwrap_or_default());
    let Some(last) = repository.last_verified(number)? else {
        return Err(Error::usage(format!("PR {number} has had no verdict yet"))
            .hint(format!("`jverify run {number}` gives one")));
    };
    session.narrator.note(format!("since the verdict on {}", text::short(&last.head)));
    let Some((old, new)) = last.fork_point.as_deref().zip(fork_point).filter(|(old, new)| old != new) else {
        return Ok(last.head);
    };
    let rebased = repository.mirror.rebase(&last.head, old, new).await?;
    if !rebased.conflicts.is_empty() {
        let files: Vec<_> = rebased.conflicts.iter().map(|file| file.to_string_lossy()).collect();
        session
            .narrator
            .warn(format!("the rebase had conflicts, so their markers show on the old side of {}", text::list(&files)));
    }
    Ok(rebased.commit)
}
