//! Brings a bundle's checkout to where an inspection says it should be.

use super::inspect::Inspection;
use super::workspace::Workspace;
use super::{Event, Header, Session, Target, image};
use crate::base::{Result, text};
use crate::bundle::{Attached, ConfigSources, Destination, Gate, Hold, Metadata, Mover, Placement, Side};
use crate::sandbox::{ContainerSpec, Engine, Image};
use crate::settings::{Choices, Fence, Network};

pub(super) const BYSTANDERS: [Attached; 2] = [Attached::Shell, Attached::Server];

pub(super) struct Placing<'a> {
    pub session: &'a Session<'a>,
    pub target: &'a Target,
    pub engine: Engine,
    pub inspection: Inspection,
    /// The image to use, whatever the recipe and the settings say.
    pub image: Option<Image>,
}

/// A bundle whose checkout is in place.
pub(super) struct Placed<'a> {
    pub session: &'a Session<'a>,
    pub target: &'a Target,
    pub engine: Engine,
    pub inspection: Inspection,
    pub placement: Placement,
    pub image: Image,
    pub config: ConfigSources,
    /// Whether it took a move to get there.
    pub has_moved: bool,
    /// What came of getting the fence's helper, where the move has tried that.
    pub helper: Option<Result<Image>>,
}

#[derive(Clone, Copy)]
enum Purpose<'a> {
    /// To run something in it.
    Use,
    /// To move it even where nothing has changed, unless one of these is attached.
    Reset(&'a [Attached]),
}

impl<'a> Placing<'a> {
    pub fn new(session: &'a Session<'a>, target: &'a Target, engine: Engine, inspection: Inspection) -> Self {
        Self { session, target, engine, inspection, image: None }
    }

    /// Stays with the image of the checkout, where `keeps` and there is one.
    pub async fn keeping_image(mut self, keeps: bool) -> Result<Self> {
        if let Some(placement) = self.inspection.metadata.placement.as_ref().filter(|_| keeps) {
            self.image = self.engine.local_image(&placement.image_id).await?;
            self.image.iter_mut().for_each(|image| image.name.clone_from(&placement.image_name));
        }
        Ok(self)
    }

