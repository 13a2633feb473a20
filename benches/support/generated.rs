//! A made-up repository that serves as a local remote.

use std::path::PathBuf;

use super::Result;
use super::process::{git, succeed};
use super::scratch::Scratch;

const FILES_IN_A_FOLDER: usize = 50;

pub struct Generated {
    pub folder: PathBuf,
}

impl Generated {
    /// `main` has `sources` files of about 2 kB, and the `(name, text)` pairs. Pull requests 1 to `pulls` each
    /// change one source.
    pub fn new(scratch: &Scratch, sources: usize, files: &[(&str, &str)], pulls: usize) -> Result<Self> {
        let repository = Self { folder: scratch.folder("remote")? };
        repository.git(&["init", "--initial-branch=main"])?;
        for number in 0..sources {
            repository.write(&source(number), &format!("A line of source file {number}.\n").repeat(75))?;
        }
        files.iter().try_for_each(|(name, text)| repository.write(name, text))?;
        repository.git(&["add", "--all"])?;
        repository.git(&["commit", "--quiet", "--message=Start"])?;
        for pull in 1..=pulls {
            repository.git(&["switch", "--create", &format!("change-{pull}"), "main"])?;
            repository.write(&source(pull % sources), &format!("Changed by pull request {pull}.\n"))?;
            repository.git(&["commit", "--all", "--message=Change a file"])?;
            repository.git(&["update-ref", &format!("refs/pull/{pull}/head"), "HEAD"])?;
        }
        repository.git(&["switch", "main"])?;
        // A forge serves from packs.
        repository.git(&["repack", "-ad"])?;
        Ok(repository)
    }

    /// Adds pull refs with these numbers, all at the head of the first.
    pub fn add_pulls(&self, numbers: std::ops::RangeInclusive<usize>) -> Result<()> {
        let head = succeed(&mut git(&self.folder, ["rev-parse", "refs/pull/1/head"]))?.stdout();
        numbers
            .into_iter()
            .try_for_each(|number| self.write(&format!(".git/refs/pull/{number}/head"), &format!("{head}\n")))?;
        self.git(&["pack-refs", "--all"])
    }

    /// Adds a commit to one of the pull requests that [`Self::new`] made, which changes the source `changed`.
    pub fn push_to(&self, pull: usize, changed: usize) -> Result<()> {
        self.git(&["switch", &format!("change-{pull}")])?;
        self.write(&source(changed), "Changed by a later push.\n")?;
        self.git(&["commit", "--all", "--message=Change another file"])?;
        self.git(&["update-ref", &format!("refs/pull/{pull}/head"), "HEAD"])?;
        self.git(&["switch", "main"])
    }

    /// Adds a pull request that is on no branch, and so is untrusted.
    pub fn add_fork(&self, number: usize) -> Result<()> {
        self.git(&["switch", "--detach", "refs/pull/1/head"])?;
        self.git(&["commit", "--allow-empty", "--message=From a fork"])?;
        self.git(&["update-ref", &format!("refs/pull/{number}/head"), "HEAD"])?;
        self.git(&["switch", "main"])
    }

    pub fn address(&self) -> String {
        self.folder.display().to_string()
    }

    fn write(&self, name: &str, text: &str) -> Result<()> {
        let path = self.folder.join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(&self.folder))?;
        Ok(std::fs::write(path, text)?)
    }

    fn git(&self, arguments: &[&str]) -> Result<()> {
        let mut command = git(&self.folder, ["-c", "user.name=Ada", "-c", "user.email=ada@example.com"]);
        succeed(command.env("GIT_CONFIG_GLOBAL", "/dev/null").args(arguments)).map(drop)
    }
}

fn source(number: usize) -> String {
    format!("src/{}/{number}.txt", number / FILES_IN_A_FOLDER)
}
