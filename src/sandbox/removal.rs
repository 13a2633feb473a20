//! Finding the containers that are there, and removing ours.

use std::collections::HashMap;
use std::time::Duration;

use bollard::models::{ContainerSummary, ContainerSummaryStateEnum};
use bollard::query_parameters::{ListContainersOptions, RemoveContainerOptions};
use futures::future::join_all;

use super::container::OWNER_LABEL;
use super::engine::{failed, found, status};
use super::{Container, Engine, private_engine};
use crate::base::Result;

pub struct Listed {
    pub(super) id: String,
    pub name: String,
    /// Its [`super::ContainerSpec::owner`].
    pub owner: Option<String>,
    pub running: bool,
}

impl Engine {
    /// Removes a bundle's sandbox and services, and so ends all that runs in them.
    pub async fn remove(&self, owner: &str) -> Result<()> {
        self.remove_all(self.owned_by(owner).await?).await
    }

    /// The same, and takes a `look` at the bundle's files once nothing is writing them: beside an idle sandbox, at once.
    /// A sandbox can feign idleness, so the look must change nothing.
    pub async fn remove_and<T>(&self, owner: &str, look: impl Future<Output = T>) -> Result<T> {
        let own = self.owned_by(owner).await?;
        if let [sandbox] = &own[..]
            && self.is_busy(&sandbox.id).await == Some(false)
        {
            let (removed, seen) = tokio::join!(self.remove_all(own), look);
            return removed.map(|()| seen);
        }
        self.remove_all(own).await?;
        Ok(look.await)
    }

    async fn owned_by(&self, owner: &str) -> Result<Vec<Listed>> {
        Ok(self.containers().await?.into_iter().filter(|it| it.owner.as_deref() == Some(owner)).collect())
    }

    async fn remove_all(&self, mut own: Vec<Listed>) -> Result<()> {
        // The others are named after the sandbox and share its network, which Podman wants them to leave first.
        own.sort_by_key(|container| container.name.len());
        let Some((sandbox, others)) = own.split_first() else { return Ok(()) };
        let remove = async |container: &Listed| {
            if container.name.ends_with(private_engine::NAME) {
                self.stop_private_engine(&container.id).await;
            }
            self.remove_by_id(&container.id).await
        };
        join_all(others.iter().map(&remove)).await.into_iter().collect::<Result<()>>()?;
        remove(sandbox).await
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
    /// Removes it with the rest of its bundle's.
    pub async fn remove(&self) -> Result<()> {
        match self.engine.containers().await?.into_iter().find(|container| container.id == self.id) {
            Some(Listed { owner: Some(owner), .. }) => self.engine.remove(&owner).await,
            _ => Ok(()),
        }
    }
}
