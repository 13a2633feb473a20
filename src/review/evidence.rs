//! Whether a pull request is to blame for its failures: each is tried again, and tried on the base.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::Path;

use serde::Serialize;

use super::collect::{self, Collected, Listener};
use super::finding::{Finding, Kind};
use crate::base::Result;
use crate::bundle::Side;
use crate::github::patch;
use crate::recipe::{FILE_NAME, Recipe, Selection, Status};
use crate::verify::{self, Report, Request, Session, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Comparison {
    New,
    AlreadyFailing,
    /// It passed on a second try.
    Flaky,
    /// The base did not get as far.
    Unknown,
}

#[derive(Clone, Debug, Serialize)]
pub struct Compared {
    pub base_status: Status,
    pub comparison: Comparison,
    /// Each test that failed, by name.
    pub tests: BTreeMap<String, Comparison>,
}

#[derive(Clone, Debug)]
pub struct Evidence {
    pub report: Report,
    /// By task, for those that failed, where they were compared.
    pub compared: HashMap<String, Compared>,
    /// Less those that the base has too, or that a second try did not show.
    pub findings: Vec<Finding>,
}

impl fmt::Display for Comparison {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::New => "new",
            Self::AlreadyFailing => "already failing",
            Self::Flaky => "flaky",
            Self::Unknown => "not comparable",
        })
    }
}

impl Evidence {
    /// The run's document, with what was compared in its tasks, and the findings.
    pub fn json(&self) -> serde_json::Value {
        let mut document = serde_json::json!(self.report);
        for (task, result) in document["tasks"].as_array_mut().into_iter().flatten().zip(&self.report.tasks) {
            let compared = serde_json::json!(self.compared.get(&result.name));
            ["base_status", "comparison", "tests"].into_iter().for_each(|key| task[key] = compared[key].clone());
        }
        document["findings"] = serde_json::json!(self.findings);
        document
    }

    /// The comparisons and then the findings, for a terminal.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (name, compared) in
            self.report.tasks.iter().filter_map(|task| Some((&task.name, self.compared.get(&task.name)?)))
        {
            lines.push(format!("{name}: {} (on the base: {})", compared.comparison, compared.base_status));
            lines.extend(compared.tests.iter().map(|(test, comparison)| format!("  {test}: {comparison}")));
        }
        for finding in &self.findings {
            let subject: String =
                [finding.place(), finding.test.clone()].into_iter().flatten().map(|it| it + ": ").collect();
            lines.push(format!("{} in {}: {subject}{}", finding.title(), finding.task, finding.message));
            lines.extend(finding.advice.iter().map(|advice| format!("  help: {advice}")));
        }
        lines
    }
}

/// Runs `selection`, and reads the findings. With `compare`, failures are also tried again and on the base.
/// `show` gets the evidence as soon as there is any, since a run that serves goes on until it is stopped.
pub async fn examine(
    session: &Session<'_>,
    target: &Target,
    request: &Request,
    selection: &Selection,
    compare: bool,
    show: impl FnOnce(&Evidence),
) -> Result<Evidence> {
    let listener = Listener::of(session, target);
    let weighed = async |report| {
        let collected = listener.collect(session, target, report).await?;
        Box::pin(weigh(session, target, selection, collected, compare)).await.inspect(show)
    };
    let mut run = Box::pin(verify::run(session, target, request, selection));
    tokio::select! {
        biased;
        report = &mut run => weighed(report?).await,
        Some(report) = listener.serving() => {
            let (last, evidence) = tokio::join!(run, weighed(report));
            let (mut report, evidence) = (last?, evidence?);
            report.stopped = evidence.report.stopped.or(report.stopped.take());
            Ok(Evidence { report, ..evidence })
        }
    }
}

async fn weigh(
    session: &Session<'_>,
    target: &Target,
    selection: &Selection,
    Collected { report, findings }: Collected,
    compare: bool,
) -> Result<Evidence> {
    let mut evidence = Evidence { report, compared: HashMap::new(), findings };
    evidence.keep_warnings_on_new_lines(target).await?;
    let Evidence { report, .. } = &evidence;
    let is_task = |name: &str| report.recipe.task(name).is_some_and(|task| task.serve.is_none());
    let failed: Vec<_> = report
        .tasks
        .iter()
        .filter(|it| it.status == Status::Failed && is_task(&it.name))
        .map(|it| it.name.clone())
        .collect();
    if compare && !failed.is_empty() && report.stopped.is_none() {
        // The verdict on the head stands, but what was asked for could not be given.
        evidence.report.stopped = evidence
            .compare(session, target, selection, failed)
            .await
            .err()
            .map(|error| error.context("cannot compare"));
    }
    Ok(evidence)
}

impl Evidence {
    /// Tasks that compile the same code all report its faults. The first that refuses one keeps it.
    pub(super) fn say_each_once(&mut self) {
        let key = |it: &Finding| (it.place(), it.message.clone(), it.test.clone());
        let (warnings, refusals): (Vec<_>, Vec<_>) = self.findings.iter().partition(|it| it.kind == Kind::Warning);
        let owners: HashMap<_, _> =
            refusals.into_iter().chain(warnings).rev().map(|it| (key(it), it.task.clone())).collect();
        self.findings.retain(|it| it.path.is_none() || owners[&key(it)] == it.task);
    }

