//! What every container that jverify starts may do, and may see of the host.

use std::path::PathBuf;

use bollard::models::{HostConfig, Mount as EngineMount, MountType, MountVolumeOptions, SystemInfo};

use super::account::has_security_option;
use super::{Engine, Image};
use crate::settings::Limits;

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

impl Engine {
    /// The confinement, with `binds`, and the volumes that `image` declares, which would otherwise lack our label.
    pub(super) fn mounted<'a>(
        &self,
        info: &SystemInfo,
        binds: impl Iterator<Item = &'a Mount>,
        image: &Image,
        limits: &Limits,
    ) -> HostConfig {
        let binds: Vec<_> = binds.collect();
        let targets = image.volumes.iter().map(|target| target.trim_end_matches('/'));
        let volumes =
            targets.filter(|target| binds.iter().all(|bind| bind.target != *target)).map(|target| EngineMount {
                typ: Some(MountType::VOLUME),
                target: Some(target.into()),
                volume_options: Some(MountVolumeOptions { labels: Some(self.labels()), ..Default::default() }),
                ..Default::default()
            });
        // Only the older form of a mount can ask for a label.
        let (plain, labelled) =
            if has_security_option(info, "selinux") { (&[][..], &binds[..]) } else { (&binds[..], &[][..]) };
        HostConfig {
            mounts: Some(plain.iter().copied().map(bind).chain(volumes).collect()),
            binds: Some(labelled.iter().copied().map(relabelled).collect()),
            ..confined(info, limits)
        }
    }
}

fn confined(info: &SystemInfo, limits: &Limits) -> HostConfig {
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

/// Under SELinux, a bundle's folders get this container's own label. What is only read is shared with others.
fn relabelled(Mount { source, target, read_only }: &Mount) -> String {
    format!("{}:{target}:{}", source.display(), if *read_only { "ro,z" } else { "Z" })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Settings;

    #[test]
    fn under_selinux_each_mount_is_relabelled_and_labelling_stays_on() {
        let docker = bollard::Docker::connect_with_http("http://localhost", 1, bollard::API_DEFAULT_VERSION).unwrap();
        let engine = Engine { docker, endpoint: String::new(), home: String::new(), folder: PathBuf::new() };
        let image =
            Image { id: "a".into(), name: "a".into(), env: [].into(), volumes: Vec::new(), starts_as_root: true };
        let mounts =
            [Mount::writable("/home/checkout".into(), "/workspace"), Mount::read_only("/home/objects".into(), "/o")];
        let limits = Settings::default().for_repository(|_| false).limits;
        let on = |option: &str| {
            let info = SystemInfo { security_options: Some(vec![option.into()]), ..Default::default() };
            let config = engine.mounted(&info, mounts.iter(), &image, &limits);
            assert_eq!(config.security_opt.unwrap(), ["no-new-privileges"]);
            (config.mounts.unwrap().len(), config.binds.unwrap().join(" "))
        };
        assert_eq!(on("name=selinux"), (0, "/home/checkout:/workspace:Z /home/objects:/o:ro,z".into()));
        assert_eq!(on("name=seccomp,profile=default"), (2, String::new()));
    }
}
