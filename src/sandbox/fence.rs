//! The network fence: rules in a sandbox's own network namespace, which it has no capability to change.
//!
//! A fenced container starts with no network. A helper joins it and installs the rules, and only then is it
//! connected. So nothing in it, not even its first process, ever has a network without them.

use std::collections::{BTreeMap, HashMap};
use std::net::{IpAddr, Ipv4Addr};

use bollard::models::{
    ContainerCreateBody, EndpointSettings, HostConfig, NetworkConnectRequest, NetworkDisconnectRequest,
};
use futures::TryStreamExt;

use super::engine::failed;
use super::process::shell;
use super::{Build, Container, ContainerSpec, Engine, Image};
use crate::base::{Error, Narrator, Result, digest};
use crate::settings::{AllowedHost, Fence};

const DOCKERFILE: &str = include_str!("../../images/fence/Dockerfile");
/// Private, shared, link-local, benchmarking, multicast and reserved ranges, and Azure's host agent.
const CLOSED: &str = "0.0.0.0/8, 10.0.0.0/8, 100.64.0.0/10, 127.0.0.0/8, 168.63.129.16, 169.254.0.0/16, \
    172.16.0.0/12, 192.0.0.0/24, 192.168.0.0/16, 198.18.0.0/15, 224.0.0.0/3";

/// Each allowed destination is an address or a range, with or without a port.
fn rules(allowed: &[(String, Option<u16>)], host: &[Ipv4Addr]) -> String {
    let allowed = allowed.iter().map(|(range, port)| {
        let port = port.map(|port| format!("meta l4proto {{ tcp, udp }} th dport {port} ")).unwrap_or_default();
        format!("ip daddr {range} {port}accept\n")
    });
    let host = host.iter().map(|address| format!("ip daddr {address} goto refuse\n"));
    // A refusal comes at once, so that a task fails and does not hang. The sandbox's network has no IPv6.
    format!(
        "chain refuse {{ meta l4proto tcp reject with tcp reset; reject with icmpx admin-prohibited; }}
        chain out {{ type filter hook output priority 0; policy accept;
        oifname lo accept
        meta nfproto ipv6 goto refuse
        jump lookups
        {}ip daddr {{ {CLOSED} }} goto refuse
        {}}}",
        allowed.collect::<String>(),
        host.collect::<String>()
    )
}

fn only_v4(addresses: impl IntoIterator<Item = IpAddr>) -> Vec<Ipv4Addr> {
    addresses.into_iter().filter_map(|it| if let IpAddr::V4(address) = it { Some(address) } else { None }).collect()
}

/// A name that has no address allows nothing, and is no reason to go without the rest.
async fn resolve(hosts: &[AllowedHost], narrator: &Narrator) -> Vec<(String, Option<u16>)> {
    let mut allowed = Vec::new();
    for AllowedHost { name, prefix, port } in hosts {
        let found = tokio::net::lookup_host((name.as_str(), 0)).await;
        let addresses = only_v4(found.into_iter().flatten().map(|it| it.ip()));
        if addresses.is_empty() {
            narrator.warn(format!("`allow_hosts` names {name}, which has no IPv4 address"));
        }
        allowed.extend(addresses.iter().map(|address| (format!("{address}/{prefix}"), *port)));
    }
    allowed
}

/// The name under which a container is connected once the fence stands. The rules do not outlive a restart.
pub(super) fn alias(life: &str) -> String {
    format!("fenced-{}", &digest::of([life])[..12])
}

impl Engine {
    /// The image of the helper.
    pub async fn fence_image(&self, fence: &Fence, narrator: &Narrator) -> Result<Image> {
        if let Some(name) = &fence.image {
            return self.image(name, narrator).await;
        }
        let arguments: &BTreeMap<_, _> = &fence.base.iter().map(|base| (Fence::BASE.into(), base.clone())).collect();
        let build = Build { name: "images/fence", dockerfile: DOCKERFILE.as_bytes(), context_digest: "", arguments };
        self.built_image(&build, async |_| Ok(()), narrator).await
    }

    /// Starts the container `id`, which was created on `network`, behind the fence. The inner error says why the
    /// fence cannot stand here.
    pub(super) async fn start_fenced(
        &self,
        id: &str,
        network: &str,
        spec: &ContainerSpec,
        helper: &Image,
        narrator: &Narrator,
    ) -> Result<Result<Container>> {
        let leave = NetworkDisconnectRequest { container: id.into(), force: Some(true) };
        self.docker.disconnect_network(network, leave).await.map_err(failed("take the container off its network"))?;
        let allowed = resolve(spec.fence.as_ref().map_or(&[], |fence| &fence.allowed), narrator);
        let (container, mut allowed, resolvers) = tokio::join!(self.resume(id), allowed, self.resolvers(network));
        allowed.extend(resolvers?.into_iter().map(|address| (address, Some(53))));
        let (container, host) = (container?, only_v4(if_addrs::get_if_addrs()?.iter().map(|interface| interface.ip())));

        let body = ContainerCreateBody {
            image: Some(helper.id.clone()),
            entrypoint: Some(shell(&[include_str!("scripts/fence.sh")])),
            cmd: Some(vec!["jverify-fence".into(), rules(&allowed, &host)]),
            user: Some("0:0".into()),
            host_config: Some(HostConfig {
                network_mode: Some(format!("container:{id}")),
                cap_add: Some(vec!["NET_ADMIN".into()]),
                init: None,
                ..self.mounted(&self.info().await?, [].iter(), helper, &spec.limits)
            }),
            ..Default::default()
        };
        let helper = self.create(&format!("{}.fence", spec.name), &spec.owner, HashMap::new(), body).await?;
        let install = async {
            self.docker.start_container(&helper, None).await?;
            self.docker.wait_container(&helper, None).try_collect::<Vec<_>>().await
        };
        if let Err(error) = install.await {
            let (said, error) = (self.last_output(&helper).await, failed("install its rules")(error));
            return Ok(Err(if said.trim().is_empty() {
                error
            } else {
                Error::no_verdict("its rules were refused").detail(said)
            }));
        }
        let endpoint = EndpointSettings { aliases: Some(vec![alias(&container.life)]), ..Default::default() };
        let join = NetworkConnectRequest { container: id.into(), endpoint_config: Some(endpoint) };
        let (joined, removed) = tokio::join!(self.docker.connect_network(network, join), self.remove_by_id(&helper));
        joined.map_err(failed("connect the container")).and(removed).map(|()| Ok(container))
    }
}
