//! What the kernel has counted in a container, which says why a command there failed.

use std::path::PathBuf;

use bollard::models::ExecConfig;
use bollard::query_parameters::{StatsOptions, TopOptions};
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};

use super::process::shell;
use super::{Container, Engine};

/// Each since the container started. It is stored in a bundle's history.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Counters {
    pub refused_forks: u64,
    pub killed_for_memory: u64,
    /// Tries to send something where there is no network.
    pub unroutable: u64,
}

impl Container {
    /// `None` where not even a shell can start in it.
    pub async fn counters(&self) -> Option<Counters> {
        let command = Some(shell(&[include_str!("scripts/counters.sh")]));
        let (mut process, mut said) =
            (self.exec(ExecConfig { cmd: command, ..Default::default() }).await.ok()?, Vec::new());
        while let Some(output) = process.next().await.ok()?.filter(|_| said.len() < 64 << 10) {
            said.extend(output.bytes);
        }
        let said = String::from_utf8_lossy(&said);
        let count = |name: &str| said.lines().find_map(|line| line.split_once(name)?.1.parse().ok());
        Some(Counters {
            refused_forks: count("pids.events:max ").unwrap_or(0),
            killed_for_memory: count(":oom_kill ").unwrap_or(0),
            unroutable: count("OutNoRoutes ")?,
        })
    }

    /// Processes and threads, counted from outside. `None` where the engine does not say, which can take it a second.
    pub async fn processes(&self) -> Option<u64> {
        let options = StatsOptions { stream: false, one_shot: true };
        self.engine.docker.stats(&self.id, Some(options)).try_next().await.ok()??.pids_stats?.current
    }
}

impl Engine {
    /// Whether more runs in a sandbox than its init, `idle.sh` and that one's `sleep`. `None` where it does not run.
    pub async fn is_busy(&self, id: &str) -> Option<bool> {
        let pid = self.docker.inspect_container(id, None).await.ok()?.state?.pid?;
        // The engine takes 25 ms to say what, on Linux, the container's own /proc shows at once.
        let is_in_sight =
            std::fs::read_to_string(format!("/proc/{pid}/cgroup")).is_ok_and(|groups| groups.contains(id));
        let processes = match std::fs::read_dir(format!("/proc/{pid}/root/proc")) {
            Ok(entries) if is_in_sight => {
                entries.flatten().filter(|it| it.file_name().as_encoded_bytes()[0].is_ascii_digit()).count()
            }
            _ => self.docker.top_processes(id, None::<TopOptions>).await.ok()?.processes?.len(),
        };
        Some(processes > 3)
    }

    /// Where containers' own files go, if the engine is on this machine.
    pub async fn storage(&self) -> Option<PathBuf> {
        self.info().await.ok()?.docker_root_dir.map(Into::into)
    }
}
