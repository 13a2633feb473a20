//! Removes sandboxes and bundles, after saving their edits.

use futures::future::try_join_all;
use futures::{StreamExt, stream};
use serde::Serialize;

use super::{Session, lookup};
use crate::base::{Error, ErrorKind, Result};
use crate::bundle::{Attached, Bundle, Metadata, Repository, Side, Slot};
use crate::github::PullState;
use crate::sandbox::Engine;
use crate::settings::Choices;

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
    /// `None` for a job's bundle, and for the repository's caches.
    pub pr: Option<u64>,
    pub at: Option<Side>,
    pub bytes: u64,
    #[serde(skip)]
    pub slot: Option<Slot>,
}

pub async fn clean(session: &Session<'_>, request: &CleanRequest) -> Result<CleanReport> {
    let home = &session.context.home;
    let repositories = request.repositories.clone().map_or_else(|| home.repositories(), Ok)?;
    let engine = match session.engine().await {
        // A home that knows of no container can be cleaned with no engine.
        Err(_) if request.dry_run || !Engine::was_used(home.root()) => None,
        engine => Some(engine?),
    };
    let stopping = repositories.iter().filter(|_| request.caches && !request.dry_run).map(Repository::stop_warming);
    let _stopped = session.interruptible(session.narrator.step("ending the warm", try_join_all(stopping))).await?;
    let mut bundles = candidates(session, request, &repositories, engine.as_ref()).await?;
    if request.merged {
        bundles = only_merged(session, bundles).await?;
    }

    let mut report = CleanReport { dry_run: request.dry_run, ..CleanReport::default() };
    let sparing = if request.force { &[][..] } else { &[Attached::Shell] };
    let removal = Removal { engine: engine.as_ref(), sparing, keeps_settings: false, dry_run: request.dry_run };
    let removals = stream::iter(&bundles).map(async |bundle| (bundle, removal.of(session, bundle).await));
    let removals = removals.buffered(AT_ONCE).enumerate().map(|(before, removal)| {
        session.narrator.progress(format!("{} of {}", before + 1, bundles.len()));
        removal
    });
    let removals: Vec<_> = session.narrator.step("removing bundles", removals.collect()).await;
    let mut gone = Vec::new();
    for (bundle, outcome) in removals {
        match outcome {
            Ok(bytes) => {
                gone.push(&bundle.dir);
                report.add(&bundle.repository, Some(bundle.slot), bytes);
            }
            Err(error) if error.kind == ErrorKind::Busy && bundle.slot == Slot::Warm => {
                session.narrator.note("a warm base is being built; `jverify clean --caches` ends that");
            }
            Err(error) if error.kind == ErrorKind::Busy && request.named.is_empty() => {
                session.narrator.note(format!("kept: {}", error.message))
            }
            Err(error) => drop(report.failure.get_or_insert(error)),
        }
    }
    for repository in repositories.iter().filter(|repository| request.caches && repository.dir().exists()) {
        let has_bundles = repository.bundles()?.iter().any(|bundle| !gone.contains(&&bundle.dir));
        report.add(repository, None, remove_caches(session, repository, has_bundles, request.dry_run)?);
    }
    if let Some(engine) = engine.filter(|_| !request.dry_run) {
        engine.tidy().await?;
        if request.caches && home.repositories()?.is_empty() {
            engine.remove_built_images().await?;
        }
    }
    Ok(report)
}

/// Removes the bundles of `slot`'s pull request or job in which no person works.
pub async fn discard_scratch(session: &Session<'_>, repository: &Repository, slot: Slot) -> Result<()> {
    let mut bundles = repository.bundles()?;
    let is_related = |other: Slot| other == slot || other.number().is_some() && other.number() == slot.number();
    bundles.retain(|bundle| bundle.slot.is_scratch() && is_related(bundle.slot));
    if bundles.is_empty() {
        return Ok(());
    }
    let engine = session.engine().await?;
    let removal = Removal { engine: Some(&engine), sparing: &[Attached::Shell], keeps_settings: false, dry_run: false };
    for bundle in &bundles {
        removal.of(session, bundle).await?;
    }
    engine.tidy().await
}

