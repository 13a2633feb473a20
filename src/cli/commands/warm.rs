use clap::Args;

use crate::base::{Result, text};
use crate::cli::arguments::{BuildSettings, Global};
use crate::cli::exit::{self, Exit};
use crate::cli::front::in_session;
use crate::verify::{self, Context, WarmRequest, Warmed};

/// Build the base branch now, so that a new pull request builds only its own changes
#[derive(Args)]
pub struct Warm {
    /// The tasks whose caches to fill [default: the build set]
    #[arg(value_name = "TASK")]
    tasks: Vec<String>,
    #[command(flatten)]
    settings: BuildSettings,
}

impl Warm {
    pub async fn execute(self, context: &Context, global: &Global) -> Result<Exit> {
        let repository = context.repository(global.repository()).await?;
        let request = WarmRequest { tasks: self.tasks, choices: self.settings.choices(), in_background: false };
        let conclude = |warmed| match warmed {
            Warmed::Ran(report) => super::run::conclude(&report, &report, global),
            Warmed::Current(base) => {
                let (branch, head) = (&base.about.branch, &base.about.commit);
                exit::narrate(&format!(
                    "the warm base is up to date: {} at {}",
                    text::printable(branch),
                    text::short(head)
                ));
                if global.json {
                    exit::print_json(
                        &serde_json::json!({ "head": head, "base": branch, "verdict": "passed", "tasks": [] }),
                        None,
                    );
                }
                Exit::SUCCESS
            }
        };
        in_session(context, global, async |session| verify::warm(session, &repository, &request).await, conclude).await
    }
}
