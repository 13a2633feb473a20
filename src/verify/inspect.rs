//! All that can be known of a pull request without an engine: its head, trust, settings, recipe and changes.

use std::path::Path;

use super::revision::{Ask, Question};
use super::{Session, Target, recipe_source};
use crate::base::{Error, ErrorKind, Result};
use crate::bundle::{Metadata, Revision};
use crate::recipe::{self, Changes, Container, Recipe};
use crate::sandbox::private_engine;
use crate::settings::{Choices, ConfigProfile, Grants, Network};

/// What the operator said about a bundle this time.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub choices: Choices,
    /// A commit to trust, or the start of one.
    pub trust: Option<String>,
    pub no_refresh: bool,
    /// Stay with the checkout's image, where a newer one of that name would mean a move that nobody asked for.
    pub keep_image: bool,
    /// Servers that the caller has up, and that a run leaves out.
    pub serving: Vec<String>,
    /// For a job's bundle, or one beside a pull request's own: the revision to go by, and a commit in place of the side's usual one.
    pub revision: Option<Revision>,
    pub commit: Option<String>,
    /// It only gathers evidence on an earlier run, whose verdict and record it does not replace.
    pub aside: bool,
    /// Run the named tasks' `fix` in place of their `run`.
    pub fixing: bool,
}

pub(super) struct Inspection {
    /// To be stored once the bundle is there. Its placement is still the old one.
    pub metadata: Metadata,
    /// The pull request itself. Only in a bundle beside its own is the metadata about another commit.
    pub pull: Revision,
    pub trusted: bool,
    /// What holds, from every layer.
    pub choices: Choices,
    pub grants: Grants,
    pub recipe: Recipe,
    /// Why `recipe` is only the default one, where it is.
    pub recipe_error: Option<Error>,
    /// The commit that the recipe's Dockerfile is read from.
    pub recipe_commit: String,
    pub recipe_changed: bool,
    pub changes: Changes,
}

impl Request {
    /// For a run on just this revision, whose verdict is not kept as the pull request's.
    pub fn at(revision: Revision) -> Self {
        Self { revision: Some(revision), no_refresh: true, aside: true, ..Self::default() }
    }

    /// Whether to ask the remote, for a command that follows the head.
    pub(super) fn ask(&self, before: Option<&Metadata>) -> Ask {
        let Some(Metadata { remembered, placement: Some(_), .. }) = before else {
            return if self.no_refresh { Ask::Never } else { Ask::ForAll };
        };
        let next = self.choices.clone().over(remembered);
        let will_move =
            (next.config, next.cache, &next.image) != (remembered.config, remembered.cache, &remembered.image);
        match (self.no_refresh, will_move) {
            (true, _) => Ask::Never,
            (false, true) => Ask::ForAll,
            (false, false) => Ask::ForHead,
        }
    }
}

pub(super) async fn inspect_head(
    session: &Session<'_>,
    target: &Target,
    request: &Request,
    before: Option<&Metadata>,
    ask: Ask,
) -> Result<Inspection> {
    let (repository, narrator) = (&target.bundle.repository, &session.narrator);
    let number = target.bundle.slot.number().unwrap_or_default();
    let seen = if request.trust.is_some() { repository.last_seen(number)? } else { None };
    let effective = |remembered: &Choices| remembered.clone().over(&target.settings.defaults).without_empty();
    let resolve = async |remembered: &Choices, known: Option<&Revision>, ask| {
        let base = effective(remembered).base;
        session
            .interruptible(Question { repository, number, base: base.as_deref(), narrator }.resolve(known, ask))
            .await
    };

    let mut remembered =
        request.choices.clone().over(&before.map(|before| before.remembered.clone()).unwrap_or_default());
    let mut revision = resolve(&remembered, before.map(|before| &before.revision), ask).await?;
    let mut trusted_commit =
        before.and_then(|before| before.trusted_commit.clone()).filter(|commit| *commit == revision.head);
    if let Some(named) = &request.trust {
        match vouches_for(named, &revision.head, seen.is_some_and(|seen| seen.head == revision.head))? {
            true => trusted_commit = Some(revision.head.clone()),
            false => narrator.warn(format!("--trust names {named}, but the head is now {}", revision.head)),
        }
    }
    let trusted = revision.trusted || trusted_commit.is_some();

    if !trusted && before.is_some_and(|before| before.placement.as_ref().map_or(before.is_trusted(), |it| it.trusted)) {
        narrator.warn("the PR is no longer trusted, so its bundle starts again with the default settings");
        // Only this one makes the sandbox tighter.
        let network = remembered.network.filter(|network| *network == Network::None);
        remembered = request.choices.clone().over(&Choices { network, ..Choices::default() });
        revision = resolve(&remembered, Some(&revision), Ask::Never).await?;
    }
    let mut choices = effective(&remembered);
    if request.choices.role_branch.as_ref().is_some_and(|branch| !branch.is_empty()) && choices.role.is_none() {
        return Err(Error::usage("--role-branch is a branch of the companion role, and there is none")
            .hint("name it with --role"));
    }
    let is_given_nothing = !trusted || target.is_confined;
    if is_given_nothing {
        if !trusted && request.choices.config == Some(ConfigProfile::Copy) {
            narrator.warn(format!(
                "an untrusted PR gets a blank config; once you have read it, pass --trust {}",
                revision.head
            ));
        }
        choices.config = Some(ConfigProfile::Blank);
    }
    let grants = if is_given_nothing { Grants::default() } else { target.settings.grants.clone() };
    let placement = before.and_then(|before| before.placement.clone());
    Inspection::of(
        session,
        target,
        Metadata { remembered, trusted_commit, revision, placement },
        trusted,
        choices,
        grants,
    )
    .await
}