    /// Places the bundle and starts its container. With no `hold`, one is taken for as long as a change needs it.
    pub async fn open(self, gate: &Gate, hold: Option<&Hold>) -> Result<Workspace<'a>> {
        self.place(gate, hold, Purpose::Use).await?.start(gate, hold).await
    }

    /// Moves the bundle, and so ends all that runs in it, unless one of `sparing` is attached.
    pub async fn reset(self, gate: &Gate, hold: &Hold, sparing: &[Attached]) -> Result<Placed<'a>> {
        self.place(gate, Some(hold), Purpose::Reset(sparing)).await
    }

    async fn place(self, gate: &Gate, hold: Option<&Hold>, purpose: Purpose<'_>) -> Result<Placed<'a>> {
        let Self { session, target, engine, mut inspection, image } = self;
        let (bundle, narrator) = (&target.bundle, &session.narrator);
        let image = match image {
            Some(image) => image,
            None => session.interruptible(image::resolve(&engine, target, &inspection, narrator)).await?,
        };
        let sidecars = inspection.sidecars();
        let Inspection { ref choices, ref grants, ref recipe, ref trusted, .. } = inspection;
        let config = ConfigSources::new(
            choices.config.unwrap_or_default(),
            &session.context.jackin.config,
            grants,
            choices.role.as_deref(),
        );
        let (revision, cache) = (&inspection.metadata.revision.clone(), choices.cache.unwrap_or_default());
        let (trusted, confined) = (*trusted, target.is_confined);
        let to = Destination { revision, trusted, confined, recipe, config: &config, cache, image: &image };

        // Read again, since a shell may have made the checkout while this command waited for the gate.
        let before = bundle.metadata()?;
        let current = before.as_ref().and_then(|before| before.placement.clone());
        let (why, sparing) = match purpose {
            Purpose::Use if bundle.slot.is_reset_for_each_run() => (Some("it must be as committed"), &BYSTANDERS[..]),
            Purpose::Use => (to.differs_from(before.as_ref()), &BYSTANDERS[..]),
            Purpose::Reset(sparing) => (Some("a refresh would end it"), sparing),
        };
        let mut helper = None;
        let placement = match (current, why) {
            (Some(mut placement), None) => {
                if inspection.recipe_error.is_none() {
                    placement.cache_folders.clone_from(&recipe.cache);
                }
                inspection.metadata.placement = Some(placement.clone());
                bundle.store(gate, &inspection.metadata)?;
                placement
            }
            (current, why) => {
                let _hold = if current.is_some() { bundle.hold_unless(hold, "shell").await? } else { None };
                let hint = "leave it, or end it with `jverify refresh --force`; --no-refresh stays on the old head";
                bundle.refuse_if_attached(sparing, why.unwrap_or_default()).map_err(|error| error.hint(hint))?;
                if let Some(Metadata { revision: old, .. }) =
                    before.as_ref().filter(|it| it.revision.head != revision.head && !bundle.slot.is_scratch())
                {
                    let (old, new) = (text::short(&old.head), text::short(&revision.head));
                    narrator.note(format!("the head moved from {old} to {new}"));
                }
                let (mut starting, fence) = (None, fence(target, trusted, choices));
                if matches!(purpose, Purpose::Use) {
                    helper = session.fence_helper(&engine, fence.as_ref()).await?;
                }
                let start_early = |placement: &Placement| {
                    let spec = container_spec(target, choices, sidecars, fence, placement, &image);
                    let (engine, helper, narrator) = (engine.clone(), helper.clone(), narrator.clone());
                    let start = async move { engine.start(&spec, helper, &narrator).await };
                    starting = matches!(purpose, Purpose::Use).then(|| tokio::spawn(start));
                };
                let mover = Mover { gate, engine: &engine, narrator, cancel: &session.cancel };
                let moved = bundle.relocate(&mover, before.as_ref(), &mut inspection.metadata, &to, start_early).await;
                if let Some(starting) = starting {
                    // Where this failed, the usual start tries again and reports it.
                    let _ = starting.await;
                }
                let placement = moved?;
                if bundle.is_worth_vouching_for(&placement) {
                    (session.context.vouch_later)(bundle);
                }
                placement
            }
        };
        session.emit(Event::Header(Header::new(bundle, revision, trusted, choices, Some(&placement))));
        if bundle.slot.side() == Some(Side::Merge) {
            let (head, tip) = (text::short(&inspection.pull.head), text::short(&revision.base_tip));
            narrator.note(format!("that is the merge of {head} into {} at {tip}", revision.base));
        }
        if !placement.missing.is_empty() {
            let missing = text::list(&placement.missing);
            narrator.warn(format!("missing from the checkout: {missing}; `jverify refresh` tries again"));
        }
        Ok(Placed { session, target, engine, inspection, placement, image, config, has_moved: why.is_some(), helper })
    }
}

/// Whoever was given nothing is also kept off the host and its networks.
pub(super) fn fence(target: &Target, trusted: bool, choices: &Choices) -> Option<Fence> {
    let has_network = choices.network.unwrap_or_default() == Network::Default;
    (has_network && (!trusted || target.is_confined)).then(|| target.settings.fence.clone())
}

pub(super) fn container_spec(
    target: &Target,
    choices: &Choices,
    hosts: Vec<String>,
    fence: Option<Fence>,
    placement: &Placement,
    image: &Image,
) -> ContainerSpec {
    ContainerSpec {
        hosts,
        fence,
        ..target.bundle.container_spec(placement, image, choices.network.unwrap_or_default(), &target.settings.limits)
    }
}
