//! One run, with the findings of each of its tasks, masked and placed in the repository.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use tokio::sync::watch;

use super::finding::{Finding, Kind};
use super::output::Reader;
use super::reports;
use crate::base::{Narrator, Result, disk};
use crate::bundle::WORKSPACE;
use crate::git::Tree;
use crate::recipe::{Selection, Status, Task, TaskResult};
use crate::verify::{self, Event, Mask, Report, Request, Session, Target};

pub(super) struct Collected {
    pub report: Report,
    pub findings: Vec<Finding>,
}

#[derive(Default)]
struct Heard {
    tasks: HashMap<String, Listening>,
    mask: Mask,
}

/// Reads the output of a session's one run as it comes.
pub(super) struct Listener {
    heard: Arc<Mutex<Heard>>,
    summary: watch::Receiver<Option<Report>>,
}

struct Listening {
    started: SystemTime,
    reader: Reader,
    /// What the mask is holding back of each stream.
    pending: [Vec<u8>; 2],
}

impl Heard {
    fn hear(&mut self, target: &Target, event: &Event) {
        match event {
            Event::TaskStarted { name, .. } => {
                // Only now is it known what the config copy holds.
                self.mask.add(target.secrets().unwrap_or_default());
                self.tasks.insert(
                    name.clone(),
                    Listening { started: SystemTime::now(), reader: Reader::default(), pending: Default::default() },
                );
            }
            Event::Output(output) => {
                if let Some(Listening { reader, pending, .. }) =
                    output.task.as_ref().and_then(|task| self.tasks.get_mut(&**task))
                {
                    let stream = output.stream as usize;
                    self.mask.apply(&mut pending[stream], &output.bytes, false, |bytes| reader.feed(stream, bytes));
                }
            }
            _ => {}
        }
    }
}

pub(super) async fn run(
    session: &Session<'_>,
    target: &Target,
    request: &Request,
    selection: &Selection,
) -> Result<Collected> {
    let listener = Listener::of(session, target);
    listener.collect(session, target, verify::run(session, target, request, selection).await?).await
}

impl Listener {
    pub fn of(session: &Session<'_>, target: &Target) -> Self {
        let (heard, (summed_up, summary)) = (Arc::new(Mutex::new(Heard::default())), watch::channel(None));
        let (hearing, own) = (heard.clone(), target.clone());
        session.tap(move |event| match event {
            Event::Summary(report) => drop(summed_up.send(Some(Report::clone(report)))),
            _ => hearing.lock().unwrap_or_else(PoisonError::into_inner).hear(&own, event),
        });
        Self { heard, summary }
    }

    /// Waits until the tasks are done and the run only keeps servers up, which most runs never do.
    pub async fn serving(&self) -> Option<Report> {
        self.summary
            .clone()
            .wait_for(|report| report.as_ref().is_some_and(|it| !it.servers.is_empty()))
            .await
            .ok()?
            .clone()
    }

    pub async fn collect(&self, session: &Session<'_>, target: &Target, report: Report) -> Result<Collected> {
        let Heard { mut tasks, mask } = std::mem::take(&mut *self.heard.lock().unwrap_or_else(PoisonError::into_inner));
        let (mut findings, mut tree) = (Vec::new(), None);
        for (result, task) in report.tasks.iter().filter_map(|result| Some((result, report.recipe.task(&result.name)?)))
        {
            let Some(listening) =
                tasks.remove(&task.name).filter(|_| task.serve.is_none() && result.status != Status::Skipped)
            else {
                continue;
            };
            let (mut own, last_lines) = listening.reader.finish();
            if let Some(reported) =
                reported(target, task, listening.started, &mask, &session.narrator).filter(|it| !it.is_empty())
            {
                // A report says the same as the output, and says it better.
                own.retain(|finding| {
                    reported.iter().all(|other| (other.kind == Kind::Test) != (finding.kind == Kind::Test))
                });
                own.extend(reported);
            }
            if !own.is_empty() && tree.is_none() {
                tree = Some(target.bundle.repository.mirror.tree(&report.commit).await?);
            }
            findings.extend(settle(own, last_lines, task, result, tree.as_ref().unwrap_or(&Tree::default())));
        }
        findings.iter_mut().for_each(|finding| finding.command = command(&report, &finding.task));
        Ok(Collected { report, findings })
    }
}

