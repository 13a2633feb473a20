//! The move: the one operation that brings a checkout to a head.

use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use super::layout::{WORKSPACE, object_mounts};
use super::prune::Prune;
use super::stale::{self, Change};
use super::warming::Choice;
use super::{Bundle, ConfigSources, Gate, Metadata, Origin, Placement, Revision, Slot, WarmBase, warm};
use crate::base::disk::{self, Lock};
use crate::base::{Error, Narrator, Result, digest, text};
use crate::git::{Contents, SandboxGit, Sources, Stale, Tree};
use crate::recipe::Recipe;
use crate::sandbox::{Engine, Image};
use crate::settings::Cache;

pub struct Destination<'a> {
    pub revision: &'a Revision,
    pub trusted: bool,
    pub confined: bool,
    pub recipe: &'a Recipe,
    pub config: &'a ConfigSources,
    pub cache: Cache,
    pub image: &'a Image,
}

impl Destination<'_> {
    /// Why the bundle that `metadata` describes is not yet here, if it is not.
    pub fn differs_from(&self, metadata: Option<&Metadata>) -> Option<&'static str> {
        let Some(Metadata { revision, placement: Some(placement), .. }) = metadata else {
            return Some("it has no checkout");
        };
        let differences = [
            (revision.head != self.revision.head, "its head has moved"),
            (!self.is_as_trusted_as(placement), "its trust has changed"),
            (placement.config != self.config.profile, "its config has changed"),
            (placement.config_digest != self.config.digest(), "what its config is copied from has changed"),
            (placement.cache != self.cache, "its cache setting has changed"),
            (placement.image_id != self.image.id, "its image has changed"),
        ];
        differences.into_iter().find(|(differs, _)| *differs).map(|(_, why)| why)
    }

    /// Build output belongs to one image, and what untrusted code left must never meet a grant.
    fn can_keep_caches_of(&self, placement: &Placement) -> bool {
        self.cache == Cache::Shared && placement.image_id == self.image.id && self.is_as_trusted_as(placement)
    }

    fn is_as_trusted_as(&self, placement: &Placement) -> bool {
        (placement.trusted, placement.confined) == (self.trusted, self.confined)
    }
}

/// What a move needs of its caller.
pub struct Mover<'a> {
    pub gate: &'a Gate,
    pub engine: &'a Engine,
    pub narrator: &'a Narrator,
    pub cancel: &'a CancellationToken,
}

/// What the checkout holds as the move begins.
struct Start<'a> {
    origin: Origin,
    /// The recipe that its caches were built by.
    recipe_digest: Option<String>,
    /// The paths at which it differs from its index.
    edited: Vec<&'a Path>,
    /// Whether every tracked file has just been found as the index has it.
    is_as_indexed: bool,
    /// A warm base that has yet to be copied.
    to_copy: Option<(Box<WarmBase>, Lock)>,
}

impl Start<'_> {
    fn cold() -> Self {
        Self { origin: Origin::Cold, recipe_digest: None, edited: Vec::new(), is_as_indexed: false, to_copy: None }
    }
}

impl Bundle {
    /// Moves the bundle from where `before` says it is, and stores `next` with the new placement.
    /// `may_start` is called as soon as a container can safely start beside the rest of the move, if it can.
    pub async fn relocate(
        &self,
        mover: &Mover<'_>,
        before: Option<&Metadata>,
        next: &mut Metadata,
        to: &Destination<'_>,
        may_start: impl FnOnce(&Placement),
    ) -> Result<Placement> {
        let Mover { gate, engine, narrator, .. } = *mover;
        // All that can fail for outside reasons comes before the first file is deleted.
        let config = to.config.read()?;
        let authority = if to.trusted { &to.revision.head } else { &to.revision.base_tip };
        let sources = Sources { authority, submodule_mirrors: &self.repository.submodule_mirrors(), narrator };
        let gather = async {
            let contents = Contents::gather(&self.repository.mirror, &to.revision.head, &sources);
            mover.cancel.run_until_cancelled(contents).await.ok_or_else(Error::interrupted)?
        };
        let (contents, edits) = Box::pin(self.vacate_after(gather, gate, Some(engine), before, narrator)).await?;

        let previous = before.and_then(|before| before.placement.as_ref()).filter(|_| self.checkout().is_settled());
        let edited = self.unexcused(&edits, &self.history(previous)?);
        next.placement = None;
        self.store(gate, next)?;
        self.checkout().unsettle()?;
        self.repository.mirror.pin(&self.slot.to_string(), &to.revision.head)?;

        let start = match previous.filter(|previous| to.can_keep_caches_of(previous)) {
            Some(previous) => Start {
                origin: Origin::Kept,
                recipe_digest: Some(previous.recipe_digest.clone()),
                edited,
                is_as_indexed: edits.changed.is_empty() && !edits.incomplete,
                to_copy: None,
            },
            None => self.start_anew(to, narrator).await?,
        };
        let placement = Placement {
            token: digest::random(16),
            trusted: to.trusted,
            confined: to.confined,
            config: to.config.profile,
            config_digest: to.config.digest(),
            withheld: config.found.withheld.clone(),
            cache: to.cache,
            origin: start.origin.clone(),
            image_id: to.image.id.clone(),
            image_name: to.image.name.clone(),
            recipe_digest: to.recipe.digest.clone(),
            cache_folders: to.recipe.cache.clone(),
            object_folders: contents.object_folders(),
            missing: contents.missing.clone(),
        };
        self.create_mounts(&placement)?;
        // An image that the PR chose could plant links while the host writes here. A warm base's is the base branch's.
        if matches!(start.origin, Origin::Warm { .. }) {
            may_start(&placement);
        }
        if let Some((base, _kept)) = &start.to_copy {
            narrator.step("copying the warm base", base.copy_to(&self.dir, mover.cancel)).await?;
        }
        narrator.step("checking out", self.arrive(contents, &start, to, narrator)).await?;
        config.write(self)?;

        self.checkout().settle()?;
        next.placement = Some(placement.clone());
        self.store(gate, next)?;
        Ok(placement)
    }

