//! A bundle's container: how it is made and started.

use std::collections::HashMap;
use std::time::Duration;

use bollard::models::{ContainerCreateBody, HealthConfig, HostConfig, HostConfigLogConfig, SystemInfo};
use bollard::query_parameters::CreateContainerOptions;

use super::account::Account;
use super::engine::{elsewhere, failed, found};
use super::process::shell;
use super::{Engine, Image, Mount, fence};
use crate::base::disk::Lock;
use crate::base::{Error, Narrator, Result, digest};
use crate::settings::{Fence, Limits, Network};

pub(super) const IDLE: &str = include_str!("scripts/idle.sh");
pub(super) const SPEC_LABEL: &str = "jverify.spec";
pub(super) const OWNER_LABEL: &str = "jverify.bundle";
/// Holds [`Container::cut_off`].
const CUT_OFF_LABEL: &str = "jverify.cut-off";

#[derive(Debug)]
pub struct ContainerSpec {
    pub name: String,
    /// Says which bundle it belongs to, even once the bundle's folder is gone.
    pub owner: String,
    pub hostname: String,
    pub image: Image,
    pub mounts: Vec<Mount>,
    /// The home folder, as seen inside.
    pub home: String,
    /// As seen inside, the file that changes for as long as a jverify uses the container.
    pub heartbeat: String,
    /// Names that lead to its own loopback, where its services listen.
    pub hosts: Vec<String>,
    pub network: Network,
    pub fence: Option<Fence>,
    pub limits: Limits,
}

impl ContainerSpec {
    fn digest(&self) -> String {
        let Limits { memory, processes, idle, .. } = self.limits;
        let confinement = (self.network, &self.fence, memory, processes, idle);
        digest::of([format!("{:?}", (&self.image.id, &self.mounts, &self.hosts, confinement))])
    }
}

#[derive(Clone, Debug)]
pub struct ContainerState {
    pub id: String,
    pub running: bool,
    /// Differs each time that the container is started.
    pub(super) life: String,
    is_fenced: bool,
    is_connected: bool,
    cut_off: Option<String>,
    spec: Option<String>,
}

impl ContainerState {
    /// One that is to be fenced fits only while it runs, since the fence is put up with a new container.
    pub fn fits(&self, spec: &ContainerSpec) -> bool {
        let is_safe = spec.fence.is_none() || self.running && (self.is_fenced || self.cut_off.is_some());
        // A `clean` that was killed may have taken it off its network.
        let can_reach = self.is_connected || spec.network == Network::None || self.cut_off.is_some();
        is_safe && can_reach && self.has_spec(&spec.digest())
    }

    pub(super) fn has_spec(&self, digest: &str) -> bool {
        self.spec.as_deref() == Some(digest)
    }
}

/// A container that has been started.
#[derive(Clone)]
pub struct Container {
    pub(super) engine: Engine,
    pub id: String,
    pub life: String,
    /// Why it has no network, where it was meant to have a fenced one.
    pub cut_off: Option<String>,
}

impl Engine {
    pub async fn inspect(&self, name: &str) -> Result<Option<ContainerState>> {
        let answer = found(self.docker.inspect_container(name, None).await).map_err(failed("inspect the container"))?;
        let Some(container) = answer else { return Ok(None) };
        let mut labels = container.config.and_then(|config| config.labels).unwrap_or_default();
        if !self.is_ours(&labels) {
            return Err(Error::no_verdict(format!("container {name} is not jverify's")).hint("rename or remove it"));
        }
        let (id, state) = (container.id.unwrap_or_default(), container.state.unwrap_or_default());
        let life = format!("{id} {}", state.started_at.unwrap_or_default());
        let networks = container.network_settings.and_then(|settings| settings.networks).unwrap_or_default();
        let is_connected = !networks.is_empty();
        let mut aliases = networks.into_values().flat_map(|endpoint| endpoint.aliases.unwrap_or_default());
        Ok(Some(ContainerState {
            running: state.running == Some(true),
            is_fenced: aliases.any(|alias| alias == fence::alias(&life)),
            is_connected,
            cut_off: labels.remove(CUT_OFF_LABEL),
            life,
            spec: labels.remove(SPEC_LABEL),
            id,
        }))
    }

    /// The container of `state`, if it is running.
    pub fn running(&self, state: &ContainerState) -> Option<Container> {
        let ContainerState { running, id, life, cut_off, .. } = state.clone();
        running.then(|| Container { engine: self.clone(), id, life, cut_off })
    }

    /// Starts a stopped container again.
    pub async fn resume(&self, id: &str) -> Result<Container> {
        self.docker.start_container(id, None).await.map_err(failed("start the container"))?;
        self.inspect(id).await?.and_then(|state| self.running(&state)).ok_or_else(stopped_at_once)
    }

