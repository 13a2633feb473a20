use clap::Args;

use crate::base::{Error, Result};
use crate::cli::arguments::{Checkout, Following, Global};
use crate::cli::exit::Exit;
use crate::cli::front::in_session;
use crate::verify::{self, Context};

/// Open a shell in a pull request's sandbox, or run one command there
#[derive(Args)]
pub struct Shell {
    #[command(flatten)]
    pull: Checkout,
    /// A command to run in place of the shell
    #[arg(last = true, value_name = "CMD")]
    words: Vec<String>,
    /// Make a port inside reachable on this machine's localhost
    #[arg(long, value_name = "PORT", value_parser = clap::value_parser!(u16).range(1..))]
    forward: Vec<u16>,
    #[command(flatten)]
    following: Following,
}

impl Shell {
    pub async fn execute(self, context: &Context, global: &Global) -> Result<Exit> {
        if global.json {
            return Err(
                Error::usage("a shell's stdout is its command's, so it has no JSON form").hint("leave out --json")
            );
        }
        let (target, request) = (self.pull.target(context, global).await?, self.following.request());
        let conclude = |code| Exit(u8::try_from(code).unwrap_or(u8::MAX));
        in_session(
            context,
            global,
            async |session| verify::shell(session, &target, &request, &self.words, &self.forward).await,
            conclude,
        )
        .await
    }
}