    /// Drops all that was built here, and takes a warm base in its place where one fits.
    async fn start_anew(&self, to: &Destination<'_>, narrator: &Narrator) -> Result<Start<'static>> {
        self.stand_in_for(self.remove_programs(&to.recipe.bin, &Tree::default())?)?;
        warm::PARTS.iter().try_for_each(|part| self.repository.home.discard(&self.dir.join(part)))?;
        if to.cache == Cache::Fresh {
            return Ok(Start::cold());
        }
        match self.repository.choose_warm_base(&to.revision.head, to.image).await? {
            Choice::Nearest { base, differing_files } => {
                let Some(kept) = base.keep().await? else { return Ok(Start::cold()) };
                Ok(Start {
                    origin: Origin::Warm { commit: base.about.commit.clone(), differing_files },
                    recipe_digest: Some(base.about.recipe_digest.clone()),
                    to_copy: (!base.take_spare(&self.dir)?).then_some((base, kept)),
                    ..Start::cold()
                })
            }
            Choice::Cold(why) => {
                why.filter(|_| self.slot != Slot::Warm).inspect(|why| narrator.note(format!("building cold: {why}")));
                Ok(Start::cold())
            }
        }
    }

    /// Makes each folder that the container mounts. From here on, none of them is replaced.
    fn create_mounts(&self, placement: &Placement) -> Result<()> {
        self.reset_control()?;
        for folder in [self.sandbox_git(), self.config(), self.state(), self.dir.join("leases")] {
            disk::empty(&folder)?;
        }
        fs_err::create_dir_all(self.home())?;
        disk::restore_access(&self.checkout().work_tree)?;
        fs_err::create_dir_all(self.checkout().work_tree.join(".git"))?;
        fs_err::write(self.control_file(&placement.token).0, "")?;
        self.beat()
    }

    async fn arrive(
        &self,
        contents: Contents,
        start: &Start<'_>,
        to: &Destination<'_>,
        narrator: &Narrator,
    ) -> Result<()> {
        let checkout = self.checkout();
        checkout.begin(&contents).await?;
        let (mut caches, stale) = match start.origin {
            Origin::Cold => (Vec::new(), Stale::Any),
            _ => self.clear_the_way(&contents.files, start, to, narrator).await?,
        };
        caches.push(self.home());
        checkout.reset(&contents, stale).await?;
        stale::forget_build_scripts(&checkout.work_tree, &contents.files, &caches)?;

        let object_mounts = &object_mounts(contents.object_folders().len());
        let base = (to.revision.base.as_str(), to.revision.base_tip.as_str());
        SandboxGit { dir: &self.sandbox_git(), workspace: WORKSPACE, object_mounts, base }
            .write(&checkout, &contents)
            .await
    }

    /// Removes all of the old checkout that could change the verdict on `new`, and gives the caches that stay
    /// and the files that are still to be written.
    async fn clear_the_way(
        &self,
        new: &Tree,
        start: &Start<'_>,
        to: &Destination<'_>,
        narrator: &Narrator,
    ) -> Result<(Vec<PathBuf>, Stale)> {
        let (checkout, home, listed) = (self.checkout(), &self.repository.home, &to.recipe.cache);
        let root = &checkout.work_tree;
        self.stand_in_for(self.remove_programs(&to.recipe.bin, new)?)?;
        let fates = checkout.fates().await?;
        let change = Change::new(new, &fates, &start.edited);
        let never_caches = &change.folders();
        let caches = Prune { home, root, never_caches, listed }.run(new)?;

        let mut is_as_indexed = start.is_as_indexed;
        let recipe_changed =
            (start.recipe_digest.as_ref() != Some(&to.recipe.digest)).then(|| "the recipe changed".into());
        let present: Vec<_> = listed.iter().filter(|cache| caches.contains(&root.join(cache.as_path()))).collect();
        if let Some(why) = change.spoils_listed_caches().or(recipe_changed).filter(|_| !present.is_empty()) {
            present.iter().try_for_each(|cache| home.discard(&root.join(cache.as_path())))?;
            // Such a folder can hold tracked files too.
            is_as_indexed = false;
            let names: Vec<_> = present.iter().map(|cache| cache.as_str()).collect();
            narrator.note(format!("dropped the cache in {}, since {why}", text::list(&names)));
        }
        let (touches_everything, twins) = (change.touches_everything(), change.twins());
        is_as_indexed &= !touches_everything && twins.is_empty();
        match touches_everything {
            true => disk::remove(&checkout.index())?,
            false => checkout.forget(&twins).await?,
        }
        let stale = if fates.is_empty() { Stale::None } else { Stale::Fated };
        Ok((caches, if is_as_indexed { stale } else { Stale::Any }))
    }
}
