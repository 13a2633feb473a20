//! A placed bundle with its container running.

use tokio_util::task::AbortOnDropHandle;

use super::inspect::Inspection;
use super::placing::{BYSTANDERS, Placed, container_spec, fence};
use super::{Session, Target};
use crate::base::Result;
use crate::bundle::{Environment, Gate, Hold};
use crate::recipe::Task;
use crate::sandbox::{Container, ContainerSpec, Engine, Image};
use crate::settings::Fence;

pub(super) struct Workspace<'a> {
    pub placed: Placed<'a>,
    pub container: Container,
    _heartbeat: AbortOnDropHandle<()>,
}

impl<'a> Placed<'a> {
    fn spec(&self) -> ContainerSpec {
        let Inspection { choices, trusted, .. } = &self.inspection;
        container_spec(
            self.target,
            choices,
            self.inspection.sidecars(),
            fence(self.target, *trusted, choices),
            &self.placement,
            &self.image,
        )
    }

    pub async fn start(self, gate: &Gate, hold: Option<&Hold>) -> Result<Workspace<'a>> {
        let (session, bundle) = (self.session, &self.target.bundle);
        bundle.beat()?;
        let container = session.narrator.step("starting the container", self.container(gate, hold)).await?;
        if let Some(why) = &container.cut_off {
            session.narrator.warn(format!("the sandbox has no network, since its fence could not be put up: {why}"));
        }
        bundle.link_tool_homes(&self.image, &container).await?;

        if self.inspection.choices.role.is_some() {
            bundle.install_role_shim()?;
        }
        if let Some(name) = &self.inspection.grants.private_engine {
            let (image, spec) = (session.interruptible(self.engine.image(name, &session.narrator)).await?, self.spec());
            let start = self.engine.private_engine(&container, &spec, &image);
            session.interruptible(session.narrator.step("starting the private engine", start)).await?;
        }

        session.mask_secrets_of(self.target)?;

        let (beating, pause) =
            (bundle.clone(), (self.target.settings.limits.idle / 8).max(std::time::Duration::from_millis(250)));
        let heartbeat = tokio::spawn(async move {
            loop {
                tokio::time::sleep(pause).await;
                // A missed beat costs nothing until many are missed.
                let _ = beating.beat();
            }
        });
        Ok(Workspace { placed: self, container, _heartbeat: AbortOnDropHandle::new(heartbeat) })
    }

    async fn container(&self, gate: &Gate, hold: Option<&Hold>) -> Result<Container> {
        let (engine, bundle) = (&self.engine, &self.target.bundle);
        let spec = self.spec();
        let mut state = engine.inspect(&spec.name).await?;
        if let Some(hold) = hold
            && bundle.end_orphans(hold, gate, state.as_ref().and_then(|state| engine.running(state)).as_ref()).await?
        {
            self.session.narrator.note("ended what an earlier jverify had left running");
            state = engine.inspect(&spec.name).await?;
        }
        match state.map(|state| (engine.running(&state), state.fits(&spec), state.id)) {
            Some((Some(container), true, _)) => return Ok(container),
            Some((Some(_), false, _)) => {
                let _hold = bundle.hold_unless(hold, "shell").await?;
                let refused = bundle.refuse_if_attached(&BYSTANDERS, "its network, services or limits have changed");
                refused.map_err(|error| error.hint("leave it first, or end it with `jverify refresh --force`"))?;
            }
            Some((None, fits, id)) => {
                // What stops it from starting, such as a network that has gone, a new one will not have.
                if fits && let Ok(container) = engine.resume(&id).await {
                    return Ok(container);
                }
            }
            None => {}
        }
        engine.remove(&spec.owner).await?;
        let helper = match &self.helper {
            None => self.session.fence_helper(engine, spec.fence.as_ref()).await?,
            tried => tried.clone(),
        };
        engine.start(&spec, helper, &self.session.narrator).await
    }
}

impl Workspace<'_> {
    /// Makes sure of the services that `task` needs, and gives the [`Container::life`] of each.
    pub async fn start_services(&self, task: &Task) -> Result<Vec<String>> {
        let Placed { session, engine, inspection, .. } = &self.placed;
        let mut lives = Vec::new();
        for service in inspection.recipe.services.iter().filter(|service| task.services.contains(&service.name)) {
            let (image, spec) =
                (session.interruptible(engine.image(&service.image, &session.narrator)).await?, self.placed.spec());
            let start = engine.service(&self.container, &spec, service, &image);
            lives.push(
                session.interruptible(session.narrator.step(format!("starting {}", service.name), start)).await?.life,
            );
        }
        Ok(lives)
    }

    pub fn environment(&self, task: Option<&Task>) -> Vec<String> {
        let Placed { session, target, inspection, image, config, .. } = &self.placed;
        let environment = Environment {
            bundle: &target.bundle,
            revision: inspection.revision(),
            choices: &inspection.choices,
            recipe: &inspection.recipe,
            image,
            config,
            has_private_engine: inspection.grants.private_engine.is_some(),
            granted: &inspection.grants.variables(),
            terminal: session.terminal.as_ref().map_or(&[], |terminal| &terminal.variables),
        };
        environment.for_task(task)
    }
}

impl Session<'_> {
    pub(super) async fn engine(&self) -> Result<Engine> {
        self.interruptible(Engine::connect(self.context.home.root())).await
    }

    /// Only an interruption is an error here: without the helper, a sandbox goes without a network.
    pub(super) async fn fence_helper(&self, engine: &Engine, fence: Option<&Fence>) -> Result<Option<Result<Image>>> {
        let Some(fence) = fence else { return Ok(None) };
        match self.interruptible(engine.fence_image(fence, &self.narrator)).await {
            Err(error) if self.cancel.is_cancelled() => Err(self.blame(error)),
            helper => Ok(Some(helper)),
        }
    }

    pub(super) async fn gate(&self, target: &Target) -> Result<Gate> {
        let label = format!("waiting for another jverify to set up {}", target.bundle.slot.title());
        self.interruptible(self.narrator.step(label, target.bundle.gate())).await
    }
}
