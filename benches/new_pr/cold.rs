//! The peers that give each pull request a new checkout and a new container.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::checkout;
use crate::options::Peer;
use crate::subject::{Sample, Subject};
use crate::support::Result;
use crate::support::peers::{Act, Toast, WORKSPACE};
use crate::support::process::{Finished, docker};
use crate::support::scratch::Scratch;

pub struct ColdPeers<'a> {
    scratch: &'a Scratch,
    subject: &'a Subject,
    script: String,
    /// Holds the base branch, as jverify's mirror does, so that a sample fetches only the pull request.
    kept_clone: PathBuf,
    act: Act,
    toast: Toast,
}

impl<'a> ColdPeers<'a> {
    pub fn new(scratch: &'a Scratch, subject: &'a Subject) -> Result<Self> {
        let script = subject.script()?;
        let kept_clone = scratch.folder("clone")?;
        checkout::clone_remote(subject, &kept_clone)?;
        let (act, toast) = (Act::new(scratch, &subject.image, &script)?, Toast::new(scratch, &subject.image, &script)?);
        Ok(Self { scratch, subject, script, kept_clone, act, toast })
    }

    pub fn measure(&self, peer: Peer, pull: u64) -> Result<Sample> {
        let folder = self.scratch.folder("checkout")?;
        let cloning = checkout::clone_local(&self.kept_clone, &folder)?;
        let command = match peer {
            Peer::Act => self.act.command(&folder),
            Peer::Toast => self.toast.command(&folder)?,
            _ => self.docker_run(&folder),
        };
        self.finish(&folder, pull, cloning, command)
    }

    /// `docker run` on a machine that has nothing of the repository yet.
    pub fn measure_first(&self, pull: u64) -> Result<Sample> {
        let folder = self.scratch.folder("checkout")?;
        let cloning = checkout::clone_remote(self.subject, &folder)?;
        self.finish(&folder, pull, cloning, self.docker_run(&folder))
    }

    fn finish(&self, folder: &Path, pull: u64, cloning: f64, mut command: Command) -> Result<Sample> {
        let fetching = cloning + checkout::switch_to_pull(self.subject, folder, pull)?;
        let sample = Sample::of(fetching, &Finished::of(&mut command)?);
        self.scratch.remove(folder);
        sample
    }

    fn docker_run(&self, folder: &Path) -> Command {
        let volume = format!("--volume={}:{WORKSPACE}", folder.display());
        let mut command = docker(["run", "--rm", "--init", &volume, "--workdir", WORKSPACE, "--entrypoint=sh"]);
        command.args([&self.subject.image, "-c", &self.script]);
        command
    }
}
