use clap::Args;

use crate::base::Result;
use crate::base::text::{self, printable};
use crate::bundle::Slot;
use crate::cli::arguments::Global;
use crate::cli::exit::{self, Exit};
use crate::cli::front::in_session;
use crate::git::PullReference;
use crate::verify::{self, CleanReport, CleanRequest, Context};

/// Remove sandboxes and bundles, saving your edits first
#[derive(Args)]
pub struct Clean {
    /// The pull requests to remove [default: every idle one of this repository]
    #[arg(value_name = "PR")]
    pulls: Vec<PullReference>,
    /// Only those that have been merged
    #[arg(long)]
    merged: bool,
    /// Those of every repository
    #[arg(long, conflicts_with = "pulls")]
    all: bool,
    /// Also what makes the next run quick: warm bases, mirrors and built images
    #[arg(long)]
    caches: bool,
    /// End attached shells
    #[arg(long)]
    force: bool,
    /// Only say what would go
    #[arg(long)]
    dry_run: bool,
}

impl Clean {
    pub async fn execute(self, context: &Context, global: &Global) -> Result<Exit> {
        let Self { pulls, merged, all, caches, force, dry_run } = self;
        let mut named = Vec::new();
        for pull in &pulls {
            named.push(context.target(pull, global.repository()).await?.bundle);
        }
        let mut repositories: Vec<_> = named.iter().map(|bundle| bundle.repository.clone()).collect();
        repositories.sort_by(|one, other| one.key.cmp(&other.key));
        repositories.dedup_by(|one, other| one.key == other.key);
        if named.is_empty() && !all {
            let hint = "go to a clone, name a repository with -R, or clean every one with --all";
            repositories.push(context.repository(global.repository()).await.map_err(|error| error.hint(hint))?);
        }
        let request =
            CleanRequest { repositories: (!all).then_some(repositories), named, merged, caches, force, dry_run };
        let conclude = |report: CleanReport| {
            if global.json {
                exit::print_json(&report, report.failure.as_ref())
            } else {
                print(&report)
            }
            report.failure.as_ref().map_or(Exit::SUCCESS, exit::print_error)
        };
        in_session(context, global, async |session| verify::clean(session, &request).await, conclude).await
    }
}

fn print(report: &CleanReport) {
    let (removed, freed) = if report.dry_run { ("would remove", "would free") } else { ("removed", "freed") };
    for item in &report.removed {
        let what = item.slot.map_or("the caches".into(), Slot::title);
        exit::print(&format!("{removed} {what} of {} ({})", printable(&item.repository), text::size(item.bytes)));
    }
    match (report.removed.is_empty(), &report.failure) {
        (true, Some(_)) => {}
        (true, None) => exit::print("nothing to remove"),
        (false, _) => exit::print(&format!("{freed} {}", text::size(report.freed_bytes))),
    }
}
