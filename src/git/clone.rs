//! The operator's own clone, which is only ever read.

use std::path::{Path, PathBuf};

use super::command::{Git, config_entries, path_from};
use super::remote::default_host;
use super::{Identity, Remote};
use crate::base::{Error, Result};

pub struct OperatorClone {
    folder: PathBuf,
    git_dir: PathBuf,
    top: PathBuf,
    config: Vec<(String, String)>,
}

pub enum CurrentBranch {
    /// It tracks a pull ref.
    Pull(u64),
    /// The commits that its pull request's head may be.
    Commits { name: String, commits: Vec<String> },
}

impl OperatorClone {
    /// The clone around `folder`. The caller makes sure that this is not inside a bundle.
    pub async fn find(folder: &Path) -> Result<Option<Self>> {
        let git = || Git::isolated().inside(folder);
        let mut places = git().args(["rev-parse", "--path-format=absolute", "--git-common-dir", "--show-cdup"]);
        let mut config = git().args(["config", "--local", "--includes", "--list", "-z"]);
        let (places, config) = tokio::try_join!(places.output(), config.output())?;
        if !places.status.success() {
            return Ok(None);
        }
        let mut places = places.stdout.split(|byte| *byte == b'\n').map(path_from);
        let (git_dir, up) = (places.next().unwrap_or_default(), places.next().unwrap_or_default());
        Ok(Some(Self { folder: folder.into(), git_dir, top: folder.join(up), config: config_entries(&config.stdout) }))
    }

    /// The repository that pull requests go to, chosen as gh chooses it.
    pub fn base_remote(&self) -> Option<Remote> {
        let mut remotes = self.remotes();
        let host = default_host();
        remotes.sort_by_key(|(name, remote)| {
            let known = matches!(&remote.identity, Identity::Hosted { host: own, .. } if *own == host);
            let rank = ["upstream", "github", "origin"].iter().position(|preferred| preferred == name);
            (self.value(&format!("remote.{name}.gh-resolved")).is_none(), !known, rank.unwrap_or(usize::MAX))
        });
        let (name, remote) = remotes.into_iter().next()?;
        match (self.value(&format!("remote.{name}.gh-resolved")), &remote.identity) {
            (Some(other), Identity::Hosted { host, .. }) if other != "base" => {
                Remote::from_url(&format!("https://{host}/{other}"), &self.top).ok().map(|remote| self.adopt(remote))
            }
            _ => Some(remote),
        }
    }

    /// `remote` as this clone reaches it, if it does.
    pub fn adopt(&self, remote: Remote) -> Remote {
        self.remotes().into_iter().map(|(_, own)| own).find(|own| own.identity == remote.identity).unwrap_or(remote)
    }

    pub async fn current_branch(&self) -> Result<CurrentBranch> {
        let git = |arguments: &[&str]| Git::isolated().inside(&self.folder).args(arguments).text();
        let name = git(&["symbolic-ref", "--short", "HEAD"]).await.unwrap_or_else(|_| "HEAD".into());
        let tracked = self.value(&format!("branch.{name}.merge")).unwrap_or_default();
        if let Some(number) = super::mirror::pull_number(tracked) {
            return Ok(CurrentBranch::Pull(number));
        }
        let mut commits = Vec::new();
        // A branch often tracks the one that it started from, whose commits belong to other pull requests.
        let tracks_itself = tracked.strip_prefix("refs/heads/") == Some(&name);
        for revision in ["HEAD", "@{push}"].into_iter().chain(tracks_itself.then_some("@{upstream}")) {
            commits.extend(git(&["rev-parse", "--verify", "--quiet", revision]).await);
        }
        match commits.is_empty() {
            true => Err(Error::usage("the current branch has no commits").hint("name the pull request by its number")),
            false => Ok(CurrentBranch::Commits { name, commits }),
        }
    }

    fn value(&self, key: &str) -> Option<&str> {
        self.config.iter().rfind(|(own, _)| own == key).map(|(_, value)| value.as_str())
    }

    fn remotes(&self) -> Vec<(&str, Remote)> {
        let transport = ["url.", "credential.", "http.", "core.sshcommand", "protocol."];
        let config = self.config.iter().filter(|(key, _)| transport.iter().any(|start| key.starts_with(start)));
        let config: Vec<_> = config.cloned().collect();
        // A shallow clone has too little to lend, and a partial one would fetch into itself.
        let partial = |key: &str| key.ends_with(".promisor") || key == "extensions.partialclone";
        let lends = !self.git_dir.join("shallow").exists() && !self.config.iter().any(|(key, _)| partial(key));
        let remotes = self.config.iter().filter_map(|(key, url)| {
            let name = key.strip_prefix("remote.")?.strip_suffix(".url")?;
            let lender = lends.then(|| (self.git_dir.clone(), name.to_owned()));
            Some((name, Remote { config: config.clone(), lender, ..Remote::from_url(url, &self.top).ok()? }))
        });
        remotes.collect()
    }
}
