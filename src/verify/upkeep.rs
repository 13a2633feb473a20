//! What is done after a verdict so that the next one is quick: the background warm, and the spare copy.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::placing::Placed;
use super::warm::{self, WarmRequest};
use super::{Context, Report, Session, budget, revision};
use crate::base::Result;
use crate::base::disk::Lock;
use crate::bundle::{AttemptOutcome, Origin, Repository, Revision, Wish};
use crate::recipe::{Status, TaskResult};
use crate::sandbox::Engine;
use crate::settings::{Cache, Choices};

/// A build that took longer from a warm base, which was ahead of its PR, had too much of the branch to undo.
const SLOW_BUILD_SECONDS: f64 = 2.0;
const WARM_AT_MOST_EVERY: Duration = Duration::from_hours(1);

/// Work for another process, which outlives the command.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Upkeep {
    /// The repository's key.
    repository: String,
    /// Without this, only a spare is made.
    warm: Option<BackgroundWarm>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct BackgroundWarm {
    branch: String,
    commit: String,
    choices: Choices,
    tip: String,
    wish: Wish,
}

impl Upkeep {
    /// The branch that will be warmed, if one will.
    pub fn branch(&self) -> Option<&str> {
        self.warm.as_ref().map(|warm| warm.branch.as_str())
    }

    /// The lock that [`keep_up`] needs, unless another process is at this work already.
    pub fn claim(&self, context: &Context) -> Result<Option<Lock>> {
        let repository = context.home.stored_repository(&self.repository)?;
        let warming = repository.try_warming()?;
        if let (Some(_), Some(warm)) = (&warming, self.warm.as_ref().filter(|warm| warm.commit == warm.tip)) {
            repository.record_wish(&warm.wish)?;
        }
        Ok(warming)
    }
}

impl Placed<'_> {
    /// What is due after the run of `report`.
    pub fn upkeep(&self, report: &Report) -> Result<Option<Upkeep>> {
        let (repository, inspection) = (&self.target.bundle.repository, &self.inspection);
        let is_off = !self.session.context.warms_in_background(self.target);
        if is_off || self.placement.cache == Cache::Fresh || report.stopped.is_some() {
            return Ok(None);
        }
        let ran =
            |name: &str| report.tasks.iter().any(|result| result.name == name && result.status != Status::Skipped);
        let tasks =
            inspection.recipe.tasks.iter().filter(|task| ran(&task.name) && !task.interactive && task.serve.is_none());
        let mut tasks: BTreeSet<_> = tasks.map(|task| task.name.clone()).collect();
        let bases = repository.warm_bases()?.into_iter().map(|base| base.about);
        let newest =
            bases.filter(|base| base.image_id == self.image.id && base.was_tip).max_by_key(|base| base.built_at);

        let Revision { base: branch, base_tip: tip, .. } = inspection.revision().clone();
        let is_recent = |then: SystemTime| then.elapsed().is_ok_and(|age| age < WARM_AT_MOST_EVERY);
        let is_served = newest
            .as_ref()
            .is_some_and(|base| tasks.is_subset(&base.tasks) && (base.commit == tip || is_recent(base.built_at)));
        let was_cut_short =
            repository.last_attempt()?.is_some_and(|attempt| attempt.outcome == AttemptOutcome::Unfinished);
        let was_just_tried = !was_cut_short
            && repository.last_wish()?.is_some_and(|wish| {
                is_recent(wish.made_at) && wish.image_id == self.image.id && tasks.is_subset(&wish.tasks)
            });
        let commit = if is_served || was_just_tried { self.worthwhile_fork_point(report) } else { Some(tip.clone()) };
        let warm = commit.filter(|_| !tasks.is_empty()).map(|commit| {
            tasks.extend(newest.into_iter().flat_map(|base| base.tasks));
            let Choices { image, recipe, network, .. } = inspection.choices.clone();
            let wish = Wish { image_id: self.image.id.clone(), tasks, made_at: SystemTime::now() };
            BackgroundWarm {
                branch,
                commit,
                tip,
                choices: Choices { image, recipe, network, ..Choices::default() },
                wish,
            }
        });
        let took_the_spare = self.has_moved && matches!(self.placement.origin, Origin::Warm { .. });
        Ok((warm.is_some() || took_the_spare).then(|| Upkeep { repository: repository.key.clone(), warm }))
    }

    /// Where a PR lay far behind every base, the commit that it left the branch at: others of its age will follow.
    fn worthwhile_fork_point(&self, report: &Report) -> Option<String> {
        let Origin::Warm { differing_files, .. } = self.placement.origin else { return None };
        let builds = |result: &&TaskResult| self.inspection.recipe.is_in_build_set(&result.name);
        let was_slow =
            report.tasks.iter().filter(builds).map(|result| result.seconds).sum::<f64>() > SLOW_BUILD_SECONDS;
        let was_far = self.has_moved && was_slow && differing_files > self.inspection.changes.files.len();
        self.inspection.revision().fork_point.clone().filter(|_| was_far)
    }
}

/// Does `upkeep`, at low priority. It fetches nothing: the run has just done so.
pub async fn keep_up(session: &Session<'_>, upkeep: &Upkeep, warming: &Lock) -> Result<()> {
    let repository = &session.context.home.stored_repository(&upkeep.repository)?;
    let _in_use = repository.enter().await?;
    warm::until_told_to_stop(session, repository, async {
        if let Some(BackgroundWarm { branch, commit, tip, choices, wish }) = upkeep.warm.clone() {
            let request = WarmRequest { tasks: wish.tasks.into_iter().collect(), choices, in_background: true };
            let target = request.target(session, repository);
            // Its run record, and the next cold build, say what went wrong.
            let revision = Revision { base_tip: tip, ..revision::of_tip(repository, &branch, &commit).await? };
            let _ = warm::build(session, &target, warming, &request, revision).await;
        }
        prepare_for_the_next(session, repository).await
    })
    .await
}

/// Makes a spare, and leaves no network behind that only the warming used.
pub(super) async fn prepare_for_the_next(session: &Session<'_>, repository: &Repository) -> Result<()> {
    Engine::connect(session.context.home.root()).await?.tidy().await?;
    if session.cancel.is_cancelled() {
        return Ok(());
    }
    session.narrator.step("making a copy for the next PR", make_spare(session, repository)).await
}

pub(super) async fn make_spare(session: &Session<'_>, repository: &Repository) -> Result<()> {
    match repository.warm_bases()?.first() {
        Some(base) if !base.has_spare() && budget::has_room_for(session.context, base.about.bytes)? => {
            base.make_spare(&session.cancel).await
        }
        _ => Ok(()),
    }
}
