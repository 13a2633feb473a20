use std::io::{self, IsTerminal};

use clap::Args;

use crate::base::{Error, Result};
use crate::cli::arguments::Global;
use crate::cli::exit::Exit;
use crate::cli::{background, browser};
use crate::console::{self, Start};
use crate::git::PullReference;
use crate::verify::Context;

/// Open the console, which `jverify` alone does too
#[derive(Args, Default)]
pub struct Console {
    /// Go straight to reviewing this pull request
    #[arg(value_name = "PR")]
    pull: Option<PullReference>,
}

impl Console {
    pub async fn execute(self, context: &Context, global: &Global) -> Result<Exit> {
        if global.json || !io::stdin().is_terminal() || !io::stdout().is_terminal() {
            return Err(Error::usage("the console needs a terminal")
                .hint("`jverify --help` lists the commands, which need none"));
        }
        let review = match &self.pull {
            Some(pull) => Some(context.target(pull, global.repository()).await?),
            None => None,
        };
        let open = if global.no_open { |_: &str| {} } else { browser::open };
        let repository = global.repository().map(Into::into);
        console::run(context.clone(), Start { repository, review, open, keep_up: background::start }).await?;
        Ok(Exit::SUCCESS)
    }
}
