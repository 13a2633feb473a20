use clap::Args;

use crate::base::{Result, text};
use crate::cli::arguments::{Checkout, Following, Global, ResultFiles};
use crate::cli::background;
use crate::cli::exit::{self, Exit};
use crate::cli::front::in_session;
use crate::recipe::{Selection, Verdict};
use crate::review::{self, Evidence};
use crate::verify::{self, Context, Report, Session};

/// Run tasks on a pull request: the named ones, or else those that its changes concern
#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pull: Checkout,
    /// The tasks to run, after all that they need
    #[arg(value_name = "TASK")]
    tasks: Vec<String>,
    /// Run every task, relevant or not
    #[arg(long, conflicts_with_all = ["tasks", "arguments"])]
    all: bool,
    /// Given word for word to the one named task
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<String>,
    #[command(flatten)]
    options: Options,
}

/// Run the recipe's build set on a pull request
#[derive(Args)]
pub struct Build {
    #[command(flatten)]
    pull: Checkout,
    #[command(flatten)]
    options: Options,
}

impl Run {
    pub async fn execute(self, context: &Context, global: &Global) -> Result<Exit> {
        let selection = match self.tasks.is_empty() && self.arguments.is_empty() {
            true if self.all => Selection::All,
            true => Selection::Relevant,
            false => Selection::Named { tasks: self.tasks, arguments: self.arguments },
        };
        run(context, global, &self.pull, self.options, selection).await
    }
}

impl Build {
    pub async fn execute(self, context: &Context, global: &Global) -> Result<Exit> {
        run(context, global, &self.pull, self.options, Selection::BuildSet).await
    }
}

#[derive(Args)]
struct Options {
    /// Try each failure again and on the base, and say whether it is new, already failing or flaky
    #[arg(long)]
    compare: bool,
    #[command(flatten)]
    files: ResultFiles,
    #[command(flatten)]
    following: Following,
}

async fn run(
    context: &Context,
    global: &Global,
    pull: &Checkout,
    options: Options,
    selection: Selection,
) -> Result<Exit> {
    let Options { compare, files, following } = options;
    let (target, request) = (pull.target(context, global).await?, following.request());
    let finish = |report: &Report, document| {
        keep_up(context, report);
        let exit = conclude(report, &document, global);
        if exit == Verdict::None.into() {
            exit::print_hint(match selection {
                Selection::BuildSet => "the recipe has no build set; mark its tasks with `build = true`",
                _ => "name a task to run it all the same, or run every one with --all",
            });
        }
        exit
    };
    if !compare && !files.are_wanted() {
        let conclude = |report| finish(&report, serde_json::json!(report));
        return in_session(
            context,
            global,
            async |session| verify::run(session, &target, &request, &selection).await,
            conclude,
        )
        .await;
    }
    let conclude = |mut evidence: Evidence| {
        evidence.report.stopped = files.write(&evidence).err().or(evidence.report.stopped.take());
        finish(&evidence.report, evidence.json())
    };
    let examine = async |session: &Session<'_>| {
        let show =
            |evidence: &Evidence| evidence.lines().iter().for_each(|line| session.narrator.note(text::printable(line)));
        review::examine(session, &target, &request, &selection, compare, show).await
    };
    in_session(context, global, examine, conclude).await
}

pub fn keep_up(context: &Context, report: &Report) {
    if let Some(note) = report.upkeep.as_ref().and_then(|upkeep| background::start(context, upkeep)) {
        exit::narrate(&text::printable(&note));
    }
}

pub fn conclude(report: &Report, document: &impl serde::Serialize, global: &Global) -> Exit {
    if global.json {
        exit::print_json(document, report.stopped.as_ref());
    }
    match (&report.stopped, report.verdict) {
        (Some(error), _) => exit::print_error(error),
        _ if report.has_failed_server() => Verdict::Failed.into(),
        (None, Verdict::None) if !report.servers.is_empty() => Exit::SUCCESS,
        (None, verdict) => verdict.into(),
    }
}
