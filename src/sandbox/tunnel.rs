//! One exec that carries connections to a port inside a container. `relay.sh` is its other end.

use std::time::Duration;

use bollard::models::ExecConfig;
use bytes::{Buf, Bytes};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::sync::Notify;

use super::process::shell;
use super::{Container, Process, ProcessInput};
use crate::base::{Error, Result, digest};

/// bash can dial by itself.
const PREFER_BASH: &str = r#"command -v bash >/dev/null && exec bash -c "$@"; exec /bin/sh -c "$@""#;
/// How long the server may be silent, after the client has closed, before it is cut off.
const AFTER_THE_CLIENT: Duration = Duration::from_millis(500);
/// How long bytes that look like the start of the end marker wait for the rest of it.
const SPLIT_MARKER: Duration = Duration::from_millis(250);

pub(super) struct Tunnel {
    process: Process,
    input: ProcessInput,
    word: String,
    /// What has arrived and has not been passed on.
    arrived: Bytes,
}

impl Tunnel {
    /// `mark` lets [`Container::end`] find it.
    pub async fn open(container: &Container, port: u16, mark: &str) -> Result<Self> {
        let word = digest::random(24);
        let config = ExecConfig {
            cmd: Some(shell(&[
                PREFER_BASH,
                "jverify",
                include_str!("scripts/relay.sh"),
                "jverify-relay",
                &port.to_string(),
                &word,
            ])),
            env: Some(vec![format!("JVERIFY_EXEC={mark}")]),
            attach_stdin: Some(true),
            ..Default::default()
        };
        let mut process = container.exec(config).await?;
        let input = process.take_input().ok_or_else(broken)?;
        Ok(Self { process, input, word, arrived: Bytes::new() })
    }

    /// Connects, and says whether anything listens. If nothing does, the tunnel is free again.
    pub async fn dial(&mut self) -> Result<bool> {
        self.input.write_all(format!("\n{}\n", self.word).as_bytes()).await?;
        self.arrived = self.process.next().await?.ok_or_else(broken)?.bytes;
        match self.arrived.first() {
            Some(b'+') => self.arrived.advance(1),
            Some(b'!') => {
                return Err(Error::usage("the image has neither bash nor nc, so no server in it can be reached")
                    .hint("add one of them to the image"));
            }
            _ => {
                let mut unread = (self.word.len() + 1).saturating_sub(self.arrived.len());
                while unread > 0 {
                    unread = unread.saturating_sub(self.process.next().await?.ok_or_else(broken)?.bytes.len());
                }
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Carries the dialled connection to its end. It gives the tunnel back where that can dial again.
    pub async fn carry(mut self, mut client: TcpStream) -> Option<Self> {
        let (from_client, mut to_client) = client.split();
        let (marker, closed) = ([&[255], self.word.as_bytes()].concat(), Notify::new());
        let up = async {
            let _ =
                tokio::io::copy_buf(&mut tokio::io::BufReader::with_capacity(64 << 10, from_client), &mut self.input)
                    .await;
            closed.notify_one();
            std::future::pending().await
        };
        let down = async {
            let (mut data, mut is_closed) = (std::mem::take(&mut self.arrived), false);
            // Nothing follows the marker, so it can only be at the end of what has arrived.
            while !data.ends_with(&marker) {
                to_client.write_all(&data.split_to(data.len() - started_marker(&data, &marker))).await.ok()?;
                tokio::select! {
                    output = self.process.next() => {
                        let more = output.ok()??.bytes;
                        data = if data.is_empty() { more } else { [data, more].concat().into() };
                    }
                    () = tokio::time::sleep(SPLIT_MARKER), if !data.is_empty() => to_client.write_all(&std::mem::take(&mut data)).await.ok()?,
                    () = tokio::time::sleep(AFTER_THE_CLIENT), if is_closed => return None,
                    () = closed.notified() => is_closed = true,
                }
            }
            let _ = (to_client.write_all(&data[..data.len() - marker.len()]).await, to_client.shutdown().await);
            Some(())
        };
        let ended = tokio::select! {
            ended = down => ended,
            never = up => never,
        };
        ended.map(|()| self)
    }
}

/// The length of the longest end of `data` with which `marker` starts.
fn started_marker(data: &[u8], marker: &[u8]) -> usize {
    (1..marker.len()).rfind(|length| data.ends_with(&marker[..*length])).unwrap_or(0)
}

fn broken() -> Error {
    Error::no_verdict("the connection into the container broke").hint("run it again")
}
