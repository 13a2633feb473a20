mod listing;

use std::num::NonZeroUsize;
use std::time::SystemTime;

use clap::{Args, Subcommand};

use crate::base::{Error, ErrorKind, Narration, Narrator, Result, disk, text};
use crate::bot::{self, Service};
use crate::bundle::Repository;
use crate::cli::arguments::{Global, ModelLimits, Pull};
use crate::cli::exit::{self, Exit};
use crate::cli::front::{in_session, on_signals};
use crate::git::Identity;
use crate::github::{App, JobId};
use crate::jobs::{self, Addressee, Job, Kind, Source, State, Store};
use crate::verify::{Context, Session};

const APP: [&str; 2] = ["JVERIFY_APP_ID", "JVERIFY_APP_KEY_FILE"];
const SECRET: &str = "JVERIFY_WEBHOOK_SECRET";

/// Run the review bot, a GitHub App that only ever comments and opens drafts
#[derive(Args)]
pub struct Bot {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Take webhooks and carry out the jobs that they ask for
    ///
    /// It needs JVERIFY_APP_ID, JVERIFY_APP_KEY_FILE and JVERIFY_WEBHOOK_SECRET.
    Serve {
        /// Where to take webhooks, at /webhook
        #[arg(long, env = "JVERIFY_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:8080")]
        listen: String,
        /// How many jobs may work at once
        #[arg(long, env = "JVERIFY_JOBS", value_name = "N", default_value = "2")]
        jobs: NonZeroUsize,
        /// A user, or org/team, a request for whose review is meant for the bot
        #[arg(long = "reviewer", env = "JVERIFY_REVIEWERS", value_name = "NAME", value_delimiter = ',')]
        reviewers: Vec<String>,
        #[command(flatten)]
        model: ModelChoice,
    },
    /// Have the bot review a pull request now
    Review {
        #[command(flatten)]
        pull: Pull,
        #[command(flatten)]
        model: ModelChoice,
    },
    /// Have the bot make a change now, and open a draft with it
    Change {
        /// What to change
        #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
        request: String,
        /// The branch to start from and to go into [default: the remote's default branch]
        #[arg(long, value_name = "BRANCH")]
        base: Option<String>,
        #[command(flatten)]
        model: ModelChoice,
    },
    /// List the jobs, with their states
    Jobs,
    /// Show one job: its state, open feedback, reports and tokens
    Show { job: JobId },
}

#[derive(Args)]
struct ModelChoice {
    /// The model that reads changes and makes them: anthropic:NAME or openai:NAME [default: none]
    #[arg(long, env = "JVERIFY_MODEL", help_heading = "Model")]
    model: Option<String>,
    #[command(flatten)]
    limits: ModelLimits,
}

impl Bot {
    pub async fn execute(self, context: &Context, global: &Global) -> Result<Exit> {
        match self.command {
            Command::Serve { listen, jobs, reviewers, model } => {
                let [_, _, secret] = variables([APP[0], APP[1], SECRET])?;
                let bot = jobs::Bot { stand_ins: reviewers, ..model.bot(context)? };
                bot::serve(bot, Service { address: listen, secret, jobs: jobs.get() }, on_signals()?).await?;
            }
            Command::Review { pull, model } => {
                let (bot, bundle) = (model.bot(context)?, pull.target(context, global).await?.bundle);
                let addressee = Addressee::Reviewer(bundle.slot.number().unwrap_or_default());
                return order(&bot, global, &bundle.repository, addressee, "").await;
            }
            Command::Change { request, base, model } => {
                let (bot, repository) = (model.bot(context)?, context.repository(global.repository()).await?);
                let kind = Kind::Change(base.map_or(Source::DefaultBranch, Source::Branch));
                return order(&bot, global, &repository, Addressee::New(kind), &request).await;
            }
            Command::Jobs => listing::all(&Store::open(&context.home)?.jobs()?, global.json),
            Command::Show { job } => listing::one(&Store::open(&context.home)?.job(job)?, 0, global.json),
        }
        Ok(Exit::SUCCESS)
    }
}

fn variables<const N: usize>(names: [&str; N]) -> Result<[String; N]> {
    let value = |name: &str| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
    match names.into_iter().filter(|name| value(name).is_none()).collect::<Vec<_>>()[..] {
        [] => Ok(names.map(|name| value(name).unwrap_or_default())),
        ref missing => Err(Error::usage(format!("the bot needs {}", missing.join(", ")))
            .hint("take the values from the GitHub App's settings page; docs/bot.md says how to make one")),
    }
}

impl ModelChoice {
    fn bot(&self, context: &Context) -> Result<jobs::Bot> {
        let [id, file] = variables(APP)?;
        let key = disk::read_text(file.as_ref(), 1 << 20).ok_or_else(|| {
            Error::usage(format!("cannot read the key file {file}"))
                .hint("JVERIFY_APP_KEY_FILE names the App's .pem file")
        })?;
        jobs::Bot::new(context, App::new(&id, &key)?, self.limits.model(self.model.as_deref())?, Narrator::new(log))
    }
}

fn log(narration: Narration) {
    let now = humantime::format_rfc3339_seconds(SystemTime::now());
    match narration {
        Narration::Note(note) => exit::narrate(&format!("{now} {}", text::printable(&note))),
        Narration::Warning(warning) => exit::narrate(&format!("{now} warning: {}", text::printable(&warning))),
        _ => {}
    }
}

/// Stores a request, and works on it here unless the service does so first.
async fn order(
    bot: &jobs::Bot,
    global: &Global,
    repository: &Repository,
    addressee: Addressee,
    text: &str,
) -> Result<Exit> {
    let Identity::Hosted { path, .. } = &repository.mirror.remote().identity else {
        return Err(Error::usage(format!("{} is not on GitHub", repository.name())).hint("name it with -R owner/repo"));
    };
    let installation =
        bot.app.find(path).await.map_err(|trouble| Error::from(trouble).context(format!("the App on {path}")))?;
    let (id, key) = bot.order(&installation.repository, addressee, text).await?;
    let work = async |session: &Session<'_>| {
        session.narrator.step(format!("job {id}"), bot.see_through(session, id, &key)).await
    };
    let conclude = |job: Job| {
        listing::one(&job, job.reports.len().saturating_sub(1), global.json);
        match &job.trouble {
            Some(trouble) => exit::print_error(
                &Error::no_verdict(trouble).hint("the request is kept, and `jverify bot serve` tries it again"),
            ),
            None if job.state() == State::Failed => ErrorKind::NoVerdict.into(),
            None => Exit::SUCCESS,
        }
    };
    in_session(&bot.context, &Global { is_unattended: true, ..global.clone() }, work, conclude).await
}
