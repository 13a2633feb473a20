//! Where a repository lives, and when two spellings mean the same one.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::base::{Error, Result, digest};
use crate::github::{Installation, hosts};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Identity {
    /// The path is in lower case, without `.git`.
    Hosted {
        host: String,
        path: String,
    },
    Local(PathBuf),
}

#[derive(Clone)]
pub struct Remote {
    pub identity: Identity,
    /// May hold credentials, so it is never shown or stored.
    pub(super) url: String,
    /// How the operator's clone reaches it.
    pub(super) config: Vec<(String, String)>,
    /// A clone's git folder, and its name for this remote, whose tracking branches can fill a new mirror.
    pub(super) lender: Option<(PathBuf, String)>,
    /// Where it is reached as a GitHub App, and not as the operator.
    pub installation: Option<Installation>,
}

impl Remote {
    /// What git calls the remote in a mirror.
    pub(super) const NAME: &str = "jverify";

    /// Reads `owner/repo`, `host/owner/repo`, a git URL, or a path from `folder`.
    pub fn parse(text: &str, folder: &Path) -> Result<Self> {
        let is_name = |part: &str| !matches!(part, "" | "." | "..") && !part.contains([':', '~', ' ']);
        let parts: Vec<_> = text.split('/').collect();
        // A clone at `owner/repo` has no pull refs, but a bare repository there is surely meant.
        let hosted = parts.iter().all(|part| is_name(part)) && !folder.join(text).join("HEAD").is_file();
        match parts.as_slice() {
            [_, _] if hosted => Self::from_url(&format!("https://{}/{text}", hosts::default()), folder),
            [host, _, _] if hosted && host.contains('.') => Self::from_url(&format!("https://{text}"), folder),
            _ => Self::from_url(text, folder),
        }
    }

    pub fn of_app(installation: Installation) -> Result<Self> {
        let remote = Self::from_url(&installation.repository.clone_url, Path::new("/"))?;
        Ok(Self { installation: Some(installation), ..remote })
    }

    /// Reads what git would take as a remote's URL.
    pub(super) fn from_url(text: &str, folder: &Path) -> Result<Self> {
        let wrong = || Error::usage("that is not a repository").hint("give owner/repo, a git URL or a path");
        let hosted = |host: &str, path: &str| {
            let path = path.trim_matches('/').to_lowercase();
            let path = path.strip_suffix(".git").unwrap_or(&path).to_owned();
            Identity::Hosted { host: plain_host(host), path }
        };
        // Resolved as far as it exists, so that a remote which is out of reach keeps its identity.
        let local = |path: PathBuf| {
            let resolved = |above: &Path| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?));
            Identity::Local(path.ancestors().find_map(resolved).unwrap_or_default().components().collect())
        };
        let identity = match text.split_once(':').filter(|(before, _)| !before.contains('/')) {
            _ if text.is_empty() || text.starts_with('-') || text.contains(char::is_control) => return Err(wrong()),
            Some((_, after)) if after.starts_with("//") => {
                let url = url::Url::parse(text).map_err(|_| wrong())?;
                match (url.scheme(), url.host_str(), url.port()) {
                    ("file", ..) => local(url.to_file_path().map_err(|()| wrong())?),
                    (_, None, _) => return Err(wrong()),
                    ("ssh", Some(host), _) | (_, Some(host), None) => hosted(host, url.path()),
                    (_, Some(host), Some(port)) => hosted(&format!("{host}:{port}"), url.path()),
                }
            }
            Some((login, path)) => hosted(login.rsplit('@').next().unwrap_or(login), path),
            None => local(folder.join(text)),
        };
        let url = match &identity {
            Identity::Local(path) if !text.starts_with("file://") => path.to_string_lossy().into(),
            _ => text.into(),
        };
        Ok(Self { identity, url, config: Vec::new(), lender: None, installation: None })
    }

    /// Names the real host, where the URL gives an alias from the operator's ssh config. git keeps the alias.
    pub(super) fn without_ssh_alias(mut self) -> Self {
        let is_ssh = self.url.starts_with("ssh://") || !self.url.contains("://");
        if let Identity::Hosted { host, .. } = &mut self.identity
            && is_ssh
            && !hosts::is_preferred(host)
            && let Ok(output) = std::process::Command::new("ssh").args(["-G", "--", host]).output()
            && let Some(real) =
                String::from_utf8_lossy(&output.stdout).lines().find_map(|line| line.strip_prefix("hostname "))
        {
            *host = plain_host(real);
        }
        self
    }

    /// The remote that a `.gitmodules` of this one names.
    pub(super) fn submodule(&self, url: &str) -> Result<Self> {
        let mut absolute = self.url.trim_end_matches('/').to_owned();
        let mut rest = url;
        while let Some((step @ ("." | ".."), after)) = rest.split_once('/') {
            if step == ".." {
                let end = absolute.trim_end_matches('/').rfind(['/', ':']).map_or(0, |at| at + 1);
                absolute.truncate(end);
            }
            rest = after;
        }
        let separator = if absolute.ends_with(['/', ':']) { "" } else { "/" };
        let url = if rest == url { url.into() } else { format!("{absolute}{separator}{rest}") };
        Ok(Self { config: self.config.clone(), ..Self::from_url(&url, Path::new("/"))? })
    }

    /// The URL, fit to show and to store.
    pub fn public_url(&self) -> String {
        match url::Url::parse(&self.url) {
            Ok(mut url) if url.scheme().starts_with("http") => {
                let _ = (url.set_username(""), url.set_password(None));
                url.into()
            }
            _ => self.url.clone(),
        }
    }
}

