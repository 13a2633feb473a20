//! A world made from nothing for each test: a remote, the operator's clone, and a home for everything.

mod bot;
mod github;
pub mod http;
mod model;
mod origin;
mod outcome;
mod serving;
mod world;

use std::path::Path;
use std::time::{Duration, Instant};

pub use bot::{SECRET, Shop};
pub use github::{FakeGitHub, TOKEN, lay_over};
pub use model::{FakeModel, MODEL_KEY, TURN};
pub use outcome::{Outcome, Running};
pub use serving::{Serving, free_port, get, is_listening};
pub use world::World;

/// Only busybox, with an ENTRYPOINT, and with an `app` of its own on PATH.
pub const BUSYBOX: &str = "jverify-test/busybox";
/// bash, git, make, gcc, python3 and curl.
pub const DEBIAN: &str = "jverify-test/debian";
/// Debian with Rust, laid out as the official image is.
pub const RUST: &str = "jverify-test/rust";

/// What `images/fence` builds.
pub const FENCE: &str = "jverify-test/fence";
/// Debian with MkDocs, Sphinx, Hugo and Chromium.
pub const DOCS: &str = "jverify-test/docs";
/// A PostgreSQL server that starts as root and steps down, as the official image does, and `psql`.
pub const POSTGRES: &str = "jverify-test/postgres";

/// A recipe that runs in `image`. `rest` may start with top-level keys.
pub fn recipe(image: &str, rest: &str) -> String {
    format!("container.image = '{image}'\n{rest}")
}

/// Writes a file and its folders. A text that starts with `#!` becomes a program.
pub fn write(path: &Path, content: &str) {
    use std::os::unix::fs::PermissionsExt;
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
    if content.starts_with("#!") {
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
    }
}

/// Waits for `condition`. The limit is generous: it only keeps a broken test from hanging.
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(90), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
pub fn has(text: &serde_json::Value, words: &[&str]) {
    let text = text.as_str().unwrap_or_else(|| panic!("{text} is no text"));
    words.iter().for_each(|words| assert!(text.contains(words), "no {words:?} in\n{text}"));
}

/// The stdout of a docker command that must succeed.
#[track_caller]
pub fn docker(arguments: &[&str]) -> String {
    Outcome::of(std::process::Command::new("docker").args(arguments)).exits(0).stdout.trim().into()
}
