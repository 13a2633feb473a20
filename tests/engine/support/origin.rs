//! Commits and pull requests on a world's remote.

use super::{Outcome, World, write};

/// A commit in the making, in the author's clone.
pub struct Change<'a> {
    world: &'a World,
    targets: Vec<String>,
}

impl World {
    /// git in the author's clone, which must succeed.
    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        Outcome::of(self.program("git").current_dir(self.path("author")).args(arguments)).exits(0).stdout.trim().into()
    }

    /// A commit on top of main.
    pub fn main(&self) -> Change<'_> {
        self.change(vec!["refs/heads/main".into()])
    }

    /// A pull request from a branch of the repository, one commit past main. Pushed again, it is a force-push.
    pub fn pull(&self, number: u32) -> Change<'_> {
        self.change(vec![format!("refs/pull/{number}/head"), format!("refs/heads/pr-{number}")])
    }

    /// The same from a fork, and so untrusted.
    pub fn fork(&self, number: u32) -> Change<'_> {
        self.change(vec![format!("refs/pull/{number}/head")])
    }

    fn change(&self, targets: Vec<String>) -> Change<'_> {
        Change { world: self, targets }.after("origin/main")
    }
}

impl Change<'_> {
    /// Starts from this commit, not from main.
    pub fn after(self, commit: &str) -> Self {
        self.world.git(&["checkout", "--quiet", "--force", "--detach", commit]);
        self
    }

    pub fn file(self, path: &str, content: &str) -> Self {
        write(&self.world.path("author").join(path), content);
        self
    }

    /// Anything else, as a shell script in the author's clone.
    #[track_caller]
    pub fn script(self, script: &str) -> Self {
        Outcome::of(self.world.program("sh").current_dir(self.world.path("author")).args(["-ec", script])).exits(0);
        self
    }

    /// Gives the commit.
    pub fn push(self) -> String {
        self.world.git(&["add", "--all"]);
        self.world.git(&["commit", "--quiet", "--allow-empty", "--message", &format!("Change {}", self.targets[0])]);
        let refspecs: Vec<_> = self.targets.iter().map(|target| format!("+HEAD:{target}")).collect();
        self.world.git(
            &[&["push", "--quiet", "origin"], &refspecs.iter().map(String::as_str).collect::<Vec<_>>()[..]].concat(),
        );
        self.world.git(&["rev-parse", "HEAD"])
    }
}
