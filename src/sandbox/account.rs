//! Who a sandbox runs as: the uid that maps to the operator, given a name and a home.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use bollard::models::SystemInfo;

use super::{Engine, Image, Mount};
use crate::base::{Result, digest, disk};

const NAME: &str = "jverify";

pub(super) struct Account {
    pub uid: u32,
    pub gid: u32,
}

pub(super) fn has_security_option(info: &SystemInfo, name: &str) -> bool {
    info.security_options
        .iter()
        .flatten()
        .any(|option| option.split(',').any(|part| part.strip_prefix("name=") == Some(name)))
}

pub(super) fn is_rootless(info: &SystemInfo) -> bool {
    // Podman 4.3 does not list the option. Only an engine that the operator runs keeps its data in a folder of theirs.
    let data = info.docker_root_dir.as_ref().and_then(|folder| std::fs::metadata(folder).ok());
    let operator = rustix::process::geteuid();
    has_security_option(info, "rootless") || !operator.is_root() && data.is_some_and(|it| it.uid() == operator.as_raw())
}

impl Account {
    pub fn of_operator(info: &SystemInfo) -> Self {
        match is_rootless(info) {
            true => Self { uid: 0, gid: 0 },
            false => Self { uid: rustix::process::geteuid().as_raw(), gid: rustix::process::getegid().as_raw() },
        }
    }

    /// The image's users, with this uid's entry made to name `home`.
    fn passwd(&self, original: &str, home: &str) -> String {
        let (own, others): (Vec<_>, Vec<_>) = original.lines().partition(|line| has_id(line, self.uid));
        let name =
            own.first().and_then(|line| line.split(':').next()).unwrap_or(if self.uid == 0 { "root" } else { NAME });
        format!("{name}:x:{}:{}::{home}:/bin/sh\n{}\n", self.uid, self.gid, others.join("\n"))
    }

    fn group(&self, original: &str) -> String {
        let own = if original.lines().any(|line| has_id(line, self.gid)) {
            String::new()
        } else {
            format!("{NAME}:x:{}:\n", self.gid)
        };
        format!("{own}{original}")
    }
}

fn has_id(line: &str, id: u32) -> bool {
    line.split(':').nth(2).and_then(|field| field.parse().ok()) == Some(id)
}

impl Engine {
    pub(super) fn image_facts(&self) -> PathBuf {
        self.folder.join("images")
    }

    /// Mounts for /etc/passwd and /etc/group. They are made once for an image, and nothing runs as root for them.
    pub(super) async fn account_files(&self, image: &Image, account: &Account, home: &str) -> Result<[Mount; 2]> {
        let folder =
            self.image_facts().join(digest::of([&image.id, &format!("{}:{}:{home}", account.uid, account.gid)]));
        let mounts = ["passwd", "group"].map(|name| Mount::read_only(folder.join(name), format!("/etc/{name}")));
        if mounts.iter().all(|mount| mount.source.is_file()) {
            return Ok(mounts);
        }
        let [passwd, group] = self.read_from_image(image, None, ["/etc/passwd", "/etc/group"]).await?;
        disk::write(&mounts[0].source, account.passwd(&passwd, home))?;
        disk::write(&mounts[1].source, account.group(&group))?;
        Ok(mounts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_operator_gets_a_name_and_the_bundles_home() {
        let image = "root:x:0:0:root:/root:/bin/bash\nnode:x:1000:1000::/home/node:/bin/bash\n";
        let passwd = |uid| Account { uid, gid: 20 }.passwd(image, "/h");
        assert!(passwd(501).starts_with("jverify:x:501:20::/h:/bin/sh\nroot:"));
        assert_eq!(passwd(1000), "node:x:1000:20::/h:/bin/sh\nroot:x:0:0:root:/root:/bin/bash\n");
    }

    #[test]
    fn a_rootless_engine_maps_the_operator_to_root() {
        let info = SystemInfo {
            security_options: Some(vec!["name=seccomp,profile=a".into(), "name=rootless".into()]),
            ..Default::default()
        };
        assert_eq!(Account::of_operator(&info).uid, 0);

        let own = tempfile::tempdir().unwrap();
        let with_data_in = |folder: &str| SystemInfo { docker_root_dir: Some(folder.into()), ..Default::default() };
        assert_eq!(Account::of_operator(&with_data_in(own.path().to_str().unwrap())).uid, 0);
        assert_eq!(Account::of_operator(&with_data_in("/")).uid, rustix::process::geteuid().as_raw());
    }
}
