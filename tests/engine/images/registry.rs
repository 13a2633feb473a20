//! A registry on loopback, where the engine allows plain http. It has one image, behind a password.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::Command;
use std::sync::Arc;

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::{BUSYBOX, docker};

pub const USER: &str = "ada";
pub const PASSWORD: &str = "sesame";
/// The two above, as basic authentication sends them.
const AUTHORIZATION: &str = "Basic YWRhOnNlc2FtZQ==";
const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

type Files = HashMap<String, (&'static str, Vec<u8>)>;

/// Dropping it removes its image from the engine, so it must outlive the world that pulls.
pub struct Registry {
    pub address: SocketAddr,
}

impl Registry {
    /// Serves the busybox image's files as `private`, in which `$ORIGIN` is the registry's address.
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let files = Arc::new(image_files(address));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let files = files.clone();
                std::thread::spawn(move || answer(&stream, &files));
            }
        });
        Self { address }
    }

    pub fn image(&self) -> String {
        format!("{}/private", self.address)
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = Command::new("docker").args(["image", "rm", &self.image()]).output();
    }
}

fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(bytes)))
}

fn image_files(address: SocketAddr) -> Files {
    let container = docker(&["create", BUSYBOX]);
    let layer = Command::new("docker").args(["export", &container]).output().unwrap().stdout;
    docker(&["rm", &container]);
    let config = json!({
        "architecture": docker(&["version", "--format", "{{.Server.Arch}}"]),
        "os": "linux",
        "config": { "Env": ["PATH=/bin", format!("ORIGIN={address}")] },
        "rootfs": { "type": "layers", "diff_ids": [digest(&layer)] },
    });
    let config = config.to_string().into_bytes();
    let describe = |kind, bytes: &[u8]| json!({ "mediaType": kind, "size": bytes.len(), "digest": digest(bytes) });
    let manifest = json!({
        "schemaVersion": 2,
        "mediaType": MANIFEST,
        "config": describe("application/vnd.oci.image.config.v1+json", &config),
        "layers": [describe("application/vnd.oci.image.layer.v1.tar", &layer)],
    });
    let manifest = manifest.to_string().into_bytes();
    HashMap::from([
        ("/v2/".into(), ("application/json", b"{}".to_vec())),
        ("/v2/private/manifests/latest".into(), (MANIFEST, manifest.clone())),
        (format!("/v2/private/manifests/{}", digest(&manifest)), (MANIFEST, manifest)),
        (format!("/v2/private/blobs/{}", digest(&config)), ("application/octet-stream", config)),
        (format!("/v2/private/blobs/{}", digest(&layer)), ("application/octet-stream", layer)),
    ])
}

fn answer(mut stream: &TcpStream, files: &Files) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    // The engine tries TLS first.
    if !reader.fill_buf()?.first().is_some_and(u8::is_ascii_uppercase) {
        return stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n");
    }
    let request: Vec<_> = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let (method, rest) = request[0].split_once(' ').unwrap();
    let error = |code, message| json!({ "errors": [{ "code": code, "message": message }] }).to_string().into_bytes();
    let (status, (kind, body)) = match files.get(rest.split(' ').next().unwrap()) {
        _ if !request.iter().any(|header| header.ends_with(AUTHORIZATION)) => {
            ("401 Unauthorized", ("application/json", error("UNAUTHORIZED", "authentication required")))
        }
        Some(file) => ("200 OK", file.clone()),
        None => ("404 Not Found", ("application/json", error("MANIFEST_UNKNOWN", "manifest unknown"))),
    };
    write!(
        stream,
        "HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {}\r\nDocker-Content-Digest: {}\r\n\
         WWW-Authenticate: Basic realm=\"test\"\r\nConnection: close\r\n\r\n",
        body.len(),
        digest(&body)
    )?;
    stream.write_all(if method == "HEAD" { &[] } else { &body })
}
