//! Builds a warm base: the base branch's own code, with no config and no grant.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::inspect::Inspection;
use super::placing::{Placed, Placing};
use super::{Event, Report, Session, Target, budget, image, revision, upkeep};
use crate::base::disk::Lock;
use crate::base::{Error, Result, text};
use crate::bundle::{Attempt, AttemptOutcome, Hold, Metadata, Repository, Revision, Slot, WarmBase};
use crate::recipe::{Plan, Selection, Status, TaskResult, Verdict};
use crate::sandbox::Engine;
use crate::settings::{Cache, Choices, ConfigProfile, Grants};

#[derive(Clone, Debug, Default)]
pub struct WarmRequest {
    /// With none, the build set.
    pub tasks: Vec<String>,
    /// Only the image, the recipe, the base and the network count.
    pub choices: Choices,
    /// Then it gives way to other work, and leaves out the tasks that the base's recipe does not have.
    pub in_background: bool,
}

impl WarmRequest {
    pub(super) fn target(&self, session: &Session<'_>, repository: &Repository) -> Target {
        let mut target = session.context.target_in(repository, Slot::Warm);
        target.settings.limits.in_background = self.in_background;
        target
    }
}

pub enum Warmed {
    /// There already was a base for this commit, image and recipe, and these tasks.
    Current(Box<WarmBase>),
    Ran(Box<Report>),
}

/// Fetches the base branch and warms it now, after any warming that is under way.
pub async fn warm(session: &Session<'_>, repository: &Repository, request: &WarmRequest) -> Result<Warmed> {
    let narrator = &session.narrator;
    let warming = session
        .interruptible(narrator.step("waiting for the warm base that is being built", repository.warming()))
        .await?;
    let _in_use = repository.enter().await?;
    let target = request.target(session, repository);
    until_told_to_stop(session, repository, async {
        let branch = request.choices.clone().over(&target.settings.defaults).without_empty().base;
        let fetch_and_build = async || {
            let tip = session.interruptible(revision::of_branch(repository, branch.as_deref(), narrator)).await?;
            build(session, &target, &warming, request, tip).await
        };
        let warmed = session.mending(&target.bundle, fetch_and_build).await?;
        budget::enforce(session, &target.bundle).await;
        upkeep::prepare_for_the_next(session, repository).await?;
        Ok(warmed)
    })
    .await
}

