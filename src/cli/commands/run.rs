use clap::Args;

use crate::base::{Result, text};
use crate::cli::arguments::{Following, Global, Pull};
use crate::cli::background;
use crate::cli::exit::{self, Exit};
use crate::cli::front::in_session;
use crate::recipe::{Selection, Verdict};
use crate::verify::{self, Context, Report};

/// Run tasks on a pull request: the named ones, or else those that its changes concern
#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pull: Pull,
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
    following: Following,
}

/// Run the recipe's build set on a pull request
#[derive(Args)]
pub struct Build {
    #[command(flatten)]
    pull: Pull,
    #[command(flatten)]
    following: Following,
}

impl Run {
    pub async fn execute(self, context: &Context, global: &Global) -> Result<Exit> {
        let selection = match self.tasks.is_empty() && self.arguments.is_empty() {
            true if self.all => Selection::All,
            true => Selection::Relevant,
            false => Selection::Named { tasks: self.tasks, arguments: self.arguments },
        };
        run(context, global, &self.pull, self.following, selection).await
    }
}

impl Build {
    pub async fn execute(self, context: &Context, global: &Global) -> Result<Exit> {
        run(context, global, &self.pull, self.following, Selection::BuildSet).await
    }
}

async fn run(
    context: &Context,
    global: &Global,
    pull: &Pull,
    following: Following,
    selection: Selection,
) -> Result<Exit> {
    let (target, request) = (pull.target(context, global).await?, following.request());
    let finish = |report: Report| {
        if let Some(note) = report.upkeep.as_ref().and_then(|upkeep| background::start(context, upkeep)) {
            exit::narrate(&text::printable(&note));
        }
        let exit = conclude(&report, global);
        if exit == Verdict::None.into() {
            exit::print_hint(match selection {
                Selection::BuildSet => "the recipe has no build set; mark its tasks with `build = true`",
                _ => "name a task to run it all the same, or run every one with --all",
            });
        }
        exit
    };
    in_session(context, global, async |session| verify::run(session, &target, &request, &selection).await, finish).await
}

pub fn conclude(report: &Report, global: &Global) -> Exit {
    if global.json {
        exit::print_json(report, report.stopped.as_ref());
    }
    match (&report.stopped, report.verdict) {
        (Some(error), _) => exit::print_error(error),
        _ if report.has_failed_server() => Verdict::Failed.into(),
        (None, Verdict::None) if !report.servers.is_empty() => Exit::SUCCESS,
        (None, verdict) => verdict.into(),
    }
}
