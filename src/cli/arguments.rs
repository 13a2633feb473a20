//! The arguments that several commands share.

use std::path::PathBuf;

use clap::Args;

use crate::base::Result;
use crate::git::PullReference;
use crate::settings::{Cache, Choices, ConfigProfile, Network};
use crate::verify::{Context, Request, Target};

#[derive(Args)]
pub struct Global {
    /// The repository: owner/repo, a git URL or a path [default: that of the current clone]
    #[arg(short = 'R', long, global = true, env = "GH_REPO", hide_env = true, value_name = "REPO")]
    repo: Option<String>,
    /// Print one JSON document on stdout
    #[arg(long, global = true)]
    pub json: bool,
    /// Only print the URLs of a server's pages
    #[arg(long, global = true, hide_short_help = true)]
    pub no_open: bool,
    /// Put every request, and every answer from git, in the run record
    #[arg(long, global = true, hide_short_help = true)]
    pub debug: bool,
}

impl Global {
    pub fn repository(&self) -> Option<&str> {
        self.repo.as_deref().filter(|name| !name.is_empty())
    }
}

#[derive(Args)]
pub struct Pull {
    /// 480, #480, owner/repo#480, a URL, or . for the current branch's
    #[arg(value_name = "PR")]
    reference: PullReference,
}

impl Pull {
    pub async fn target(&self, context: &Context, global: &Global) -> Result<Target> {
        context.target(&self.reference, global.repository()).await
    }
}

// The settings that a warm base has too.
#[derive(Args)]
pub struct BuildSettings {
    /// What the sandbox can reach
    #[arg(long)]
    network: Option<Network>,
    /// An image to use in place of the recipe's
    #[arg(long)]
    image: Option<String>,
    /// A recipe to use in place of the repository's
    #[arg(long, value_name = "FILE")]
    recipe: Option<std::ffi::OsString>,
    /// The base branch [default: the remote's default branch]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
}

impl BuildSettings {
    pub fn choices(self) -> Choices {
        let Self { network, image, recipe, base } = self;
        // It is remembered, and the next command may start in another folder.
        let recipe = recipe.map(|path| std::path::absolute(&path).unwrap_or_else(|_| PathBuf::from(path)));
        Choices { network, image, recipe, base, ..Choices::default() }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Settings (remembered for the PR until changed)")]
pub struct BundleSettings {
    /// What the PR sees of your jackin config
    #[arg(long, value_name = "PROFILE")]
    config: Option<ConfigProfile>,
    /// Whether build output is reused
    #[arg(long)]
    cache: Option<Cache>,
    #[command(flatten)]
    build: BuildSettings,
    /// The role that every `jackin load` inside uses
    #[arg(long)]
    role: Option<String>,
    /// That role's branch
    #[arg(long, value_name = "BRANCH")]
    role_branch: Option<String>,
    /// Treat this one commit of a fork as the repository's own
    #[arg(long, value_name = "SHA")]
    trust: Option<String>,
}

impl BundleSettings {
    pub fn request(self, no_refresh: bool) -> Request {
        let Self { config, cache, build, role, role_branch, trust } = self;
        Request {
            choices: Choices { config, cache, role, role_branch, ..build.choices() },
            trust,
            no_refresh,
            ..Request::default()
        }
    }
}

#[derive(Args)]
pub struct Following {
    /// Don't ask the remote whether the head moved
    #[arg(long)]
    no_refresh: bool,
    #[command(flatten)]
    settings: BundleSettings,
}

impl Following {
    pub fn request(self) -> Request {
        self.settings.request(self.no_refresh)
    }
}