/// What to type, in a clone, to run `task` as `report` did.
pub(super) fn command(report: &Report, task: &str) -> String {
    let at = if report.merged_with.is_some() { " --merge" } else { "" };
    format!("jverify run {} {}{at}", report.pr.unwrap_or_default(), shlex::try_quote(task).unwrap_or_default())
}

/// The findings of the task's report, if it wrote one this time.
fn reported(
    target: &Target,
    task: &Task,
    started: SystemTime,
    mask: &Mask,
    narrator: &Narrator,
) -> Option<Vec<Finding>> {
    let (name, root) = (task.report.as_ref()?, target.bundle.checkout().work_tree);
    // File times come from a clock that lags by up to a tick.
    let since = started - std::time::Duration::from_millis(10);
    let places = [name.as_path().to_owned(), task.cwd.as_path().join(name.as_path())];
    let found = places
        .iter()
        .find_map(|place| disk::read_beneath(&root, place, reports::LARGEST).filter(|(_, written)| *written >= since));
    let read = found
        .ok_or_else(|| "it is missing, old, no plain file or over 64 MiB".to_owned())
        .and_then(|(bytes, _)| reports::read(&bytes));
    let mut findings =
        read.inspect_err(|why| narrator.warn(format!("the report {name} of {} is not used: {why}", task.name))).ok()?;
    for Finding { message, excerpt, advice, test, rule, .. } in &mut findings {
        [message, excerpt]
            .into_iter()
            .chain([advice, test, rule].into_iter().flatten())
            .for_each(|text| *text = mask.text(text));
    }
    Some(findings)
}

/// Places each finding, and keeps those that are about this repository and this result.
fn settle(findings: Vec<Finding>, last_lines: String, task: &Task, result: &TaskResult, tree: &Tree) -> Vec<Finding> {
    let mut kept: Vec<Finding> = Vec::new();
    for mut finding in findings {
        finding.path = finding.path.and_then(|path| place(&path, task.cwd.as_path(), tree));
        finding.line = finding.line.filter(|line| *line > 0 && finding.path.is_some());
        // In a task that passed, nothing was refused, whatever it printed.
        let stands = result.status == Status::Failed || finding.kind == Kind::Warning;
        // cargo says the same of a file once for each target that it belongs to.
        let is_same = |other: &Finding| {
            (&other.path, other.line, &other.message, &other.test)
                == (&finding.path, finding.line, &finding.message, &finding.test)
        };
        if stands && (finding.path.is_some() || finding.test.is_some()) && !kept.iter().any(is_same) {
            kept.push(finding);
        }
    }
    if result.status == Status::Failed && kept.iter().all(|finding| finding.kind == Kind::Warning) {
        kept.push(Finding {
            message: result.reason.clone().unwrap_or_default(),
            excerpt: last_lines,
            ..Finding::default()
        });
    }
    kept.into_iter().map(|finding| Finding { task: task.name.clone(), ..finding }).collect()
}

/// The tracked file that a tool means. Tools count from the task's folder, from the root, or from a package.
fn place(path: &str, cwd: &Path, tree: &Tree) -> Option<String> {
    let inside = Path::new(path).strip_prefix(WORKSPACE).ok();
    let (relative, cwd) = inside.map_or((Path::new(path), cwd), |inside| (inside, Path::new("")));
    let from = |folder: &Path| {
        folder.join(relative).components().try_fold(PathBuf::new(), |mut path, part| match part {
            Component::Normal(name) => Some(path.join(name)),
            Component::CurDir => Some(path),
            Component::ParentDir => path.pop().then_some(path),
            _ => None,
        })
    };
    let only_with_that_end = || {
        let end = from(Path::new("")).filter(|_| inside.is_none())?;
        let mut matching = tree.paths().filter(|file| file.starts_with(cwd) && file.ends_with(&end));
        matching.next().filter(|_| matching.next().is_none()).map(Path::to_owned)
    };
    let found = cwd.ancestors().filter_map(from).find(|file| tree.contains(file)).or_else(only_with_that_end)?;
    found.into_os_string().into_string().ok()
}
