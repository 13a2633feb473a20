//! The outcome of a run. As JSON it is a contract with users' scripts.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use super::inspect::Inspection;
use super::serve::Served;
use super::{Request, Session, Target, Upkeep};
use crate::base::{Error, text};
use crate::bundle::{Origin, Placement, Revision, Side};
use crate::recipe::{Plan, Recipe, Relevance, Status, Task, TaskResult, Verdict};
use crate::settings::{Cache, ConfigProfile};

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub run_id: String,
    pub repository: String,
    pub pr: Option<u64>,
    /// The commit that the verdict is about: for a merge, the pull request's head.
    pub head: String,
    /// The tip of the base that it was merged into, if it was.
    pub merged_with: Option<String>,
    /// What was checked out.
    pub commit: String,
    pub base: String,
    pub trusted: bool,
    pub edited: bool,
    pub recipe_changed: bool,
    pub config: ConfigProfile,
    pub cache: Cache,
    /// The commit of the warm base that the checkout was copied from.
    pub warm_base: Option<String>,
    pub image: Option<String>,
    pub unclaimed: Vec<String>,
    pub missing: Vec<String>,
    pub verdict: Verdict,
    pub tasks: Vec<TaskResult>,
    pub not_asked: Vec<String>,
    /// Those that were started.
    pub servers: Vec<Served>,
    pub seconds: f64,
    /// What to compare `commit` with.
    #[serde(skip)]
    pub fork_point: Option<String>,
    #[serde(skip)]
    pub revision: Revision,
    #[serde(skip)]
    pub recipe: Arc<Recipe>,
    /// How many of `tasks`, at its end, were never planned.
    #[serde(skip)]
    left_out: usize,
    /// Whether any task says which files concern it. If none does, `unclaimed` is no news.
    #[serde(skip)]
    pub(super) has_filters: bool,
    /// What kept the run from a verdict.
    #[serde(skip)]
    pub stopped: Option<Error>,
    /// What the front end should now start in the background.
    #[serde(skip)]
    pub upkeep: Option<Upkeep>,
}

pub(super) fn seconds(elapsed: Duration) -> f64 {
    elapsed.as_millis() as f64 / 1000.0
}

/// A task's time, and its reason.
pub(super) fn remark(result: &TaskResult) -> String {
    let time = (result.status != Status::Skipped).then(|| text::duration(Duration::from_secs_f64(result.seconds)));
    time.into_iter().chain(result.reason.clone()).collect::<Vec<_>>().join("  ")
}

impl Report {
    /// The report of a run in which nothing has run yet.
    pub(super) fn new(
        session: &Session<'_>,
        target: &Target,
        inspection: &Inspection,
        plan: &Plan,
        relevance: Relevance,
    ) -> Self {
        let is_merge = target.bundle.slot.side() == Some(Side::Merge);
        let (own, pull) = (inspection.revision(), &inspection.pull);
        Self {
            run_id: session.run_id.clone(),
            repository: target.bundle.repository.name(),
            pr: target.bundle.slot.number(),
            head: if is_merge { pull } else { own }.head.clone(),
            merged_with: is_merge.then(|| own.base_tip.clone()),
            commit: own.head.clone(),
            fork_point: own.fork_point.clone(),
            revision: pull.clone(),
            recipe: inspection.recipe.clone().into(),
            base: inspection.revision().base.clone(),
            trusted: inspection.trusted,
            edited: false,
            recipe_changed: inspection.recipe_changed,
            config: inspection.choices.config.unwrap_or_default(),
            cache: inspection.choices.cache.unwrap_or_default(),
            warm_base: None,
            image: None,
            unclaimed: relevance.unclaimed,
            missing: Vec::new(),
            verdict: Verdict::None,
            tasks: plan.left_out.clone(),
            not_asked: plan.not_asked.clone(),
            servers: Vec::new(),
            left_out: plan.left_out.len(),
            seconds: 0.0,
            has_filters: inspection.recipe.tasks.iter().any(Task::has_filter),
            stopped: None,
            upkeep: None,
        }
    }

    pub(super) fn placed_at(&mut self, placement: &Placement, edited: bool) {
        self.edited = edited;
        self.image = Some(placement.image_name.clone());
        self.missing.clone_from(&placement.missing);
        if let Origin::Warm { commit, .. } = &placement.origin {
            self.warm_base = Some(commit.clone());
        }
    }

    /// Puts a step's result after the earlier ones, and before the tasks that were left out.
    pub(super) fn add(&mut self, result: TaskResult) {
        self.tasks.insert(self.tasks.len() - self.left_out, result);
    }

    /// Takes the verdict back, and gives the result of the task that `error` cut short.
    pub(super) fn stop(&mut self, task: &str, error: Error) -> TaskResult {
        self.verdict = Verdict::None;
        TaskResult::skipped(task, format!("did not finish: {}", self.stopped.get_or_insert(error).message))
    }

    /// A request for a further run on the very same revision, to gather evidence on this one.
    pub fn again(&self) -> Request {
        Request::at(self.revision.clone())
    }

    pub fn has_failed_server(&self) -> bool {
        self.servers.iter().any(|server| server.url.is_none())
    }

    pub(super) fn took(&mut self, elapsed: Duration) -> &Self {
        self.seconds = seconds(elapsed);
        self
    }

    /// Each task's status, with its name and remark in columns.
    pub fn rows(&self) -> Vec<(Status, String)> {
        let width = self.tasks.iter().map(|task| console::measure_text_width(&task.name)).max().unwrap_or(0);
        let padded = |name| console::pad_str(name, width, console::Alignment::Left, None);
        self.tasks.iter().map(|task| (task.status, format!("{}  {}", padded(&task.name), remark(task)))).collect()
    }

    /// What the verdict does not cover.
    pub fn caveats(&self) -> Vec<String> {
        let lists = [
            ("not asked for", self.not_asked.as_slice()),
            ("changed, but claimed by no task", if self.has_filters { &self.unclaimed } else { &[] }),
            ("missing from the checkout", &self.missing),
        ];
        let lists = lists.into_iter().filter(|(_, items)| !items.is_empty());
        let recipe = self.recipe_changed.then(|| "this PR changes the recipe".to_owned());
        lists.map(|(label, items)| format!("{label}: {}", text::list(items))).chain(recipe).collect()
    }

    /// What follows the verdict on its line.
    pub fn subject(&self) -> String {
        let nothing = match self.verdict {
            _ if self.stopped.is_some() => "",
            _ if self.has_failed_server() => ", but a server did not start",
            Verdict::None if self.servers.is_empty() => " (nothing ran)",
            Verdict::None => " (a server gives none)",
            _ => "",
        };
        let edited = if self.edited { " with local edits" } else { "" };
        let took = text::duration(Duration::from_secs_f64(self.seconds));
        let merged = self
            .merged_with
            .as_ref()
            .map(|tip| format!(" merged into {} at {}", self.base, text::short(tip)))
            .unwrap_or_default();
        format!("for {}{merged}{edited}{nothing}, in {took}", text::short(&self.head))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.rows().iter().try_for_each(|(status, row)| writeln!(formatter, "  {status:<8} {row}"))?;
        self.caveats().iter().try_for_each(|caveat| writeln!(formatter, "  {caveat}"))?;
        write!(formatter, "{} {}", self.verdict, self.subject())?;
        self.stopped.iter().try_for_each(|error| write!(formatter, "\nerror: {error}"))
    }
}
