//! Runs the steps of a plan in a workspace, and judges them.

use std::time::{Instant, SystemTime};

use super::execute::{Command, Ending};
use super::report::seconds;
use super::workspace::Workspace;
use super::{Event, Report};
use crate::base::{Error, Result, digest, disk, text};
use crate::bundle::{Attached, History, Hold, LastRun, Origin, WORKSPACE};
use crate::recipe::{Plan, Status, Step, Task, TaskResult, Verdict};

/// With less than this left, a task that failed may have failed for that.
const FULL_DISK: u64 = 4 << 20;

impl Workspace<'_> {
    pub async fn run_plan(&self, hold: &Hold, plan: &Plan, report: &mut Report) -> Result<()> {
        let (bundle, placement) = (&self.placed.target.bundle, &self.placed.placement);
        let mut history = bundle.history(Some(placement))?;
        let edits = bundle.edits(&placement.cache_folders).await?;
        let edited = bundle.unexcused(&edits, &history);

        let (mut results, stopped) = self.run_steps(plan, &mut history).await;
        report.stopped = stopped.or_else(|| self.doubt(&results));
        report.verdict = if report.stopped.is_some() { Verdict::None } else { Verdict::of(&results) };
        report.edited = !edited.is_empty();
        if let Origin::Warm { commit, .. } = &placement.origin {
            report.warm_base = Some(commit.clone());
        }
        report.image = Some(placement.image_name.clone());
        report.missing.clone_from(&placement.missing);
        results.append(&mut report.tasks);
        report.tasks = results;

        // The verdict stands whatever becomes of this. Without it, the next one only says `edited` too readily.
        // While a shell is attached, a new file is as likely to be the operator's.
        if let (Ok(after), false) = (bundle.edits(&placement.cache_folders).await, bundle.has_shell()) {
            bundle.excuse(&edited, &after, &mut history);
        }
        let Report { run_id, head, edited, verdict, tasks, .. } = report.clone();
        history.last_run = Some(LastRun { run_id, head, edited, verdict, tasks, ended_at: SystemTime::now() });
        if let Err(error) = bundle.store_history(hold, &history) {
            self.placed.session.narrator.warn(format!("the result could not be stored: {}", error.message));
        }
        Ok(())
    }

    /// A result for every step, and what stopped the run, if anything did.
    async fn run_steps(&self, plan: &Plan, history: &mut History) -> (Vec<TaskResult>, Option<Error>) {
        let (session, recipe) = (self.placed.session, &self.placed.inspection.recipe);
        let (mut results, mut unmet, mut stopped) = (Vec::new(), Vec::new(), None::<Error>);
        for step in &plan.steps {
            let task = &recipe.tasks[step.task];
            let once = digest::of([
                &self.container.life,
                &format!("{:?}", (&task.name, &task.run, &task.cwd, &task.env, &recipe.env)),
            ]);
            let obstacle =
                stopped.as_ref().map(|_| "the run stopped".into()).or_else(|| plan.obstacle(recipe, step, &unmet));
            let result = if let Some(reason) = obstacle {
                unmet.push(step.task);
                TaskResult::skipped(&task.name, reason)
            } else if task.once && !step.chosen && history.done_once.contains(&once) {
                TaskResult::skipped(&task.name, "already ran in this container")
            } else if task.serve.is_some() {
                TaskResult::skipped(&task.name, "servers cannot be started yet")
            } else {
                let result = self.run_step(task, step).await.unwrap_or_else(|error| {
                    TaskResult::skipped(
                        &task.name,
                        format!("did not finish: {}", stopped.insert(session.blame(error)).message),
                    )
                });
                session.emit(Event::TaskEnded(result.clone()));
                if result.status != Status::Passed {
                    unmet.push(step.task);
                    history.done_once.remove(&once);
                } else if task.once {
                    history.done_once.insert(once);
                }
                result
            };
            results.push(result);
        }
        (results, stopped)
    }

    async fn run_step(&self, task: &Task, step: &Step) -> Result<TaskResult> {
        let (session, target) = (self.placed.session, self.placed.target);
        if session.cancel.is_cancelled() {
            return Err(Error::interrupted());
        }
        session.emit(Event::TaskStarted { name: task.name.clone(), command: step.shown(task) });
        let is_watched = task.interactive || session.terminal.is_some();
        let timeout = task.timeout.or((!is_watched).then_some(target.settings.limits.timeout));
        let command = Command { timeout, ..self.command(task, step) };

        let started = Instant::now();
        let ending = self.execute(target.bundle.lease(Attached::Task, &self.container).await?, command).await?;
        let seconds = seconds(started.elapsed());
        let (exit_code, reason) = match ending {
            Ending::Exited { code: 0, .. } => (Some(0), None),
            Ending::Exited { code: 130, saw_ctrl_c: true } => return Err(Error::interrupted()),
            Ending::Exited { code: 137, .. }
                if self.container.state().await?.is_some_and(|state| state.ran_out_of_memory) =>
            {
                (Some(137), Some("killed at the memory limit".into()))
            }
            Ending::Exited { code, .. } => (Some(code), Some(format!("exit code {code}"))),
            Ending::TimedOut => {
                (None, timeout.map(|limit| format!("timed out after {}", humantime::format_duration(limit))))
            }
        };
        let status = if exit_code == Some(0) { Status::Passed } else { Status::Failed };
        if status == Status::Failed && disk::free_space(&target.bundle.dir)? < FULL_DISK {
            return Err(std::io::Error::new(std::io::ErrorKind::StorageFull, "the disk is full").into());
        }
        Ok(TaskResult { name: task.name.clone(), status, exit_code, seconds, reason })
    }

    pub fn command(&self, task: &Task, step: &Step) -> Command {
        let shell = ["/bin/sh", "-c", &step.script, &task.name].map(str::to_owned);
        Command {
            words: [&shell, &step.arguments[..]].concat(),
            folder: task.cwd.under(WORKSPACE),
            env: self.environment(Some(task)),
            interactive: task.interactive,
            timeout: None,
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
