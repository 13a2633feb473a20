//! Servers: started last, awaited, shown, and kept up until the operator quits. They are no part of the verdict.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::future::join_all;
use futures::stream::FuturesUnordered;
use serde::Serialize;
use tokio::sync::SetOnce;
use tokio_util::sync::CancellationToken;

use super::execute::{Command, Ending, Role};
use super::pages::{self, ChangedPages};
use super::preview::{self, Page};
use super::report::seconds;
use super::steps::Ledger;
use super::workspace::Workspace;
use super::{Event, Report};
use crate::base::{Error, Result};
use crate::bundle::{Attached, Lease};
use crate::recipe::{Plan, Route, Serve, Status, Step, Task, TaskResult};
use crate::sandbox::Relay;

const READY_TIMEOUT: Duration = Duration::from_mins(5);
const POLL: Duration = Duration::from_millis(40);

/// As JSON it is a contract with users' scripts.
#[derive(Clone, Debug, Serialize)]
pub struct Served {
    pub name: String,
    /// `None` where it never answered.
    pub url: Option<String>,
    pub pages: Vec<Page>,
}

pub(super) struct Server<'a> {
    workspace: &'a Workspace<'a>,
    step: &'a Step,
    task: &'a Task,
    serve: &'a Serve,
    relay: Relay,
    pages: ChangedPages,
    stop: CancellationToken,
    /// `None` where it was told to stop.
    ended: SetOnce<Result<Option<Ending>>>,
    last_output: Mutex<Vec<u8>>,
}

impl<'a> Server<'a> {
    /// The servers of `plan` that can start, each with what [`Self::run`] needs. The others go into `report`.
    pub async fn prepare_all(
        workspace: &'a Workspace<'a>,
        plan: &'a Plan,
        ledger: &Ledger,
        report: &mut Report,
    ) -> (Vec<Self>, Vec<Lease>) {
        let mut prepared = Vec::new();
        for step in &plan.steps {
            let task = &workspace.placed.inspection.recipe.tasks[step.task];
            let Some(serve) = &task.serve else { continue };
            let skipped = match workspace.obstacle(plan, step, ledger, report) {
                Some(skipped) => skipped,
                None => match Self::prepare(workspace, step, task, serve).await {
                    Ok(server) => {
                        prepared.push(server);
                        continue;
                    }
                    Err(error) => report.stop(&task.name, workspace.placed.session.blame(error)),
                },
            };
            report.add(skipped);
        }
        prepared.into_iter().unzip()
    }

    async fn prepare(
        workspace: &'a Workspace<'a>,
        step: &'a Step,
        task: &'a Task,
        serve: &'a Serve,
    ) -> Result<(Self, Lease)> {
        let (placed, port) = (&workspace.placed, serve.ready.port);
        workspace.start_services(task).await?;
        let pages = pages::changed(&placed.target.bundle.repository.mirror, &placed.inspection, serve).await?;
        let lease = placed.target.bundle.lease(Attached::Server, &workspace.container).await?;
        let relay = Relay::open(&workspace.container, port, &lease.mark).await?;
        // Its answers would pass for this server's.
        if relay.is_answered().await? {
            lease.release();
            return Err(Error::busy(format!("something in the sandbox already listens on port {port}"))
                .hint("quit that server, or end it with `jverify refresh`"));
        }
        let stop = placed.session.cancel.child_token();
        Ok((
            Self {
                workspace,
                step,
                task,
                serve,
                relay,
                pages,
                stop,
                ended: SetOnce::new(),
                last_output: Mutex::default(),
            },
            lease,
        ))
    }

    /// Runs until it exits, or is stopped.
    pub async fn run(&self, lease: Lease) {
        let (session, step) = (self.workspace.placed.session, self.step);
        session.emit(Event::TaskStarted { name: self.task.name.clone(), command: step.shown(self.task) });
        let role = Role::Server { stop: &self.stop, last_output: &self.last_output };
        let ending = self.workspace.execute(lease, Command { role, ..self.workspace.command(self.task, step) }).await;
        let _ = self.ended.set(match ending {
            Err(_) if self.stop.is_cancelled() => Ok(None),
            ending => ending.map(Some),
        });
    }

