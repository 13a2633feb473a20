//! What is known of the selected entry: its branch and its pull request. Lookups are cached, and block no key.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use tokio_util::sync::DropGuard;

use super::app::Message;
use super::sidebar::{Entry, Subject};
use super::workers::{Worker, Workers};
use crate::bundle::{Details, Repository, Slot};
use crate::git::OperatorClone;
use crate::verify::{Target, lookup};

const FRESH_FOR: Duration = Duration::from_mins(1);
/// An entry that the selection only passes over costs no request.
const SETTLE: Duration = Duration::from_millis(80);

#[derive(Clone, Default)]
pub(super) struct Found {
    pub folder: Option<PathBuf>,
    pub branch: Option<String>,
    pub target: Option<Target>,
    pub details: Option<Details>,
    /// Why there is no pull request, or no details.
    pub remark: Option<String>,
    /// When the lookup finished.
    pub at: Option<Instant>,
}

#[derive(Default)]
pub(super) struct Lookups {
    found: HashMap<String, Found>,
    /// The entry that was last selected, and its lookup. The next one replaces it.
    current: Option<(String, DropGuard)>,
}

impl Lookups {
    pub fn get(&self, entry: &Entry) -> Option<&Found> {
        self.found.get(&entry.key)
    }

    pub fn learn(&mut self, key: String, found: Found) {
        // An older, whole answer is better than the start of a new one, unless the branch has changed.
        let old = self.found.get(&key).filter(|old| old.at.is_some() && old.branch == found.branch);
        if found.at.is_some() || old.is_none() {
            self.found.insert(key, found);
        }
    }

    pub fn select(&mut self, workers: &mut Workers, entry: &Entry) {
        if self.current.as_ref().is_some_and(|(key, _)| *key == entry.key) {
            return;
        }
        let (cached, own) = (
            self.get(entry).filter(|found| found.at.is_some_and(|at| at.elapsed() < FRESH_FOR)).cloned(),
            entry.clone(),
        );
        self.current =
            Some((entry.key.clone(), workers.look_up(async move |worker: &Worker| look_up(worker, own, cached).await)));
    }
}

async fn look_up(worker: &Worker, entry: Entry, cached: Option<Found>) {
    let report = |found: &Found| worker.send(Message::Found(entry.key.clone(), found.clone().into()));
    let mut found = Found::default();
    let (clone, repository, mut number) = match &entry.subject {
        Subject::Instance(instance) => {
            let folder = worker.context.jackin.folder_of(instance);
            let clone = OperatorClone::read(&folder.path, &folder.root).await;
            let repository = clone
                .as_ref()
                .and_then(OperatorClone::base_remote)
                .map(|remote| worker.context.home.repository(remote));
            found.folder = Some(folder.path);
            (clone, repository, None)
        }
        Subject::Worktree(repository, folder) => {
            found.folder = Some(folder.clone());
            (OperatorClone::read(folder, folder).await, Some(repository.clone()), None)
        }
        Subject::Pull(repository, number) => (None, Some(repository.clone()), Some(*number)),
    };
    let branch = clone.as_ref().and_then(OperatorClone::branch);
    found.branch =
        clone.map(|_| branch.as_ref().map_or("none: the head is detached".into(), |branch| branch.name.clone()));
    if cached.is_some_and(|cached| cached.branch == found.branch) {
        return;
    }
    let name = |found: &mut Found, repository: &Repository, number: Option<u64>| {
        found.target = number.map(|number| worker.context.target_in(repository, Slot::Pull(number)));
        found.details = number.and_then(|number| repository.details(number));
        report(found);
    };
    if let Some(repository) = &repository {
        name(&mut found, repository, number);
        tokio::time::sleep(SETTLE).await;
        if let Some(branch) = &branch {
            match lookup::pull_of(repository, branch).await {
                Ok(own) => number = own,
                Err(trouble) => found.remark = Some(trouble.to_string()),
            }
            name(&mut found, repository, number);
        }
        match if let Some(number) = number { lookup::details(repository, number).await } else { None } {
            Some(Ok(details)) => found.details = Some(details),
            Some(Err(trouble)) => found.remark = Some(trouble.to_string()),
            None => {}
        }
    }
    report(&Found { at: Some(Instant::now()), ..found });
}
