//! A bundle's container: how it is confined, started and removed.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use bollard::models::{ContainerCreateBody, HealthConfig, HostConfig, HostConfigLogConfig, MountType};
use bollard::query_parameters::{CreateContainerOptions, ListContainersOptions, RemoveContainerOptions};

use super::account::{Account, has_security_option};
use super::engine::{elsewhere, failed, found, status};
use super::{Engine, Image};
use crate::base::{Error, Result, digest};
use crate::settings::{Limits, Network};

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
    pub network: Network,
    pub limits: Limits,
}

impl ContainerSpec {
    fn digest(&self) -> String {
        let Limits { memory, processes, idle, .. } = self.limits;
        digest::of([format!("{:?}", (&self.image.id, &self.mounts, self.network, memory, processes, idle))])
    }
}

#[derive(Clone, Debug)]
pub struct ContainerState {
    pub id: String,
    pub running: bool,
    /// Differs each time that the container is started.
    pub life: String,
    pub ran_out_of_memory: bool,
    spec: Option<String>,
}

impl ContainerState {
    pub fn fits(&self, spec: &ContainerSpec) -> bool {
        self.spec == Some(spec.digest())
    }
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
        let info = self.docker.info().await.map_err(failed("describe itself"))?;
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

        let memory = spec.limits.memory.map(|bytes| bytes as i64).or(info.mem_total.map(|total| total / 4 * 3));
        let host_config = HostConfig {
            mounts: Some(spec.mounts.iter().chain(&account_files).map(bind).collect()),
            network_mode: Some(network),
            init: Some(true),
            cap_drop: Some(vec!["ALL".into()]),
            security_opt: Some(vec!["no-new-privileges".into()]),
            pids_limit: Some(spec.limits.processes.into()),
            memory,
            memory_swap: memory,
            // The least weight, which counts only while something else wants the processor.
            cpu_shares: spec.limits.in_background.then_some(2),
            shm_size: Some(1 << 30),
            // Under a remapped namespace, no uid inside would be the operator's.
            userns_mode: has_security_option(&info, "userns").then(|| "host".into()),
            log_config: Some(HostConfigLogConfig { typ: Some("none".into()), config: None }),
            ..Default::default()
        };
        let mut labels = self.labels();
        labels.extend([(SPEC_LABEL.into(), spec.digest()), (OWNER_LABEL.into(), spec.owner.clone())]);
        let body = ContainerCreateBody {
            image: Some(spec.image.id.clone()),
            entrypoint: Some(vec!["/bin/sh".into()]),
            cmd: Some(idle_arguments(&spec.heartbeat, spec.limits.idle)),
            user: Some(format!("{}:{}", account.uid, account.gid)),
            hostname: Some(spec.hostname.clone()),
            working_dir: Some("/".into()),
            healthcheck: Some(HealthConfig { test: Some(vec!["NONE".into()]), ..Default::default() }),
            labels: Some(labels),
            host_config: Some(host_config),
            ..Default::default()
        };
        tracing::debug!("starting container {} from {}", spec.name, spec.image.id);
        let options = CreateContainerOptions { name: Some(spec.name.clone()), ..Default::default() };
        match self.docker.create_container(Some(options), body).await {
            Ok(created) => self.resume(&created.id).await,
            Err(error) if error.to_string().contains("bind source path does not exist") => {
                Err(elsewhere(&self.endpoint))
            }
            Err(error) => Err(failed("create the container")(error)),
        }
    }

    /// Removes the container of that name, if there is one, and so ends all that runs in it.
    pub async fn remove(&self, name: &str) -> Result<()> {
        match self.inspect(name).await? {
            Some(state) => self.remove_by_id(&state.id).await,
            None => Ok(()),
        }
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

    /// This home's containers by id, each with its [`ContainerSpec::owner`].
    pub async fn containers(&self) -> Result<HashMap<String, Option<String>>> {
        let options = ListContainersOptions { all: true, filters: self.only_ours(), ..Default::default() };
        let listed = self.docker.list_containers(Some(options)).await.map_err(failed("list containers"))?;
        Ok(listed
            .into_iter()
            .filter_map(|container| Some((container.id?, container.labels?.remove(OWNER_LABEL))))
            .collect())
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

fn bind(mount: &Mount) -> bollard::models::Mount {
    bollard::models::Mount {
        typ: Some(MountType::BIND),
        source: Some(mount.source.to_string_lossy().into()),
        target: Some(mount.target.clone()),
        read_only: Some(mount.read_only),
        ..Default::default()
    }
}

fn idle_arguments(heartbeat: &str, idle: Duration) -> Vec<String> {
    let interval = (idle.as_secs() / 30).max(1);
    let rounds = (idle.as_secs() / interval).max(2);
    let script = include_str!("scripts/idle.sh");
    ["-c", script, "jverify-idle", heartbeat, &interval.to_string(), &rounds.to_string()].map(Into::into).into()
}
