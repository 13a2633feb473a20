//! Keeps bundles and warm bases within the disk budget, by evicting those that have been idle longest.

use std::time::{Duration, Instant, SystemTime};

use rayon::prelude::*;

use super::clean::Removal;
use super::placing::{BYSTANDERS, Placed};
use super::{Context, Session};
use crate::base::{ErrorKind, Result, disk, text};
use crate::bundle::{Bundle, Origin, WarmBase};

/// A shorter use, of a checkout that was already there, has written too little to be worth measuring.
const MAY_HAVE_GROWN: Duration = Duration::from_secs(1);
/// With no setting, the budget is a fifth of the disk, up to this.
const LARGEST_DEFAULT: u64 = 100_000_000_000;

enum Item {
    Bundle(Bundle),
    Base(WarmBase),
}

impl Item {
    fn bytes(&self) -> u64 {
        match self {
            Self::Bundle(bundle) => bundle.last_size(),
            Self::Base(base) => base.bytes(),
        }
    }

    fn last_used(&self) -> SystemTime {
        match self {
            Self::Bundle(bundle) => bundle.last_used(),
            Self::Base(base) => base.last_used(),
        }
    }
}

impl Placed<'_> {
    /// Whether the command that began at `started` should measure the bundle.
    pub fn may_have_grown(&self, started: Instant) -> bool {
        self.has_moved && self.placement.origin != Origin::Kept || started.elapsed() > MAY_HAVE_GROWN
    }
}

pub(super) fn budget(context: &Context) -> Result<u64> {
    let default = || Ok((disk::capacity(context.home.root())? / 5).min(LARGEST_DEFAULT));
    context.settings.disk_budget().map_or_else(default, Ok)
}

/// All that can be evicted, longest idle first, and the disk in use. That counts the mirrors, which cannot be.
fn survey(context: &Context) -> Result<(Vec<(Item, u64)>, u64)> {
    let (mut items, mut mirrors) = (Vec::new(), 0);
    for repository in context.home.repositories()? {
        items.extend(repository.bundles()?.into_iter().map(Item::Bundle));
        items.extend(repository.warm_bases()?.into_iter().map(Item::Base));
        mirrors += repository.mirror_bytes();
    }
    items.sort_by_cached_key(Item::last_used);
    let sizes: Vec<_> = items.par_iter().map(Item::bytes).collect();
    let used = mirrors + sizes.iter().sum::<u64>();
    Ok((items.into_iter().zip(sizes).collect(), used))
}

pub(super) fn has_room_for(context: &Context, bytes: u64) -> Result<bool> {
    Ok(survey(context)?.1 + bytes <= budget(context)? && disk::free_space(context.home.root())? > 3 * bytes)
}

/// It spares what was just used: `bundle`, and its repository's latest warm base.
pub(super) async fn enforce(session: &Session<'_>, bundle: &Bundle) {
    if !session.cancel.is_cancelled()
        && let Err(error) = evict_down_to_budget(session, bundle).await
    {
        session.narrator.warn(format!("could not keep to the disk budget: {}", error.message));
    }
}

async fn evict_down_to_budget(session: &Session<'_>, bundle: &Bundle) -> Result<()> {
    let (budget, _measured) = (budget(session.context)?, bundle.size());
    let (mut items, mut used) = survey(session.context)?;
    if used > budget
        && session
            .context
            .home
            .repositories()?
            .iter()
            .try_fold(false, |any, it| it.discard_spare().map(|had| any | had))?
    {
        (items, used) = survey(session.context)?;
    }
    let latest = items
        .iter()
        .rposition(|(item, _)| matches!(item, Item::Base(base) if base.repository.key == bundle.repository.key));
    for (at, (item, bytes)) in items.iter().enumerate() {
        if used <= budget {
            break;
        }
        let age = text::age(item.last_used());
        let evicted = match item {
            Item::Bundle(other) if bundle.dir != other.dir && other.checkout().work_tree.exists() => {
                evict(session, other).await?
            }
            Item::Base(base) if Some(at) != latest && base.remove()? => {
                Some(format!("a warm base of {}", base.repository.name()))
            }
            _ => None,
        };
        if let Some(what) = evicted {
            used -= bytes;
            let (size, budget) = (text::size(*bytes), text::size(budget));
            session
                .narrator
                .note(format!("evicted {what} ({size}, last used {age}) to stay within the disk budget of {budget}"));
        }
    }
    Ok(())
}

async fn evict(session: &Session<'_>, bundle: &Bundle) -> Result<Option<String>> {
    let removal =
        Removal { engine: Some(&session.engine().await?), sparing: &BYSTANDERS, keeps_settings: true, dry_run: false };
    match removal.of(session, bundle).await {
        Ok(_) => return Ok(Some(format!("{} of {}", bundle.slot.title(), bundle.repository.name()))),
        Err(error) if error.kind == ErrorKind::Busy => {}
        Err(error) => session.narrator.warn(error.message),
    }
    Ok(None)
}
