//! The folders of one test, and jverify run in them.

use std::path::PathBuf;
use std::process::Command;

use super::{FENCE, Outcome, Running, docker, write};

/// Under its root: `origin.git`, the `author`'s clone, the operator's `clone` and `user` folder, jverify's
/// `home` and its `settings.toml`.
pub struct World {
    root: PathBuf,
    /// Set for every program.
    pub variables: Vec<(&'static str, String)>,
    _folder: tempfile::TempDir,
}

impl World {
    /// Main has one commit, with a README and no recipe.
    pub fn without_recipe() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let world = Self { root: folder.path().canonicalize().unwrap(), variables: Vec::new(), _folder: folder };
        let script = "mkdir user; git init -q --bare -b main origin.git; git init -q -b main author; cd author
            git remote add origin ../origin.git; echo hello >README.md; git add .; git commit -qm Start
            git push -q origin main; git clone -q ../origin.git ../clone";
        Outcome::of(world.program("sh").args(["-ec", script])).exits(0);
        world.settings("");
        world
    }

    pub fn new(recipe: &str) -> Self {
        let world = Self::without_recipe();
        world.main().file("jackin.tasks.toml", recipe).push();
        world
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    pub fn settings(&self, text: &str) {
        write(&self.path("settings.toml"), &format!("fence_image = '{FENCE}'\n{text}"));
    }

    /// A program that sees nothing of the machine's user but PATH and the engine.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", self.path("user")).env("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "Ada").env(format!("GIT_{role}_EMAIL"), "ada@example.com");
        }
        command.env("DOCKER_HOST", bollard::context::resolve_host("unix:///var/run/docker.sock").unwrap());
        // CI keeps jverify from starting work in the background.
        command.env("JVERIFY_HOME", self.path("home")).env("JVERIFY_CONFIG", self.path("settings.toml")).env("CI", "1");
        command.envs(self.variables.iter().cloned());
        command
    }

    /// jverify in the operator's clone.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_jverify"));
        command.current_dir(self.path("clone")).args(arguments);
        command
    }

    /// `line` is split at its spaces.
    pub fn jverify(&self, line: &str) -> Outcome {
        Outcome::of(&mut self.command(&line.split(' ').collect::<Vec<_>>()))
    }

    pub fn start(&self, line: &str) -> Running {
        Running::start(&mut self.command(&line.split(' ').collect::<Vec<_>>()))
    }

    /// A shell script in the pull request's sandbox.
    pub fn inside(&self, number: u32, script: &str) -> Outcome {
        Outcome::of(&mut self.command(&["shell", &number.to_string(), "--", "sh", "-ec", script]))
    }

    #[track_caller]
    pub fn checkout(&self, number: u32) -> PathBuf {
        self.jverify(&format!("path {number}")).exits(0).stdout.trim().into()
    }

    /// jverify as it runs outside CI, where it may start work in the background.
    pub fn jverify_at_a_desk(&self, line: &str) -> Outcome {
        Outcome::of(self.command(&line.split(' ').collect::<Vec<_>>()).env_remove("CI"))
    }

    /// What `status` says of the repository as a whole.
    pub fn repository_status(&self) -> serde_json::Value {
        self.jverify("status --json").exits(0).json()["repositories"][0].clone()
    }

    /// The ids of this world's `container`s, `network`s or `volume`s.
    pub fn labelled(&self, kind: &str) -> Vec<String> {
        let filter = format!("label=jverify.home={}", self.path("home").display());
        let flags = if kind == "container" { "-qa" } else { "-q" };
        docker(&[kind, "ls", flags, "--filter", &filter]).lines().map(Into::into).collect()
    }
}

impl World {
    /// Cleans all, after which nothing may be left: on the engine, on the disk, or among the machine's processes.
    #[track_caller]
    pub fn leaves_nothing(&self) {
        self.jverify("clean --all --caches").exits(0);
        assert_eq!(["container", "network", "volume"].map(|kind| self.labelled(kind)).concat(), [""; 0]);
        let is_empty = |folder| std::fs::read_dir(self.path(folder)).unwrap().next().is_none();
        assert!(is_empty("home/repos"));
        self.has_no_process();
        assert!(is_empty("home/trash"));
    }

    #[track_caller]
    pub fn has_no_process(&self) {
        let mark = format!("JVERIFY_HOME={}\0", self.path("home").display());
        let is_ours = |process: std::fs::DirEntry| {
            std::fs::read(process.path().join("environ")).is_ok_and(|it| String::from_utf8_lossy(&it).contains(&mark))
        };
        super::eventually("no process is left", || {
            !std::fs::read_dir("/proc").into_iter().flatten().flatten().any(is_ours)
        });
    }
}

impl Drop for World {
    fn drop(&mut self) {
        let mut clean = self.command(&["clean", "--all", "--caches", "--force"]);
        if !clean.env_remove("JVERIFY_CONFIG").output().is_ok_and(|output| output.status.success()) {
            for kind in ["container", "network"] {
                let _ = Command::new("docker").args([kind, "rm", "--force"]).args(self.labelled(kind)).output();
            }
        }
    }
}
