//! A copy of the repository whose base branch is wound back to where each pull request left it.

use std::path::PathBuf;

use crate::subject::{Subject, pull_ref};
use crate::support::Result;
use crate::support::process::{git, succeed};
use crate::support::scratch::Scratch;

pub struct Replay {
    folder: PathBuf,
    branch: String,
    tip: String,
}

impl Replay {
    /// Points `subject` at the copy. The original is only read.
    pub fn of(scratch: &Scratch, subject: &mut Subject) -> Result<Self> {
        let (folder, branch) = (scratch.folder("replay")?, format!("refs/heads/{}", subject.base));
        succeed(&mut git(&folder, ["clone", "--quiet", "--mirror", "--no-hardlinks", &subject.repository, "."]))?;
        let tip = succeed(&mut git(&folder, ["rev-parse", &branch]))?.stdout();
        subject.repository = folder.display().to_string();
        Ok(Self { folder, branch, tip })
    }

    /// Gives the commit. For a pull request that the branch has taken in, it is the one before the head.
    pub fn wind_to(&self, pull: u64) -> Result<String> {
        let ask = |arguments: &[&str]| succeed(&mut git(&self.folder, arguments.iter().copied())).map(|it| it.stdout());
        let (head, fork) = (ask(&["rev-parse", &pull_ref(pull)])?, ask(&["merge-base", &self.tip, &pull_ref(pull)])?);
        let commit = if fork == head { ask(&["rev-parse", &format!("{head}^")])? } else { fork };
        ask(&["update-ref", &self.branch, &commit])?;
        Ok(commit)
    }
}
