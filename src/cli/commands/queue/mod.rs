mod table;

use std::num::NonZeroUsize;
use std::sync::Arc;

use clap::{ArgGroup, Args};
use serde_json::{Value, json};

use self::table::Table;
use crate::base::{Error, ErrorKind, Result};
use crate::bundle::{Side, Slot};
use crate::cli::arguments::{Following, Global};
use crate::cli::exit::{self, Exit};
use crate::cli::front::on_signals;
use crate::git::PullReference;
use crate::github::Filter;
use crate::recipe::{Selection, Verdict};
use crate::verify::{self, Context, Report, Session, Target, lookup};

/// Verify many pull requests, a few at a time, after warming their base
#[derive(Args)]
#[command(group(ArgGroup::new("which").required(true).multiple(true)))]
pub struct Queue {
    /// The pull requests, each as for `run`
    #[arg(value_name = "PR", group = "which")]
    pulls: Vec<PullReference>,
    /// Every open one
    #[arg(long, group = "which")]
    open: bool,
    /// The open ones that ask you, by name, for a review
    #[arg(long, group = "which")]
    review_requested: bool,
    /// The open ones that have this label, and any other that is given
    #[arg(long = "label", value_name = "LABEL", group = "which")]
    labels: Vec<String>,
    /// How many to verify at once
    #[arg(short, long, value_name = "N", default_value = "2")]
    jobs: NonZeroUsize,
    /// Run every task, relevant or not
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    following: Following,
}

impl Queue {
    pub async fn execute(self, context: &Context, global: &Global) -> Result<Exit> {
        let targets = self.targets(context, global).await?;
        let table = Arc::new(Table::new(&targets));
        let selection = if self.all { Selection::All } else { Selection::Relevant };
        let queue = verify::Queue { targets, request: self.following.request(), selection, jobs: self.jobs.get() };
        let (narrated, told) = (table.clone(), table.clone());
        let mut session = Session::unattended(context, move |narration| narrated.narrate(narration));
        session.cancel = on_signals()?;
        let outcomes = Box::pin(verify::queue(&session, &queue, move |at, turn| told.tell(at, turn))).await;

        table.summarize(&outcomes, global.json);
        if global.json {
            let documents = queue.targets.iter().zip(&outcomes).map(|(target, outcome)| document(target, outcome));
            exit::print(&format!("{:#}", Value::from_iter(documents)));
        }
        let has = |verdict| outcomes.iter().flatten().any(|report| report.verdict == verdict);
        Ok(match () {
            _ if session.cancel.is_cancelled() => ErrorKind::Interrupted.into(),
            _ if has(Verdict::Failed) => Verdict::Failed.into(),
            _ if let Some(error) = outcomes.iter().find_map(error_of) => error.kind.into(),
            _ if has(Verdict::Passed) => Exit::SUCCESS,
            _ => Verdict::None.into(),
        })
    }

    async fn targets(&self, context: &Context, global: &Global) -> Result<Vec<Target>> {
        let mut targets = Vec::new();
        for pull in &self.pulls {
            targets.push(context.target(pull, global.repository()).await?);
        }
        if self.open || self.review_requested || !self.labels.is_empty() {
            let repository = context.repository(global.repository()).await?;
            let filter = Filter { labels: self.labels.clone(), review_requested: self.review_requested };
            let elsewhere = || {
                Error::usage(format!("only GitHub can list the open PRs of {}", repository.name()))
                    .hint("name them by number")
            };
            let pulls = lookup::open_pulls(&repository, &filter).await.ok_or_else(elsewhere)??;
            targets.extend(pulls.iter().rev().map(|pull| context.target_in(&repository, Slot::Pull(pull.number))));
        }
        let mut seen = std::collections::HashSet::new();
        targets.retain(|target| seen.insert(target.bundle.dir.clone()));
        Ok(targets.iter().map(|target| target.at(target.settings.merge.then_some(Side::Merge))).collect())
    }
}

fn error_of(outcome: &Result<Report>) -> Option<&Error> {
    outcome.as_ref().map_or_else(Some, |report| report.stopped.as_ref())
}

fn document(target: &Target, outcome: &Result<Report>) -> Value {
    let (pr, repository) = (target.bundle.slot.number(), target.bundle.repository.name());
    match outcome {
        Ok(report) => exit::with_error(report, error_of(outcome)),
        Err(error) => exit::with_error(
            &json!({ "repository": repository, "pr": pr, "verdict": Verdict::None, "tasks": [] }),
            Some(error),
        ),
    }
}
