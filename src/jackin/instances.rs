//! jackin's workspaces and their instances. Unknown keys, and entries that cannot be read, are passed over.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::base::disk;

const LARGEST_FILE: u64 = 16 << 20;

/// Where jackin's config and state are.
#[derive(Clone, Debug)]
pub struct Jackin {
    pub config: PathBuf,
    pub state: PathBuf,
}

#[derive(Clone, Debug)]
pub struct Workspace {
    pub name: String,
    pub instances: Vec<Instance>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Instance {
    /// Also its container's name.
    pub container_base: String,
    pub role_key: String,
    pub agent_runtime: Option<String>,
    pub status: String,
    workspace_name: Option<String>,
    workspace_label: Option<String>,
    /// As seen in its container.
    workdir: PathBuf,
}

/// An instance's working folder on the host. An agent can write all of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Folder {
    pub path: PathBuf,
    /// The mount that it lies in.
    pub root: PathBuf,
}

#[derive(Deserialize)]
struct Instances {
    instances: Vec<serde_json::Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WorkspaceFile {
    mounts: Vec<Mount>,
}

#[derive(Deserialize)]
struct Mount {
    src: PathBuf,
    dst: PathBuf,
}

#[derive(Default, Deserialize)]
struct Isolation {
    records: Vec<Record>,
}

#[derive(Deserialize)]
struct Record {
    mount_dst: PathBuf,
    worktree_path: PathBuf,
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_str(&disk::read_text(path, LARGEST_FILE)?).ok()
}

impl Jackin {
    /// By name, each with its instances newest first. An ad hoc instance is under its label.
    pub fn workspaces(&self) -> Vec<Workspace> {
        let files = disk::children(&self.config.join("workspaces")).unwrap_or_default();
        let names = files.iter().filter_map(|file| file.file_name()?.to_str()?.strip_suffix(".toml"));
        let mut workspaces: BTreeMap<String, Vec<Instance>> = names.map(|name| (name.into(), Vec::new())).collect();
        let listed =
            read_json::<Instances>(&self.state.join("data/instances.json")).into_iter().flat_map(|file| file.instances);
        for instance in listed.filter_map(|entry| Instance::deserialize(entry).ok()) {
            if !matches!(instance.status.as_str(), "superseded" | "purged") {
                let name = instance.workspace_name.clone().or(instance.workspace_label.clone());
                workspaces.entry(name.unwrap_or_else(|| "ad hoc".into())).or_default().push(instance);
            }
        }
        workspaces.into_iter().map(|(name, instances)| Workspace { name, instances }).collect()
    }

    /// Found through the deepest mount above its `workdir`, in that mount's worktree or clone where it has one.
    pub fn folder_of(&self, instance: &Instance) -> Folder {
        let file = instance.workspace_name.as_ref().map(|name| self.config.join(format!("workspaces/{name}.toml")));
        let workspace: Option<WorkspaceFile> =
            file.and_then(|file| toml::from_str(&disk::read_text(&file, LARGEST_FILE)?).ok());
        let isolation = read_json::<Isolation>(
            &self.state.join("data").join(&instance.container_base).join(".jackin/isolation.json"),
        );
        let shared = workspace.unwrap_or_default().mounts.into_iter().map(|mount| (mount.dst, mount.src));
        let isolated =
            isolation.unwrap_or_default().records.into_iter().map(|record| (record.mount_dst, record.worktree_path));
        // Of two that are as deep, the last wins.
        let above = shared.chain(isolated).filter(|(inside, _)| instance.workdir.starts_with(inside));
        match above.max_by_key(|(inside, _)| inside.components().count()) {
            Some((inside, root)) => {
                Folder { path: root.join(instance.workdir.strip_prefix(inside).unwrap_or(Path::new(""))), root }
            }
            None => Folder { path: instance.workdir.clone(), root: instance.workdir.clone() },
        }
    }
}

impl Instance {
    /// `is_running` is what the engine says of its container, if that knows it.
    pub fn state(&self, is_running: Option<bool>) -> String {
        match (self.status.as_str(), is_running) {
            (_, Some(true)) | ("active" | "running", None) => "running".into(),
            ("active" | "running" | "clean_exited", _) => "stopped".into(),
            (other, _) => other.replace('_', " "),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_each_instances_folder_on_the_host() {
        let root = tempfile::tempdir().unwrap();
        let jackin = Jackin { config: root.path().join("config"), state: root.path().join("state") };
        let mounts =
            "\u{feff}new_key = 1\r\nmounts = [{ src = '/all', dst = '/srv' }, { src = '/me/shop', dst = '/srv/shop' }]";
        disk::write(&jackin.config.join("workspaces/shop.toml"), mounts).unwrap();
        disk::write(&jackin.config.join("workspaces/empty.toml"), "broken =").unwrap();
        let instance = |name, workspace: Option<&str>, workdir, status| serde_json::json!({ "container_base": name, "workspace_name": workspace, "workdir": workdir, "status": status, "new": 1 });
        let instances = [
            instance("own", Some("shop"), "/srv/shop/web", "running"),
            instance("shared", Some("shop"), "/srv/shop", "crashed"),
            instance("beside", Some("shop"), "/srv/shopping", "active"),
            instance("gone", Some("shop"), "/srv", "purged"),
            instance("loose", None, "/me/other", "active"),
            serde_json::json!(7),
        ];
        disk::write(
            &jackin.state.join("data/instances.json"),
            serde_json::json!({ "instances": instances }).to_string(),
        )
        .unwrap();
        let record = r#"{"records": [{"mount_dst": "/srv/shop", "worktree_path": "/trees/1"}]}"#;
        disk::write(&jackin.state.join("data/own/.jackin/isolation.json"), record).unwrap();

        let workspaces = jackin.workspaces();
        assert_eq!(workspaces.iter().map(|workspace| &workspace.name).collect::<Vec<_>>(), ["ad hoc", "empty", "shop"]);
        let folders: Vec<_> =
            workspaces.iter().flat_map(|it| &it.instances).map(|it| jackin.folder_of(it).path).collect();
        assert_eq!(folders, ["/me/other", "/trees/1/web", "/me/shop", "/all/shopping"].map(PathBuf::from));
    }
}
