//! The tools that run something. All of it happens in a sandbox that was given nothing, even writing a file.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use super::Workbench;
use super::tools::{At, RunCommand, RunTask, WriteFile};
use crate::base::{Error, Result};
use crate::bundle::Side;
use crate::git::is_workflow;
use crate::recipe::Selection;
use crate::verify::{self, Event, Request, Session, Target};

const KEPT_OUTPUT: usize = 16 << 10;
const LONGEST_COMMAND: Duration = Duration::from_mins(10);
const WRITE: &str = r#"mkdir -p "$(dirname "./$1")" && cat >"./$1""#;

/// A bundle that is in place, and how to ask for it.
pub(super) struct Spot {
    pub target: Target,
    pub request: Request,
}

/// Gives a way to get the end of all that `session` will print.
fn overhear(session: &Session<'_>) -> impl FnOnce() -> String + use<> {
    let heard = Arc::new(Mutex::new(VecDeque::new()));
    let hearing = heard.clone();
    session.tap(move |event| {
        if let Event::Output(output) = event {
            let mut kept = hearing.lock().unwrap_or_else(PoisonError::into_inner);
            kept.extend(&output.bytes[..]);
            let excess = kept.len().saturating_sub(KEPT_OUTPUT);
            kept.drain(..excess);
        }
    });
    move || {
        let mut kept = heard.lock().unwrap_or_else(PoisonError::into_inner);
        let cut = if kept.len() == KEPT_OUTPUT { "[the start is left out]\n" } else { "" };
        format!("{cut}{}", console::strip_ansi_codes(&String::from_utf8_lossy(kept.make_contiguous())))
    }
}

impl Spot {
    async fn reset(&self, session: &Session<'_>) -> Result<()> {
        Box::pin(verify::refresh(&session.aside(), &self.target, &self.request, true)).await.map(drop)
    }

    /// The exit code, unless it took too long, and the output.
    async fn shell(&self, session: &Session<'_>, words: &[&str], input: &str) -> Result<(Option<i64>, String)> {
        let aside = session.aside_reading(input.to_owned().into());
        let words: Vec<_> = ["/bin/sh", "-c"].iter().chain(words).map(ToString::to_string).collect();
        let output = overhear(&aside);
        let shell = Box::pin(verify::shell(&aside, &self.target, &self.request, &words, &[]));
        match aside.within(LONGEST_COMMAND, shell).await {
            Err(_) if aside.cancel.is_cancelled() && !session.cancel.is_cancelled() => Ok((None, output())),
            code => Ok((Some(code?), output())),
        }
    }

    pub async fn write(&self, session: &Session<'_>, path: &str, content: &str) -> Result<()> {
        match self.shell(session, &[WRITE, "write", path], content).await? {
            (Some(0), _) => Ok(()),
            (_, said) => Err(Error::usage(format!("cannot write {path}")).detail(said)),
        }
    }
}

impl Workbench {
    fn request(&self, commit: Option<&str>) -> Request {
        Request { commit: commit.map(Into::into), ..Request::at(self.revision.clone()) }
    }

    /// The model's own bundle, which keeps its edits from call to call, and none of an earlier piece of work.
    pub(super) async fn own(&mut self, session: &Session<'_>) -> Result<Spot> {
        let spot = Spot { target: self.target.clone(), request: self.request(None) };
        if !self.is_placed {
            spot.reset(session).await?;
            self.is_placed = true;
        }
        Ok(spot)
    }

    /// The second bundle, at `commit`.
    pub(super) async fn probe(&mut self, session: &Session<'_>, commit: &str) -> Result<Spot> {
        if self.target.bundle.slot.number().is_none() {
            return Err(Error::usage("in this work the base can only be read and searched"));
        }
        let spot = Spot { target: self.target.at(Some(Side::Probe)), request: self.request(Some(commit)) };
        if self.probe_at.take().as_deref() != Some(commit) {
            spot.reset(session).await?;
        }
        self.probe_at = Some(commit.into());
        Ok(spot)
    }

    async fn spot(&mut self, session: &Session<'_>, at: At) -> Result<Spot> {
        let base = self.fork_point().to_owned();
        if at == At::Head { self.own(session).await } else { self.probe(session, &base).await }
    }

    pub(super) fn selection(&self, task: &str, arguments: &[String]) -> Result<Selection> {
        if self.recipe.task(task).is_some_and(|task| task.interactive || task.serve.is_some()) {
            return Err(Error::usage(format!("`{task}` waits for a person, so it cannot be run here")));
        }
        Ok(Selection::Named { tasks: vec![task.into()], arguments: arguments.into() })
    }

    pub(super) async fn run_task(&mut self, session: &Session<'_>, call: RunTask) -> Result<String> {
        let selection = self.selection(&call.task, &call.arguments)?;
        let (Spot { target, request }, aside) = (self.spot(session, call.at).await?, session.aside());
        let output = overhear(&aside);
        let report = verify::run(&aside, &target, &request, &selection).await?;
        Ok(format!("{}\n{report}", output()))
    }

    pub(super) async fn run_command(&mut self, session: &Session<'_>, call: RunCommand) -> Result<String> {
        Ok(match self.spot(session, call.at).await?.shell(session, &[&call.command], "").await? {
            (Some(code), output) => format!("{output}\n[exit code {code}]"),
            (None, output) => format!("{output}\n[ended after ten minutes]"),
        })
    }

    pub(super) async fn write_file(&mut self, session: &Session<'_>, call: WriteFile) -> Result<String> {
        if is_workflow(call.path.as_path()) {
            return Err(Error::usage("jverify changes nothing under .github/workflows"));
        }
        self.own(session).await?.write(session, call.path.as_str(), &call.content).await?;
        self.written.insert(call.path.as_str().into(), call.content);
        Ok(format!("wrote {}", call.path))
    }
}
