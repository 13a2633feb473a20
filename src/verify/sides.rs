//! A pull request seen from another commit: its base, its merge result, or one that jverify composed.
//!
//! The head, trust and settings are the pull request's own. Only the checkout differs, in a slot of its own.

use super::inspect::{Inspection, inspect_head};
use super::revision::Ask;
use super::{Request, Session, Target, tasks};
use crate::base::{Error, Result, text};
use crate::bundle::{Metadata, Revision, Side, Slot};
use crate::settings::{Choices, ConfigProfile, Grants};

impl Target {
    /// The same pull request at `side`, or at its head.
    pub fn at(&self, side: Option<Side>) -> Self {
        let number = self.bundle.slot.number().unwrap_or_default();
        self.in_slot(side.map_or(Slot::Pull(number), |side| Slot::Beside(number, side)))
    }
}

/// `before` is the metadata of the target's own bundle.
pub(super) async fn inspect(
    session: &Session<'_>,
    target: &Target,
    request: &Request,
    before: Option<&Metadata>,
    ask: Ask,
) -> Result<Inspection> {
    let side = match target.bundle.slot {
        Slot::Beside(_, side) => side,
        Slot::Job(_) => return of_job(session, target, request, before).await,
        _ => return inspect_head(session, target, request, before, ask).await,
    };
    let head = target.at(None);
    let mut of_head = head.bundle.metadata()?;
    if let Some(revision) = request.revision.clone() {
        let (remembered, trusted_commit) =
            of_head.map(|known| (known.remembered, known.trusted_commit)).unwrap_or_default();
        of_head = Some(Metadata { remembered, trusted_commit, revision, placement: None });
    }
    let mut inspection = inspect_head(session, &head, request, of_head.as_ref(), ask).await?;
    if request.choices != Choices::default() || request.trust.is_some() {
        if request.choices.recipe.is_some() {
            inspection.require_recipe()?;
        }
        tasks::remember(session, &head, &inspection.metadata).await?;
    }

    let (pull, mirror) = (inspection.pull.clone(), &target.bundle.repository.mirror);
    let (commit, fork_point) = match (&request.commit, side) {
        (Some(commit), _) => (commit.clone(), pull.fork_point.clone()),
        (None, Side::Merge) => (merge(target, &pull).await?, Some(pull.base_tip.clone())),
        (None, Side::Base) => {
            (pull.fork_point.clone().unwrap_or_else(|| pull.base_tip.clone()), pull.fork_point.clone())
        }
        (None, _) => (pull.head.clone(), pull.fork_point.clone()),
    };
    let revision = Revision {
        summary: mirror.summary(&commit).await?,
        head: commit,
        fork_point,
        trusted: inspection.trusted,
        ..pull.clone()
    };
    let placement = before.and_then(|before| before.placement.clone());
    inspection.metadata = Metadata { remembered: Choices::default(), trusted_commit: None, revision, placement };
    if side != Side::Merge {
        return Ok(inspection);
    }
    // The merge may bring a newer recipe than the head has.
    let Inspection { metadata, trusted, choices, grants, .. } = inspection;
    Ok(Inspection { pull, ..Inspection::of(&session.aside(), target, metadata, trusted, choices, grants).await? })
}

/// A job's branch is the bot's own work, and so is judged as a stranger's is: by the base branch's recipe.
async fn of_job(
    session: &Session<'_>,
    target: &Target,
    request: &Request,
    before: Option<&Metadata>,
) -> Result<Inspection> {
    let revision = request.revision.clone().expect("only a job names its slot, and it gives its revision");
    let placement = before.and_then(|before| before.placement.clone());
    let metadata = Metadata { remembered: Choices::default(), trusted_commit: None, revision, placement };
    let blank = Choices { config: Some(ConfigProfile::Blank), ..Choices::default() };
    let choices = blank.over(&target.settings.defaults).without_empty();
    Inspection::of(session, target, metadata, false, choices, Grants::default()).await
}

async fn merge(target: &Target, Revision { head, base, base_tip, .. }: &Revision) -> Result<String> {
    let merged = target.bundle.repository.mirror.merge(base_tip, head).await?;
    if merged.conflicts.is_empty() {
        return Ok(merged.commit);
    }
    let files: Vec<_> =
        merged.conflicts.iter().map(|file| format!("  {}", text::printable(&file.to_string_lossy()))).collect();
    Err(Error::no_verdict(format!("{} conflicts with {base} at {}, in:", text::short(head), text::short(base_tip)))
        .detail(files.join("\n"))
        .hint("the author has to resolve that; `--at head` verifies the PR as it is"))
}
