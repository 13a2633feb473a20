//! Verifies many pull requests, a few at a time, after warming their base.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::{StreamExt, stream};

use super::{Event, Report, Request, Session, Target, WarmRequest, run, warm};
use crate::base::{Error, Result};
use crate::recipe::Selection;
use crate::settings::Cache;

pub struct Queue {
    pub targets: Vec<Target>,
    pub request: Request,
    pub selection: Selection,
    pub jobs: usize,
}

/// What has become of one of the targets.
pub enum Turn<'a> {
    /// In a few words.
    Doing(&'a str),
    Done(&'a Result<Report>),
}

/// Gives one outcome for each target, in their order. `tell` gets a target's place in that order.
pub async fn queue(
    session: &Session<'_>,
    queue: &Queue,
    tell: impl Fn(usize, Turn<'_>) + Send + Sync + 'static,
) -> Vec<Result<Report>> {
    warm_first(session, queue).await;
    let tell = Arc::new(tell);
    let one = async |(at, target): (usize, &Target)| {
        let (own, telling) = (session.aside(), tell.clone());
        own.tap(move |event| {
            if let Event::TaskStarted { name, .. } = event {
                telling(at, Turn::Doing(name))
            }
        });
        if own.cancel.is_cancelled() {
            return (at, Err(Error::interrupted()));
        }
        tell(at, Turn::Doing("checking out"));
        let outcome = run(&own, target, &queue.request, &queue.selection).await;
        tell(at, Turn::Done(&outcome));
        (at, outcome)
    };
    let outcomes = stream::iter(queue.targets.iter().enumerate()).map(one).buffer_unordered(queue.jobs);
    outcomes.collect::<BTreeMap<_, _>>().await.into_values().collect()
}

/// A base costs one cold build, which pays from a repository's second pull request on.
async fn warm_first(session: &Session<'_>, Queue { targets, request, .. }: &Queue) {
    let mut repositories = BTreeMap::<_, Vec<&Target>>::new();
    targets.iter().for_each(|target| repositories.entry(&target.bundle.repository.key).or_default().push(target));
    for target in repositories.into_values().filter_map(|targets| targets.get(1).copied()) {
        let repository = &target.bundle.repository;
        if request.choices.cache.or(target.settings.defaults.cache) == Some(Cache::Fresh) {
            continue;
        }
        let (own, request) =
            (session.aside(), WarmRequest { choices: request.choices.clone(), ..WarmRequest::default() });
        let warming = Box::pin(warm(&own, repository, &request));
        if let Err(error) = session.narrator.notable_step(format!("warming {}", repository.name()), warming).await {
            session.narrator.warn(format!("going on with no warm base: {}", error.message));
        }
    }
}
