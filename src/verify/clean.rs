//! Removes sandboxes and bundles, after saving their edits.

use futures::{StreamExt, stream};
use serde::Serialize;

use super::Session;
use crate::base::{Error, ErrorKind, Result, disk};
use crate::bundle::{Attached, Bundle, Repository};
use crate::sandbox::Engine;

/// Removing a container is mostly waiting.
const AT_ONCE: usize = 8;

#[derive(Default)]
pub struct CleanRequest {
    /// `None` means every repository.
    pub repositories: Option<Vec<Repository>>,
    /// With none named, every idle one.
    pub named: Vec<Bundle>,
    pub merged: bool,
    pub caches: bool,
    pub force: bool,
    pub dry_run: bool,
}

/// As JSON it is a contract with users' scripts.
#[derive(Default, Serialize)]
pub struct CleanReport {
    pub freed_bytes: u64,
    pub dry_run: bool,
    pub removed: Vec<Removed>,
    /// The first thing that should have gone and could not.
    #[serde(skip)]
    pub failure: Option<Error>,
}

#[derive(Serialize)]
pub struct Removed {
    pub repository: String,
    /// `None` for the repository's caches.
    pub pr: Option<u64>,
    pub bytes: u64,
}

pub async fn clean(session: &Session<'_>, request: &CleanRequest) -> Result<CleanReport> {
    let home = &session.context.home;
    let repositories = request.repositories.clone().map_or_else(|| home.repositories(), Ok)?;
    // Where nothing was ever started, there is nothing to ask an engine about.
    let engine = if request.dry_run || !Engine::was_used(home.root()) { None } else { Some(session.engine().await?) };
    let mut bundles = candidates(session, request, &repositories, engine.as_ref()).await?;
    if request.merged {
        bundles = only_merged(session, bundles).await?;
    }

    let mut report = CleanReport { dry_run: request.dry_run, ..CleanReport::default() };
    let removals =
        stream::iter(&bundles).map(async |bundle| (bundle, remove(session, bundle, engine.as_ref(), request).await));
    let removals: Vec<_> = session.narrator.step("removing bundles", removals.buffered(AT_ONCE).collect()).await;
    let mut gone = Vec::new();
    for (bundle, outcome) in removals {
        match outcome {
            Ok(bytes) => {
                gone.push(&bundle.dir);
                report.add(&bundle.repository, bundle.slot.number(), bytes);
            }
            Err(error) if error.kind == ErrorKind::Busy && request.named.is_empty() => {
                session.narrator.note(format!("kept: {}", error.message))
            }
            Err(error) => drop(report.failure.get_or_insert(error)),
        }
    }
    for repository in repositories.iter().filter(|repository| request.caches && repository.dir().exists()) {
        let is_empty = repository.bundles()?.iter().all(|bundle| gone.contains(&&bundle.dir));
        let Some(_vacant) = repository.try_vacate()?.filter(|_| is_empty) else {
            session.narrator.note(format!("kept the mirror of {}, which is in use", repository.name()));
            continue;
        };
        report.add(repository, None, repository.mirrors().iter().map(|mirror| disk::size(mirror)).sum());
        if !request.dry_run {
            home.discard(&repository.dir())?;
        }
    }
    if let Some(engine) = engine {
        engine.tidy().await?;
        if request.caches && home.repositories()?.is_empty() {
            engine.remove_built_images().await?;
        }
    }
    Ok(report)
}

impl CleanReport {
    fn add(&mut self, repository: &Repository, pr: Option<u64>, bytes: u64) {
        self.freed_bytes += bytes;
        self.removed.push(Removed { repository: repository.name(), pr, bytes });
    }
}

/// The bundles in question, with those of which only a container is left.
async fn candidates(
    session: &Session<'_>,
    request: &CleanRequest,
    repositories: &[Repository],
    engine: Option<&Engine>,
) -> Result<Vec<Bundle>> {
    let mut bundles = repositories.iter().map(Repository::bundles).collect::<Result<Vec<_>>>()?.concat();
    let containers = if let Some(engine) = engine { engine.containers().await? } else { Default::default() };
    for (key, slot) in containers.values().flatten().filter_map(|owner| Bundle::parse_owner(owner)) {
        let repository = repositories.iter().find(|repository| repository.key == key).cloned();
        if repository.is_some() || request.repositories.is_none() {
            let bundle = repository.map_or_else(|| session.context.home.stored_repository(key), Ok)?.bundle(slot);
            bundles.extend((!bundle.dir.exists()).then_some(bundle));
        }
    }
    if !request.named.is_empty() {
        bundles.retain(|bundle| request.named.iter().any(|named| named.dir == bundle.dir));
    }
    Ok(bundles)
}

async fn only_merged(session: &Session<'_>, bundles: Vec<Bundle>) -> Result<Vec<Bundle>> {
    let (mut merged, mut tips) = (Vec::new(), std::collections::HashMap::new());
    for bundle in bundles {
        let (Some(number), Some(metadata)) = (bundle.slot.number(), bundle.metadata()?) else { continue };
        let (mirror, base) = (&bundle.repository.mirror, metadata.revision.base);
        let branch = (bundle.repository.key.clone(), base.clone());
        if !tips.contains_key(&branch) {
            let fetch = session.narrator.step(format!("fetching {base}"), mirror.fetch(None, &base, &session.narrator));
            tips.insert(branch.clone(), session.interruptible(fetch).await?.base);
        }
        if let Some(tip) = &tips[&branch]
            && mirror.is_merged(tip, &metadata.revision.head, number).await?
        {
            merged.push(bundle);
        }
    }
    Ok(merged)
}

/// Gives the disk that the bundle took.
pub(super) async fn remove(
    session: &Session<'_>,
    bundle: &Bundle,
    engine: Option<&Engine>,
    request: &CleanRequest,
) -> Result<u64> {
    let _hold = bundle.hold("clean").await?;
    let gate = session.interruptible(bundle.gate()).await?;
    if !request.force {
        let refused = bundle.refuse_if_attached(&[Attached::Shell], "cleaning would end it");
        refused.map_err(|error| error.hint("leave the shell first, or add --force"))?;
    }
    if let Some(engine) = engine {
        engine.remove(&bundle.container_name()).await?;
    }
    if request.dry_run {
        return Ok(bundle.size());
    }
    bundle.save_edits(&gate, bundle.metadata()?.as_ref(), &session.narrator).await?;
    let bytes = bundle.size();
    bundle.repository.home.discard(&bundle.dir)?;
    bundle.repository.mirror.unpin(&bundle.slot.to_string())?;
    Ok(bytes)
}
