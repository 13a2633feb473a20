//! The arguments that several commands share.

use std::num::NonZeroU64;
use std::path::PathBuf;

use clap::{Args, ValueEnum};

use crate::base::Result;
use crate::bundle::Side;
use crate::git::PullReference;
use crate::model::{Allowance, Model};
use crate::review::{self, Evidence};
use crate::settings::{Cache, Choices, ConfigProfile, Network};
use crate::verify::{Context, Request, Target};

#[derive(Args, Clone)]
pub struct Global {
    /// The repository: owner/repo, a git URL or a path [default: that of the current clone]
    #[arg(short = 'R', long, global = true, env = "GH_REPO", hide_env = true, value_name = "REPO")]
    pub repo: Option<String>,
    /// Print one JSON document on stdout
    #[arg(long, global = true)]
    pub json: bool,
    /// Only print the URLs of a server's pages
    #[arg(long, global = true, hide_short_help = true)]
    pub no_open: bool,
    /// Put every request, and every answer from git, in the run record
    #[arg(long, global = true, hide_short_help = true)]
    pub debug: bool,
    // Stdout is the command's own, and no task gets the terminal.
    #[arg(skip)]
    pub is_unattended: bool,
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

// A pull request, and which of its checkouts is meant.
#[derive(Args)]
pub struct Checkout {
    #[command(flatten)]
    pull: Pull,
    /// Which commit [default: the head, unless the settings say `merge = true`]
    #[arg(long, value_name = "COMMIT")]
    at: Option<At>,
    /// The same as --at merge
    #[arg(long, conflicts_with = "at")]
    merge: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum At {
    /// The pull request as it is
    Head,
    /// The commit at which it left its base
    Base,
    /// The result of merging it into the base as that is today
    Merge,
}

impl Checkout {
    pub async fn target(&self, context: &Context, global: &Global) -> Result<Target> {
        let target = self.pull.target(context, global).await?;
        Ok(target.at(match self.at {
            Some(At::Head) => None,
            Some(At::Base) => Some(Side::Base),
            Some(At::Merge) => Some(Side::Merge),
            None => (self.merge || target.settings.merge).then_some(Side::Merge),
        }))
    }
}

#[derive(Args)]
pub struct ResultFiles {
    /// Also write the results there as JUnit's XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also write them there as Markdown
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Also write the findings there as annotations for GitHub Actions
    #[arg(long, value_name = "FILE")]
    annotations: Option<PathBuf>,
}

impl ResultFiles {
    pub fn are_wanted(&self) -> bool {
        self.junit.is_some() || self.markdown.is_some() || self.annotations.is_some()
    }

    pub fn write(&self, evidence: &Evidence) -> Result<()> {
        self.junit.iter().try_for_each(|file| fs_err::write(file, review::junit(evidence)))?;
        self.annotations.iter().try_for_each(|file| fs_err::write(file, review::annotations(evidence)))?;
        Ok(self.markdown.iter().try_for_each(|file| fs_err::write(file, review::markdown(evidence)))?)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Model")]
pub struct ModelLimits {
    /// The most replies of the model, for one request
    #[arg(long, env = "JVERIFY_MAX_TURNS", value_name = "N", default_value = "60")]
    max_turns: NonZeroU64,
    /// The most tokens, read and written, for one request
    #[arg(long, env = "JVERIFY_MAX_TOKENS", value_name = "N", default_value = "2000000")]
    max_tokens: NonZeroU64,
    /// The longest that the model may work on one request
    #[arg(long, env = "JVERIFY_MAX_TIME", value_name = "TIME", default_value = "30m")]
    max_time: humantime::Duration,
}

impl ModelLimits {
    /// An empty name is none.
    pub fn model(&self, name: Option<&str>) -> Result<Option<Model>> {
        let allowance = Allowance { turns: self.max_turns.get(), tokens: self.max_tokens.get(), time: *self.max_time };
        name.filter(|name| !name.is_empty()).map(|name| Model::new(name, allowance)).transpose()
    }
}