impl CleanReport {
    fn add(&mut self, repository: &Repository, slot: Option<Slot>, bytes: u64) {
        let (pr, at) = (slot.and_then(Slot::number), slot.and_then(Slot::side));
        self.freed_bytes += bytes;
        self.removed.push(Removed { repository: repository.name(), pr, at, bytes, slot });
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
    for (key, slot) in containers.iter().filter_map(|container| Bundle::parse_owner(container.owner.as_ref()?)) {
        let repository = repositories.iter().find(|repository| repository.key == key).cloned();
        if repository.is_some() || request.repositories.is_none() {
            let bundle = repository.map_or_else(|| session.context.home.stored_repository(key), Ok)?.bundle(slot);
            if bundles.iter().all(|known| known.dir != bundle.dir) {
                bundles.push(bundle);
            }
        }
    }
    if !request.named.is_empty() {
        bundles.retain(|bundle| {
            request.named.iter().any(|named| {
                named.repository.key == bundle.repository.key && named.slot.number() == bundle.slot.number()
            })
        });
    }
    Ok(bundles)
}

async fn only_merged(session: &Session<'_>, bundles: Vec<Bundle>) -> Result<Vec<Bundle>> {
    let (mut merged, mut tips) = (Vec::new(), std::collections::HashMap::new());
    for bundle in bundles {
        let (Some(number), Some(metadata)) = (bundle.slot.number(), bundle.metadata()?) else { continue };
        if let Some(Ok(pull)) = lookup::pull(&bundle.repository, number).await {
            merged.extend((pull.state == PullState::Merged).then_some(bundle));
            continue;
        }
        let (mirror, base) = (&bundle.repository.mirror, metadata.revision.base);
        let branch = (bundle.repository.key.clone(), base.clone());
        if !tips.contains_key(&branch) {
            let fetch = session.narrator.step(format!("fetching {base}"), mirror.fetch(None, &base, &session.narrator));
            tips.insert(branch.clone(), session.interruptible(fetch).await?.base);
        }
        // The checkout of a side is at another commit than the pull request's head.
        let head = bundle
            .repository
            .last_seen(number)?
            .filter(|_| bundle.slot.side().is_some())
            .map_or(metadata.revision.head, |seen| seen.head);
        if let Some(tip) = &tips[&branch]
            && mirror.is_merged(tip, &head, number).await?
        {
            merged.push(bundle);
        }
    }
    Ok(merged)
}

/// How to remove a bundle.
pub(super) struct Removal<'a> {
    pub engine: Option<&'a Engine>,
    /// With one of these attached, the bundle is busy.
    pub sparing: &'a [Attached],
    /// Nobody asked for an eviction, so it must not take back a flag such as `--network none`.
    pub keeps_settings: bool,
    pub dry_run: bool,
}

impl Removal<'_> {
    /// Gives the disk that the bundle took.
    pub async fn of(&self, session: &Session<'_>, bundle: &Bundle) -> Result<u64> {
        let _hold = bundle.hold("clean").await?;
        let gate = session.interruptible(bundle.gate()).await?;
        let refused = bundle.refuse_if_attached(self.sparing, "cleaning would end it");
        refused.map_err(|error| error.hint("leave the shell first, or add --force"))?;
        if self.dry_run {
            return Ok(bundle.size());
        }
        let metadata = bundle.metadata()?;
        let vacate = Box::pin(async {
            bundle.vacate(&gate, self.engine, metadata.as_ref(), &session.narrator).await.map(|_| bundle.size())
        });
        let bytes = match self.engine {
            Some(engine) => engine.tidy_beside(&bundle.owner(), vacate).await?,
            None => vacate.await?,
        };
        bundle.discard()?;
        if let Some(metadata) =
            metadata.filter(|metadata| self.keeps_settings && metadata.remembered != Choices::default())
        {
            bundle.store(&gate, &Metadata { placement: None, ..metadata })?;
        }
        Ok(bytes)
    }
}

/// Warm bases always go. The mirror goes where no bundle borrows from it and no command is using it.
fn remove_caches(session: &Session<'_>, repository: &Repository, has_bundles: bool, dry_run: bool) -> Result<u64> {
    let mut bytes = 0;
    for base in repository.warm_bases()? {
        let size = base.bytes();
        bytes += if dry_run || base.remove()? { size } else { 0 };
    }
    let vacant = repository.try_vacate()?.filter(|_| !has_bundles);
    match vacant {
        Some(_) => bytes += repository.mirror_bytes(),
        None => session.narrator.note(format!("kept the mirror of {}, which is in use", repository.name())),
    }
    match vacant {
        _ if dry_run => {}
        Some(_) => repository.home.discard(&repository.dir())?,
        None => repository.forget_warming()?,
    }
    Ok(bytes)
}
