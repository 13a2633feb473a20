//! The recipe's tasks, each with the reason that a pull request does or does not concern it.

use serde::Serialize;

use super::inspect::Inspection;
use super::sides::inspect;
use super::{Event, Header, Request, Session, Target};
use crate::base::{Error, Result, text};
use crate::bundle::{LastRun, Metadata, Revision};
use crate::recipe::Recipe;
use crate::settings::Choices;

/// As JSON it is a contract with users' scripts.
#[derive(Serialize)]
pub struct TaskList {
    pub pr: Option<u64>,
    pub head: String,
    pub base: String,
    pub trusted: bool,
    pub recipe_changed: bool,
    pub changed: Vec<String>,
    pub unclaimed: Vec<String>,
    /// The relevant ones first.
    pub tasks: Vec<ListedTask>,
}

#[derive(Serialize)]
pub struct ListedTask {
    pub name: String,
    pub relevant: bool,
    pub reason: String,
    pub description: Option<String>,
    pub run: String,
    pub build: bool,
    pub serve: bool,
    /// Whether it, or a task that it needs, is a server or is interactive.
    pub waits: bool,
    pub needs: Vec<String>,
}

/// A pull request as it stands, with or without a recipe.
pub struct Overview {
    pub list: TaskList,
    /// Why the list is empty, where it is for want of a sound recipe.
    pub recipe_error: Option<Error>,
    pub revision: Revision,
    pub recipe: Recipe,
    /// The settings that hold.
    pub choices: Choices,
    /// The last run, if it was of this head.
    pub last_run: Option<LastRun>,
}

pub async fn tasks(session: &Session<'_>, target: &Target, request: &Request) -> Result<TaskList> {
    let Overview { list, recipe_error, .. } = overview(session, target, request).await?;
    recipe_error.map_or(Ok(list), Err)
}

/// It remembers the settings of `request`, and moves nothing.
pub async fn overview(session: &Session<'_>, target: &Target, request: &Request) -> Result<Overview> {
    let _in_use = target.bundle.repository.enter().await?;
    let before = target.bundle.metadata()?;
    let inspect = async || inspect(session, target, request, before.as_ref(), request.ask(before.as_ref())).await;
    let inspection = session.mending(&target.bundle, inspect).await?;
    if request.choices.recipe.is_some() {
        inspection.require_recipe()?;
    }
    if target.bundle.slot.side().is_none() && (request.choices != Choices::default() || request.trust.is_some()) {
        remember(session, target, &inspection.metadata).await?;
    }
    let Inspection { recipe, changes, metadata: Metadata { revision, .. }, trusted, .. } = &inspection;
    if inspection.recipe_error.is_none() {
        session.emit(Event::Header(Header::new(&target.bundle, revision, *trusted, &inspection.choices, None)));
    }
    if let Some(before) = before.filter(|before| before.placement.is_some() && before.revision.head != revision.head) {
        session.narrator.note(format!("the checkout is still at {}", text::short(&before.revision.head)));
    }

    let relevance = recipe.relevance(changes);
    let listed = recipe.tasks.iter().enumerate().zip(relevance.tasks).map(|((id, task), judged)| ListedTask {
        waits: recipe.waiter(id).is_some(),
        name: task.name.clone(),
        relevant: judged.relevant,
        reason: judged.reason,
        description: task.description.clone(),
        run: task.run.clone(),
        build: task.build,
        serve: task.serve.is_some(),
        needs: task.needs.iter().map(|need| recipe.tasks[*need].name.clone()).collect(),
    });
    let mut tasks: Vec<_> = listed.collect();
    tasks.sort_by_key(|task| !task.relevant);
    let list = TaskList {
        pr: target.bundle.slot.number(),
        head: revision.head.clone(),
        base: revision.base.clone(),
        trusted: *trusted,
        recipe_changed: inspection.recipe_changed,
        changed: changes.files.iter().map(|file| file.to_string_lossy().into()).collect(),
        unclaimed: relevance.unclaimed,
        tasks,
    };
    let last_run = target.bundle.history(None)?.last_run.filter(|run| run.head == revision.head);
    let Inspection { recipe_error, pull: revision, recipe, choices, .. } = inspection;
    Ok(Overview { list, recipe_error, revision, recipe, choices, last_run })
}

/// Stores the settings of `next`, and leaves the checkout where it is.
pub(super) async fn remember(session: &Session<'_>, target: &Target, next: &Metadata) -> Result<()> {
    let gate = session.gate(target).await?;
    let stored = target.bundle.metadata()?.filter(|stored| stored.placement.is_some());
    let stored = stored.unwrap_or_else(|| Metadata { placement: None, ..next.clone() });
    let trusted_commit = next.trusted_commit.clone().or(stored.trusted_commit);
    target.bundle.store(&gate, &Metadata { remembered: next.remembered.clone(), trusted_commit, ..stored })
}
