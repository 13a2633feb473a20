//! A command running in a container: its output, its input and its end.

use std::collections::VecDeque;
use std::pin::Pin;
use std::time::Duration;

use bollard::container::LogOutput;
use bollard::errors::Error as EngineError;
use bollard::exec::{ResizeExecOptions, StartExecOptions, StartExecResults};
use bollard::models::ExecConfig;
use bytes::Bytes;
use futures::TryStreamExt;
use futures::stream::BoxStream;
use tokio::io::{AsyncWrite, AsyncWriteExt};

use super::Container;
use super::container::stopped_at_once;
use super::engine::{elsewhere, failed, status};
use crate::base::{Error, Result};

/// The engine insists on a sequence that detaches, and holds back its first key: by default, Ctrl-P.
/// This one starts with the key that programs use least.
const DETACH_KEYS: &str = "ctrl-^,ctrl-],ctrl-_,ctrl-],ctrl-^,ctrl-_";

pub type ProcessInput = Pin<Box<dyn AsyncWrite + Send>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TerminalSize {
    pub columns: u16,
    pub rows: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Also everything that is written to a terminal.
    Stdout,
    Stderr,
}

pub struct Output {
    pub stream: Stream,
    pub bytes: Bytes,
}

/// Every path here is as seen inside.
pub struct Launch {
    pub command: Vec<String>,
    pub folder: String,
    /// `NAME=value`, beyond the image's own.
    pub env: Vec<String>,
    pub terminal: Option<TerminalSize>,
    pub takes_input: bool,
    /// Unique to this launch. [`Container::end`] finds its processes by it.
    pub mark: String,
    /// Two paths that exist only where the bundle and its checkout are really mounted.
    pub witnesses: [String; 2],
    /// While this file exists, the process lingers after its command has exited.
    pub hold: String,
}

pub struct Process {
    container: Container,
    exec: String,
    output: BoxStream<'static, Result<LogOutput, EngineError>>,
    early: VecDeque<Output>,
    input: Option<ProcessInput>,
    /// The session's leader, by its pid inside.
    pub leader: u32,
}

impl Container {
    /// Starts a command. It has really begun once this returns, so whatever follows is its own doing.
    pub async fn launch(&self, launch: Launch) -> Result<Process> {
        let mode = if launch.terminal.is_some() { "terminal" } else { "pipes" };
        let [token, witness] = &launch.witnesses;
        let script = [include_str!("scripts/launch.sh"), "jverify", mode, token, witness, &launch.hold, &launch.folder];
        let config = ExecConfig {
            cmd: Some(shell(&script).into_iter().chain(launch.command).collect()),
            env: Some([launch.env, vec![format!("JVERIFY_EXEC={}", launch.mark)]].concat()),
            tty: Some(launch.terminal.is_some()),
            attach_stdin: Some(launch.takes_input || launch.terminal.is_some()),
            detach_keys: Some(DETACH_KEYS.into()),
            ..Default::default()
        };
        tracing::trace!("exec in {} at {}, with {mode}", self.id, launch.folder);
        let mut process = self.exec(config).await?;
        if let Some(size) = launch.terminal {
            process.resize(size).await;
            if let Some(input) = &mut process.input {
                // Where this fails, so does the greeting, with the better message.
                let _ = input.write_all(b"\n").await;
            }
        }
        process.read_greeting().await?;
        Ok(process)
    }

    /// Ends every process of one launch. Where that cannot be done, the whole container goes.
    pub async fn end(&self, mark: &str, leader: Option<u32>) -> Result<()> {
        let leader = leader.map_or("none".into(), |pid| pid.to_string());
        let script = [include_str!("scripts/end.sh"), "jverify", mark, &leader];
        match tokio::time::timeout(Duration::from_secs(15), self.script(&script)).await {
            Ok(Ok(0)) => Ok(()),
            _ => self.remove().await,
        }
    }

    /// Whether a command can still be run. A container that is being removed says for a while that it runs.
    pub async fn answers(&self) -> bool {
        matches!(self.script(&[":"]).await, Ok(0))
    }

