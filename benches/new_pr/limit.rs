//! The least that a new pull request can cost: one built working copy and one container, with no isolation.

use std::path::PathBuf;

use crate::checkout;
use crate::subject::{Sample, Subject};
use crate::support::Result;
use crate::support::peers::WORKSPACE;
use crate::support::process::{Finished, docker, succeed, tidy};
use crate::support::scratch::Scratch;

pub struct Limit<'a> {
    subject: &'a Subject,
    script: String,
    folder: PathBuf,
    container: String,
}

impl<'a> Limit<'a> {
    pub fn new(scratch: &Scratch, subject: &'a Subject) -> Result<Self> {
        let (script, folder) = (subject.script()?, scratch.folder("limit")?);
        checkout::clone_remote(subject, &folder)?;
        let volume = format!("--volume={}:{WORKSPACE}", folder.display());
        let mut start = docker(["run", "--detach", "--rm", "--init", &volume, "--workdir", WORKSPACE]);
        let container = succeed(start.args(["--entrypoint=sleep", &subject.image, "86400"]))?.stdout();
        Ok(Self { subject, script, folder, container })
    }

    /// Builds the base first, untimed, so that no pull request pays for undoing the one before it.
    pub fn measure(&self, base: &str, pull: u64) -> Result<Sample> {
        checkout::switch(&self.folder, base)?;
        self.execute(0.0)?;
        rustix::fs::sync();
        self.execute(checkout::switch_to_pull(self.subject, &self.folder, pull)?)
    }

    fn execute(&self, fetching: f64) -> Result<Sample> {
        Sample::of(fetching, &Finished::of(&mut docker(["exec", &self.container, "sh", "-c", &self.script]))?)
    }
}

impl Drop for Limit<'_> {
    fn drop(&mut self) {
        tidy(&mut docker(["rm", "--force", &self.container]));
    }
}
