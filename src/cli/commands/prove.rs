use clap::Args;

use crate::base::{ErrorKind, Result, text};
use crate::cli::arguments::{Following, Global, Pull};
use crate::cli::exit::{self, Exit};
use crate::cli::front::in_session;
use crate::recipe::Verdict;
use crate::review::{self, Proof, Standing};
use crate::verify::Context;

/// Check that a pull request's tests fail without its change
#[derive(Args)]
pub struct Prove {
    #[command(flatten)]
    pull: Pull,
    /// The task that runs the tests
    task: String,
    /// Given word for word to the task
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<String>,
    #[command(flatten)]
    following: Following,
}

impl Prove {
    pub async fn execute(self, context: &Context, global: &Global) -> Result<Exit> {
        let (target, request) = (self.pull.target(context, global).await?, self.following.request());
        let conclude = |proof: Proof| {
            match global.json {
                true => exit::print_json(&proof, None),
                false => proof.lines().iter().for_each(|line| exit::narrate(&text::printable(line))),
            }
            match proof.standing {
                Standing::Proven => Exit::SUCCESS,
                Standing::PassesWithoutTheChange | Standing::FailsOnTheHead => Verdict::Failed.into(),
                Standing::FailsOnTheBase => ErrorKind::NoVerdict.into(),
                Standing::NoTestFiles => Verdict::None.into(),
            }
        };
        in_session(
            context,
            global,
            async |session| review::prove(session, &target, &request, &self.task, &self.arguments).await,
            conclude,
        )
        .await
    }
}
