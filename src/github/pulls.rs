//! Reading pull requests.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Client, Trouble};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PullState {
    Open,
    Draft,
    Closed,
    Merged,
}

/// It is stored, and part of `status`'s JSON, so it is kept apart from GitHub's own shape.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pull {
    pub number: u64,
    pub title: String,
    pub author: Option<String>,
    pub state: PullState,
    pub base: String,
    pub head_branch: String,
    pub head: String,
    pub fork: bool,
    pub bot: bool,
    /// A list of pull requests leaves these out.
    pub additions: Option<u64>,
    pub deletions: Option<u64>,
}

impl Pull {
    pub fn is_trusted(&self) -> bool {
        !self.fork && !self.bot
    }

    pub fn is_open(&self) -> bool {
        matches!(self.state, PullState::Open | PullState::Draft)
    }
}

impl fmt::Display for PullState {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Deserialize)]
struct Wire {
    number: u64,
    title: String,
    state: String,
    draft: Option<bool>,
    merged: Option<bool>,
    merged_at: Option<String>,
    user: Option<User>,
    head: Side,
    base: Side,
    additions: Option<u64>,
    deletions: Option<u64>,
}

#[derive(Deserialize)]
struct User {
    login: String,
    #[serde(rename = "type")]
    kind: Option<String>,
}

#[derive(Deserialize)]
struct Side {
    #[serde(rename = "ref")]
    branch: String,
    sha: String,
    label: Option<String>,
    /// Null once a fork is deleted.
    repo: Option<Repo>,
}

#[derive(Deserialize)]
struct Repo {
    id: Option<u64>,
    full_name: Option<String>,
    default_branch: Option<String>,
}

impl Wire {
    fn head_owner(&self) -> Option<&str> {
        let of_repo = self.head.repo.as_ref().and_then(|repo| repo.full_name.as_deref()?.split('/').next());
        of_repo.or_else(|| self.head.label.as_deref()?.split(':').next())
    }

    fn is_from_the_default_branch(&self) -> bool {
        self.base.repo.as_ref().is_some_and(|repo| repo.default_branch.as_ref() == Some(&self.head.branch))
    }
}

impl From<Wire> for Pull {
    fn from(wire: Wire) -> Self {
        let state = match wire.state.as_str() {
            _ if wire.merged == Some(true) || wire.merged_at.is_some() => PullState::Merged,
            "open" if wire.draft == Some(true) => PullState::Draft,
            "open" => PullState::Open,
            _ => PullState::Closed,
        };
        let identity = |side: &Side| {
            side.repo.as_ref().map(|repo| (repo.id, repo.full_name.clone())).filter(|it| *it != (None, None))
        };
        Self {
            fork: identity(&wire.head).is_none() || identity(&wire.head) != identity(&wire.base),
            bot: wire
                .user
                .as_ref()
                .is_some_and(|user| user.kind.as_deref() == Some("Bot") || user.login.ends_with("[bot]")),
            number: wire.number,
            title: wire.title,
            author: wire.user.map(|user| user.login),
            state,
            base: wire.base.branch,
            head_branch: wire.head.branch,
            head: wire.head.sha,
            additions: wire.additions,
            deletions: wire.deletions,
        }
    }
}

impl Client {
    pub async fn pull(&self, number: u64) -> Result<Pull, Trouble> {
        self.get::<Wire>(&["pulls", &number.to_string()]).await.map(Into::into)
    }

    pub async fn open_pulls(&self) -> Result<Vec<Pull>, Trouble> {
        Ok(self
            .pages::<Vec<Wire>>(&["pulls"], &[("state", "open")])
            .await?
            .into_iter()
            .flatten()
            .map(Into::into)
            .collect())
    }

    /// The pull request from `branch` of `owner`'s repository, or of this one: an open one, else the latest.
    pub async fn pull_from(&self, owner: Option<&str>, branch: &str) -> Result<Option<u64>, Trouble> {
        let owner = owner.unwrap_or(&self.owner);
        let pages =
            self.pages::<Vec<Wire>>(&["pulls"], &[("head", &format!("{owner}:{branch}")), ("state", "all")]).await?;
        // GitHub ignores a filter that it does not understand.
        let fits = |pull: &Wire| {
            pull.head.branch == branch && pull.head_owner().is_some_and(|own| own.eq_ignore_ascii_case(owner))
        };
        let pulls = pages
            .into_iter()
            .flatten()
            .filter(|pull| fits(pull) && (pull.state == "open" || !pull.is_from_the_default_branch()));
        Ok(pulls.map(|pull| (pull.state == "open", pull.number)).max().map(|(_, number)| number))
    }
}
