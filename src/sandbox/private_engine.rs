//! A second Docker engine, for a repository whose tasks need one. It is privileged, and only a grant gives it.

use std::time::Duration;

use bollard::models::HostConfig;
use bollard::query_parameters::StopContainerOptions;

use super::account::Account;
use super::process::shell;
use super::service::Sidecar;
use super::{Container, ContainerSpec, Engine, Image};
use crate::base::Result;
use crate::recipe::{Service, Variables};

/// No recipe's service can have this name.
pub const NAME: &str = "private.engine";
/// On the sandbox's own loopback, which nothing else can reach.
pub const ADDRESS: &str = "tcp://127.0.0.1:2375";

impl Engine {
    /// It sees each writable folder of the bundle at the sandbox's path for it, so that bind mounts work.
    pub async fn private_engine(&self, sandbox: &Container, spec: &ContainerSpec, image: &Image) -> Result<Container> {
        let info = self.info().await?;
        let Account { uid, gid } = Account::of_operator(&info);
        let owner = format!("{uid}:{gid}");
        let mut script = vec![include_str!("scripts/engine.sh"), "jverify", ADDRESS, &owner];
        script.extend(spec.mounts.iter().filter(|mount| !mount.read_only).map(|mount| mount.target.as_str()));
        let service = Service {
            name: NAME.into(),
            image: image.name.clone(),
            env: Variables::default(),
            command: Some(shell(&script)),
            ready: Some(format!("docker --host {ADDRESS} version")),
            timeout: Duration::from_mins(1),
        };
        let HostConfig { mounts, binds, .. } = self.mounted(&info, spec.mounts.iter(), image, &spec.limits);
        // It needs no label, and a new one would lock the sandbox out of its own folders.
        let binds = binds.map(|binds| binds.iter().map(|bind| bind.trim_end_matches(":Z").into()).collect());
        let privileged = |confined| HostConfig {
            privileged: Some(true),
            cap_add: None,
            cap_drop: None,
            security_opt: None,
            mounts,
            binds,
            ..confined
        };
        self.sidecar(&Sidecar { sandbox, spec, service: &service, image }, privileged).await.map_err(|error| {
            let is_refusal = error.message.starts_with("the engine could not");
            error.hint(match is_refusal {
                true => "a private engine is a privileged container, which some engines refuse; allow that, or remove `private_engine` from the settings",
                false => "`private_engine` in the settings must name an image with dockerd and docker",
            })
        })
    }

    /// Lets a private engine give its containers' files to the operator, who could not remove them otherwise.
    pub(super) async fn stop_private_engine(&self, id: &str) {
        // Where this fails, removing the container still ends it.
        let _ = self.docker.stop_container(id, Some(StopContainerOptions { t: Some(30), ..Default::default() })).await;
    }
}
