use clap::Args;

use super::run::keep_up;
use crate::base::Result;
use crate::cli::arguments::{Following, Global, Pull, ResultFiles};
use crate::cli::exit::{self, Exit};
use crate::cli::front::in_session;
use crate::recipe::Selection;
use crate::review::{self, Reviewed};
use crate::verify::Context;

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
    #[command(flatten)]
    following: Following,
}

impl Review {
    pub async fn execute(self, context: &Context, global: &Global) -> Result<Exit> {
        let (target, request) = (self.pull.target(context, global).await?, self.following.request());
        let selection = if self.all { Selection::All } else { Selection::Relevant };
        let conclude = |Reviewed { evidence, text, posted, failure }| {
            keep_up(context, &evidence.report);
            let failure = self.files.write(&evidence).err().or(failure);
            let mut document = evidence.json();
            (document["review"], document["posted"]) = (text.trim_end().into(), posted.into());
            if global.json {
                exit::print_json(&document, failure.as_ref())
            } else {
                exit::print(text.trim_end())
            }
            failure.as_ref().map_or(evidence.report.verdict.into(), exit::print_error)
        };
        let unattended = &Global { is_unattended: true, ..global.clone() };
        in_session(
            context,
            unattended,
            async |session| review::review(session, &target, &request, &selection, self.post).await,
            conclude,
        )
        .await
    }
}
