//! The branch that a folder is on, and the name under which it would be a pull request's head.

use super::mirror::pull_number;
use super::{Identity, OperatorClone, Remote};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Branch {
    pub name: String,
    /// The pull request whose ref it tracks.
    pub pull: Option<u64>,
    /// Whose repository it is pushed to, and under what name.
    pub owner: Option<String>,
    pub pushed_as: String,
}

impl OperatorClone {
    /// `None` on a detached head.
    pub fn branch(&self) -> Option<Branch> {
        let name =
            super::clone::read_line(&self.own_git_dir.join("HEAD"))?.strip_prefix("ref: refs/heads/")?.to_owned();
        let own = |key: &str| self.value(&format!("branch.{name}.{key}"));
        let tracked = own("merge").and_then(|tracked| tracked.strip_prefix("refs/heads/"));
        // A branch often tracks the trunk that it started from. One from a fork's trunk is tracked by its URL.
        let is_trunk = matches!(tracked, Some("main" | "master"))
            && own("remote").is_none_or(|remote| self.remote_url(remote).is_some());
        let tracked = tracked.filter(|tracked| *tracked == name || !is_trunk);
        let remote =
            own("pushremote").or(tracked.and(own("remote"))).or(self.value("remote.pushdefault")).unwrap_or("origin");
        let owner = match Remote::from_url(self.remote_url(remote).unwrap_or(remote), &self.top)
            .map(|remote| remote.identity)
        {
            Ok(Identity::Hosted { path, .. }) => path.split('/').next().map(Into::into),
            _ => None,
        };
        Some(Branch {
            pull: own("merge").and_then(pull_number),
            owner,
            pushed_as: tracked.unwrap_or(&name).into(),
            name,
        })
    }

    fn remote_url(&self, name: &str) -> Option<&str> {
        self.value(&format!("remote.{name}.url"))
    }
}
