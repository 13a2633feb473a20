//! The operator's own clone, which is only ever read.

use std::path::{Path, PathBuf};

use super::command::{Git, config_entries, fields, path_from};
use super::{Branch, Identity, Remote};
use crate::base::{Result, disk};
use crate::github::hosts;

const LARGEST_CONFIG: u64 = 1 << 20;

pub struct OperatorClone {
    pub(super) top: PathBuf,
    /// The one that all of its worktrees share, and this worktree's own.
    git_dir: PathBuf,
    pub(super) own_git_dir: PathBuf,
    config: Vec<(String, String)>,
    /// False where somebody else can write it. It then lends neither objects nor ways to reach a remote.
    is_sound: bool,
}

pub(super) fn read_line(file: &Path) -> Option<String> {
    Some(disk::read_text(file, 4 << 10)?.lines().next()?.trim().to_owned())
}

impl OperatorClone {
    /// The clone around `folder`. The caller makes sure that this is not inside a bundle.
    pub async fn find(folder: &Path) -> Result<Option<Self>> {
        let git = || Git::isolated().inside(folder);
        let mut places =
            git().args(["rev-parse", "--path-format=absolute", "--git-common-dir", "--git-dir", "--show-cdup"]);
        let mut config = git().args(["config", "--local", "--includes", "--list", "-z"]);
        let (places, config) = tokio::try_join!(places.output(), config.output())?;
        if !places.status.success() {
            return Ok(None);
        }
        let mut lines = places.stdout.split(|byte| *byte == b'\n').map(path_from);
        let [git_dir, own_git_dir, up] = [(); 3].map(|()| lines.next().unwrap_or_default());
        Ok(Some(Self {
            top: folder.join(up),
            git_dir,
            own_git_dir,
            config: config_entries(&config.stdout),
            is_sound: true,
        }))
    }

    /// The clone around `folder` and within `root`, which an agent can write. It is read as data: no git runs in it.
    pub async fn read(folder: &Path, root: &Path) -> Option<Self> {
        let top =
            folder.ancestors().take_while(|above| above.starts_with(root)).find(|above| above.join(".git").exists())?;
        let pointer =
            read_line(&top.join(".git")).and_then(|line| Some(top.join(line.strip_prefix("gitdir:")?.trim())));
        let own_git_dir = pointer.unwrap_or_else(|| top.join(".git"));
        let git_dir = read_line(&own_git_dir.join("commondir"))
            .map_or_else(|| own_git_dir.clone(), |common| own_git_dir.join(common));
        let text = disk::read_text(&git_dir.join("config"), LARGEST_CONFIG).unwrap_or_default();
        let parse =
            Git::isolated().inside(Path::new("/")).args(["config", "--no-includes", "--file", "-", "--list", "-z"]);
        let config = config_entries(&parse.input(text).bytes().await.unwrap_or_default());
        Some(Self { top: top.into(), git_dir, own_git_dir, config, is_sound: false })
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    /// Its tracked files, and the new ones that it does not ignore.
    pub async fn files(&self) -> Result<Vec<PathBuf>> {
        let list =
            Git::isolated().inside(&self.top).args(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
        Ok(fields(&list.bytes().await?).map(path_from).collect())
    }

    /// The folders of all its worktrees, the main one first.
    pub fn worktrees(&self) -> Vec<PathBuf> {
        let linked = disk::children(&self.git_dir.join("worktrees")).unwrap_or_default();
        let linked = linked.into_iter().filter_map(|own| Some(own.join(read_line(&own.join("gitdir"))?)));
        let git_files = [self.git_dir.clone()].into_iter().filter(|main| main.ends_with(".git")).chain(linked);
        git_files.filter_map(|git| git.parent()?.canonicalize().ok()).collect()
    }

    /// The repository that pull requests go to, chosen as gh chooses it.
    pub fn base_remote(&self) -> Option<Remote> {
        let mut remotes = self.remotes();
        remotes.sort_by_key(|(name, remote)| {
            let known = matches!(&remote.identity, Identity::Hosted { host: own, .. } if hosts::is_preferred(own));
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

    /// The commits that the current branch's pull request may have as its head.
    pub async fn own_commits(&self) -> Vec<String> {
        // A branch often tracks the one that it started from, whose commits belong to other pull requests.
        let tracks_itself = self.branch().is_some_and(|Branch { name, .. }| {
            self.value(&format!("branch.{name}.merge")) == Some(&format!("refs/heads/{name}"))
        });
        let mut commits = Vec::new();
        for revision in
            ["HEAD", "@{push}"].into_iter().chain(tracks_itself.then_some("@{upstream}")).filter(|_| self.is_sound)
        {
            commits.extend(
                Git::isolated().inside(&self.top).args(["rev-parse", "--verify", "--quiet", revision]).text().await,
            );
        }
        commits
    }

    pub(super) fn value(&self, key: &str) -> Option<&str> {
        self.config.iter().rfind(|(own, _)| own == key).map(|(_, value)| value.as_str())
    }

    fn remotes(&self) -> Vec<(&str, Remote)> {
        let transport = ["url.", "credential.", "http.", "core.sshcommand", "protocol."];
        let config =
            self.config.iter().filter(|(key, _)| self.is_sound && transport.iter().any(|start| key.starts_with(start)));
        let config: Vec<_> = config.cloned().collect();
        // A shallow clone has too little to lend, and a partial one would fetch into itself.
        let partial = |key: &str| key.ends_with(".promisor") || key == "extensions.partialclone";
        let lends =
            self.is_sound && !self.git_dir.join("shallow").exists() && !self.config.iter().any(|(key, _)| partial(key));
        let remotes = self.config.iter().filter_map(|(key, url)| {
            let name = key.strip_prefix("remote.")?.strip_suffix(".url")?;
            let lender = lends.then(|| (self.git_dir.clone(), name.to_owned()));
            Some((
                name,
                Remote { config: config.clone(), lender, ..Remote::from_url(url, &self.top).ok()?.without_ssh_alias() },
            ))
        });
        remotes.collect()
    }
}