/// `clean --caches` tells it to.
pub(super) async fn until_told_to_stop<T>(
    session: &Session<'_>,
    repository: &Repository,
    work: impl Future<Output = T>,
) -> T {
    let watch = async {
        while !repository.is_told_to_stop_warming() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    session.cancelled_by(watch, work).await
}

pub(super) async fn build(
    session: &Session<'_>,
    target: &Target,
    _warming: &Lock,
    request: &WarmRequest,
    tip: Revision,
) -> Result<Warmed> {
    let (bundle, repository) = (&target.bundle, &target.bundle.repository);
    let hold = bundle.hold("warm").await?;
    let work = async {
        let fixed = Choices {
            config: Some(ConfigProfile::Blank),
            cache: Some(Cache::Shared),
            role: Some(String::new()),
            ..Choices::default()
        };
        let choices = fixed.over(&request.choices).over(&target.settings.defaults).without_empty();
        let metadata =
            Metadata { remembered: Choices::default(), trusted_commit: None, revision: tip, placement: None };
        let inspection = Inspection::of(session, target, metadata, true, choices, Grants::default()).await?;
        inspection.require_recipe()?;
        let engine = session.engine().await?;
        let image = session.interruptible(image::resolve(&engine, target, &inspection, &session.narrator)).await?;

        let is_here =
            |base: &WarmBase| base.about.commit == inspection.revision().head && base.about.image_id == image.id;
        let existing = repository
            .warm_bases()?
            .into_iter()
            .find(is_here)
            .filter(|base| base.about.recipe_digest == inspection.recipe.digest);
        let plan = plan(&inspection, request)?;
        if plan.steps.is_empty() {
            session.narrator.note("nothing to warm: name the tasks that fill the caches, or mark them `build = true`");
            let relevance = inspection.recipe.relevance(&inspection.changes);
            return Ok(Warmed::Ran(Report::new(session, target, &inspection, &plan, relevance).into()));
        }
        let tasks: BTreeSet<_> =
            plan.steps.iter().map(|step| inspection.recipe.tasks[step.task].name.clone()).collect();
        if let Some(base) = existing.as_ref().filter(|base| tasks.iter().all(|task| base.about.tasks.contains(task))) {
            return Ok(Warmed::Current(base.clone().into()));
        }
        let attempt = |outcome| repository.record_attempt(&Attempt { run_id: session.run_id.clone(), outcome });
        attempt(AttemptOutcome::Unfinished)?;
        let tasks = tasks.into_iter().chain(existing.into_iter().flat_map(|base| base.about.tasks)).collect();
        let placing = Placing { image: Some(image), ..Placing::new(session, target, engine.clone(), inspection) };
        let ran = run_and_publish(placing, &hold, &plan, tasks).await;
        remove_draft(&engine, target).await?;
        match &ran {
            Ok((_, true)) => attempt(AttemptOutcome::Built)?,
            _ if session.cancel.is_cancelled() => {}
            _ => attempt(AttemptOutcome::Failed)?,
        }
        Ok(Warmed::Ran(ran?.0.into()))
    };
    session.recorded(target, format!("warm {}", request.tasks.join(" ")).trim_end(), work).await
}

/// In the background the names come from a pull request's recipe, and the base's may lack some.
fn plan(inspection: &Inspection, request: &WarmRequest) -> Result<Plan> {
    let recipe = &inspection.recipe;
    let waits = |name: &String| {
        recipe.tasks.iter().find(|task| task.name == *name).map(|task| task.interactive || task.serve.is_some())
    };
    let mut tasks = request.tasks.clone();
    tasks.retain(|name| !request.in_background || waits(name) == Some(false));
    if let Some(name) = tasks.iter().find(|name| waits(name) == Some(true)) {
        return Err(Error::usage(format!("`{name}` waits for a person, so it cannot warm a base"))
            .hint("name the tasks that it needs"));
    }
    let selection =
        if request.tasks.is_empty() { Selection::BuildSet } else { Selection::Named { tasks, arguments: Vec::new() } };
    recipe.plan(&selection, &recipe.relevance(&inspection.changes), false)
}

/// Also says whether a base was published.
async fn run_and_publish(
    placing: Placing<'_>,
    hold: &Hold,
    plan: &Plan,
    tasks: BTreeSet<String>,
) -> Result<(Report, bool)> {
    let (session, target, inspection, started) = (placing.session, placing.target, &placing.inspection, Instant::now());
    let mut report = Report::new(session, target, inspection, plan, inspection.recipe.relevance(&inspection.changes));
    let gate = session.gate(target).await?;
    remove_draft(&placing.engine, target).await?;
    let workspace = placing.open(&gate, Some(hold)).await?;
    workspace.run_tasks(plan, &mut report).await?;
    workspace.placed.engine.remove(&target.bundle.owner()).await?;
    session.emit(Event::Summary(report.took(started.elapsed()).clone().into()));

    // A test that fails on the base branch leaves a cache as good as any, if the build set was built.
    let Placed { inspection, placement, .. } = &workspace.placed;
    let builds = |result: &&TaskResult| inspection.recipe.is_in_build_set(&result.name);
    let built: Vec<_> = report.tasks.iter().filter(builds).map(|result| result.status == Status::Passed).collect();
    let is_usable =
        report.stopped.is_none() && (report.verdict == Verdict::Passed || !built.is_empty() && !built.contains(&false));
    if is_usable {
        let base = target.bundle.publish(&gate, inspection.revision(), placement, tasks)?;
        let (commit, size) = (text::short(&base.about.commit), text::size(base.about.bytes));
        session.narrator.note(format!("PRs can now start from {} at {commit} ({size})", base.about.branch));
    }
    Ok((report, is_usable))
}

async fn remove_draft(engine: &Engine, target: &Target) -> Result<()> {
    engine.remove(&target.bundle.owner()).await?;
    target.bundle.discard()
}
