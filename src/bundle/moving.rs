//! The move: the one operation that brings a checkout to a head.

use std::collections::HashSet;
use std::path::Path;

use super::config_copy::ConfigCopy;
use super::layout::{WORKSPACE, object_mounts};
use super::prune::Prune;
use super::{Bundle, ConfigSources, Gate, Metadata, Placement, Revision};
use crate::base::{Narrator, Result, digest, disk};
use crate::git::{Contents, SandboxGit, Sources};
use crate::recipe::Recipe;
use crate::sandbox::{Engine, Image};
use crate::settings::Cache;

pub struct Destination<'a> {
    pub revision: &'a Revision,
    pub trusted: bool,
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
            (placement.trusted != self.trusted, "its trust has changed"),
            (placement.config != self.config.profile, "its config has changed"),
            (placement.config_digest != self.config.digest(), "what its config is copied from has changed"),
            (placement.cache != self.cache, "its cache setting has changed"),
            (placement.image_id != self.image.id, "its image has changed"),
        ];
        differences.into_iter().find(|(differs, _)| *differs).map(|(_, why)| why)
    }

    /// Build output belongs to one image, and what untrusted code left must never meet a grant.
    fn can_keep_caches_of(&self, placement: &Placement) -> bool {
        self.cache == Cache::Shared && placement.image_id == self.image.id && placement.trusted == self.trusted
    }
}

impl Bundle {
    /// Moves the bundle from where `before` says it is, and stores `next` with the new placement.
    pub async fn relocate(
        &self,
        gate: &Gate,
        engine: &Engine,
        before: Option<&Metadata>,
        next: &mut Metadata,
        to: &Destination<'_>,
        narrator: &Narrator,
    ) -> Result<Placement> {
        // All that can fail for outside reasons comes before the first deletion.
        let authority = if to.trusted { &to.revision.head } else { &to.revision.base_tip };
        let sources = Sources { authority, submodule_mirrors: &self.repository.submodule_mirrors(), narrator };
        let contents = Contents::gather(&self.repository.mirror, &to.revision.head, &sources).await?;
        let config = to.config.read()?;

        engine.remove(&self.container_name()).await?;
        let edits = self.save_edits(gate, before, narrator).await?;
        let previous = before.and_then(|before| before.placement.as_ref()).filter(|_| self.checkout().is_settled());
        let edited = self.unexcused(&edits, &self.history(previous)?);
        next.placement = None;
        self.store(gate, next)?;
        self.checkout().unsettle()?;
        self.repository.mirror.pin(&self.slot.to_string(), &to.revision.head)?;

        let placement = Placement {
            token: digest::random(16),
            trusted: to.trusted,
            config: to.config.profile,
            config_digest: to.config.digest(),
            withheld: config.found.withheld.clone(),
            cache: to.cache,
            image_id: to.image.id.clone(),
            image_name: to.image.name.clone(),
            recipe_digest: to.recipe.digest.clone(),
            cache_folders: to.recipe.cache.clone(),
            object_folders: contents.object_folders(),
            missing: contents.missing.clone(),
        };
        if !previous.is_some_and(|previous| to.can_keep_caches_of(previous)) {
            self.forget_builds(to)?;
        }
        self.create_mounts(&placement)?;
        narrator.step("checking out", self.arrive(contents, &config, &edited, to)).await?;

        self.checkout().settle()?;
        next.placement = Some(placement.clone());
        self.store(gate, next)?;
        Ok(placement)
    }

    fn forget_builds(&self, to: &Destination<'_>) -> Result<()> {
        let checkout = self.checkout();
        self.stand_in_for(self.remove_programs(&to.recipe.bin, &Default::default())?)?;
        [checkout.work_tree, checkout.git_dir, self.home()]
            .iter()
            .try_for_each(|folder| self.repository.home.discard(folder))
    }

    /// Makes each folder that the container mounts. From here on, none of them is replaced.
    fn create_mounts(&self, placement: &Placement) -> Result<()> {
        self.reset_control()?;
        for folder in [self.sandbox_git(), self.config(), self.state(), self.dir.join("leases")] {
            disk::empty(&folder)?;
        }
        fs_err::create_dir_all(self.home())?;
        fs_err::create_dir_all(self.checkout().work_tree.join(".git"))?;
        fs_err::write(self.control_file(&placement.token).0, "")?;
        self.beat()
    }

    async fn arrive(
        &self,
        mut contents: Contents,
        config: &ConfigCopy,
        edited: &[&Path],
        to: &Destination<'_>,
    ) -> Result<()> {
        let checkout = self.checkout();
        let old = checkout.begin(&contents).await?;
        checkout.take_in_large_files(&mut contents).await?;
        let new = &contents.files;

        self.stand_in_for(self.remove_programs(&to.recipe.bin, new)?)?;
        let never_caches: HashSet<_> =
            old.folders().into_iter().chain(edited.iter().flat_map(|path| path.ancestors())).collect();
        let (home, root, folders) = (&self.repository.home, &checkout.work_tree, &new.folders());
        Prune { home, root, files: new, folders, never_caches: &never_caches, listed: &to.recipe.cache }.run()?;

        // Attributes decide how every other file is written.
        if old.differences(new).any(|path| path.ends_with(".gitattributes")) {
            disk::remove(&checkout.index())?;
        }
        checkout.reset(&contents).await?;

        let object_mounts = &object_mounts(contents.object_folders().len());
        let base = (to.revision.base.as_str(), to.revision.base_tip.as_str());
        SandboxGit { dir: &self.sandbox_git(), workspace: WORKSPACE, object_mounts, base }
            .write(&checkout, &contents)
            .await?;
        config.write(self)
    }
}