    /// Runs one of jverify's own scripts, in the image's own environment, and gives its exit code.
    pub async fn script(&self, script_and_arguments: &[&str]) -> Result<i64> {
        let mut process =
            self.exec(ExecConfig { cmd: Some(shell(script_and_arguments)), ..Default::default() }).await?;
        while process.next().await?.is_some() {}
        process.exit_code().await
    }

    pub(super) async fn exec(&self, config: ExecConfig) -> Result<Process> {
        let docker = &self.engine.docker;
        let tty = config.tty == Some(true);
        let config = ExecConfig { attach_stdout: Some(true), attach_stderr: Some(true), ..config };
        let refused = |error| {
            if matches!(status(&error), Some(404 | 409)) { stopped_at_once() } else { failed("start a command")(error) }
        };
        let exec = docker.create_exec(&self.id, config).await.map_err(refused)?.id;
        let options = StartExecOptions { tty, output_capacity: Some(64 << 10), detach: false };
        let StartExecResults::Attached { output, input } =
            docker.start_exec(&exec, Some(options)).await.map_err(refused)?
        else {
            return Err(Error::no_verdict("the engine did not attach to the command"));
        };
        Ok(Process { container: self.clone(), exec, output, early: VecDeque::new(), input: Some(input), leader: 0 })
    }
}

pub(super) fn shell(script_and_arguments: &[&str]) -> Vec<String> {
    ["/bin/sh", "-c"].iter().chain(script_and_arguments).map(ToString::to_string).collect()
}

impl Process {
    /// The next piece of output. Dropping this future loses nothing.
    pub async fn next(&mut self) -> Result<Option<Output>> {
        match self.early.pop_front() {
            Some(output) => Ok(Some(output)),
            None => self.receive().await,
        }
    }

    pub fn take_input(&mut self) -> Option<ProcessInput> {
        self.input.take()
    }

    pub async fn resize(&mut self, size: TerminalSize) {
        // This fails once the process has exited, when its size no longer matters.
        let options = ResizeExecOptions { height: size.rows, width: size.columns };
        let _ = self.container.engine.docker.resize_exec(&self.exec, options).await;
    }

    /// To be asked once the output has ended.
    pub async fn exit_code(&mut self) -> Result<i64> {
        for pause in [1, 2, 5, 10, 20, 50, 100, 200, 500, 1_000] {
            let exec = self
                .container
                .engine
                .docker
                .inspect_exec(&self.exec)
                .await
                .map_err(failed("say how the command ended"))?;
            if let (Some(false), Some(code)) = (exec.running, exec.exit_code) {
                return Ok(code);
            }
            tokio::time::sleep(Duration::from_millis(pause)).await;
        }
        Err(Error::no_verdict("the connection to the engine broke while a command ran")
            .hint("check `docker info`, and try again"))
    }

    async fn receive(&mut self) -> Result<Option<Output>> {
        let frame = self.output.try_next().await.map_err(failed("deliver the command's output"))?;
        Ok(frame.map(|frame| {
            let stream = if matches!(frame, LogOutput::StdErr { .. }) { Stream::Stderr } else { Stream::Stdout };
            Output { stream, bytes: frame.into_bytes() }
        }))
    }

    /// Reads up to the line with which `launch.sh` says that the command is about to start.
    /// Without it, the engine's own complaint would pass for the command's output and exit code.
    async fn read_greeting(&mut self) -> Result<()> {
        let mut said = Vec::new();
        while let Some(output) = self.receive().await? {
            if output.stream == Stream::Stderr {
                self.early.push_back(output);
                continue;
            }
            said.extend_from_slice(&output.bytes);
            let mut read = 0;
            for line in said.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n")) {
                read += line.len();
                let line = String::from_utf8_lossy(line);
                if let Some(leader) = line.trim().strip_prefix("jverify:started ").and_then(|pid| pid.parse().ok()) {
                    self.leader = leader;
                    let rest = Bytes::copy_from_slice(&said[read..]);
                    self.early.extend((!rest.is_empty()).then_some(Output { stream: Stream::Stdout, bytes: rest }));
                    return Ok(());
                } else if line.trim() == "jverify:unmounted" {
                    return Err(elsewhere(&self.container.engine.endpoint));
                }
            }
        }
        said.extend(self.early.drain(..).flat_map(|output| output.bytes));
        Err(stopped_at_once().detail(String::from_utf8_lossy(&said).trim()))
    }
}
