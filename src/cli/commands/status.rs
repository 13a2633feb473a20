use clap::Args;
use console::Style;

use crate::base::Result;
use crate::base::text;
use crate::bundle::{Attached, Slot};
use crate::cli::arguments::Global;
use crate::cli::exit::{self, Exit};
use crate::cli::printer::header_lines;
use crate::git::PullReference;
use crate::verify::{self, BundleStatus, Context, Header, StatusReport};

/// Show bundles: their freshness, settings, last results and disk
#[derive(Args)]
pub struct Status {
    /// Only this pull request
    #[arg(value_name = "PR")]
    pull: Option<PullReference>,
    /// Every repository, not only the current one
    #[arg(long, conflicts_with = "pull")]
    all: bool,
    /// Ask the remote whether heads have moved
    #[arg(long)]
    remote: bool,
}

impl Status {
    pub async fn execute(self, context: &Context, global: &Global) -> Result<Exit> {
        let (repository, only) = match &self.pull {
            Some(pull) => context
                .target(pull, global.repository())
                .await
                .map(|target| (Some(target.bundle.repository), Some(target.bundle.slot)))?,
            None if self.all => (None, None),
            None => (context.find_repository(global.repository()).await?, None),
        };
        let repositories = repository.map_or_else(|| context.home.repositories(), |repository| Ok(vec![repository]))?;
        let report = verify::status(context, &repositories, only, self.remote).await?;
        if global.json {
            exit::print_json(&report, None)
        } else {
            print(&report, only)
        }
        Ok(Exit::SUCCESS)
    }
}

fn print(report: &StatusReport, only: Option<Slot>) {
    for bundle in &report.bundles {
        let mut header = bundle.header.clone();
        header.facts.extend(facts(bundle));
        exit::print(&format!("{}\n", header_lines(&header, &Style::new())));
    }
    if report.bundles.is_empty() {
        let none = only.map_or("No bundles".into(), |slot| format!("No bundle for {}", slot.title()));
        exit::print(&format!("{none}. `jverify run PR` or `jverify shell PR` makes one."));
    }
    for repository in &report.repositories {
        let [bundles, warm, mirror] =
            [repository.bundle_bytes, repository.warm_bytes, repository.mirror_bytes].map(text::size);
        let mut facts = vec![("disk", format!("bundles {bundles}, warm bases {warm}, mirror {mirror}"))];
        for base in &repository.warm_bases {
            let (commit, age, tasks) =
                (text::short(&base.commit), text::age(base.built_at), Vec::from_iter(&base.tasks));
            facts.push((
                "warm",
                format!("{} at {commit}, built {age} in {}, for {}", base.branch, base.image_name, text::list(&tasks)),
            ));
        }
        let at_work = repository.warming.then(|| "warming in the background".into());
        facts.extend(repository.warming_trouble.clone().or(at_work).map(|state| ("warm", state)));
        exit::print(&header_lines(&Header { title: repository.repository.clone(), facts }, &Style::new()));
    }
    if !report.repositories.is_empty() {
        exit::print(&format!(
            "\n{} in all, of a budget of {}",
            text::size(report.total_bytes),
            text::size(report.budget_bytes)
        ));
    }
}

fn facts(bundle: &BundleStatus) -> Vec<(&'static str, String)> {
    let mut facts = Vec::new();
    if let (Some(newest), Some(checked)) = (&bundle.remote_head, bundle.checked_at) {
        let state =
            if bundle.stale { format!("stale: the head is now {}", text::short(newest)) } else { "up to date".into() };
        facts.push(("remote", format!("{state}, checked {}", text::age(checked))));
    }
    if let Some(run) = &bundle.last_run {
        let edited = if run.edited { " with local edits" } else { "" };
        let (head, age) = (text::short(&run.head), text::age(run.ended_at));
        facts.push(("last run", format!("{} for {head}{edited}, {age} ({})", run.verdict, run.run_id)));
        facts.push((
            "",
            text::list(&run.tasks.iter().map(|task| format!("{} {}", task.name, task.status)).collect::<Vec<_>>()),
        ));
    }
    facts.extend(bundle.busy.clone().map(|holder| ("busy", holder)));
    let attached = [(Attached::Shell, "a shell"), (Attached::Server, "a server")].into_iter();
    facts
        .extend(attached.filter(|(kind, _)| bundle.attached.contains(kind)).map(|(_, name)| ("attached", name.into())));
    facts.push(("disk", text::size(bundle.bytes)));
    facts.push(("path", bundle.path.as_ref().map_or("no checkout yet".into(), |path| path.display().to_string())));
    facts
}
