//! What the kernel has counted in a container, which says why a command there failed.

use std::path::PathBuf;

use bollard::models::ExecConfig;
use bollard::query_parameters::StatsOptions;
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};

use super::process::shell;
use super::{Container, Engine};
use crate::base::Result;

/// Each since the container started. It is stored in a bundle's history.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Counters {
    pub refused_forks: u64,
    pub killed_for_memory: u64,
    /// Tries to send something where there is no network.
    pub unroutable: u64,
}

impl Container {
    pub async fn counters(&self) -> Result<Counters> {
        let command = Some(shell(&[include_str!("scripts/counters.sh")]));
        let (mut process, mut said) = (self.exec(ExecConfig { cmd: command, ..Default::default() }).await?, Vec::new());
        while let Some(output) = process.next().await?.filter(|_| said.len() < 64 << 10) {
            said.extend(output.bytes);
        }
        let said = String::from_utf8_lossy(&said);
        let count = |name: &str| said.lines().find_map(|line| line.split_once(name)?.1.parse().ok()).unwrap_or(0);
        Ok(Counters {
            refused_forks: count("pids.events:max "),
            killed_for_memory: count(":oom_kill "),
            unroutable: count("OutNoRoutes "),
        })
    }

    /// Processes and threads, counted from outside. `None` where the engine does not say.
    pub async fn processes(&self) -> Option<u64> {
        let options = StatsOptions { stream: false, one_shot: true };
        self.engine.docker.stats(&self.id, Some(options)).try_next().await.ok()??.pids_stats?.current
    }
}

impl Engine {
    /// Where containers' own files go, if the engine is on this machine.
    pub async fn storage(&self) -> Option<PathBuf> {
        self.info().await.ok()?.docker_root_dir.map(Into::into)
    }
}
