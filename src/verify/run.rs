//! A run: from a selection of tasks to a verdict.

use std::time::Instant;

use futures::future::join_all;

use super::placing::Placing;
use super::serve::Server;
use super::sides::inspect;
use super::{Event, Header, Report, Request, Session, Target, budget, upkeep};
use crate::base::{Error, Result};
use crate::bundle::Hold;
use crate::git::Identity;
use crate::recipe::Selection;
use crate::settings::Cache;

pub async fn run(session: &Session<'_>, target: &Target, request: &Request, selection: &Selection) -> Result<Report> {
    let bundle = &target.bundle;
    let number = bundle.slot.number().unwrap_or_default();
    let command = match selection {
        _ if request.aside => format!("{} {number}", if request.fixing { "fix" } else { "compare" }),
        Selection::Relevant => format!("run {number}"),
        Selection::All => format!("run {number} --all"),
        Selection::BuildSet => format!("build {number}"),
        Selection::Named { tasks, .. } => format!("run {number} {}", tasks.join(" ")),
    };
    let attempt = async || {
        let (_in_use, hold) = (bundle.repository.enter().await?, bundle.hold(&command).await?);
        // Its state is large, and callers that hold several runs would overflow the stack with it.
        session.recorded(target, &command, Box::pin(run_held(session, target, request, selection, hold))).await
    };
    session.mending(bundle, attempt).await
}

async fn run_held(
    session: &Session<'_>,
    target: &Target,
    request: &Request,
    selection: &Selection,
    hold: Hold,
) -> Result<Report> {
    let (bundle, started) = (&target.bundle, Instant::now());
    let before = bundle.metadata()?;
    let inspection = Box::pin(inspect(session, target, request, before.as_ref(), request.ask(before.as_ref())));
    // A fetch over the network leaves time to copy the likeliest warm base. Where that fails, the move copies it.
    let is_far = matches!(bundle.repository.mirror.remote().identity, Identity::Hosted { .. });
    let will_copy = before.is_none() && request.choices.cache.or(target.settings.defaults.cache) != Some(Cache::Fresh);
    let spare = async {
        if is_far && will_copy {
            drop(upkeep::make_spare(session, &bundle.repository).await)
        }
    };
    let (inspection, engine, ()) = tokio::join!(inspection, session.engine(), spare);

    let inspection = inspection?;
    inspection.require_recipe()?;
    if request.revision.as_ref().is_some_and(|asked| asked.head != inspection.pull.head) {
        return Err(Error::busy("another jverify has moved the checkout meanwhile").hint("try again"));
    }
    let relevance = inspection.recipe.relevance(&inspection.changes);
    let mut plan = inspection.recipe.plan(selection, &relevance, session.terminal.is_some())?;
    plan.steps.retain(|step| !request.serving.contains(&inspection.recipe.tasks[step.task].name));
    for step in plan.steps.iter_mut().filter(|step| step.chosen && request.fixing) {
        step.script = inspection.recipe.tasks[step.task].fix.clone().unwrap_or_default();
    }
    let mut report = Report::new(session, target, &inspection, &plan, relevance);

    let gate = session.gate(target).await?;
    if plan.steps.is_empty() && bundle.metadata()?.is_none_or(|metadata| metadata.placement.is_none()) {
        // Nothing is worth an image and a checkout yet, but the settings are remembered.
        bundle.store(&gate, &inspection.metadata)?;
        session.emit(Event::Header(Header::new(
            bundle,
            inspection.revision(),
            inspection.trusted,
            &inspection.choices,
            None,
        )));
        session.emit(Event::Summary(report.took(started.elapsed()).clone().into()));
        return Ok(report);
    }
    let placing = Placing::new(session, target, engine?, inspection).keeping_image(request.keep_image).await?;
    let workspace = Box::pin(placing.open(&gate, Some(&hold))).await?;
    drop(gate);
    let ledger = session.beside_github(target, workspace.run_tasks(&plan, &mut report)).await?;
    let (servers, launches) = Server::prepare_all(&workspace, &plan, &ledger, &mut report).await;
    let running = join_all(servers.iter().zip(launches).map(|(server, launch)| server.run(launch)));
    let attend = async {
        let are_ready = Server::await_all(&servers, &mut report).await;
        let settle = workspace.settle(&hold, ledger, Some(&report).filter(|_| !request.aside));
        tokio::join!(settle, workspace.end_leftovers(Some(&hold), "run"));
        // From here on the servers are only attached, and other commands can have the bundle.
        drop(hold);
        for server in &servers {
            report.servers.push(server.show(are_ready).await);
        }
        session.emit(Event::Summary(report.took(started.elapsed()).clone().into()));
        Server::keep_up(&servers).await;
    };
    tokio::join!(running, attend);
    if !servers.is_empty() {
        workspace.end_leftovers(None, "run").await;
    }

    // Housekeeping must not cost the run its verdict.
    let may_have_grown = workspace.placed.may_have_grown(started);
    if request.aside {
        // Evicting could take the bundle of the run that this one serves.
        may_have_grown.then(|| bundle.size());
        return Ok(report);
    }
    report.upkeep = workspace.placed.upkeep(&report).unwrap_or_default();
    if may_have_grown {
        budget::enforce(session, bundle).await;
    }
    Ok(report)
}
