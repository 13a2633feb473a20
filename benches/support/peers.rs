//! act and toast, each set up to run one script in a bind-mounted checkout, with as little overhead as it allows.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use super::Result;
use super::process::{Finished, docker, succeed, tidy};
use super::scratch::Scratch;

pub const WORKSPACE: &str = "/workspace";

/// act makes this volume, and never removes it.
const ACT_TOOL_CACHE: &str = "act-toolcache";

/// Such as `act 0.2.87`; `None` where the program is not on PATH.
pub fn version(program: &str) -> Option<String> {
    let text = succeed(Command::new(program).arg("--version")).ok()?.stdout();
    Some(format!("{program} {}", text.split_whitespace().last()?))
}

pub struct Act {
    folder: PathBuf,
    image: String,
    /// The workflow's, which act puts in the names of its containers and volumes.
    name: String,
    found_tool_cache: bool,
}

impl Act {
    pub fn new(scratch: &Scratch, image: &str, script: &str) -> Result<Self> {
        let folder = scratch.folder("act")?;
        let name = format!("bench{:08x}", fastrand::u32(..));
        let step = json!({"name": "task", "shell": "sh", "run": script});
        let workflow = json!({"name": name, "on": "push", "jobs": {"task": {"runs-on": "bench", "steps": [step]}}});
        // JSON is YAML.
        std::fs::write(folder.join("workflow.yml"), workflow.to_string())?;
        let found_tool_cache =
            Finished::of(&mut docker(["volume", "inspect", ACT_TOOL_CACHE]))?.output.status.success();
        Ok(Self { folder, image: image.into(), name, found_tool_cache })
    }

    pub fn command(&self, checkout: &Path) -> Command {
        let mut command = Command::new("act");
        command.env("ACT_DISABLE_VERSION_CHECK", "1").env("XDG_CACHE_HOME", &self.folder);
        command.args(["--bind", "--pull=false", "--rm", "--no-cache-server", "--container-daemon-socket=-"]);
        // Started in the checkout, act would take options from a pull request's `.actrc`.
        command.current_dir(&self.folder).arg("--directory").arg(checkout);
        command.arg(format!("--platform=bench={}", self.image));
        command.arg("--workflows").arg(self.folder.join("workflow.yml"));
        command
    }

    /// Removes what `--reuse`, or an interrupt, left of one kind.
    fn remove_own(&self, list: &[&str], remove: &[&str]) {
        let listed = docker(list.iter().copied()).arg(format!("--filter=name=act-{}-", self.name)).output();
        let listed = listed.map(|output| output.stdout).unwrap_or_default();
        for id in String::from_utf8_lossy(&listed).lines() {
            tidy(docker(remove.iter().copied()).arg(id));
        }
    }
}

impl Drop for Act {
    fn drop(&mut self) {
        self.remove_own(&["ps", "--all", "--quiet"], &["rm", "--force"]);
        self.remove_own(&["volume", "ls", "--quiet"], &["volume", "rm"]);
        if !self.found_tool_cache {
            tidy(&mut docker(["volume", "rm", "--force", ACT_TOOL_CACHE]));
        }
    }
}

pub struct Toast {
    file: PathBuf,
    image: String,
    script: String,
}

impl Toast {
    pub fn new(scratch: &Scratch, image: &str, script: &str) -> Result<Self> {
        Ok(Self { file: scratch.folder("toast")?.join("toast.yml"), image: image.into(), script: script.into() })
    }

    /// With a mount and `cache: false`, toast neither copies the checkout nor commits an image.
    pub fn command(&self, checkout: &Path) -> Result<Command> {
        let mount = format!("{}:{WORKSPACE}", checkout.display());
        let task = json!({"cache": false, "mount_paths": [mount], "location": WORKSPACE, "command": self.script});
        std::fs::write(&self.file, json!({"image": self.image, "tasks": {"task": task}}).to_string())?;
        let mut command = Command::new("toast");
        command.arg("--file").arg(&self.file).arg("task");
        Ok(command)
    }
}
