//! Brings a bundle to where an inspection says it should be, with its container running.

use tokio_util::task::AbortOnDropHandle;

use super::inspect::{Inspection, inspect};
use super::revision::Ask;
use super::{Event, Header, Request, Session, Target, image};
use crate::base::{Result, text};
use crate::bundle::{Attached, ConfigSources, Destination, Environment, Gate, Hold, Metadata, Placement};
use crate::recipe::Task;
use crate::sandbox::{Container, ContainerSpec, Engine, Image};

const BYSTANDERS: [Attached; 2] = [Attached::Shell, Attached::Server];

/// A bundle whose checkout is in place.
pub(super) struct Placed<'a> {
    pub session: &'a Session<'a>,
    pub target: &'a Target,
    pub engine: Engine,
    pub inspection: Inspection,
    pub placement: Placement,
    pub image: Image,
    config: ConfigSources,
}

/// And whose container runs.
pub(super) struct Workspace<'a> {
    pub placed: Placed<'a>,
    pub container: Container,
    granted: Vec<(String, String)>,
    _heartbeat: AbortOnDropHandle<()>,
}

/// How to place a bundle.
pub(super) struct Placing<'a> {
    pub session: &'a Session<'a>,
    pub target: &'a Target,
    pub engine: Engine,
    pub inspection: Inspection,
    /// The image to stay with, whatever the recipe and the settings say now.
    pub image: Option<Image>,
    /// Move even where nothing has changed, ending all but these.
    pub reset_sparing: Option<&'static [Attached]>,
}

impl<'a> Placing<'a> {
    /// With no `hold`, one is taken for just as long as a move needs it.
    pub async fn place(self, gate: &Gate, hold: Option<&Hold>) -> Result<Placed<'a>> {
        let Self { session, target, engine, mut inspection, image, reset_sparing } = self;
        let (bundle, narrator) = (&target.bundle, &session.narrator);
        let image = match image {
            Some(image) => image,
            None => session.interruptible(image::resolve(&engine, target, &inspection, narrator)).await?,
        };
        let config = ConfigSources::new(
            inspection.choices.config.unwrap_or_default(),
            &session.context.jackin_config,
            &inspection.grants,
        );
        let revision = inspection.revision().clone();
        let (trusted, cache) = (inspection.trusted, inspection.choices.cache.unwrap_or_default());
        let to = Destination {
            revision: &revision,
            trusted,
            recipe: &inspection.recipe,
            config: &config,
            cache,
            image: &image,
        };

        // Read again, since a shell may have made the checkout while this command waited for the gate.
        let before = bundle.metadata()?;
        let current = before.as_ref().and_then(|before| before.placement.clone());
        let placement = match (
            current,
            to.differs_from(before.as_ref()).or(reset_sparing.map(|_| "a refresh would end it")),
        ) {
            (Some(mut placement), None) => {
                if inspection.recipe_error.is_none() {
                    placement.cache_folders.clone_from(&inspection.recipe.cache);
                }
                inspection.metadata.placement = Some(placement.clone());
                bundle.store(gate, &inspection.metadata)?;
                placement
            }
            (current, why) => {
                let _hold = if hold.is_none() && current.is_some() { Some(bundle.hold("shell").await?) } else { None };
                bundle.refuse_if_attached(reset_sparing.unwrap_or(&BYSTANDERS), why.unwrap_or_default()).map_err(|error| {
                    error.hint("leave it first, or end it with `jverify refresh --force`; --no-refresh stays on the old head")
                })?;
                if let Some(Metadata { revision: old, .. }) =
                    before.as_ref().filter(|before| before.revision.head != revision.head)
                {
                    narrator.note(format!(
                        "the head moved from {} to {}",
                        text::short(&old.head),
                        text::short(&revision.head)
                    ));
                }
                bundle.relocate(gate, &engine, before.as_ref(), &mut inspection.metadata, &to, narrator).await?
            }
        };
        session.emit(Event::Header(Header::new(bundle, &revision, trusted, &inspection.choices, Some(&placement))));
        if !placement.missing.is_empty() {
            narrator.warn(format!(
                "missing from the checkout: {}; `jverify refresh` tries again",
                text::list(&placement.missing)
            ));
        }
        Ok(Placed { session, target, engine, inspection, placement, image, config })
    }
}

impl<'a> Placed<'a> {
    fn spec(&self) -> ContainerSpec {
        let network = self.inspection.choices.network.unwrap_or_default();
        self.target.bundle.container_spec(&self.placement, &self.image, network, &self.target.settings.limits)
    }

