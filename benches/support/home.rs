//! jverify, with a home, settings and a jackin config of its own.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::Result;
use super::process::{Finished, docker, succeed, tidy};
use super::scratch::Scratch;

/// Whether jverify may warm bases and make spare copies after a command returns.
#[derive(Clone, Copy, PartialEq)]
pub enum Background {
    On,
    Off,
}

pub struct Home<'a> {
    scratch: &'a Scratch,
    folder: PathBuf,
    repository: String,
    background: Background,
}

pub struct Run {
    pub passed: bool,
    pub seconds: f64,
    /// The wall time less that of the tasks.
    pub own_share: f64,
    pub output: String,
}

pub struct Flood {
    pub seconds: f64,
    /// The kernel's high-water mark for the process alone, as last read before it ended.
    pub peak_bytes: Option<u64>,
}

impl<'a> Home<'a> {
    pub fn new(scratch: &'a Scratch, repository: &str, background: Background) -> Result<Self> {
        let folder = scratch.folder("jverify")?;
        std::fs::create_dir(folder.join("jackin"))?;
        std::fs::write(folder.join("settings.toml"), "fence_image = 'jverify-test/fence'")?;
        Ok(Self { scratch, folder, repository: repository.into(), background })
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let program = std::env::var_os("JVERIFY_BIN").unwrap_or(env!("CARGO_BIN_EXE_jverify").into());
        // Resolved here, because the command starts in another folder.
        let mut command = Command::new(which::which(&program).unwrap_or(program.into()));
        command.current_dir(&self.folder).args(["--repo", &self.repository]).args(arguments);
        command.env("JVERIFY_HOME", self.data());
        command.env("JVERIFY_CONFIG", self.folder.join("settings.toml"));
        command.env("JACKIN_CONFIG_DIR", self.folder.join("jackin"));
        match self.background {
            Background::On => command.env_remove("CI"),
            Background::Off => command.env("CI", "1"),
        };
        command
    }

    /// The wall time of a command that must succeed.
    pub fn time(&self, arguments: &[&str]) -> Result<f64> {
        Ok(succeed(&mut self.command(arguments))?.seconds)
    }

    /// `jverify run`, which must reach a verdict.
    pub fn run(&self, arguments: &[&str]) -> Result<Run> {
        let finished = Finished::of(self.command(&["run", "--json"]).args(arguments))?;
        let report: Value = serde_json::from_str(&finished.stdout()).unwrap_or_default();
        let (Some(verdict @ ("passed" | "failed")), Some(tasks)) =
            (report["verdict"].as_str(), report["tasks"].as_array())
        else {
            return Err(finished.complaint("gave no verdict"));
        };
        let in_tasks: f64 = tasks.iter().filter_map(|task| task["seconds"].as_f64()).sum();
        let seconds = finished.seconds;
        Ok(Run { passed: verdict == "passed", seconds, own_share: seconds - in_tasks, output: finished.text() })
    }

    /// A command that must succeed and print exactly `bytes`, which are thrown away.
    pub fn flood(&self, arguments: &[&str], bytes: u64) -> Result<Flood> {
        let started = Instant::now();
        let mut child =
            self.command(arguments).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let mut stdout = child.stdout.take().ok_or("no pipe from jverify")?;
        let reader = std::thread::spawn(move || std::io::copy(&mut stdout, &mut std::io::sink()));
        let status_file = format!("/proc/{}/status", child.id());
        let mut peak = None;
        while child.try_wait()?.is_none() {
            peak = peak.max(super::machine::kibibytes(&status_file, "VmHWM"));
            std::thread::sleep(Duration::from_millis(2));
        }
        let (status, received) = (child.wait()?, reader.join().map_err(|_| "the reader panicked")??);
        if !status.success() || received != bytes {
            return Err(format!("jverify passed on {received} of {bytes} bytes ({status})").into());
        }
        Ok(Flood { seconds: started.elapsed().as_secs_f64(), peak_bytes: peak.map(|size| size * 1024) })
    }

    /// Waits for background work and for the disk, so that no sample pays for the one before it.
    pub fn settle(&self) -> Result<()> {
        let has_trash = || std::fs::read_dir(self.data().join("trash")).is_ok_and(|mut items| items.next().is_some());
        // Asking for the status also starts the emptying of any trash that nobody is at.
        while self.is_warming()? || has_trash() {
            std::thread::sleep(Duration::from_millis(250));
        }
        rustix::fs::sync();
        Ok(())
    }

    /// The ids of this home's running containers.
    pub fn containers(&self) -> Result<Vec<String>> {
        let filter = format!("--filter=label=jverify.home={}", self.data().display());
        Ok(succeed(&mut docker(["ps", "--quiet", &filter]))?.stdout().lines().map(Into::into).collect())
    }

    pub fn checkout(&self, number: usize) -> Result<PathBuf> {
        Ok(succeed(&mut self.command(&["path", &number.to_string()]))?.stdout().into())
    }

    fn is_warming(&self) -> Result<bool> {
        let status: Value = serde_json::from_str(&succeed(&mut self.command(&["status", "--json"]))?.stdout())?;
        Ok(status["repositories"].as_array().into_iter().flatten().any(|repository| repository["warming"] == true))
    }

    fn data(&self) -> PathBuf {
        self.folder.join("home")
    }
}

impl Drop for Home<'_> {
    fn drop(&mut self) {
        tidy(&mut self.command(&["clean", "--all", "--caches", "--force"]));
        self.scratch.remove(&self.folder);
    }
}