fn plain_host(host: &str) -> String {
    if host.eq_ignore_ascii_case("ssh.github.com") { "github.com".into() } else { host.to_lowercase() }
}

impl Identity {
    /// A readable name for a folder or a container, unique to this repository.
    pub fn key(&self) -> String {
        let name = self.to_string();
        let last = name.trim_end_matches(".git").rsplit('/').find(|part| !part.is_empty()).unwrap_or_default();
        let readable: String =
            last.chars().filter(|c| c.is_ascii_alphanumeric() || "-_".contains(*c)).take(24).collect();
        format!("{readable}-{}", &digest::of([&name])[..12])
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hosted { host, path } if host == "github.com" => formatter.write_str(path),
            Self::Hosted { host, path } => write!(formatter, "{host}/{path}"),
            Self::Local(path) => path.display().fmt(formatter),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn remote(text: &str) -> Remote {
        Remote::parse(text, Path::new("/nowhere")).unwrap()
    }

    #[test]
    fn every_spelling_of_a_repository_is_the_same_one() {
        for text in [
            "github.com/Acme/Shop",
            "https://me:token@github.com/acme/shop.git/",
            "git@github.com:acme/shop.git",
            "ssh://git@ssh.github.com:443/acme/shop",
        ] {
            assert_eq!(remote(text).identity.to_string(), "acme/shop", "{text}");
        }
        assert_eq!(remote("file:///nowhere/a.git").identity, remote("./a.git/").identity);
        assert_ne!(
            remote("https://example.com/acme/shop").identity.key(),
            remote("github.com/acme/shop").identity.key()
        );
    }

    #[test]
    fn credentials_are_never_shown() {
        assert_eq!(remote("https://token@example.com/a/b").public_url(), "https://example.com/a/b");
    }

    #[test]
    fn a_relative_submodule_starts_from_its_parent() {
        let url = |parent: &str, url: &str| remote(parent).submodule(url).unwrap().url;
        assert_eq!(url("https://example.com/a/b.git", "../c.git"), "https://example.com/a/c.git");
        assert_eq!(url("git@example.com:a/b", "../../d/c"), "git@example.com:d/c");
        assert_eq!(url("https://example.com/a/b", "./c"), "https://example.com/a/b/c");
        assert!(remote("https://example.com/a/b").submodule("--upload-pack=x").is_err());
    }
}
