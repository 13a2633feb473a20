//! The one network that all of a home's sandboxes share, with traffic between them off.
//!
//! Podman cannot turn that traffic off, but has addresses for many networks. There each bundle gets its own.

use std::collections::HashMap;

use bollard::models::{Network, NetworkCreateRequest, NetworkDisconnectRequest};
use bollard::query_parameters::ListNetworksOptions;

use super::Engine;
use super::container::OWNER_LABEL;
use super::engine::{failed, found};
use crate::base::disk::Lock;
use crate::base::{Result, digest};

impl Engine {
    /// Keeps [`Self::tidy`] away while a container is being made.
    pub(super) async fn starting(&self) -> Result<Lock> {
        Ok(Lock::shared(&self.folder.join("starting.lock")).await?)
    }

    /// Makes sure of the network, and gives its id. A killed jverify's request can still add a second.
    pub(super) async fn network(&self, owner: &str, _starting: &Lock) -> Result<String> {
        let _creating = Lock::exclusive(&self.folder.join("network.lock")).await?;
        let usable = self.networks().await?.into_iter().filter(|network| is_for(network, owner));
        if let Some(id) = usable.filter_map(|network| network.id).min() {
            return Ok(id);
        }
        let parts = self.docker.version().await.map_err(failed("give its version"))?.components.unwrap_or_default();
        let owner = parts.iter().any(|part| part.name.starts_with("Podman")).then_some(owner);
        let option = match owner {
            Some(_) => ("isolate".into(), "true".into()),
            None => ("com.docker.network.bridge.enable_icc".into(), "false".into()),
        };
        let mut labels = self.labels();
        labels.extend(owner.map(|owner| (OWNER_LABEL.into(), owner.into())));
        let request = NetworkCreateRequest {
            // An older engine lets two networks have one name, and then starts no container on either.
            name: format!("jverify-{}", digest::random(12)),
            driver: Some("bridge".into()),
            options: Some(HashMap::from([option])),
            labels: Some(labels),
            ..Default::default()
        };
        let created = self.docker.create_network(request).await.map_err(|error| {
            failed("create a network")(error)
                .hint("free an address range with `docker network prune`, or use --network none")
        })?;
        Ok(created.id)
    }

    /// Where Podman answers a network's name lookups. Docker does so on the container's own loopback.
    pub(super) async fn resolvers(&self, id: &str) -> Result<Vec<String>> {
        let network = self.networks().await?.into_iter().find(|network| network.id.as_deref() == Some(id));
        let ranges = network.filter(|network| !is_for(network, "")).and_then(|network| network.ipam?.config);
        Ok(ranges.into_iter().flatten().filter_map(|range| range.gateway).filter(|it| !it.contains(':')).collect())
    }

    /// Removes what a killed start left, and each network once no container is left for it.
    pub async fn tidy(&self) -> Result<()> {
        let Some(_quiet) = Lock::try_exclusive(&self.folder.join("starting.lock"))? else { return Ok(()) };
        let containers = self.containers().await?;
        for container in containers.iter().filter(|container| container.owner.is_none()) {
            self.remove_by_id(&container.id).await?;
        }
        for network in self.networks().await? {
            let mut owners = containers.iter().filter_map(|container| container.owner.as_deref());
            if !owners.any(|owner| is_for(&network, owner)) {
                let id = network.id.unwrap_or_default();
                found(self.docker.remove_network(&id).await).map_err(failed("remove the network"))?;
            }
        }
        Ok(())
    }

    /// Where `removal` takes the last container, which is `owner`'s, its network goes meanwhile: each takes the engine
    /// a tenth of a second or more. What fails here is left to [`Self::tidy`].
    pub async fn tidy_beside<T>(&self, owner: &str, removal: impl Future<Output = T>) -> T {
        let Some((network, quiet)) = self.take_last_off_its_network(owner).await else { return removal.await };
        let docker = self.docker.clone();
        let tidying = tokio::spawn(async move {
            let _ = docker.remove_network(&network).await;
            drop(quiet);
        });
        let removed = removal.await;
        let _ = tidying.await;
        removed
    }

    async fn take_last_off_its_network(&self, owner: &str) -> Option<(String, Lock)> {
        let quiet = Lock::try_exclusive(&self.folder.join("starting.lock")).ok()??;
        let [last] = self.containers().await.ok()?.try_into().ok()?;
        last.owner.filter(|own| own == owner)?;
        let network = self.networks().await.ok()?.into_iter().find(|network| is_for(network, owner))?.id?;
        let leave = NetworkDisconnectRequest { container: last.id, force: Some(true) };
        self.docker.disconnect_network(&network, leave).await.ok().map(|()| (network, quiet))
    }

    async fn networks(&self) -> Result<Vec<Network>> {
        let ours = self.docker.list_networks(Some(ListNetworksOptions { filters: self.only_ours() })).await;
        ours.map_err(failed("list networks"))
    }
}

fn is_for(network: &Network, owner: &str) -> bool {
    network.labels.as_ref().and_then(|labels| labels.get(OWNER_LABEL)).is_none_or(|only| only == owner)
}
