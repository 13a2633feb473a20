//! The operator's surroundings, and from them the repository and pull request that are meant.

use std::path::PathBuf;

use etcetera::BaseStrategy;

use super::lookup;
use crate::base::{Error, Result};
use crate::bundle::{Bundle, Home, Repository, Slot};
use crate::git::{Identity, OperatorClone, PullReference, Remote};
use crate::jackin::Jackin;
use crate::settings::{RepositorySettings, Settings};

#[derive(Clone)]
pub struct Context {
    pub home: Home,
    pub settings: Settings,
    pub jackin: Jackin,
    /// Whether run records get every detail.
    pub debug: bool,
    /// Has another process [`Bundle::vouch_for_new_files`]. Only the front end can start one.
    pub vouch_later: fn(&Bundle),
    /// Then nothing outlives a command to gain from work in the background.
    in_ci: bool,
    /// Whether it acts for somebody other than the operator, as the bot does. Every target is then confined.
    confines: bool,
    folder: PathBuf,
}

/// One bundle, with the settings of its repository.
#[derive(Clone)]
pub struct Target {
    pub bundle: Bundle,
    pub settings: RepositorySettings,
    /// Then it gets a blank config and no grant, however trusted the pull request is.
    pub is_confined: bool,
}

impl Target {
    /// Another slot of the same repository.
    pub fn in_slot(&self, slot: Slot) -> Self {
        let is_confined = self.is_confined || slot.is_for_a_model();
        Self { bundle: self.bundle.repository.bundle(slot), settings: self.settings.clone(), is_confined }
    }

    /// All that the settings grant, and that the bundle's config copy now holds.
    pub fn secrets(&self) -> Result<Vec<String>> {
        Ok(self
            .settings
            .grants
            .variables()
            .into_iter()
            .map(|(_, value)| value)
            .chain(self.bundle.granted_secrets()?)
            .collect())
    }
}

impl Context {
    pub fn from_environment() -> Result<Self> {
        Self::despite_the_settings(Err)
    }

    /// `otherwise` says what to do where the settings cannot be read.
    pub(super) fn despite_the_settings(otherwise: impl FnOnce(Error) -> Result<Settings>) -> Result<Self> {
        let folder = std::env::current_dir().unwrap_or_else(|_| "/".into());
        let path =
            |name: &str| std::env::var_os(name).filter(|value| !value.is_empty()).map(|value| folder.join(value));
        let platform = etcetera::base_strategy::choose_native_strategy()
            .map_err(|_| Error::usage("cannot find your home folder").hint("set HOME"))?;
        let user_home = platform.home_dir();
        let settings = path("JVERIFY_CONFIG").unwrap_or_else(|| user_home.join(".config/jverify/config.toml"));
        Ok(Self {
            settings: Settings::load(&settings, user_home).or_else(otherwise)?,
            home: Home::open(&path("JVERIFY_HOME").unwrap_or_else(|| platform.data_dir().join("jverify")))?,
            jackin: Jackin {
                config: path("JACKIN_CONFIG_DIR").unwrap_or_else(|| user_home.join(".config/jackin")),
                state: path("JACKIN_HOME_DIR").unwrap_or_else(|| user_home.join(".jackin")),
            },
            debug: false,
            vouch_later: |_| {},
            confines: false,
            in_ci: std::env::var("CI").is_ok_and(|value| !matches!(value.as_str(), "" | "0" | "false")),
            folder,
        })
    }

    /// The same, for work that the operator did not type.
    pub fn confining(&self) -> Self {
        Self { confines: true, ..self.clone() }
    }

    /// The repository that `named` means, else the one that the current folder belongs to, if any.
    pub async fn find_repository(&self, named: Option<&str>) -> Result<Option<Repository>> {
        let remote = match named.map(|text| Remote::parse(text, &self.folder)).transpose()? {
            Some(remote) if matches!(remote.identity, Identity::Local(_)) => Some(remote),
            Some(remote) => Some(self.operator_clone().await?.map_or(remote.clone(), |clone| clone.adopt(remote))),
            None => match self.home.owner_of(&self.folder) {
                Some((key, _)) => return self.home.stored_repository(&key).map(Some),
                None => self.operator_clone().await?.and_then(|clone| clone.base_remote()),
            },
        };
        Ok(remote.map(|remote| self.home.repository(remote)))
    }

    pub async fn repository(&self, named: Option<&str>) -> Result<Repository> {
        self.find_repository(named).await?.ok_or_else(|| {
            Error::usage("this folder is not in a clone that has a remote")
                .hint("go to one, or name the repository with -R owner/repo, a URL or a path")
        })
    }

    /// `named` is the repository that a flag gave.
    pub async fn target(&self, pull: &PullReference, named: Option<&str>) -> Result<Target> {
        let (repository, number) = match pull {
            PullReference::Number { repository: None, number } => (self.repository(named).await?, *number),
            PullReference::Number { repository: Some(own), number } => (self.repository(Some(own)).await?, *number),
            PullReference::Current => {
                let repository = self.repository(named).await?;
                let number = self.current_pull(&repository).await?;
                (repository, number)
            }
        };
        Ok(self.target_in(&repository, Slot::Pull(number)))
    }

    pub fn target_in(&self, repository: &Repository, slot: Slot) -> Target {
        let settings = self.settings.for_repository(|name| self.means(name, repository));
        Target { bundle: repository.bundle(slot), settings, is_confined: self.confines }.in_slot(slot)
    }

    /// Whether the name of a table in the settings means `repository`.
    pub(super) fn means(&self, name: &str, repository: &Repository) -> bool {
        Remote::parse(name, self.home.root()).is_ok_and(|remote| remote.identity == repository.mirror.remote().identity)
    }

    pub fn warms_in_background(&self, target: &Target) -> bool {
        !self.in_ci && target.settings.warm
    }

    /// Under jverify's home, any repository around the current folder is one that a sandbox made.
    pub async fn operator_clone(&self) -> Result<Option<OperatorClone>> {
        if self.folder.starts_with(self.home.root()) {
            return Ok(None);
        }
        OperatorClone::find(&self.folder).await
    }

    async fn current_pull(&self, repository: &Repository) -> Result<u64> {
        if let Some(number) = self.home.owner_of(&self.folder).and_then(|(_, slot)| slot?.number()) {
            return Ok(number);
        }
        let no_branch =
            || Error::usage("`.` means the current branch, and this folder has none").hint("give the PR's number");
        let clone = self.operator_clone().await?.ok_or_else(no_branch)?;
        let branch = clone.branch();
        if let Some(branch) = &branch
            && let Ok(Some(number)) = lookup::pull_of(repository, branch).await
        {
            return Ok(number);
        }
        let (name, _in_use) = (branch.map_or("HEAD".into(), |branch| branch.name), repository.enter().await?);
        repository.mirror.list().await?.pull_at(&clone.own_commits().await, &name).ok_or_else(|| {
            Error::no_verdict(format!("{} has no pull request for branch {name}", repository.name()))
                .hint("push the branch, or give the PR's number")
        })
    }
}
