//! Which hosts are GitHub's, by gh's conventions.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use serde::de::IgnoredAny;

const PUBLIC: &str = "github.com";

/// The hosts that gh is logged in to.
static LOGGED_IN: LazyLock<Vec<String>> = LazyLock::new(|| {
    let folder = |name, below: &str| variable(name).map(|folder| PathBuf::from(folder).join(below));
    let folder = folder("GH_CONFIG_DIR", "")
        .or_else(|| folder("XDG_CONFIG_HOME", "gh"))
        .or_else(|| folder("HOME", ".config/gh"));
    let text = folder.and_then(|folder| std::fs::read(folder.join("hosts.yml")).ok()).unwrap_or_default();
    let hosts: BTreeMap<String, IgnoredAny> = serde_norway::from_slice(&text).unwrap_or_default();
    hosts.into_keys().map(|host| host.to_lowercase()).collect()
});

/// An empty variable is an unset one.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The host that `owner/repo` means.
pub fn default() -> String {
    let only = || if let [only] = LOGGED_IN.as_slice() { Some(only.clone()) } else { None };
    variable("GH_HOST").or_else(only).unwrap_or_else(|| PUBLIC.into()).to_lowercase()
}

/// Whether a remote on `host` comes before others. With `GH_HOST` set, only that one does.
pub fn is_preferred(host: &str) -> bool {
    variable("GH_HOST").map_or_else(|| is_github(host), |chosen| chosen.eq_ignore_ascii_case(host))
}

/// A token goes to no other host: that may be another forge, or anybody's.
pub(super) fn is_github(host: &str) -> bool {
    is_cloud(host) || host == default() || LOGGED_IN.iter().any(|known| known == host)
}

pub(super) fn is_cloud(host: &str) -> bool {
    host == PUBLIC || host.ends_with(".ghe.com")
}

/// `None` where `host` is not known to be GitHub.
pub(super) fn api(host: &str) -> Option<String> {
    let usual = || if is_cloud(host) { format!("https://api.{host}") } else { format!("https://{host}/api/v3") };
    variable("GITHUB_API_URL").or_else(|| is_github(host).then(usual))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_lookalike_is_not_the_cloud() {
        assert!(
            super::is_cloud("acme.ghe.com")
                && !super::is_cloud("github.com.example.com")
                && !super::is_cloud("aghe.com")
        );
    }
}
