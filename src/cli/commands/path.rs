use clap::Args;

use crate::base::Result;
use crate::cli::arguments::{Checkout, Global};
use crate::cli::exit::{self, Exit};
use crate::verify::{self, Context};

/// Print where a pull request's checkout is on this machine
#[derive(Args)]
pub struct Path {
    #[command(flatten)]
    pull: Checkout,
}

impl Path {
    pub async fn execute(self, context: &Context, global: &Global) -> Result<Exit> {
        let path = verify::checkout_path(&self.pull.target(context, global).await?.bundle)?;
        match global.json {
            true => exit::print_json(&serde_json::json!({ "path": path }), None),
            false => exit::print(&path.to_string_lossy()),
        }
        Ok(Exit::SUCCESS)
    }
}
