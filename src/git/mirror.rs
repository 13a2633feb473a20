//! The bare mirror of one repository, and all that is fetched into it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::command::Git;
use super::{Identity, Remote};
use crate::base::disk::{self, Lock};
use crate::base::{Error, Narrator, Result};
use crate::github::Scope;

#[derive(Clone)]
pub struct Mirror {
    pub(super) dir: PathBuf,
    pub(super) remote: Remote,
    /// False for a submodule: git then applies its stricter rules on which protocols may be used.
    pub(super) named_by_operator: bool,
}

/// What a remote advertises.
#[derive(Debug, Default)]
pub struct Listing {
    pub default_branch: Option<String>,
    pub branches: BTreeMap<String, String>,
    pub pulls: BTreeMap<u64, String>,
}

/// What the mirror has of a pull request and of a branch.
#[derive(Debug, Default)]
pub struct Tips {
    pub head: Option<String>,
    pub base: Option<String>,
}

impl Listing {
    /// The newest pull request whose head is the first of `commits` that any has, for a person on `branch`.
    pub fn pull_at<'a>(&self, commits: impl IntoIterator<Item = &'a String>, branch: &str) -> Option<u64> {
        let newest = |commit| self.pulls.iter().rfind(|(_, head)| *head == commit).map(|(number, _)| *number);
        // The default branch's tip is often the head of the last one that was merged.
        commits.into_iter().find_map(newest).filter(|_| self.default_branch.as_deref() != Some(branch))
    }
}

pub(super) fn pull_number(name: &str) -> Option<u64> {
    name.strip_prefix("refs/pull/")?.strip_suffix("/head")?.parse().ok()
}

fn pull_ref(number: u64) -> String {
    format!("refs/pull/{number}/head")
}

/// One flat name, so that `release` never blocks a later `release/2`.
fn base_ref(branch: &str) -> String {
    format!("refs/bases/{}", hex::encode(branch))
}

/// Makes `dir` a git folder. Running `git init` for this would cost more than all the rest of a small move.
pub(super) fn create_git_dir(dir: &Path, head: &str, config: &str) -> Result<()> {
    fs_err::create_dir_all(dir.join("refs"))?;
    fs_err::create_dir_all(dir.join("objects/info"))?;
    disk::write(&dir.join("config"), format!("[core]\n\trepositoryformatversion = 0\n{config}"))?;
    Ok(disk::write(&dir.join("HEAD"), format!("{head}\n"))?)
}

impl Mirror {
    pub fn new(dir: PathBuf, remote: Remote) -> Self {
        Self { dir, remote, named_by_operator: true }
    }

    pub fn remote(&self) -> &Remote {
        &self.remote
    }

    pub fn objects(&self) -> PathBuf {
        self.dir.join("objects")
    }

    pub(super) fn git(&self) -> Git {
        Git::at(&self.dir)
    }

    pub(super) fn git_as_operator(&self) -> Git {
        let git = Git::as_operator(&self.dir, &self.remote, Scope::Comment);
        if self.named_by_operator { git } else { git.env("GIT_PROTOCOL_FROM_USER", "0") }
    }

    pub async fn list(&self) -> Result<Listing> {
        if !self.exists() {
            drop(self.lock().await?);
        }
        let patterns = ["HEAD", "refs/heads/*", "refs/pull/*/head"];
        let text = self.git_as_operator().args(["ls-remote", "--symref", Remote::NAME]).args(patterns).text().await;
        if text.is_err() {
            // Unless the mirror itself cannot be read, this is no reason to examine it.
            self.git().args(["for-each-ref", "--count=1"]).run().await?;
        }
        let (text, mut listing) =
            (text.map_err(|error| Error { program: None, ..self.unreachable(error) })?, Listing::default());
        for (value, name) in text.lines().filter_map(|line| line.split_once('\t')) {
            if let (Some(branch), "HEAD") = (value.strip_prefix("ref: refs/heads/"), name) {
                listing.default_branch = Some(branch.into());
            } else if let Some(branch) = name.strip_prefix("refs/heads/").filter(|_| !value.starts_with("ref:")) {
                listing.branches.insert(branch.into(), value.into());
            } else if let Some(number) = pull_number(name) {
                listing.pulls.insert(number, value.into());
            }
        }
        Ok(listing)
    }

    /// Fetches a branch, the head of a pull request if one is given, and the tags that point into them.
    pub async fn fetch(&self, pull: Option<u64>, base: &str, narrator: &Narrator) -> Result<Tips> {
        let _lock = self.lock().await?;
        if !self.has_fetched() {
            // This only saves time.
            let _ = self.borrow(narrator).await;
        }
        let head = pull.map(|number| format!("+{0}:{0}", pull_ref(number)));
        self.fetch_locked(head.into_iter().chain([format!("+refs/heads/{base}:{}", base_ref(base))]), narrator).await?;
        self.tips(pull, base).await
    }