/// Anybody can make a commit with a given short prefix, so one counts only for a head that was shown before.
fn vouches_for(named: &str, head: &str, was_shown: bool) -> Result<bool> {
    let matches = head.starts_with(&named.to_lowercase());
    if named.len() < 7
        || !named.bytes().all(|byte| byte.is_ascii_hexdigit())
        || matches && named.len() < 16 && !was_shown
    {
        return Err(Error::usage(format!("--trust needs the full id of the commit that you read, not `{named}`"))
            .hint(format!("the head is {head}")));
    }
    Ok(matches)
}

impl Inspection {
    pub async fn of(
        session: &Session<'_>,
        target: &Target,
        metadata: Metadata,
        trusted: bool,
        choices: Choices,
        grants: Grants,
    ) -> Result<Self> {
        let (mirror, revision) = (&target.bundle.repository.mirror, &metadata.revision);
        let changed = async {
            match &revision.fork_point {
                Some(fork_point) => mirror.changed_files(fork_point, &revision.head).await,
                None => Ok(Vec::new()),
            }
        };
        let (found, files) =
            tokio::join!(recipe_source::find(mirror, revision, trusted, choices.recipe.as_deref()), changed);
        let files = files?;
        let (recipe, recipe_commit, recipe_error) = match found {
            Ok(found) => {
                found.notice.inspect(|notice| session.narrator.note(notice));
                (found.recipe, found.commit, None)
            }
            Err(error) if error.kind == ErrorKind::Usage => (Recipe::default(), revision.base_tip.clone(), Some(error)),
            Err(error) => return Err(error),
        };

        let changes = |path: &Path| files.iter().any(|file| file == path);
        let recipe_changed = changes(Path::new(recipe::FILE_NAME));
        let select_all = match &recipe.container {
            _ if recipe_changed => Some("the PR changes the recipe".into()),
            Some(Container::Dockerfile { file, .. }) if changes(file.as_path()) => {
                Some(format!("the PR changes {file}"))
            }
            _ => None,
        };
        if recipe_changed && choices.recipe.is_none() && recipe_error.is_none() {
            session.narrator.warn(match trusted {
                true => "this PR changes the recipe, so every task is relevant".into(),
                false => {
                    format!("this PR changes the recipe, but is untrusted, so the one on {} is used", revision.base)
                }
            });
        }
        let changes = Changes { files, select_all };
        Ok(Self {
            pull: metadata.revision.clone(),
            metadata,
            trusted,
            choices,
            grants,
            recipe,
            recipe_error,
            recipe_commit,
            recipe_changed,
            changes,
        })
    }

    pub fn require_recipe(&self) -> Result<()> {
        self.recipe_error.clone().map_or(Ok(()), Err)
    }

    /// The names of all that may run beside the sandbox.
    pub fn sidecars(&self) -> Vec<String> {
        let engine = self.grants.private_engine.as_ref().map(|_| private_engine::NAME.into());
        self.recipe.services.iter().map(|service| service.name.clone()).chain(engine).collect()
    }

    pub fn revision(&self) -> &Revision {
        &self.metadata.revision
    }
}
