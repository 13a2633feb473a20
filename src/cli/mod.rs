//! The command line. It alone knows of stdio, signals and exit codes, and it holds no rules.

mod arguments;
mod background;
mod browser;
mod commands;
mod exit;
mod front;
mod printer;
mod terminal;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use self::exit::Exit;
use crate::base::Result;
use crate::verify::Context;

const EXIT_CODES: &str = "\
Exit codes:
  0 passed   1 a task failed   2 bad usage, settings or recipe   3 no verdict
  4 the PR is busy   5 nothing ran   130 interrupted";

/// Run a repository's own recipe on a pull request, in a disposable container
#[derive(Parser)]
#[command(version, after_help = EXIT_CODES)]
struct Cli {
    #[command(flatten)]
    global: arguments::Global,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    Console(commands::console::Console),
    Run(commands::run::Run),
    Build(commands::run::Build),
    Shell(commands::shell::Shell),
    Tasks(commands::tasks::Tasks),
    Diff(commands::diff::Diff),
    Prove(commands::prove::Prove),
    Review(commands::review::Review),
    Refresh(commands::refresh::Refresh),
    Status(commands::status::Status),
    Logs(commands::logs::Logs),
    Path(commands::path::Path),
    Clean(commands::clean::Clean),
    Warm(commands::warm::Warm),
    Bot(commands::bot::Bot),
    Mcp(commands::mcp::Mcp),
    #[command(hide = true)]
    Background(background::Background),
}

pub fn main() -> ExitCode {
    let Cli { global, command } = Cli::parse();
    terminal::restore_on_panic();
    let outcome = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()
        .map_err(Into::into)
        .and_then(|runtime| {
            let outcome = runtime.block_on(dispatch(command.unwrap_or(Command::Console(Default::default())), &global));
            // What is still under way, such as a credential helper that never answered, is of no more use.
            runtime.shutdown_background();
            outcome
        });
    outcome.unwrap_or_else(|error| exit::fail(&error, global.json, None)).into()
}

async fn dispatch(command: Command, global: &arguments::Global) -> Result<Exit> {
    let mut context = Context::from_environment()?;
    context.debug = global.debug;
    let context = &context;
    let exit = match command {
        Command::Console(console) => console.execute(context, global).await,
        Command::Run(run) => run.execute(context, global).await,
        Command::Build(build) => build.execute(context, global).await,
        Command::Shell(shell) => shell.execute(context, global).await,
        Command::Tasks(tasks) => tasks.execute(context, global).await,
        Command::Diff(diff) => diff.execute(context, global).await,
        Command::Prove(prove) => prove.execute(context, global).await,
        Command::Review(review) => review.execute(context, global).await,
        Command::Refresh(refresh) => refresh.execute(context, global).await,
        Command::Status(status) => status.execute(context, global).await,
        Command::Logs(logs) => logs.execute(context, global).await,
        Command::Path(path) => path.execute(context, global).await,
        Command::Clean(clean) => clean.execute(context, global).await,
        Command::Warm(warm) => warm.execute(context, global).await,
        Command::Bot(bot) => Box::pin(bot.execute(context, global)).await,
        Command::Mcp(mcp) => mcp.execute(context, global).await,
        Command::Background(work) => return work.execute(context, global).await,
    };
    // What cannot be freed now is tried again after the next command.
    let _ = background::empty_trash(context).await;
    exit
}
