//! The operator's token for a host, found as gh finds it.

use std::process::Stdio;
use std::time::Duration;

use super::hosts::{is_cloud, variable};

const CLOUD: [&str; 2] = ["GH_TOKEN", "GITHUB_TOKEN"];
const SERVER: [&str; 2] = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];
/// gh may be waiting on a locked keyring.
const GH_TIMEOUT: Duration = Duration::from_secs(3);

pub(super) async fn find(host: &str) -> Option<String> {
    if let Some(token) = if is_cloud(host) { CLOUD } else { SERVER }.into_iter().find_map(variable) {
        return Some(token);
    }
    let mut gh = tokio::process::Command::new(variable("GH_PATH").unwrap_or_else(|| "gh".into()));
    gh.args(["auth", "token", "--hostname", host]).stdin(Stdio::null()).kill_on_drop(true);
    let output =
        tokio::time::timeout(GH_TIMEOUT, gh.output()).await.ok()?.ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned()).filter(|token| !token.is_empty())
}
