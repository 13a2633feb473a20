//! Asks the remote where a pull request and its base stand.

use std::time::SystemTime;

use super::lookup;
use crate::base::{Error, Narrator, Result, text};
use crate::bundle::{Repository, Revision};
use crate::git::{Listing, Mirror, Tips};
use crate::github::{Pull, Trouble};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ask {
    /// Only for what has never been fetched.
    Never,
    /// Whether the head moved. Trust is judged again only if it did.
    ForHead,
    /// For the head and its trust. With no answer, go on with what is known.
    ForAll,
    /// The same, but an answer is required.
    Insist,
}

pub(super) struct Question<'a> {
    pub repository: &'a Repository,
    pub number: u64,
    /// The branch that the operator chose.
    pub base: Option<&'a str>,
    pub narrator: &'a Narrator,
}

impl Question<'_> {
    /// `current` is where the bundle stands, if there is one.
    pub async fn resolve(&self, current: Option<&Revision>, ask: Ask) -> Result<Revision> {
        let mirror = &self.repository.mirror;
        let last_seen = if current.is_none() { self.repository.last_seen(self.number)? } else { None };
        let known = current.or(last_seen.as_ref()).filter(|_| mirror.has_fetched());
        let revision = match known {
            Some(known) if ask == Ask::Never => return self.rebased(known).await,
            Some(known) if ask == Ask::ForHead => self.if_unmoved(known).await?,
            _ => None,
        };
        let revision = match revision {
            Some(revision) => revision,
            None => {
                let ask_both = async {
                    // Where git gets no answer, GitHub's is not waited for.
                    tokio::try_join!(mirror.list(), async { Ok(lookup::pull(self.repository, self.number).await) })
                };
                match (self.narrator.step(format!("asking {}", self.repository.name()), ask_both).await, known) {
                    (Ok((listing, word)), _) => self.fetch_listed(&listing, word).await?,
                    (Err(error), Some(known)) if ask != Ask::Insist => {
                        let (head, age) = (text::short(&known.head), text::age(known.checked_at));
                        self.narrator
                            .warn(format!("{}; going on offline with {head}, last checked {age}", error.message));
                        return self.rebased(known).await;
                    }
                    (Err(error), _) => return Err(error),
                }
            }
        };
        self.repository.remember(self.number, &revision)?;
        Ok(revision)
    }

    fn base_of<'a>(&'a self, known: &'a Revision) -> &'a str {
        self.base.or(known.own_base.as_deref()).unwrap_or(&known.base)
    }

    /// The usual case, in one round trip. Any surprise is left to the longer way, which can explain it.
    async fn if_unmoved(&self, known: &Revision) -> Result<Option<Revision>> {
        let stored = self.repository.details(self.number).map(|details| details.pull);
        if stored.is_some_and(|pull| {
            pull.is_trusted() != known.trusted || pull.is_open() && Some(&pull.base) != known.own_base.as_ref()
        }) {
            return Ok(None);
        }
        let base = self.base_of(known);
        match self.fetch(Some(self.number), base).await {
            Ok(Tips { head: Some(head), base: Some(tip) }) if head == known.head => {
                Ok(Some(Revision { checked_at: SystemTime::now(), ..self.against(known, base, tip).await? }))
            }
            _ => Ok(None),
        }
    }

    /// `known`, against the base that is chosen now.
    async fn rebased(&self, known: &Revision) -> Result<Revision> {
        let base = self.base_of(known);
        if base == known.base {
            return Ok(known.clone());
        }
        let tip = match self.repository.mirror.tips(None, base).await?.base {
            Some(tip) => tip,
            None => self.fetch(None, base).await?.base.ok_or_else(lost)?,
        };
        self.against(known, base, tip).await
    }

    async fn against(&self, known: &Revision, base: &str, tip: String) -> Result<Revision> {
        let fork_point = match tip == known.base_tip {
            true => known.fork_point.clone(),
            false => self.repository.mirror.fork_point(&tip, &known.head).await?,
        };
        Ok(Revision { base: base.into(), base_tip: tip, fork_point, ..known.clone() })
    }

    async fn fetch_listed(&self, listing: &Listing, word: Option<Result<Pull, Trouble>>) -> Result<Revision> {
        let mirror = &self.repository.mirror;
        let listed_head = listing.pulls.get(&self.number).ok_or_else(|| self.no_such_pull(listing))?;
        let trouble = word.as_ref().and_then(|word| word.as_ref().err());
        // Who opened a pull request, and from where, never changes.
        let pull = word.clone().and_then(Result::ok).or_else(|| Some(self.repository.details(self.number)?.pull));
        // git cannot tell a bot's branch from a person's.
        let is_unconfirmed = pull.is_none() && trouble.is_some_and(Trouble::is_passing);
        match trouble {
            Some(trouble) if is_unconfirmed => self.narrator.warn(format!("{trouble}; the PR is untrusted for now")),
            Some(trouble) => self.narrator.note(trouble.to_string()),
            None => {}
        }
        let own_base = pull.as_ref().map(|pull| pull.base.as_str()).filter(|base| listing.branches.contains_key(*base));
        let own_base = own_base.or(default_branch(listing));
        let base = base_branch(listing, self.base.or(own_base))?;
        let mut tips = mirror.tips(Some(self.number), base).await?;
        if tips.head.as_ref() != Some(listed_head) || tips.base.as_ref() != listing.branches.get(base) {
            tips = fetch_recovering(mirror, async || self.fetch(Some(self.number), base).await).await?;
        }
        let (head, base_tip) = tips.head.zip(tips.base).ok_or_else(lost)?;
        let (summary, fork_point) = tokio::try_join!(mirror.summary(&head), mirror.fork_point(&base_tip, &head))?;
        Ok(Revision {
            trusted: pull
                .as_ref()
                .map_or(!is_unconfirmed && listing.branches.values().any(|tip| *tip == head), Pull::is_trusted),
            own_base: own_base.map(Into::into),
            base: base.into(),
            checked_at: SystemTime::now(),
            head,
            summary,
            base_tip,
            fork_point,
        })
    }

    async fn fetch(&self, pull: Option<u64>, base: &str) -> Result<Tips> {
        let label = format!("fetching from {}", self.repository.name());
        self.narrator.step(label, self.repository.mirror.fetch(pull, base, self.narrator)).await
    }

    fn no_such_pull(&self, listing: &Listing) -> Error {
        Error::no_verdict(format!("{} has no pull request {}", self.repository.name(), self.number)).hint(match listing
            .pulls
            .keys()
            .last()
        {
            Some(newest) => format!("check the number (its newest is {newest}), or name another repository with -R"),
            None => "it has no refs/pull/* at all; name the repository that pull requests go to with -R".into(),
        })
    }
}

