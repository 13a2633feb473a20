//! A bundle's container: how it is confined, started and removed.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use bollard::models::{
    ContainerCreateBody, ContainerSummary, ContainerSummaryStateEnum, HealthConfig, HostConfig, HostConfigLogConfig,
    Mount as EngineMount, MountType, MountVolumeOptions, SystemInfo,
};
use bollard::query_parameters::{CreateContainerOptions, ListContainersOptions, RemoveContainerOptions};
use futures::future::join_all;

use super::account::{Account, has_security_option};
use super::engine::{elsewhere, failed, found, status};
use super::process::shell;
use super::{Engine, Image, private_engine};
use crate::base::{Error, Result, digest};
use crate::settings::{Limits, Network};

pub(super) const IDLE: &str = include_str!("scripts/idle.sh");
const SPEC_LABEL: &str = "jverify.spec";
const OWNER_LABEL: &str = "jverify.bundle";

#[derive(Clone, Debug)]
pub struct Mount {
    pub source: PathBuf,
    pub target: String,
    pub read_only: bool,
}

impl Mount {
    pub fn writable(source: PathBuf, target: impl Into<String>) -> Self {
        Self { source, target: target.into(), read_only: false }
    }

    pub fn read_only(source: PathBuf, target: impl Into<String>) -> Self {
        Self { source, target: target.into(), read_only: true }
    }
}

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
    pub limits: Limits,
}

impl ContainerSpec {
    fn digest(&self) -> String {
        let Limits { memory, processes, idle, .. } = self.limits;
        digest::of([format!(
            "{:?}",
            (&self.image.id, &self.mounts, &self.hosts, self.network, memory, processes, idle)
        )])
    }
}

#[derive(Clone, Debug)]
pub struct ContainerState {
    pub id: String,
    pub running: bool,
    /// Differs each time that the container is started.
    pub(super) life: String,
    pub ran_out_of_memory: bool,
    spec: Option<String>,
}

impl ContainerState {
    pub fn fits(&self, spec: &ContainerSpec) -> bool {
        self.has_spec(&spec.digest())
    }

    pub(super) fn has_spec(&self, digest: &str) -> bool {
        self.spec.as_deref() == Some(digest)
    }
}

pub struct Listed {
    pub(super) id: String,
    pub name: String,
    /// Its [`ContainerSpec::owner`].
    pub owner: Option<String>,
    pub running: bool,
}

