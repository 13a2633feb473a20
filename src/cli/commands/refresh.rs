use clap::Args;

use crate::base::Result;
use crate::cli::arguments::{BundleSettings, Checkout, Global};
use crate::cli::exit::{self, Exit};
use crate::cli::front::in_session;
use crate::verify::{self, Context};

/// Fetch a pull request and hard-reset its checkout to the head, saving your edits first
#[derive(Args)]
pub struct Refresh {
    #[command(flatten)]
    pull: Checkout,
    /// End an attached shell
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    settings: BundleSettings,
}

impl Refresh {
    pub async fn execute(self, context: &Context, global: &Global) -> Result<Exit> {
        let (target, request) = (self.pull.target(context, global).await?, self.settings.request(false));
        let conclude = |head| {
            if global.json {
                let (pr, path) = (target.bundle.slot.number(), target.bundle.checkout().work_tree);
                exit::print_json(&serde_json::json!({ "pr": pr, "head": head, "path": path }), None);
            }
            Exit::SUCCESS
        };
        in_session(
            context,
            global,
            async |session| verify::refresh(session, &target, &request, self.force).await,
            conclude,
        )
        .await
    }
}
