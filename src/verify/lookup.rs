//! What GitHub knows of a pull request beyond git, and which pull request a branch has.

use std::time::SystemTime;

use super::{Session, Target};
use crate::base::Result;
use crate::bundle::{Details, Repository};
use crate::git::{Branch, Identity};
use crate::github::{Client, Filter, Pull, Trouble};

/// `None` for a path, or another forge.
pub fn client(repository: &Repository) -> Option<Client> {
    let remote = repository.mirror.remote();
    if let Some(installation) = &remote.installation {
        return Some(installation.client());
    }
    let Identity::Hosted { host, path } = &remote.identity else { return None };
    Client::of(host, path, repository.dir().join("github"))
}

/// Asks for a pull request, and stores the answer. The caller has entered the repository.
async fn ask(client: &Client, repository: &Repository, number: u64, with_checks: bool) -> Result<Details, Trouble> {
    let pull = client.pull(number).await?;
    let known = repository.details(number).filter(|known| known.pull.head == pull.head);
    let mut details = Details { pull, checks: known.and_then(|known| known.checks), fetched_at: SystemTime::now() };
    // What cannot be stored is only asked for again. Stored now, it is kept even if the rest is given up.
    let _ = repository.store_details(&details);
    if with_checks && let Ok(checks) = client.checks(&details.pull.head).await {
        details.checks = Some(checks);
        let _ = repository.store_details(&details);
    }
    Ok(details)
}

/// Only what trust and the base depend on, in one request. `None` where there is no API.
pub(super) async fn pull(repository: &Repository, number: u64) -> Option<Result<Pull, Trouble>> {
    Some(ask(&client(repository)?, repository, number, false).await.map(|details| details.pull))
}

/// With its checks. `None` where there is no API.
pub async fn details(repository: &Repository, number: u64) -> Option<Result<Details, Trouble>> {
    let (client, _in_use) = (client(repository)?, repository.enter().await.ok()?);
    Some(ask(&client, repository, number, true).await)
}

/// `None` where there is no API.
pub async fn open_pulls(repository: &Repository, filter: &Filter) -> Option<Result<Vec<Pull>, Trouble>> {
    let (client, _in_use) = (client(repository)?, repository.enter().await.ok()?);
    Some(client.open_pulls(filter).await)
}

/// By GitHub's word. With no API, it is the newest one whose head is the tip of that branch on the remote.
pub async fn pull_of(repository: &Repository, branch: &Branch) -> Result<Option<u64>, Trouble> {
    if branch.pull.is_some() {
        return Ok(branch.pull);
    }
    let Ok(_in_use) = repository.enter().await else { return Ok(None) };
    if let Some(client) = client(repository) {
        return client.pull_from(branch.owner.as_deref(), &branch.pushed_as).await;
    }
    let listing = repository.mirror.list().await.unwrap_or_default();
    Ok(listing.pull_at(listing.branches.get(&branch.pushed_as), &branch.pushed_as))
}

/// The head that the remote has now, where it answers.
pub async fn remote_head(target: &Target) -> Option<String> {
    let repository = &target.bundle.repository;
    let _in_use = repository.enter().await.ok()?;
    repository.mirror.list().await.ok()?.pulls.remove(&target.bundle.slot.number()?)
}

impl Session<'_> {
    /// Does `work`, and meanwhile brings the stored details up to date. It never waits for them.
    pub(super) async fn beside_github<T>(&self, target: &Target, work: impl Future<Output = T>) -> T {
        let update = async {
            if let Some(number) = target.bundle.slot.number() {
                details(&target.bundle.repository, number).await;
            }
            std::future::pending().await
        };
        tokio::select! {
            biased;
            outcome = work => outcome,
            never = update => never,
        }
    }
}
