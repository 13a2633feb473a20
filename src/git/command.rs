//! One run of the git program, in an environment that jverify chose.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::sync::LazyLock;

use base64::Engine;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use super::Remote;
use crate::base::{Error, Narrator, Result};
use crate::github::Scope;

/// Found once, since a relative entry of PATH would mean something else inside a checkout.
static PROGRAM: LazyLock<Option<PathBuf>> =
    LazyLock::new(|| which::which_all_global("git").ok()?.find(|path| path.is_absolute()));

/// What the operator may set to reach a remote. Every other `GIT_` variable could redirect git.
const TRANSPORT_VARIABLES: [&str; 10] = [
    "GIT_CONFIG_",
    "GIT_SSH",
    "GIT_SSL_",
    "GIT_HTTP_",
    "GIT_PROXY_",
    "GIT_ASKPASS",
    "GIT_ALLOW_PROTOCOL",
    "GIT_TERMINAL_PROMPT",
    "GIT_LFS_",
    "GIT_EXEC_PATH",
];

pub(super) struct Git {
    command: Command,
    arguments: Vec<OsString>,
    input: Option<Vec<u8>>,
    narrator: Option<Narrator>,
    /// What it talks to, and what an App's token must then be good for.
    remote: Option<(Remote, Scope)>,
    work_tree: Option<PathBuf>,
}

impl Git {
    /// Reads no config but that of the repository which it finds.
    pub fn isolated() -> Self {
        Self::keeping(&["GIT_EXEC_PATH"])
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_ATTR_NOSYSTEM", "1")
            .config("core.excludesFile", "/dev/null")
            .config("core.attributesFile", "/dev/null")
    }

    /// [`Self::isolated`], in a git folder of jverify's own.
    pub fn at(git_dir: &Path) -> Self {
        Self::isolated().env("GIT_DIR", git_dir).inside(git_dir)
    }

    /// Reaches `remote` as the operator's own git would.
    pub fn as_operator(git_dir: &Path, remote: &Remote, scope: Scope) -> Self {
        let mut git = Self::keeping(&TRANSPORT_VARIABLES).env("GIT_DIR", git_dir).inside(git_dir);
        // A prompt would hang a script, and so would a connection that has gone silent.
        let defaults =
            [("GIT_TERMINAL_PROMPT", "0"), ("GIT_HTTP_LOW_SPEED_LIMIT", "1"), ("GIT_HTTP_LOW_SPEED_TIME", "120")];
        git.command.envs(defaults.into_iter().filter(|(name, _)| std::env::var_os(name).is_none()));
        git.remote = Some((remote.clone(), scope));
        git
    }