/// A branch, freshly fetched, as the revision that a warm base is built from.
pub async fn of_branch(repository: &Repository, chosen: Option<&str>, narrator: &Narrator) -> Result<Revision> {
    let mirror = &repository.mirror;
    let listing = narrator.step(format!("asking {}", repository.name()), mirror.list()).await?;
    let branch = base_branch(&listing, chosen)?;
    let fetch = fetch_recovering(mirror, async || mirror.fetch(None, branch, narrator).await);
    let tip = narrator.step(format!("fetching {branch}"), fetch).await?.base.ok_or_else(lost)?;
    of_tip(repository, branch, &tip).await
}

impl Revision {
    /// `commit` in place of the head, set against the same base.
    pub async fn with_head(&self, mirror: &Mirror, commit: &str) -> Result<Self> {
        let (summary, fork_point) =
            tokio::try_join!(mirror.summary(commit), mirror.fork_point(&self.base_tip, commit))?;
        Ok(Self { head: commit.into(), summary, fork_point, trusted: false, ..self.clone() })
    }
}

pub(super) async fn of_tip(repository: &Repository, branch: &str, commit: &str) -> Result<Revision> {
    Ok(Revision {
        head: commit.into(),
        summary: repository.mirror.summary(commit).await?,
        trusted: true,
        own_base: None,
        base: branch.into(),
        base_tip: commit.into(),
        fork_point: None,
        checked_at: SystemTime::now(),
    })
}

/// Tries again where a killed fetch had left locks behind.
async fn fetch_recovering(mirror: &Mirror, fetch: impl AsyncFn() -> Result<Tips>) -> Result<Tips> {
    match fetch().await {
        Err(_) if mirror.recover().await? => fetch().await,
        outcome => outcome,
    }
}

/// A bare repository's HEAD often names a branch that nobody ever pushed.
fn default_branch(listing: &Listing) -> Option<&str> {
    let names = listing.default_branch.as_deref().into_iter().chain(["main", "master"]);
    names.into_iter().find(|name| listing.branches.contains_key(*name))
}

fn base_branch<'a>(listing: &'a Listing, chosen: Option<&'a str>) -> Result<&'a str> {
    match chosen.or(default_branch(listing)) {
        Some(base) if listing.branches.contains_key(base) => Ok(base),
        Some(base) => Err(Error::usage(format!("the remote has no branch `{base}`"))
            .hint(format!("give --base one of: {}", text::list(&listing.branches.keys().collect::<Vec<_>>())))),
        None => Err(Error::usage("the remote has no default branch").hint("name the base with --base")),
    }
}

fn lost() -> Error {
    Error::no_verdict("the mirror lacks what was just fetched").hint("`jverify clean --caches` makes it anew")
}
