//! A service's container. It joins its sandbox's network namespace, so that bundle alone can reach it.

use std::collections::HashMap;
use std::time::Duration;

use bollard::exec::StartExecOptions;
use bollard::models::{ContainerCreateBody, ExecConfig, HostConfig, HostConfigLogConfig};
use bollard::query_parameters::LogsOptions;
use futures::TryStreamExt;

use super::container::{IDLE, SPEC_LABEL, idle_arguments};
use super::engine::failed;
use super::process::shell;
use super::{Container, ContainerSpec, Engine, Image};
use crate::base::{Error, Result, digest};
use crate::recipe::Service;

/// What an entrypoint that starts as root needs to hand its data folder, and itself, to another user.
const TO_STEP_DOWN: [&str; 6] = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETUID"];

/// What runs beside a sandbox, and in which image.
pub(super) struct Sidecar<'a> {
    pub sandbox: &'a Container,
    pub spec: &'a ContainerSpec,
    pub service: &'a Service,
    pub image: &'a Image,
}

impl Engine {
    /// The running and ready container of `service` beside `sandbox`, started where there is none.
    pub async fn service(
        &self,
        sandbox: &Container,
        spec: &ContainerSpec,
        service: &Service,
        image: &Image,
    ) -> Result<Container> {
        self.sidecar(&Sidecar { sandbox, spec, service, image }, std::convert::identity).await
    }

    /// `loosen` is given the confinement of a service.
    pub(super) async fn sidecar(
        &self,
        sidecar: &Sidecar<'_>,
        loosen: impl FnOnce(HostConfig) -> HostConfig,
    ) -> Result<Container> {
        let Sidecar { sandbox, spec, service, image } = *sidecar;
        let name = format!("{}-{}", spec.name, service.name);
        let wanted = digest::of([&sandbox.life, &image.id, &format!("{:?}", (&service.env, &service.command))]);
        let existing = self.inspect(&name).await?;
        let container =
            match existing.as_ref().filter(|state| state.has_spec(&wanted)).and_then(|state| self.running(state)) {
                Some(container) => container,
                None => {
                    if let Some(state) = existing {
                        self.remove_by_id(&state.id).await?;
                    }
                    self.start_sidecar(&name, wanted, sidecar, loosen).await?
                }
            };
        let why = match tokio::time::timeout(service.timeout, container.until_ready(service)).await {
            Ok(Ok(true)) => return Ok(container),
            Ok(Ok(false)) => "stopped before it was ready".into(),
            Ok(Err(error)) => return Err(error),
            Err(_) => format!("was not ready after {}", humantime::format_duration(service.timeout)),
        };
        let last_output = self.last_output(&container.id).await;
        self.remove_by_id(&container.id).await?;
        let error = Error::no_verdict(format!("service {} {why}", service.name));
        Err(error.detail(last_output).hint("check its `image`, `env` and `ready` in the recipe"))
    }

    async fn start_sidecar(
        &self,
        name: &str,
        wanted: String,
        sidecar: &Sidecar<'_>,
        loosen: impl FnOnce(HostConfig) -> HostConfig,
    ) -> Result<Container> {
        let Sidecar { sandbox, spec, service, image } = *sidecar;
        let info = self.info().await?;
        let heartbeat = spec.mounts.iter().filter(|mount| mount.read_only && spec.heartbeat.starts_with(&mount.target));
        let log_limit = HashMap::from([("max-size".to_owned(), "1m".to_owned())]);
        let host_config = HostConfig {
            network_mode: Some(format!("container:{}", sandbox.id)),
            cap_add: image.starts_as_root.then(|| TO_STEP_DOWN.map(Into::into).into()),
            log_config: Some(HostConfigLogConfig { typ: Some("json-file".into()), config: Some(log_limit) }),
            ..self.mounted(&info, heartbeat, image, &spec.limits)
        };
        let body = ContainerCreateBody {
            image: Some(image.id.clone()),
            cmd: service.command.clone(),
            env: Some(service.env.iter().map(|(name, value)| format!("{name}={value}")).collect()),
            host_config: Some(loosen(host_config)),
            ..Default::default()
        };
        let id = self.create(name, &spec.owner, [(SPEC_LABEL, wanted)].into(), body).await?;
        self.docker.start_container(&id, None).await.map_err(failed(format!("start service {}", service.name)))?;
        let life = self.inspect(&id).await?.map(|state| state.life).unwrap_or_default();

        // It stops when its sandbox does. One with no shell cannot, and stays until it is cleaned.
        let watch = [shell(&[&format!("{IDLE}\nkill 1")]), idle_arguments(spec)].concat();
        if let Ok(exec) = self.docker.create_exec(&id, ExecConfig { cmd: Some(watch), ..Default::default() }).await {
            let _ =
                self.docker.start_exec(&exec.id, Some(StartExecOptions { detach: true, ..Default::default() })).await;
        }
        Ok(Container { engine: self.clone(), id, life, cut_off: None })
    }

    pub(super) async fn last_output(&self, id: &str) -> String {
        let options = LogsOptions { stdout: true, stderr: true, tail: "15".into(), ..Default::default() };
        self.docker.logs(id, Some(options)).map_ok(|line| line.to_string()).try_collect().await.unwrap_or_default()
    }
}

impl Container {
    /// False where it stops first.
    async fn until_ready(&self, service: &Service) -> Result<bool> {
        while self.state().await?.is_some() {
            let Some(ready) = &service.ready else { return Ok(true) };
            if matches!(self.script(&[ready]).await, Ok(0)) {
                return Ok(true);
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(false)
    }
}
