//! Runs the steps of a plan in a workspace, and judges them.

use std::path::PathBuf;
use std::time::{Instant, SystemTime};

use super::execute::{Command, Ending, Role};
use super::guard::{Breach, Guard};
use super::report::seconds;
use super::workspace::Workspace;
use super::{Event, Report};
use crate::base::{Error, ErrorKind, Result, digest, text};
use crate::bundle::{Attached, History, Hold, LastRun, Side, WORKSPACE};
use crate::recipe::{Plan, Status, Step, Task, TaskId, TaskResult, Verdict};

/// What a run knows of its bundle until it is settled.
pub(super) struct Ledger {
    history: History,
    /// The operator's edits, as the run began.
    edited: Vec<PathBuf>,
    /// The tasks that failed, or were skipped for another's failure.
    unmet: Vec<TaskId>,
    /// The task that cost the run its container.
    wrecker: Option<String>,
}

impl Workspace<'_> {
    /// Runs all but the servers, and puts the verdict in `report`.
    pub async fn run_tasks(&self, plan: &Plan, report: &mut Report) -> Result<Ledger> {
        let (bundle, placement) = (&self.placed.target.bundle, &self.placed.placement);
        let (history, edits) = (bundle.history(Some(placement))?, bundle.edits(&placement.cache_folders).await?);
        let edited = bundle.unexcused(&edits, &history).into_iter().map(Into::into).collect();
        let mut ledger = Ledger { history, edited, unmet: Vec::new(), wrecker: None };
        report.placed_at(placement, !ledger.edited.is_empty());

        let tasks = &self.placed.inspection.recipe.tasks;
        for step in plan.steps.iter().filter(|step| tasks[step.task].serve.is_none()) {
            let task = &tasks[step.task];
            let (result, is_met) = match self.obstacle(plan, step, &ledger, report) {
                Some(skipped) => (skipped, false),
                None => match self.run_unless_done(task, step, &mut ledger).await {
                    Ok(result) => (result.clone(), result.status != Status::Failed),
                    Err(error) => (report.stop(&task.name, self.placed.session.blame(error)), false),
                },
            };
            ledger.unmet.extend((!is_met).then_some(step.task));
            self.placed.session.emit(Event::TaskEnded(result.clone()));
            report.add(result);
        }
        report.stopped = report.stopped.take().or_else(|| self.doubt(&report.tasks));
        report.verdict = if report.stopped.is_some() { Verdict::None } else { Verdict::of(&report.tasks) };
        Ok(ledger)
    }

    /// The result of `step`, where what came before keeps it from running.
    pub fn obstacle(&self, plan: &Plan, step: &Step, ledger: &Ledger, report: &Report) -> Option<TaskResult> {
        let recipe = &self.placed.inspection.recipe;
        let stopped = report.stopped.as_ref().map(|_| "the run stopped".into());
        let stopped =
            stopped.or(ledger.wrecker.as_ref().map(|task| format!("the container was removed to end {task}")));
        Some(TaskResult::skipped(
            &recipe.tasks[step.task].name,
            stopped.or_else(|| plan.obstacle(recipe, step, &ledger.unmet))?,
        ))
    }

    /// Stores what the tasks left, and `report` as the last run. The verdict stands whatever becomes of this.
    pub async fn settle(&self, hold: &Hold, mut ledger: Ledger, report: Option<&Report>) {
        let bundle = &self.placed.target.bundle;
        // While a shell is attached, a new file is as likely to be the operator's.
        if let (Ok(after), false) = (bundle.additions(&self.placed.placement.cache_folders).await, bundle.has_shell()) {
            bundle.excuse(&ledger.edited, &after, &mut ledger.history);
        }
        let mut stored = Ok(());
        if let Some(Report { run_id, head, edited, verdict, tasks, pr, revision, .. }) = report.cloned() {
            if verdict != Verdict::None && bundle.slot.side() != Some(Side::Base) {
                stored = bundle.repository.record_verified(pr.unwrap_or_default(), &revision);
            }
            ledger.history.last_run =
                Some(LastRun { run_id, head, edited, verdict, tasks, ended_at: SystemTime::now() });
        }
        if let Err(error) = stored.and(bundle.store_history(hold, &ledger.history)) {
            self.placed.session.narrator.warn(format!("the result could not be stored: {}", error.message));
        }
    }

    async fn run_unless_done(&self, task: &Task, step: &Step, ledger: &mut Ledger) -> Result<TaskResult> {
        // What a `once` task did to a service is gone with that service's container.
        let lives = (&self.container.life, self.start_services(task).await?);
        let once = digest::of([format!(
            "{:?}",
            (lives, &task.name, &task.run, &task.cwd, &task.env, &self.placed.inspection.recipe.env)
        )]);
        if task.once && !step.chosen && ledger.history.done_once.contains(&once) {
            return Ok(TaskResult::skipped(&task.name, "already ran in this container"));
        }
        ledger.history.done_once.remove(&once);
        let result = self.run_step(task, step, ledger).await?;
        ledger.history.done_once.extend((task.once && result.status == Status::Passed).then_some(once));
        Ok(result)
    }

    async fn run_step(&self, task: &Task, step: &Step, ledger: &mut Ledger) -> Result<TaskResult> {
        let (session, target) = (self.placed.session, self.placed.target);
        if session.cancel.is_cancelled() {
            return Err(Error::interrupted());
        }
        session.emit(Event::TaskStarted { name: task.name.clone(), command: step.shown(task) });
        let is_watched = task.interactive || session.terminal.is_some();
        let timeout = task.timeout.or((!is_watched).then_some(target.settings.limits.timeout));
        let command = Command { timeout, ..self.command(task, step) };

        let started = Instant::now();
        let ending = match self.execute(target.bundle.lease(Attached::Task, &self.container).await?, command).await {
            // With no process to spare, a container cannot even be asked how a command ended.
            Err(error) if error.kind == ErrorKind::NoVerdict => {
                Ending::Breached(self.lack_of_processes().await.ok_or(error)?)
            }
            ending => ending?,
        };
        let seconds = seconds(started.elapsed());
        let (exit_code, breach, reason) = match ending {
            Ending::Exited { code: 0, .. } => (Some(0), None, None),
            Ending::Exited { code: 130, saw_ctrl_c: true } => return Err(Error::interrupted()),
            Ending::Exited { code, .. } => {
                (Some(code), self.inquest(&mut ledger.history).await?, Some(format!("exit code {code}")))
            }
            Ending::Breached(breach) => (None, Some(breach), None),
            Ending::TimedOut => {
                let setting = if task.timeout.is_none() { " (limits.timeout)" } else { "" };
                (
                    None,
                    None,
                    timeout.map(|limit| format!("timed out after {}{setting}", humantime::format_duration(limit))),
                )
            }
        };
        if breach.as_ref().is_some_and(Breach::takes_the_sandbox) {
            self.placed.engine.remove(&target.bundle.owner()).await?;
            ledger.wrecker = Some(task.name.clone());
        }
        let reason = breach.map(Breach::into_reason).transpose()?.or(reason);
        let status = if exit_code == Some(0) { Status::Passed } else { Status::Failed };
        Ok(TaskResult { name: task.name.clone(), status, exit_code, seconds, reason })
    }

    pub fn command(&self, task: &Task, step: &Step) -> Command<'static> {
        let shell = ["/bin/sh", "-c", &step.script, &task.name].map(str::to_owned);
        Command {
            task: Some(task.name.as_str().into()),
            words: [&shell, &step.arguments[..]].concat(),
            folder: task.cwd.under(WORKSPACE),
            env: self.environment(Some(task)),
            interactive: task.interactive,
            timeout: None,
            guard: Guard::Whole,
            role: Role::Foreground,
        }
    }

    /// A failure in a checkout that jverify could not complete may be jverify's own.
    fn doubt(&self, results: &[TaskResult]) -> Option<Error> {
        let missing = &self.placed.placement.missing;
        (Verdict::of(results) == Verdict::Failed && !missing.is_empty()).then(|| {
            Error::no_verdict("a task failed, but in a checkout that is not whole")
                .detail(text::list(missing))
                .hint("make these reachable, then `jverify refresh`")
        })
    }
}
