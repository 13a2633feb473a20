//! Checks all that a run depends on, and says how to mend what is wrong.

use serde::Serialize;

use super::{Context, Target, lookup, recipe_source, revision};
use crate::base::{Error, Narrator, Result, disk, text};
use crate::bundle::Slot;
use crate::git;
use crate::github::Trouble;
use crate::recipe::FILE_NAME;
use crate::sandbox::Engine;
use crate::settings::Settings;

const LEAST_DISK: u64 = 1_000_000_000;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Ok,
    /// jverify works, with less.
    Warning,
    Fault,
    Skipped,
}

/// As JSON it is a contract with users' scripts.
#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    pub status: Health,
    pub message: String,
    pub detail: Option<String>,
    pub hint: Option<String>,
}

impl Check {
    fn new(name: &'static str, outcome: Result<String>) -> Self {
        match outcome {
            Ok(message) => Self { name, status: Health::Ok, message, detail: None, hint: None },
            Err(Error { message, detail, hint, .. }) => Self { name, status: Health::Fault, message, detail, hint },
        }
    }

    fn lenient(name: &'static str, outcome: Result<String>) -> Self {
        let status = if outcome.is_ok() { Health::Ok } else { Health::Warning };
        Self { status, ..Self::new(name, outcome) }
    }

    fn skipped(name: &'static str, why: &str) -> Self {
        Self { status: Health::Skipped, ..Self::new(name, Ok(why.into())) }
    }
}

/// `named` is the repository that a flag gave.
pub async fn doctor(named: Option<&str>, narrator: &Narrator) -> Vec<Check> {
    let mut fault = None;
    let context = match Context::despite_the_settings(|error| (fault = Some(error), Ok(Settings::default())).1) {
        Ok(context) => context,
        Err(error) => {
            return vec![Check::new("disk", Err(error.hint("set JVERIFY_HOME to a folder that you can write")))];
        }
    };
    let file = &context.settings.file;
    let settings = fault.map_or(
        Ok(format!("{}{}", file.display(), if file.exists() { "" } else { " is not there, so the defaults hold" })),
        Err,
    );
    let target = context.find_repository(named).await.map(|found| found.map(|it| context.target_in(&it, Slot::Warm)));
    let of_the_repository = async {
        match &target {
            Ok(Some(target)) => {
                let (remote, token, recipe) =
                    tokio::join!(remote(target), token(target), recipe(&context, target, named, narrator));
                vec![Check::new("remote", remote), token, Check::new("recipe", recipe)]
            }
            Ok(None) => {
                ["remote", "token", "recipe"].map(|name| Check::skipped(name, "run it in a clone, or with -R")).into()
            }
            Err(error) => vec![Check::new("remote", Err(error.clone()))],
        }
    };
    let (git, of_the_engine, of_the_repository) = tokio::join!(
        git(),
        engine(&context, target.as_ref().ok().and_then(Option::as_ref), narrator),
        of_the_repository
    );
    let own = [Check::new("settings", settings), git, Check::new("disk", room(&context))];
    own.into_iter().chain(of_the_engine).chain(of_the_repository).collect()
}

async fn git() -> Check {
    let old = |(major, minor), why: &str| {
        Err(Error::usage(format!("git {major}.{minor} {why}")).hint("install git 2.38 or later"))
    };
    match git::version().await {
        Ok(version) if version < (2, 32) => Check::new("git", old(version, "is too old")),
        Ok(version) if version < (2, 38) => {
            Check::lenient("git", old(version, "cannot do --merge, or a model's searches"))
        }
        version => Check::new("git", version.map(|(major, minor)| format!("version {major}.{minor}"))),
    }
}

fn room(context: &Context) -> Result<String> {
    let home = context.home.root();
    let (_writable, free) = (tempfile::tempfile_in(home)?, disk::free_space(home)?);
    let message = format!("{} free for {}", text::size(free), home.display());
    let hint = "free some with `jverify clean --all --caches`, or set JVERIFY_HOME to a larger disk";
    if free < LEAST_DISK { Err(Error::no_verdict(format!("only {message}")).hint(hint)) } else { Ok(message) }
}

async fn engine(context: &Context, target: Option<&Target>, narrator: &Narrator) -> Vec<Check> {
    let engine = match Engine::connect(context.home.root()).await {
        Ok(engine) => engine,
        Err(error) => {
            let rest = ["fence", "mounts"].map(|name| Check::skipped(name, "it needs the engine"));
            return [Check::new("engine", Err(error))].into_iter().chain(rest).collect();
        }
    };
    let settings = target.map_or_else(|| context.settings.for_repository(|_| false), |target| target.settings.clone());
    let fence =
        engine.fence_image(&settings.fence, narrator).await.map(|image| format!("its helper is {}", image.name));
    let fence = fence.map_err(|error| {
        let hint =
            "set `fence_image` in the settings to an image with sh and nft; until then, a fork's PR gets no network";
        Error { detail: error.detail.as_ref().and_then(|it| it.lines().last().map(Into::into)), ..error.clone() }
            .hint(hint)
    });
    let mounts = match engine.check_mounts(&settings.limits).await {
        Ok(false) => Check::skipped("mounts", "the engine has no image to try them with"),
        outcome => Check::new("mounts", outcome.map(|_| "containers see jverify's home".into())),
    };
    vec![Check::new("engine", engine.description().await), Check::lenient("fence", fence), mounts]
}

async fn remote(target: &Target) -> Result<String> {
    let (repository, _in_use) = (&target.bundle.repository, target.bundle.repository.enter().await?);
    let pulls = repository.mirror.list().await?.pulls.len();
    Ok(format!("git reaches {}, which has {}", repository.name(), text::count(pulls, "pull request")))
}

async fn token(target: &Target) -> Check {
    let Some(client) = lookup::client(&target.bundle.repository) else {
        return Check::skipped("token", "the remote is not on GitHub");
    };
    let hint = "run `gh auth login`, or set GH_TOKEN to a token that can read the repository";
    match client.check_access().await {
        Err(Trouble::NoToken) => {
            Check::lenient("token", Err(Error::usage("there is none, so only git says what a PR is").hint(hint)))
        }
        Err(refusal @ Trouble::Refused(_)) => Check::new("token", Err(Error::from(refusal).hint(hint))),
        outcome => Check::lenient(
            "token",
            outcome
                .map(|()| "GitHub accepts it".into())
                .map_err(|it| Error::from(it).hint("check the network, and try again")),
        ),
    }
}

/// The operator's own, else the clone's as it is being edited, else the base branch's.
async fn recipe(context: &Context, target: &Target, named: Option<&str>, narrator: &Narrator) -> Result<String> {
    let (repository, choices) = (&target.bundle.repository, target.settings.defaults.clone().without_empty());
    let clone = if named.is_none() { context.operator_clone().await? } else { None };
    let in_clone = clone.and_then(|clone| clone.top().join(FILE_NAME).canonicalize().ok());
    let (recipe, place) = match choices.recipe.or(in_clone) {
        Some(file) => (recipe_source::from_file(&file)?, file.display().to_string()),
        None => {
            let _in_use = repository.enter().await?;
            let base = revision::of_branch(repository, choices.base.as_deref(), narrator).await?;
            (
                recipe_source::find(&repository.mirror, &base, true, None).await?.recipe,
                format!("the one on {}", base.base),
            )
        }
    };
    match recipe.tasks.len() {
        0 => Err(Error::usage(format!("{place} has no task")).hint("add a [[task]] to it")),
        tasks => Ok(format!("{place} has {}", text::count(tasks, "task"))),
    }
}