    /// The URL, the clone's config and a token are secrets, so they stay out of the arguments.
    async fn reach(&mut self, remote: Remote, scope: Scope) -> Result<()> {
        let mut config = remote.config;
        if let Some(installation) = remote.installation {
            let login = format!("x-access-token:{}", installation.token(scope).await?);
            let header = format!("Authorization: Basic {}", base64::prelude::BASE64_STANDARD.encode(login));
            config.push((format!("http.{}.extraHeader", remote.url), header));
        }
        config.push((format!("remote.{}.url", Remote::NAME), remote.url));
        let mut count = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0u32);
        for (key, value) in config {
            self.command.env(format!("GIT_CONFIG_KEY_{count}"), key).env(format!("GIT_CONFIG_VALUE_{count}"), value);
            count += 1;
        }
        self.command.env("GIT_CONFIG_COUNT", count.to_string());
        Ok(())
    }

    fn keeping(kept: &[&str]) -> Self {
        let mut command = Command::new(PROGRAM.as_deref().unwrap_or(Path::new("git")));
        for (name, _) in std::env::vars_os() {
            let starts = |prefix: &str| name.as_bytes().starts_with(prefix.as_bytes());
            if starts("GIT_") && !kept.iter().any(|prefix| starts(prefix)) {
                command.env_remove(&name);
            }
        }
        command.kill_on_drop(true).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self { command, arguments: Vec::new(), input: None, narrator: None, remote: None, work_tree: None }
            .env("LC_ALL", "C")
            .env("GIT_LITERAL_PATHSPECS", "1")
            .config("core.hooksPath", "/dev/null")
            .config("core.fsmonitor", "false")
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn config(mut self, key: &str, value: impl std::fmt::Display) -> Self {
        self.command.args(["-c", &format!("{key}={value}")]);
        self
    }

    /// Sets who makes a commit, and when. With no `date`, it is now.
    pub fn signed(mut self, name: &str, email: &str, date: &str) -> Self {
        for role in ["AUTHOR", "COMMITTER"] {
            let values = [("NAME", name), ("EMAIL", email), ("DATE", date)];
            self.command.envs(values.map(|(key, value)| (format!("GIT_{role}_{key}"), value)));
        }
        self
    }

    /// For one that a sandbox can write.
    pub fn on_work_tree(self, folder: &Path) -> Self {
        Self { work_tree: Some(folder.into()), ..self.env("GIT_WORK_TREE", folder).inside(folder) }
    }

    pub fn inside(mut self, folder: &Path) -> Self {
        self.command.arg("-C").arg(folder);
        self
    }

    pub fn args<A: AsRef<OsStr>>(mut self, arguments: impl IntoIterator<Item = A>) -> Self {
        self.arguments.extend(arguments.into_iter().map(|argument| argument.as_ref().to_owned()));
        self
    }

    pub fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = Some(input.into());
        self
    }

    /// Sends stdout to `file`, for output that may not fit in memory.
    pub fn output_to(mut self, file: fs_err::File) -> Self {
        self.command.stdout(file.into_file());
        self
    }

    pub fn narrated(mut self, narrator: &Narrator) -> Self {
        self.narrator = Some(narrator.clone());
        self
    }

    /// Runs git, whatever its exit code.
    pub async fn output(&mut self) -> Result<Output> {
        tracing::debug!("git {}", self.arguments.join(OsStr::new(" ")).display());
        if let Some((remote, scope)) = self.remote.take() {
            Box::pin(self.reach(remote, scope)).await?;
        }
        let stdin = if self.input.is_some() { Stdio::piped() } else { Stdio::null() };
        let mut child = self.command.args(&self.arguments).stdin(stdin).spawn().map_err(|error| {
            Error::no_verdict(format!("cannot run git: {error}")).hint("install git 2.32 or later, and put it on PATH")
        })?;
        let (stdin, stderr) = (child.stdin.take(), child.stderr.take());
        let feed = async {
            if let (Some(mut stdin), Some(input)) = (stdin, &self.input) {
                // Where git stops reading early, its exit code says why.
                let _ = stdin.write_all(input).await;
            }
        };
        let run = async { tokio::join!(feed, listen(stderr, self.narrator.as_ref()), child.wait_with_output()) };
        let ((), said, output) = tokio::select! {
            ended = run => ended,
            never = super::fifos::sweep(self.work_tree.as_deref()) => match never {},
        };
        let output = Output { stderr: said, ..output? };
        tracing::trace!("{}: {}", output.status, complaint(&output.stderr));
        Ok(output)
    }

    /// The output of a run that must succeed.
    pub async fn checked(mut self) -> Result<Output> {
        let output = self.output().await?;
        if output.status.success() {
            return Ok(output);
        }
        let name = self.arguments.first().map(|name| name.to_string_lossy()).unwrap_or_default();
        Err(failure(format!("git {name} failed")).detail(complaint(&output.stderr)))
    }

    pub async fn bytes(self) -> Result<Vec<u8>> {
        Ok(self.checked().await?.stdout)
    }

    pub async fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes().await?).trim_end().into())
    }

    pub async fn run(self) -> Result<()> {
        self.checked().await.map(drop)
    }
}

/// The first two numbers of git's version.
pub async fn version() -> Result<(u32, u32)> {
    let text = Git::isolated().args(["version"]).text().await?;
    let mut numbers = text.split([' ', '.']).filter_map(|word| word.parse().ok());
    numbers.next().zip(numbers.next()).ok_or_else(|| Error::no_verdict(format!("git calls itself `{text}`")))
}

const PROGRAM_NAME: &str = "git";

/// An error that damage to one of jverify's own git folders could explain.
pub(super) fn failure(message: impl Into<String>) -> Error {
    let hint = "if the disk has room, `jverify clean --caches` makes jverify's copy of the repository anew";
    Error { program: Some(PROGRAM_NAME), ..Error::no_verdict(message).hint(hint) }
}

/// Whether it is such an error.
pub fn may_be_damage(error: &Error) -> bool {
    error.program == Some(PROGRAM_NAME)
}

async fn listen(stderr: Option<tokio::process::ChildStderr>, narrator: Option<&Narrator>) -> Vec<u8> {
    let mut said = Vec::new();
    let Some(mut stderr) = stderr else { return said };
    while let Ok(new @ 1..) = stderr.read_buf(&mut said).await {
        let latest = String::from_utf8_lossy(&said[said.len() - new..]);
        if let (Some(narrator), Some(line)) = (narrator, latest.rsplit(['\r', '\n']).find(|line| line.contains('%'))) {
            narrator.progress(line.trim());
        }
    }
    said
}

/// git's error lines, without its progress.
fn complaint(stderr: &[u8]) -> String {
    let text = String::from_utf8_lossy(stderr);
    let lines: Vec<_> =
        text.lines().map(str::trim_end).filter(|line| !line.is_empty() && !line.contains('\r')).collect();
    lines[lines.len().saturating_sub(8)..].join("\n")
}

/// The fields of `-z` output.
pub(super) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}

pub(super) fn path_from(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// Input for `-z --stdin`.
pub(super) fn terminated<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| [path.as_ref().as_os_str().as_bytes(), b"\0"].concat()).collect()
}

/// The keys and values of `git config -z --list`.
pub(super) fn config_entries(output: &[u8]) -> Vec<(String, String)> {
    let entry = |field| {
        let field = String::from_utf8_lossy(field);
        let (key, value) = field.split_once('\n').unwrap_or((&field, "true"));
        (key.to_owned(), value.to_owned())
    };
    fields(output).map(entry).collect()
}
