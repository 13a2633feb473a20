//! Brings the folders that an image's tools download into under HOME, which is a cache.
//!
//! The official images keep them elsewhere, where they would go with the container. Each variable is pointed
//! into HOME, and the new folder starts as links to all that the image's own has, so that nothing is hidden.

use std::path::Path;

use super::Bundle;
use super::layout::HOME;
use crate::base::{Error, Result};
use crate::sandbox::{Container, Image};

/// Each variable, and its folder in HOME. `tool_homes.sh` knows how each is laid out.
const HOMES: [(&str, &str); 10] = [
    ("CARGO_HOME", ".cargo"),
    ("RUSTUP_HOME", ".rustup"),
    ("GOPATH", "go"),
    ("GOMODCACHE", "go/pkg/mod"),
    ("NPM_CONFIG_CACHE", ".npm"),
    ("npm_config_cache", ".npm"),
    ("YARN_CACHE_FOLDER", ".cache/yarn"),
    ("BUN_INSTALL_CACHE_DIR", ".bun/install/cache"),
    ("PIP_CACHE_DIR", ".cache/pip"),
    ("UV_CACHE_DIR", ".cache/uv"),
];
const LINKED: &str = ".jverify-linked";

pub(super) struct ToolHome {
    pub variable: &'static str,
    /// Both as seen inside.
    pub original: String,
    pub folder: String,
}

pub(super) fn of(image: &Image) -> Vec<ToolHome> {
    // rustup's own installer sets no variable, and relies on the home folder that the image was built with.
    let installed_in =
        image.env.get("PATH").and_then(|path| path.split(':').find_map(|entry| entry.strip_suffix("/.cargo/bin")));
    let home = |(variable, name): (&'static str, &str)| {
        let implied = installed_in
            .filter(|_| matches!(variable, "CARGO_HOME" | "RUSTUP_HOME"))
            .map(|home| format!("{home}/{name}"));
        let original = image.env.get(variable).cloned().or(implied)?;
        let is_elsewhere =
            original.starts_with('/') && !original.contains(':') && !original.starts_with(super::WORKSPACE);
        is_elsewhere.then(|| ToolHome { variable, original, folder: format!("{HOME}/{name}") })
    };
    HOMES.into_iter().filter_map(home).collect()
}

pub(super) fn is_tool_home(folder: &Path) -> bool {
    HOMES.iter().any(|(_, name)| folder.ends_with(name))
}

impl Bundle {
    /// Makes the links, once for a HOME. A copy of that HOME has them already.
    pub async fn link_tool_homes(&self, image: &Image, container: &Container) -> Result<()> {
        let homes = of(image);
        if homes.is_empty() || self.home().join(LINKED).symlink_metadata().is_ok() {
            return Ok(());
        }
        let done = format!("{HOME}/{LINKED}");
        let mut script = vec![include_str!("tool_homes.sh"), "jverify", &done];
        script.extend(homes.iter().flat_map(|home| [home.variable, &home.original, &home.folder]));
        match container.script(&script).await? {
            0 => Ok(()),
            _ => Err(Error::no_verdict("cannot set up the image's tools in the sandbox's home folder")
                .hint("check that the disk has room, and that the image has mkdir, ln and cp")),
        }
    }
}
