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

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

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
    Init(commands::init::Init),
    Console(commands::console::Console),
    Run(commands::run::Run),
    Build(commands::run::Build),
    Shell(commands::shell::Shell),
    Tasks(commands::tasks::Tasks),
    Diff(commands::diff::Diff),
    Prove(commands::prove::Prove),
    Review(commands::review::Review),
    Queue(commands::queue::Queue),
    Refresh(commands::refresh::Refresh),
    Status(commands::status::Status),
    Logs(commands::logs::Logs),
    Path(commands::path::Path),
    Clean(commands::clean::Clean),
    Warm(commands::warm::Warm),
    Bot(commands::bot::Bot),
    Mcp(commands::mcp::Mcp),
    Doctor(commands::doctor::Doctor),
    Completions(commands::manual::Completions),
    Man(commands::manual::Man),
    #[command(hide = true)]
    Background(background::Background),
}

pub fn main() -> ExitCode {
    let is_extension =
        std::env::args_os().next().is_some_and(|name| std::path::Path::new(&name).ends_with("gh-jverify"));
    let matches = Cli::command().bin_name(if is_extension { "gh jverify" } else { "jverify" }).get_matches();
    let Cli { global, command } = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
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
    // Some commands must work where there is no home, or the settings are wrong.
    let mut known = None;
    macro_rules! in_context {
        ($command:expr) => {{
            let context = known.insert(Context::from_environment()?);
            context.debug = global.debug;
            context.vouch_later = background::vouch_for;
            Box::pin($command.execute(context, global)).await
        }};
    }
    let exit = match command {
        Command::Init(init) => in_context!(init),
        Command::Console(console) => in_context!(console),
        Command::Run(run) => in_context!(run),
        Command::Build(build) => in_context!(build),
        Command::Shell(shell) => in_context!(shell),
        Command::Tasks(tasks) => in_context!(tasks),
        Command::Diff(diff) => in_context!(diff),
        Command::Prove(prove) => in_context!(prove),
        Command::Review(review) => in_context!(review),
        Command::Queue(queue) => in_context!(queue),
        Command::Refresh(refresh) => in_context!(refresh),
        Command::Status(status) => in_context!(status),
        Command::Logs(logs) => in_context!(logs),
        Command::Path(path) => in_context!(path),
        Command::Clean(clean) => in_context!(clean),
        Command::Warm(warm) => in_context!(warm),
        Command::Bot(bot) => in_context!(bot),
        Command::Mcp(mcp) => in_context!(mcp),
        Command::Doctor(doctor) => Ok(Box::pin(doctor.execute(global)).await),
        Command::Completions(completions) => Ok(completions.execute(Cli::command())),
        Command::Man(man) => man.execute(Cli::command()),
        Command::Background(work) => return in_context!(work),
    };
    if let Some(context) = &known {
        // What cannot be freed now is tried again after the next command.
        let _ = background::empty_trash(context).await;
    }
    exit
}
