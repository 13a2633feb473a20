//! Reading pull requests, and opening a draft.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::account::Account;
use super::job_id::JobId;
use super::{Client, NotPosted, Trouble};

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
    body: Option<String>,
    state: String,
    draft: Option<bool>,
    merged: Option<bool>,
    merged_at: Option<String>,
    user: Option<Account>,
    labels: Option<Vec<Label>>,
    requested_reviewers: Option<Vec<Account>>,
    head: Side,
    base: Side,
    additions: Option<u64>,
    deletions: Option<u64>,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

/// Which open pull requests are wanted.
#[derive(Default)]
pub struct Filter {
    /// It must have all of them.
    pub labels: Vec<String>,
    /// Whether this token's own account must have been asked to review it.
    pub review_requested: bool,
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
            bot: wire.user.as_ref().is_some_and(Account::is_bot),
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

    pub async fn open_pulls(&self, filter: &Filter) -> Result<Vec<Pull>, Trouble> {
        let reviewer = if filter.review_requested { Some(self.login().await?) } else { None };
        let is_wanted = |pull: &Wire| {
            let has = |label: &String| pull.labels.iter().flatten().any(|own| own.name.eq_ignore_ascii_case(label));
            let asks = |login: &String| pull.requested_reviewers.iter().flatten().any(|own| own.login == *login);
            filter.labels.iter().all(has) && reviewer.iter().all(asks)
        };
        Ok(self.list(&["pulls"], &[("state", "open")]).await?.into_iter().filter(is_wanted).map(Into::into).collect())
    }

    /// What its author wrote to describe it.
    pub async fn description(&self, number: u64) -> Result<String, Trouble> {
        let Wire { title, body, .. } = self.get(&["pulls", &number.to_string()]).await?;
        Ok(format!("{title}\n\n{}", body.unwrap_or_default()))
    }

    /// Opens a draft from the job's branch, unless that has a pull request, and gives its number.
    /// Where GitHub will not have a draft, nothing is opened.
    pub async fn open_draft(&self, job: JobId, base: &str, title: &str, body: &str) -> Result<u64, NotPosted> {
        let head = job.branch();
        let request = serde_json::json!({ "title": title, "head": head, "base": base, "body": body, "draft": true });
        let find = async || self.pull_from(None, &head).await;
        self.post_once(&["pulls"], &request, async || Ok(find().await?.is_some()), async || Ok(())).await?;
        find().await?.ok_or_else(|| NotPosted::Unknown("GitHub does not list the draft yet".into()))
    }

    /// The pull request from `branch` of `owner`'s repository, or of this one: an open one, else the latest.
    pub async fn pull_from(&self, owner: Option<&str>, branch: &str) -> Result<Option<u64>, Trouble> {
        let owner = owner.unwrap_or(&self.owner);
        let pulls = self.list::<Wire>(&["pulls"], &[("head", &format!("{owner}:{branch}")), ("state", "all")]).await?;
        // GitHub ignores a filter that it does not understand.
        let fits = |pull: &Wire| {
            pull.head.branch == branch && pull.head_owner().is_some_and(|own| own.eq_ignore_ascii_case(owner))
        };
        let pulls =
            pulls.into_iter().filter(|pull| fits(pull) && (pull.state == "open" || !pull.is_from_the_default_branch()));
        Ok(pulls.map(|pull| (pull.state == "open", pull.number)).max().map(|(_, number)| number))
    }
}
