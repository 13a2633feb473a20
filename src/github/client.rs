//! One repository's part of the API, and the way in which anything is written to it: once.

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::account::Account;
use super::api::{Api, Caller};
use super::{NotPosted, Trouble};

/// The account of a workflow's token, which may not ask who it is.
const ACTIONS: &str = "github-actions[bot]";
/// Time for a request that timed out to land after all.
const BEFORE_LOOKING: Duration = Duration::from_secs(2);

pub struct Client {
    pub(super) api: Api,
    pub(super) owner: String,
    pub(super) name: String,
}

impl Client {
    /// `None` where `path` on `host` is no GitHub repository. Answers are cached in the folder `cache`.
    pub fn of(host: &str, path: &str, cache: PathBuf) -> Option<Self> {
        let (owner, name) = path.split_once('/').filter(|(_, name)| !name.contains('/'))?;
        let api = Api::of(host, Caller::Operator { host: host.into(), token: Default::default(), cache })?;
        Some(Self { api, owner: owner.into(), name: name.into() })
    }

    fn below<'a>(&'a self, path: &[&'a str]) -> Vec<&'a str> {
        [&["repos", &self.owner, &self.name], path].concat()
    }

    /// `path` is below the repository.
    pub(super) async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T, Trouble> {
        self.api.get(&self.below(path)).await
    }

    pub(super) async fn pages<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Result<Vec<T>, Trouble> {
        self.api.pages(&self.below(path), query, |_| true).await
    }

    /// The items of a list that has no wrapper.
    pub(super) async fn list<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> Result<Vec<T>, Trouble> {
        Ok(self.pages::<Vec<T>>(path, query).await?.into_iter().flatten().collect())
    }

    /// Whether the token may see the repository.
    pub async fn check_access(&self) -> Result<(), Trouble> {
        self.get::<serde::de::IgnoredAny>(&[]).await.map(drop)
    }

    /// The name under which this client writes.
    pub async fn login(&self) -> Result<String, Trouble> {
        if let Caller::Installation(installation) = &self.api.caller {
            return installation.app.login().await;
        }
        match self.api.get::<Account>(&["user"]).await {
            Err(Trouble::Refused(403)) => Ok(ACTIONS.into()),
            account => Ok(account?.login),
        }
    }

    /// Posts `body` unless it `is_there`, and never twice. False where it was there already.
    /// `is_still_right` is asked just before each try.
    pub(super) async fn post_once(
        &self,
        path: &[&str],
        body: &impl Serialize,
        is_there: impl AsyncFn() -> Result<bool, Trouble>,
        is_still_right: impl AsyncFn() -> Result<(), NotPosted>,
    ) -> Result<bool, NotPosted> {
        if is_there().await? {
            return Ok(false);
        }
        let mut why = String::new();
        for _ in 0..2 {
            is_still_right().await?;
            why = match self.api.post(&self.below(path), body).await {
                Ok((200..300, answer)) if answer["state"] != "PENDING" => return Ok(true),
                Ok((status @ 300..500, answer)) => return Err(NotPosted::Rejected(status, reasons(&answer))),
                Ok((status, _)) => format!("GitHub answered {status}"),
                Err(trouble) => trouble.to_string(),
            };
            // GitHub has no key for idempotence, and the thing may exist in spite of that answer.
            tokio::time::sleep(BEFORE_LOOKING).await;
            if is_there().await.map_err(|trouble| NotPosted::Unknown(format!("{why}, and then {trouble}")))? {
                return Ok(true);
            }
        }
        Err(NotPosted::Refused(why))
    }
}

/// `errors` holds strings or objects.
fn reasons(answer: &Value) -> String {
    let errors = answer["errors"].as_array().into_iter().flatten().map(|error| error.get("message").unwrap_or(error));
    [&answer["message"]].into_iter().chain(errors).filter_map(|reason| reason.as_str()).collect::<Vec<_>>().join("; ")
}