    /// Fills a new mirror from what is on this machine already.
    async fn borrow(&self, narrator: &Narrator) -> Result<()> {
        match (&self.remote.identity, &self.remote.lender) {
            // All that a bare repository holds is what it serves, and git would take far longer to pack it anew.
            (Identity::Local(path), _) if path.join("HEAD").is_file() && !path.join("index").exists() => {
                let (packs, own) = (disk::children(&path.join("objects/pack"))?, self.objects().join("pack"));
                fs_err::create_dir_all(&own)?;
                for index in packs.iter().filter(|file| file.extension().is_some_and(|it| it == "idx")) {
                    // git ignores a pack until it has its index.
                    for file in [index.with_extension("pack"), index.clone()] {
                        disk::remove(&own.join("draft"))?;
                        fs_err::copy(&file, own.join("draft"))?;
                        fs_err::rename(own.join("draft"), own.join(file.file_name().unwrap_or_default()))?;
                    }
                }
                Ok(())
            }
            (Identity::Hosted { .. }, Some((clone, name))) => {
                let refspec = format!("+refs/remotes/{name}/*:refs/borrowed/*");
                fetching(self.git())
                    .narrated(narrator)
                    .args(["--no-tags", "--"])
                    .args([clone])
                    .args([refspec])
                    .run()
                    .await
            }
            _ => Ok(()),
        }
    }

    pub(super) async fn fetch_locked(
        &self,
        refspecs: impl IntoIterator<Item = String>,
        narrator: &Narrator,
    ) -> Result<()> {
        let fetch = fetching(self.git_as_operator()).narrated(narrator).args([Remote::NAME]).args(refspecs);
        fetch.run().await.map_err(|error| self.unreachable(error))
    }

    pub async fn tips(&self, pull: Option<u64>, base: &str) -> Result<Tips> {
        if !self.exists() {
            return Ok(Tips::default());
        }
        let (head, base) = (pull.map(pull_ref), base_ref(base));
        let list = self.git().args(["for-each-ref", "--format=%(refname) %(objectname)", &base]).args(&head);
        let text = list.text().await?;
        let find =
            |name: &str| text.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(' ')?.to_owned()));
        Ok(Tips { head: head.and_then(|head| find(&head)), base: find(&base) })
    }

    /// Keeps `commit` in the mirror for a bundle, whatever becomes of it on the remote.
    pub fn pin(&self, holder: &str, commit: &str) -> Result<()> {
        // Written as git writes a loose ref: it needs no lock, so it never waits for another's fetch.
        Ok(disk::write(&self.dir.join("refs/pins").join(holder), format!("{commit}\n"))?)
    }

    pub fn unpin(&self, holder: &str) -> Result<()> {
        Ok(disk::remove(&self.dir.join("refs/pins").join(holder))?)
    }

    /// False for a new one, and for one that was emptied.
    pub fn has_fetched(&self) -> bool {
        self.exists() && self.dir.join("refs/bases").exists()
    }

    fn exists(&self) -> bool {
        self.dir.join("HEAD").is_file() && self.objects().is_dir() && self.dir.join("refs").is_dir()
    }

    /// Takes the mirror's lock, making the mirror where it is missing.
    pub(super) async fn lock(&self) -> Result<Lock> {
        let lock = Lock::exclusive(&self.dir.with_extension("lock")).await?;
        if !self.exists() {
            self.start_over(&lock)?;
        }
        Ok(lock)
    }

    /// Leaves it empty. The folder of its objects stays the same one, since containers have that mounted.
    pub(super) fn start_over(&self, _lock: &Lock) -> Result<()> {
        disk::remove(&self.dir.join("HEAD"))?;
        for part in disk::children(&self.dir)? {
            if part == self.objects() && part.is_dir() { disk::empty(&part) } else { disk::remove(&part) }?;
        }
        create_git_dir(&self.dir, "ref: refs/heads/none", "\tbare = true\n")
    }

    /// Removes the ref locks that a killed fetch left, and says whether there were any.
    pub async fn recover(&self) -> Result<bool> {
        fn sweep(path: &Path) -> std::io::Result<bool> {
            if path.extension().is_some_and(|extension| extension == "lock") {
                return disk::remove(path).map(|()| true);
            }
            disk::children(path)?.iter().try_fold(false, |found, child| Ok(sweep(child)? || found))
        }
        let _lock = self.lock().await?;
        Ok(sweep(&self.dir.join("refs"))?)
    }

    fn unreachable(&self, error: Error) -> Error {
        let hint = match &self.remote.identity {
            Identity::Local(_) => "check that the path holds a git repository",
            Identity::Hosted { .. } => {
                "check the name and the network; a private repository needs git credentials, which `gh auth setup-git` sets up"
            }
        };
        let detail =
            error.detail.as_ref().unwrap_or(&error.message).replace(&self.remote.url, &self.remote.public_url());
        Error { message: format!("cannot fetch from {}", self.remote.public_url()), ..error }.detail(detail).hint(hint)
    }
}

/// A fetch that does only that, whatever the operator's config asks of fetches.
fn fetching(git: Git) -> Git {
    let only = ["--no-write-fetch-head", "--no-auto-maintenance", "--no-recurse-submodules", "--no-prune"];
    git.args(["fetch", "--progress", "--no-write-commit-graph", "--no-show-forced-updates"]).args(only)
}