    /// Puts each server's start in `report`, and says whether all are ready. If one is not, all are stopped.
    pub async fn await_all(servers: &[Self], report: &mut Report) -> bool {
        let mut starts: FuturesUnordered<_> =
            servers.iter().map(async |server| (server, server.until_ready().await)).collect();
        let mut are_ready = true;
        while let Some((server, start)) = starts.next().await {
            let result = start.unwrap_or_else(|error| report.stop(&server.task.name, error));
            are_ready &= result.status == Status::Passed && report.stopped.is_none();
            if !are_ready {
                servers.iter().for_each(|server| server.stop.cancel());
            }
            server.workspace.placed.session.emit(Event::TaskEnded(result.clone()));
            report.add(result);
        }
        if !are_ready {
            // Their last output belongs before the summary.
            join_all(servers.iter().map(|server| server.ended.wait())).await;
        }
        are_ready
    }

    /// Waits for its first HTTP answer, whatever the status.
    async fn until_ready(&self) -> Result<TaskResult> {
        let (session, started) = (self.workspace.placed.session, Instant::now());
        let timeout = self.task.timeout.unwrap_or(READY_TIMEOUT);
        let answer = async {
            while preview::ask(self.relay.port, &self.serve.ready.target).await.is_none() {
                tokio::time::sleep(POLL).await;
            }
        };
        let (status, exit_code, reason) = tokio::select! {
            biased;
            () = session.cancel.cancelled() => return Err(Error::interrupted()),
            ended = self.ended.wait() => match ended.clone()? {
                Some(Ending::Exited { code, .. }) => {
                    (Status::Failed, Some(code), format!("exited with code {code} before it answered{}", self.last_words()))
                }
                Some(Ending::Breached(breach)) => (Status::Failed, None, breach.into_reason()?),
                _ => (Status::Skipped, None, "another server did not start".into()),
            },
            () = answer => (Status::Passed, None, format!("answers at {}", preview::url(self.relay.port, &Route::root()))),
            () = tokio::time::sleep(timeout) => {
                let (port, waited) = (self.serve.ready.port, humantime::format_duration(timeout));
                (Status::Failed, None, format!("timed out: no answer on port {port} within {waited}{}", self.last_words()))
            }
        };
        Ok(TaskResult {
            name: self.task.name.clone(),
            status,
            exit_code,
            seconds: seconds(started.elapsed()),
            reason: Some(reason),
        })
    }

    fn last_words(&self) -> String {
        let output = self.last_output.lock().unwrap_or_else(PoisonError::into_inner);
        let text = console::strip_ansi_codes(&String::from_utf8_lossy(&output)).into_owned();
        text.lines()
            .rfind(|line| !line.trim().is_empty())
            .map(|line| format!("; it last said: {}", line.trim()))
            .unwrap_or_default()
    }

    /// Shows its pages.
    pub async fn show(&self, is_ready: bool) -> Served {
        let (session, port, name) = (self.workspace.placed.session, self.relay.port, self.task.name.clone());
        if !is_ready {
            return Served { name, url: None, pages: Vec::new() };
        }
        if port != self.serve.ready.port {
            session
                .narrator
                .note(format!("port {} is taken on this machine, so {name} is on {port}", self.serve.ready.port));
        }
        let root = self.serve.route_from.as_ref().and_then(|routes| routes.base.clone()).unwrap_or_else(Route::root);
        let pages = self.stop.run_until_cancelled(preview::show(session, port, &self.pages, &root)).await;
        Served { name, url: Some(preview::url(port, &root)), pages: pages.unwrap_or_default() }
    }

    /// Waits until every one of `servers` that is up has ended, and says so of each that ends unasked.
    pub async fn keep_up(servers: &[Self]) {
        let up: Vec<_> = servers.iter().filter(|server| !server.stop.is_cancelled()).collect();
        let Some(first) = up.first() else { return };
        let narrator = &first.workspace.placed.session.narrator;
        first.workspace.placed.session.emit(Event::Serving);
        let watch = async |server: &&Self| match server.ended.wait().await {
            Ok(Some(Ending::Exited { code, .. })) => {
                narrator.warn(format!("{} exited with code {code}", server.task.name))
            }
            Ok(Some(Ending::Breached(breach))) => narrator.warn(format!("{} {breach}", server.task.name)),
            Err(_) => narrator.note(format!("{} ended with its container", server.task.name)),
            Ok(_) => {}
        };
        join_all(up.iter().map(watch)).await;
    }
}