    /// The rest are older than the pull request, or cannot be shown not to be.
    async fn keep_warnings_on_new_lines(&mut self, target: &Target) -> Result<()> {
        let (mirror, mut hunks) = (&target.bundle.repository.mirror, HashMap::new());
        for path in self.findings.iter().filter(|it| it.kind == Kind::Warning).filter_map(|it| it.path.clone()) {
            if let (Some(base), false) = (&self.report.fork_point, hunks.contains_key(&path)) {
                hunks.insert(
                    path.clone(),
                    patch::hunks(&mirror.hunks(base, &self.report.commit, Path::new(&path)).await?),
                );
            }
        }
        let is_on_a_new_line = |it: &Finding| {
            Some(hunks.get(it.path.as_ref()?)?.iter().any(|hunk| hunk.new.contains(&it.line.unwrap_or(0))))
        };
        self.findings.retain(|finding| finding.kind != Kind::Warning || is_on_a_new_line(finding) == Some(true));
        Ok(())
    }

    async fn compare(
        &mut self,
        session: &Session<'_>,
        target: &Target,
        selection: &Selection,
        failed: Vec<String>,
    ) -> Result<()> {
        let (report, trial) = (&self.report, target.at(Some(Side::Trial)));
        let base = report.fork_point.clone().unwrap_or_else(|| report.revision.base_tip.clone());
        // Arguments go only to the task that was named, and a need of it may be what failed.
        let arguments = match selection {
            Selection::Named { tasks, arguments } if *tasks == failed => arguments.clone(),
            _ => Vec::new(),
        };
        let again = Selection::Named { tasks: failed.clone(), arguments };
        let (same, on_base) = (report.again(), Request { commit: Some(base.clone()), ..report.again() });
        let (second, first) = (session.aside(), session.aside());
        let both = async {
            tokio::join!(collect::run(&second, target, &same, &again), collect::run(&first, &trial, &on_base, &again))
        };
        let (retry, old) = session.narrator.step("trying the failures again, and on the base", both).await;
        let (retry, old) = (retry?.whole()?, old?.whole()?);
        let base_recipe = if report.recipe_changed { recipe_at(target, &base).await? } else { None };

        for name in failed {
            let status = |run: &Collected| {
                run.report.tasks.iter().find(|task| task.name == name).map_or(Status::Skipped, |task| task.status)
            };
            // A task that the pull request adds fails on the base for want of its script, which proves nothing.
            let is_added = base_recipe.as_ref().is_some_and(|recipe| recipe.task(&name).is_none());
            let base_status = if is_added { Status::Skipped } else { status(&old) };
            let comparison = match (status(&retry), base_status) {
                (Status::Passed, _) => Comparison::Flaky,
                (_, Status::Failed) => Comparison::AlreadyFailing,
                (_, Status::Skipped) if !is_added => Comparison::Unknown,
                _ => Comparison::New,
            };
            let identities = |run: &Collected| {
                run.findings.iter().filter(|it| it.task == name).map(Finding::identity).collect::<Vec<_>>()
            };
            let (mut of_base, of_retry, mut tests) = (identities(&old), identities(&retry), BTreeMap::new());
            self.findings.retain(|finding| {
                if finding.task != name {
                    return true;
                }
                let identity = finding.identity();
                let is_gone =
                    finding.test.is_some() && status(&retry) == Status::Failed && !of_retry.contains(&identity);
                let own =
                    match of_base.iter().position(|other| *other == identity).filter(|_| base_status == Status::Failed)
                    {
                        _ if comparison == Comparison::Flaky || is_gone => Comparison::Flaky,
                        // Each of the base's excuses one, so a second of the same kind is still new.
                        Some(at) => (of_base.swap_remove(at), Comparison::AlreadyFailing).1,
                        None if comparison == Comparison::Unknown => Comparison::Unknown,
                        None => Comparison::New,
                    };
                tests.extend(finding.test.clone().map(|test| (test, own)));
                matches!(own, Comparison::New | Comparison::Unknown)
            });
            // A task that was red before is still made worse by a finding that the base does not have.
            let is_worse = self.findings.iter().any(|finding| finding.task == name && finding.kind != Kind::Warning);
            let comparison =
                if comparison == Comparison::AlreadyFailing && is_worse { Comparison::New } else { comparison };
            self.compared.insert(name, Compared { base_status, comparison, tests });
        }
        Ok(())
    }
}

async fn recipe_at(target: &Target, commit: &str) -> Result<Option<Recipe>> {
    let file = target.bundle.repository.mirror.read_file(commit, FILE_NAME, crate::base::document::SIZE_LIMIT).await?;
    Ok(file.and_then(|(_, bytes)| Recipe::parse(FILE_NAME, &bytes).ok()))
}

impl Collected {
    /// Itself, unless something kept the run from its end.
    pub fn whole(mut self) -> Result<Self> {
        self.report.stopped.take().map_or(Ok(self), Err)
    }
}
