//! The command line.

use std::path::PathBuf;

use clap::ValueEnum;

/// Times the first verdict on each new pull request, for jverify and its peers
#[derive(clap::Parser)]
#[command(bin_name = "cargo bench --bench new_pr --")]
pub struct Options {
    /// A repository with refs/pull/N/head, such as a `git clone --mirror` of one on GitHub
    #[arg(long, value_name = "PATH")]
    pub repo: PathBuf,
    /// The recipe
    #[arg(long, value_name = "FILE")]
    pub recipe: PathBuf,
    /// The task to run, with all that it needs
    #[arg(long, value_name = "NAME")]
    pub task: String,
    /// The branch that the pull requests go into [default: the repository's HEAD]
    #[arg(long, value_name = "BRANCH")]
    pub base: Option<String>,
    /// A local image, best one that holds the dependencies [default: the recipe's]
    #[arg(long)]
    pub image: Option<String>,
    /// What to measure beside jverify with a warm base [default: all]
    #[arg(long, value_name = "PEER", value_delimiter = ',')]
    pub only: Vec<Peer>,
    /// Before each pull request, wind the base branch back to where that left it, and warm it there.
    /// Without this, all start from the branch's tip, however far they are behind it
    #[arg(long)]
    pub replay: bool,
    /// Measure act and toast on the first N pull requests only, to save time
    #[arg(long, value_name = "N")]
    pub runner_prs: Option<usize>,
    /// Samples of a repository's very first pull request; 0 leaves that out
    #[arg(long, value_name = "N", default_value = "3")]
    pub first_samples: usize,
    /// The pull requests' numbers
    #[arg(value_name = "PR", required = true)]
    pub pulls: Vec<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Peer {
    /// jverify with `--cache fresh`
    Fresh,
    /// A clone and `docker run`
    Docker,
    /// act, on a clone
    Act,
    /// toast, on a clone
    Toast,
    /// A built working copy that only switches branch, with no isolation
    Limit,
}

impl Peer {
    pub fn title(self) -> &'static str {
        match self {
            Self::Fresh => "jverify, fresh",
            Self::Docker => "clone, `docker run`",
            Self::Act => "act",
            Self::Toast => "toast",
            Self::Limit => "the limit",
        }
    }

    /// Another tool that isolates each pull request, and so builds it cold.
    pub fn is_cold(self) -> bool {
        matches!(self, Self::Docker | Self::Act | Self::Toast)
    }

    /// The program that it needs beside git and docker.
    pub fn runner(self) -> Option<&'static str> {
        matches!(self, Self::Act | Self::Toast).then(|| self.title())
    }
}

impl Options {
    pub fn peers(&self) -> Vec<Peer> {
        Peer::value_variants().iter().copied().filter(|peer| self.only.is_empty() || self.only.contains(peer)).collect()
    }
}