    /// `helper` is what came of [`Self::fence_image`], for a `spec` that has a fence. Where that cannot be put up,
    /// the container gets no network.
    pub async fn start(
        &self,
        spec: &ContainerSpec,
        helper: Option<Result<Image>>,
        narrator: &Narrator,
    ) -> Result<Container> {
        let starting = self.starting().await?;
        let why = match helper {
            None => return self.resume(&self.create_sandbox(spec, &starting, None).await?.0).await,
            Some(Err(why)) => why,
            Some(Ok(helper)) => {
                let (id, network) = self.create_sandbox(spec, &starting, None).await?;
                match self.start_fenced(&id, &network, spec, &helper, narrator).await? {
                    Ok(container) => return Ok(container),
                    Err(why) => why,
                }
            }
        };
        self.remove(&spec.owner).await?;
        let last_words = why.detail.as_deref().and_then(|detail| detail.lines().rfind(|line| line.len() > 20));
        let why =
            format!("{}{}", why.message, last_words.map(|line| format!(" ({})", line.trim())).unwrap_or_default());
        self.resume(&self.create_sandbox(spec, &starting, Some(why)).await?.0).await
    }

    /// Gives its id, and its network's.
    async fn create_sandbox(
        &self,
        spec: &ContainerSpec,
        starting: &Lock,
        cut_off: Option<String>,
    ) -> Result<(String, String)> {
        let info = self.info().await?;
        let account = Account::of_operator(&info);
        let network = async {
            match spec.network {
                Network::Default if cut_off.is_none() => self.network(&spec.owner, starting).await,
                _ => Ok("none".to_owned()),
            }
        };
        // Neither is dropped halfway, which could leave something behind.
        let (network, account_files) = tokio::join!(network, self.account_files(&spec.image, &account, &spec.home));
        let (network, account_files) = (network?, account_files?);

        // An older engine leaves a container's loopback without ::1, to which some servers bind.
        let has_ipv6 = std::path::Path::new("/proc/sys/net/ipv6").exists();
        let loopback = has_ipv6.then_some("net.ipv6.conf.lo.disable_ipv6");
        // Docker opens the low ports by itself, and Podman does not.
        let zeroed = loopback.into_iter().chain(["net.ipv4.ip_unprivileged_port_start"]);
        let host_config = HostConfig {
            network_mode: Some(network.clone()),
            extra_hosts: Some(spec.hosts.iter().map(|name| format!("{name}:127.0.0.1")).collect()),
            sysctls: Some(zeroed.map(|name| (name.into(), "0".into())).collect()),
            log_config: Some(HostConfigLogConfig { typ: Some("none".into()), config: None }),
            ..self.mounted(&info, spec.mounts.iter().chain(&account_files), &spec.image, &spec.limits)
        };
        let body = ContainerCreateBody {
            image: Some(spec.image.id.clone()),
            entrypoint: Some(shell(&[IDLE])),
            cmd: Some(idle_arguments(spec)),
            user: Some(format!("{}:{}", account.uid, account.gid)),
            hostname: Some(spec.hostname.clone()),
            working_dir: Some("/".into()),
            host_config: Some(host_config),
            ..Default::default()
        };
        let labels = [(SPEC_LABEL, spec.digest())].into_iter().chain(cut_off.map(|why| (CUT_OFF_LABEL, why)));
        Ok((self.create(&spec.name, &spec.owner, labels.collect(), body).await?, network))
    }

    pub(super) async fn info(&self) -> Result<SystemInfo> {
        self.docker.info().await.map_err(failed("describe itself"))
    }

    /// Creates a container with our labels, and gives its id.
    pub(super) async fn create(
        &self,
        name: &str,
        owner: &str,
        own_labels: HashMap<&str, String>,
        body: ContainerCreateBody,
    ) -> Result<String> {
        tracing::debug!("starting container {name} from {}", body.image.as_deref().unwrap_or_default());
        let mut labels = self.labels();
        labels.extend(
            own_labels.into_iter().chain([(OWNER_LABEL, owner.into())]).map(|(key, value)| (key.into(), value)),
        );
        let healthcheck = Some(HealthConfig { test: Some(vec!["NONE".into()]), ..Default::default() });
        let body = ContainerCreateBody { labels: Some(labels), healthcheck, ..body };
        let options = CreateContainerOptions { name: Some(name.into()), ..Default::default() };
        let mut patience = 0..100;
        loop {
            match self.docker.create_container(Some(options.clone()), body.clone()).await {
                Ok(created) => return Ok(created.id),
                // The engine is still carrying out the last request of a jverify that was killed.
                Err(error) if error.to_string().contains("already in use") && patience.next().is_some() => {
                    match self.inspect(name).await? {
                        Some(late) => self.remove_by_id(&late.id).await?,
                        None => tokio::time::sleep(Duration::from_millis(50)).await,
                    }
                }
                Err(error) if error.to_string().contains("bind source path does not exist") => {
                    return Err(elsewhere(&self.endpoint));
                }
                Err(error) => return Err(failed("create the container")(error)),
            }
        }
    }
}

impl Container {
    /// The state of this container, unless it has been stopped or restarted.
    pub async fn state(&self) -> Result<Option<ContainerState>> {
        Ok(self.engine.inspect(&self.id).await?.filter(|state| state.running && state.life == self.life))
    }
}

pub(super) fn stopped_at_once() -> Error {
    Error::no_verdict("the container stopped before anything could run in it")
        .hint("an image needs /bin/sh, sleep and cat, built for this machine; choose another with --image")
}

pub(super) fn idle_arguments(spec: &ContainerSpec) -> Vec<String> {
    let interval = (spec.limits.idle.as_secs() / 30).max(1);
    let rounds = (spec.limits.idle.as_secs() / interval).max(2);
    ["jverify-idle", &spec.heartbeat, &interval.to_string(), &rounds.to_string()].map(Into::into).into()
}