/// A container that has been started.
#[derive(Clone)]
pub struct Container {
    pub(super) engine: Engine,
    pub id: String,
    pub life: String,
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
        Ok(Some(ContainerState {
            running: state.running == Some(true),
            life: format!("{id} {}", state.started_at.unwrap_or_default()),
            ran_out_of_memory: state.oom_killed == Some(true),
            spec: labels.remove(SPEC_LABEL),
            id,
        }))
    }

    /// The container of `state`, if it is running.
    pub fn running(&self, state: &ContainerState) -> Option<Container> {
        state.running.then(|| Container { engine: self.clone(), id: state.id.clone(), life: state.life.clone() })
    }

    /// Starts a stopped container again.
    pub async fn resume(&self, id: &str) -> Result<Container> {
        self.docker.start_container(id, None).await.map_err(failed("start the container"))?;
        self.inspect(id).await?.and_then(|state| self.running(&state)).ok_or_else(stopped_at_once)
    }

    pub async fn start(&self, spec: &ContainerSpec) -> Result<Container> {
        let info = self.info().await?;
        let account = Account::of_operator(&info);
        let starting = self.starting().await?;
        let network = async {
            match spec.network {
                Network::Default => self.network(&starting).await,
                Network::None => Ok("none".to_owned()),
            }
        };
        // Neither is dropped halfway, which could leave something behind.
        let (network, account_files) = tokio::join!(network, self.account_files(&spec.image, &account, &spec.home));
        let (network, account_files) = (network?, account_files?);

        // An older engine leaves a container's loopback without ::1, to which some servers bind.
        let has_ipv6 = std::path::Path::new("/proc/sys/net/ipv6").exists();
        let host_config = HostConfig {
            mounts: Some(self.mounts(spec.mounts.iter().chain(&account_files), &spec.image)),
            network_mode: Some(network),
            extra_hosts: Some(spec.hosts.iter().map(|name| format!("{name}:127.0.0.1")).collect()),
            sysctls: has_ipv6.then(|| HashMap::from([("net.ipv6.conf.lo.disable_ipv6".into(), "0".into())])),
            log_config: Some(HostConfigLogConfig { typ: Some("none".into()), config: None }),
            ..confined(&info, &spec.limits)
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
        self.resume(&self.create(&spec.name, &spec.owner, spec.digest(), body).await?).await
    }

    pub(super) async fn info(&self) -> Result<SystemInfo> {
        self.docker.info().await.map_err(failed("describe itself"))
    }

    /// Creates a container with our labels, and gives its id.
    pub(super) async fn create(
        &self,
        name: &str,
        owner: &str,
        spec: String,
        body: ContainerCreateBody,
    ) -> Result<String> {
        tracing::debug!("starting container {name} from {}", body.image.as_deref().unwrap_or_default());
        let mut labels = self.labels();
        labels.extend([(SPEC_LABEL.into(), spec), (OWNER_LABEL.into(), owner.into())]);
        let healthcheck = Some(HealthConfig { test: Some(vec!["NONE".into()]), ..Default::default() });
        let options = CreateContainerOptions { name: Some(name.into()), ..Default::default() };
        match self
            .docker
            .create_container(Some(options), ContainerCreateBody { labels: Some(labels), healthcheck, ..body })
            .await
        {
            Ok(created) => Ok(created.id),
            Err(error) if error.to_string().contains("bind source path does not exist") => {
                Err(elsewhere(&self.endpoint))
            }
            Err(error) => Err(failed("create the container")(error)),
        }
    }

    /// `binds`, and the volumes that `image` declares, which the engine would otherwise make without our label.
    pub(super) fn mounts<'a>(&self, binds: impl Iterator<Item = &'a Mount>, image: &Image) -> Vec<EngineMount> {
        let mut mounts: Vec<_> = binds.map(bind).collect();
        for target in image.volumes.iter().map(|target| Some(target.trim_end_matches('/').to_owned())) {
            if mounts.iter().all(|mount| mount.target != target) {
                let volume_options = Some(MountVolumeOptions { labels: Some(self.labels()), ..Default::default() });
                mounts.push(EngineMount { typ: Some(MountType::VOLUME), target, volume_options, ..Default::default() });
            }
        }
        mounts
    }

    /// Removes a bundle's sandbox and services, and so ends all that runs in them.
    pub async fn remove(&self, owner: &str) -> Result<()> {
        let containers = self.containers().await?;
        let own = containers.iter().filter(|container| container.owner.as_deref() == Some(owner));
        let (engines, others): (Vec<_>, Vec<_>) =
            own.partition(|container| container.name.ends_with(private_engine::NAME));
        join_all(others.iter().map(|container| self.remove_by_id(&container.id)))
            .await
            .into_iter()
            .collect::<Result<()>>()?;
        for engine in engines {
            self.stop_private_engine(&engine.id).await;
            self.remove_by_id(&engine.id).await?;
        }
        Ok(())
    }

    pub(super) async fn remove_by_id(&self, id: &str) -> Result<()> {
        let options = RemoveContainerOptions { force: true, v: true, ..Default::default() };
        let mut patience = 0..600;
        loop {
            match found(self.docker.remove_container(id, Some(options.clone())).await) {
                // Another's removal is under way, and callers rely on its being over.
                Err(error) if status(&error) == Some(409) && patience.next().is_some() => {
                    tokio::time::sleep(Duration::from_millis(50)).await;
                }
                outcome => return outcome.map(drop).map_err(failed("remove the container")),
            }
        }
    }

    /// This home's containers.
    pub async fn containers(&self) -> Result<Vec<Listed>> {
        self.list(self.only_ours()).await
    }

    /// Everybody's containers, to be looked at only.
    pub async fn all_containers(&self) -> Result<Vec<Listed>> {
        self.list(None).await
    }

    async fn list(&self, filters: Option<HashMap<String, Vec<String>>>) -> Result<Vec<Listed>> {
        let options = ListContainersOptions { all: true, filters, ..Default::default() };
        let listed = self.docker.list_containers(Some(options)).await.map_err(failed("list containers"))?;
        let describe = |container: ContainerSummary| Listed {
            id: container.id.unwrap_or_default(),
            name: container.names.iter().flatten().map(|name| name.trim_start_matches('/')).take(1).collect(),
            owner: container.labels.and_then(|mut labels| labels.remove(OWNER_LABEL)),
            running: container.state == Some(ContainerSummaryStateEnum::RUNNING),
        };
        Ok(listed.into_iter().map(describe).collect())
    }
}

impl Container {
    /// The state of this container, unless it has been stopped or restarted.
    pub async fn state(&self) -> Result<Option<ContainerState>> {
        Ok(self.engine.inspect(&self.id).await?.filter(|state| state.running && state.life == self.life))
    }

    pub async fn remove(&self) -> Result<()> {
        self.engine.remove_by_id(&self.id).await
    }
}

pub(super) fn stopped_at_once() -> Error {
    Error::no_verdict("the container stopped before anything could run in it")
        .hint("an image needs /bin/sh, sleep and cat, built for this machine; choose another with --image")
}

/// What holds for a sandbox and for a service alike.
pub(super) fn confined(info: &SystemInfo, limits: &Limits) -> HostConfig {
    let memory = limits.memory.map(|bytes| bytes as i64).or(info.mem_total.map(|total| total / 4 * 3));
    HostConfig {
        init: Some(true),
        cap_drop: Some(vec!["ALL".into()]),
        security_opt: Some(vec!["no-new-privileges".into()]),
        pids_limit: Some(limits.processes.into()),
        memory,
        memory_swap: memory,
        // The least weight, which counts only while something else wants the processor.
        cpu_shares: limits.in_background.then_some(2),
        shm_size: Some(1 << 30),
        // Under a remapped namespace, no uid inside would be the operator's.
        userns_mode: has_security_option(info, "userns").then(|| "host".into()),
        ..Default::default()
    }
}

fn bind(mount: &Mount) -> EngineMount {
    EngineMount {
        typ: Some(MountType::BIND),
        source: Some(mount.source.to_string_lossy().into()),
        target: Some(mount.target.clone()),
        read_only: Some(mount.read_only),
        ..Default::default()
    }
}

pub(super) fn idle_arguments(spec: &ContainerSpec) -> Vec<String> {
    let interval = (spec.limits.idle.as_secs() / 30).max(1);
    let rounds = (spec.limits.idle.as_secs() / interval).max(2);
    ["jverify-idle", &spec.heartbeat, &interval.to_string(), &rounds.to_string()].map(Into::into).into()
}
