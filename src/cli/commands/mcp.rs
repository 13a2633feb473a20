use clap::Args;

use crate::base::Result;
use crate::cli::arguments::Global;
use crate::cli::exit::Exit;
use crate::cli::front::on_signals;
use crate::verify::Context;

/// Offer a coding agent the tools to verify and review pull requests, over MCP on stdio
#[derive(Args)]
pub struct Mcp {
    /// Let it post its reviews, as comments, under your GitHub token
    #[arg(long)]
    post: bool,
}

impl Mcp {
    pub async fn execute(self, context: &Context, global: &Global) -> Result<Exit> {
        crate::mcp::serve(context, global.repository(), self.post, on_signals()?).await.map(|()| Exit::SUCCESS)
    }
}