    pub async fn start(self, gate: &Gate, hold: Option<&Hold>) -> Result<Workspace<'a>> {
        let (session, bundle) = (self.session, &self.target.bundle);
        bundle.beat()?;
        let container = session.narrator.step("starting the container", self.container(gate, hold)).await?;

        let names = self.inspection.grants.env.iter().map(|name| name.as_str());
        let granted: Vec<_> = names.filter_map(|name| Some((name.to_owned(), std::env::var(name).ok()?))).collect();
        session.mask(granted.iter().map(|(_, value)| value.clone()).chain(bundle.granted_secrets()?));

        let (beating, pause) =
            (bundle.clone(), (self.target.settings.limits.idle / 8).max(std::time::Duration::from_millis(250)));
        let heartbeat = tokio::spawn(async move {
            loop {
                tokio::time::sleep(pause).await;
                // A missed beat costs nothing until many are missed.
                let _ = beating.beat();
            }
        });
        Ok(Workspace { placed: self, container, granted, _heartbeat: AbortOnDropHandle::new(heartbeat) })
    }

    async fn container(&self, gate: &Gate, hold: Option<&Hold>) -> Result<Container> {
        let (engine, bundle, spec) = (&self.engine, &self.target.bundle, self.spec());
        let mut state = engine.inspect(&spec.name).await?;
        if let Some(hold) = hold
            && bundle.end_orphans(hold, gate, state.as_ref().and_then(|state| engine.running(state)).as_ref()).await?
        {
            self.session.narrator.note("ended what an earlier jverify had left running");
            state = engine.inspect(&spec.name).await?;
        }
        match state.map(|state| (engine.running(&state), state.fits(&spec), state.id)) {
            Some((Some(container), true, _)) => return Ok(container),
            Some((Some(container), false, _)) => {
                let _hold = if hold.is_none() { Some(bundle.hold("shell").await?) } else { None };
                let refused = bundle.refuse_if_attached(&BYSTANDERS, "its network or limits have changed");
                refused.map_err(|error| error.hint("leave it first, or end it with `jverify refresh --force`"))?;
                container.remove().await?;
            }
            Some((None, fits, id)) => {
                // What stops it from starting, such as a network that has gone, a new one will not have.
                if fits && let Ok(container) = engine.resume(&id).await {
                    return Ok(container);
                }
                engine.remove(&id).await?;
            }
            None => {}
        }
        engine.start(&spec).await
    }
}

impl Workspace<'_> {
    pub fn environment(&self, task: Option<&Task>) -> Vec<String> {
        let Placed { session, target, inspection, image, config, .. } = &self.placed;
        let environment = Environment {
            bundle: &target.bundle,
            revision: inspection.revision(),
            choices: &inspection.choices,
            recipe: &inspection.recipe,
            image,
            config,
            granted: &self.granted,
            terminal: session.terminal.as_ref().map_or(&[], |terminal| &terminal.variables),
        };
        environment.for_task(task)
    }
}

impl Session<'_> {
    pub(super) async fn engine(&self) -> Result<Engine> {
        self.interruptible(Engine::connect(self.context.home.root())).await
    }

    pub(super) async fn gate(&self, target: &Target) -> Result<Gate> {
        let label = format!("waiting for another jverify to set up {}", target.bundle.slot.title());
        self.interruptible(self.narrator.step(label, target.bundle.gate())).await
    }
}

/// Fetches, and hard-resets the checkout to the head, which it gives. `force` ends an attached shell.
pub async fn refresh(session: &Session<'_>, target: &Target, request: &Request, force: bool) -> Result<String> {
    let bundle = &target.bundle;
    let command = format!("refresh {}", bundle.slot.number().unwrap_or_default());
    let (_in_use, hold) = (bundle.repository.enter().await?, bundle.hold(&command).await?);
    let work = async {
        let before = bundle.metadata()?;
        let (inspection, engine) =
            tokio::join!(inspect(session, target, request, before.as_ref(), Ask::Insist), session.engine());
        let reset_sparing = Some(if force { &[][..] } else { &[Attached::Shell] });
        let placing = Placing { session, target, inspection: inspection?, engine: engine?, image: None, reset_sparing };
        Ok(placing.place(&session.gate(target).await?, Some(&hold)).await?.inspection.metadata.revision.head)
    };
    session.recorded(bundle, &command, work).await
}
