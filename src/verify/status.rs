//! What is on disk, told without the engine and, unless asked, without the network.

use std::path::PathBuf;
use std::time::SystemTime;

use rayon::prelude::*;
use serde::Serialize;

use super::{Context, Header, budget, lookup};
use crate::base::{Error, Result};
use crate::bundle::{Attached, Bundle, Details, LastRun, Metadata, Repository, Side, Slot, WarmAbout, WarmBase};
use crate::git::Listing;
use crate::settings::{Cache, ConfigProfile, Network};

/// As JSON it is a contract with users' scripts.
#[derive(Default, Serialize)]
pub struct StatusReport {
    pub bundles: Vec<BundleStatus>,
    pub repositories: Vec<RepositoryStatus>,
    pub total_bytes: u64,
    pub budget_bytes: u64,
}

#[derive(Serialize)]
pub struct RepositoryStatus {
    pub repository: String,
    pub bundle_bytes: u64,
    pub warm_bytes: u64,
    pub mirror_bytes: u64,
    /// Whether a warm base, or a spare copy of one, is being made.
    pub warming: bool,
    /// Why the last attempt gave no warm base.
    pub warming_trouble: Option<String>,
    pub warm_bases: Vec<WarmAbout>,
}

#[derive(Serialize)]
pub struct BundleStatus {
    pub repository: String,
    pub pr: u64,
    /// `None` for the head's own bundle.
    pub at: Option<Side>,
    /// `None` where the bundle has no checkout.
    pub path: Option<PathBuf>,
    pub head: Option<String>,
    /// The newest head that jverify knows of, and when it last asked.
    pub remote_head: Option<String>,
    #[serde(with = "humantime_serde")]
    pub checked_at: Option<SystemTime>,
    pub stale: bool,
    pub trusted: Option<bool>,
    pub config: Option<ConfigProfile>,
    pub cache: Option<Cache>,
    pub image: Option<String>,
    pub network: Network,
    pub base: Option<String>,
    pub recipe: Option<PathBuf>,
    pub role: Option<String>,
    pub role_branch: Option<String>,
    pub busy: Option<String>,
    pub attached: Vec<Attached>,
    /// What GitHub last said.
    pub github: Option<Details>,
    pub last_run: Option<LastRun>,
    pub bytes: u64,
    #[serde(skip)]
    pub header: Header,
}

/// `only` narrows it to one bundle of the one repository.
pub async fn status(
    context: &Context,
    repositories: &[Repository],
    only: Option<Slot>,
    ask_remote: bool,
) -> Result<StatusReport> {
    let mut report = StatusReport { budget_bytes: budget::budget(context)?, ..StatusReport::default() };
    for repository in repositories.iter().filter(|repository| repository.dir().exists()) {
        let mut bundles = repository.bundles()?;
        bundles.retain(|bundle| bundle.slot != Slot::Warm);
        let bundle_bytes = bundles.par_iter().map(Bundle::last_size).sum();
        let number = |bundle: &Bundle| bundle.slot.number();
        bundles.retain(|bundle| number(bundle).is_some() && only.is_none_or(|slot| slot.number() == number(bundle)));
        let listing = if ask_remote && !bundles.is_empty() { Some(repository.mirror.list().await?) } else { None };
        for number in bundles.iter().filter(|_| ask_remote).filter_map(|bundle| bundle.slot.number()) {
            lookup::details(repository, number).await;
        }
        let bundles =
            bundles.par_iter().map(|bundle| describe(context, bundle, listing.as_ref())).collect::<Result<Vec<_>>>()?;

        let (bases, mirror_bytes) = (repository.warm_bases()?, repository.mirror_bytes());
        let warm_bytes = bases.iter().map(WarmBase::bytes).sum::<u64>() + repository.bundle(Slot::Warm).size();
        report.total_bytes += bundle_bytes + warm_bytes + mirror_bytes;
        report.repositories.push(RepositoryStatus {
            repository: repository.name(),
            bundle_bytes,
            warm_bytes,
            mirror_bytes,
            warming: repository.is_warming(),
            warming_trouble: repository.warming_trouble()?,
            warm_bases: bases.into_iter().map(|base| base.about).collect(),
        });
        report.bundles.extend(bundles);
    }
    Ok(report)
}

fn describe(context: &Context, bundle: &Bundle, listing: Option<&Listing>) -> Result<BundleStatus> {
    let (repository, pr) = (&bundle.repository, bundle.slot.number().unwrap_or_default());
    let metadata = bundle.metadata()?;
    let (revision, placement) =
        (metadata.as_ref().map(|it| &it.revision), metadata.as_ref().and_then(|it| it.placement.as_ref()));
    let remembered = metadata.as_ref().map(|metadata| metadata.remembered.clone()).unwrap_or_default();
    let choices = remembered.over(&context.target_in(repository, bundle.slot).settings.defaults).without_empty();
    let asked = listing.and_then(|listing| listing.pulls.get(&pr)).map(|head| (head.clone(), SystemTime::now()));
    let (remote_head, checked_at) = asked
        .or(repository.last_seen(pr)?.map(|seen| (seen.head, seen.checked_at)))
        .filter(|_| bundle.slot.side().is_none())
        .unzip();
    let header = match &metadata {
        Some(metadata) => Header::new(bundle, &metadata.revision, metadata.is_trusted(), &choices, placement),
        None => Header { title: format!("{} of {}", bundle.slot.title(), repository.name()), facts: Vec::new() },
    };
    Ok(BundleStatus {
        repository: repository.name(),
        pr,
        at: bundle.slot.side(),
        path: placement.map(|_| bundle.checkout().work_tree),
        head: revision.map(|revision| revision.head.clone()),
        stale: revision.zip(remote_head.as_ref()).is_some_and(|(revision, newest)| revision.head != *newest),
        remote_head,
        checked_at,
        trusted: metadata.as_ref().map(Metadata::is_trusted),
        config: placement.map(|placement| placement.config),
        cache: placement.map(|placement| placement.cache),
        image: placement.map(|placement| placement.image_name.clone()),
        network: choices.network.unwrap_or_default(),
        base: revision.map(|revision| revision.base.clone()),
        recipe: choices.recipe,
        role: choices.role,
        role_branch: choices.role_branch,
        busy: bundle.holder(),
        attached: bundle.attached().into_iter().map(|(kind, _)| kind).collect(),
        github: repository.details(pr),
        last_run: bundle.history(None)?.last_run,
        bytes: bundle.last_size(),
        header,
    })
}

pub fn checkout_path(bundle: &Bundle) -> Result<PathBuf> {
    let checkout = bundle.checkout();
    if checkout.is_settled() {
        return Ok(checkout.work_tree);
    }
    let number = bundle.slot.number().unwrap_or_default();
    Err(Error::no_verdict(format!("PR {number} has no checkout")).hint(format!("`jverify refresh {number}` makes one")))
}
