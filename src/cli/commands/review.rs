use clap::Args;

use super::run::keep_up;
use crate::base::{Error, Result};
use crate::cli::arguments::{Following, Global, ModelLimits, Pull, ResultFiles};
use crate::cli::exit::{self, Exit};
use crate::cli::front::in_session;
use crate::recipe::Selection;
use crate::review::model::{self, Assistant, Reading};
use crate::review::{self, Evidence, Published};
use crate::verify::{Context, Session};

/// Verify a pull request's unedited head, and print a review of what it broke
#[derive(Args)]
pub struct Review {
    #[command(flatten)]
    pull: Pull,
    /// Run every task, relevant or not
    #[arg(long)]
    all: bool,
    /// Post it on GitHub, as a comment. jverify cannot approve, request changes or merge
    #[arg(long)]
    post: bool,
    #[command(flatten)]
    files: ResultFiles,
    /// Also have this model read the change: anthropic:NAME or openai:NAME
    #[arg(long, help_heading = "Model")]
    model: Option<String>,
    #[command(flatten)]
    limits: ModelLimits,
    #[command(flatten)]
    following: Following,
}

impl Review {
    pub async fn execute(self, context: &Context, global: &Global) -> Result<Exit> {
        let (target, request) = (self.pull.target(context, global).await?, self.following.request());
        let selection = if self.all { Selection::All } else { Selection::Relevant };
        let model = self.limits.model(self.model.as_deref())?;
        if self.post {
            review::poster(&target)?;
        }
        let work = async |session: &Session<'_>| {
            let evidence = review::gather(session, &target, &request, &selection).await?;
            let reading = match &model {
                Some(model) => {
                    Some(model::read(session, &target, &evidence, Assistant { model, meter: &drop }, "").await?)
                }
                None => None,
            };
            let published = review::publish(session, &target, &evidence, reading.as_ref(), self.post).await?;
            Ok((evidence, reading, published))
        };
        let conclude = |(evidence, reading, Published { text, posted, failure }): (Evidence, Option<Reading>, _)| {
            keep_up(context, &evidence.report);
            let unfinished = reading.as_ref().and_then(|reading| reading.stopped.as_ref()).map(|why| {
                Error::no_verdict(format!("the model gave no review: {why}"))
                    .hint("the evidence stands; check the model's settings, or raise its limits")
            });
            let failure = self.files.write(&evidence).err().or(failure).or(unfinished);
            let mut document = evidence.json();
            (document["review"], document["posted"]) = (text.trim_end().into(), posted.into());
            document["reading"] = serde_json::json!(reading);
            if global.json {
                exit::print_json(&document, failure.as_ref())
            } else {
                exit::print(text.trim_end())
            }
            reading.inspect(|it| {
                exit::narrate(&format!("{} took {} turns and {} tokens", it.by, it.spent.turns, it.spent.tokens))
            });
            failure.as_ref().map_or(evidence.report.verdict.into(), exit::print_error)
        };
        in_session(context, &Global { is_unattended: true, ..global.clone() }, work, conclude).await
    }
}
