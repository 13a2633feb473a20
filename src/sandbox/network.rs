//! The one network that all of a home's sandboxes share, with traffic between them off.

use std::collections::HashMap;

use bollard::models::NetworkCreateRequest;
use bollard::query_parameters::ListNetworksOptions;

use super::Engine;
use super::engine::{failed, found};
use crate::base::disk::Lock;
use crate::base::{Result, digest};

impl Engine {
    /// Keeps [`Self::tidy`] away while a container is being made.
    pub(super) async fn starting(&self) -> Result<Lock> {
        Ok(Lock::shared(&self.folder.join("starting.lock")).await?)
    }

    /// Makes sure of the network, and gives its id. After a kill, an older engine can have two of one name.
    pub(super) async fn network(&self, _starting: &Lock) -> Result<String> {
        let _creating = Lock::exclusive(&self.folder.join("network.lock")).await?;
        if let Some(id) = self.networks().await?.into_iter().min() {
            return Ok(id);
        }
        let request = NetworkCreateRequest {
            name: format!("jverify-{}", &digest::of([&self.home])[..12]),
            driver: Some("bridge".into()),
            options: Some(HashMap::from([("com.docker.network.bridge.enable_icc".into(), "false".into())])),
            labels: Some(self.labels()),
            ..Default::default()
        };
        let created = self.docker.create_network(request).await.map_err(|error| {
            failed("create a network")(error)
                .hint("free an address range with `docker network prune`, or use --network none")
        })?;
        Ok(created.id)
    }

    /// Removes what a killed start left, and the network once no bundle has a container.
    pub async fn tidy(&self) -> Result<()> {
        let Some(_quiet) = Lock::try_exclusive(&self.folder.join("starting.lock"))? else { return Ok(()) };
        let containers = self.containers().await?;
        for container in containers.iter().filter(|container| container.owner.is_none()) {
            self.remove_by_id(&container.id).await?;
        }
        if containers.iter().all(|container| container.owner.is_none()) {
            for id in self.networks().await? {
                found(self.docker.remove_network(&id).await).map_err(failed("remove the network"))?;
            }
        }
        Ok(())
    }

    async fn networks(&self) -> Result<Vec<String>> {
        let ours = self.docker.list_networks(Some(ListNetworksOptions { filters: self.only_ours() })).await;
        Ok(ours.map_err(failed("list networks"))?.into_iter().filter_map(|network| network.id).collect())
    }
}
