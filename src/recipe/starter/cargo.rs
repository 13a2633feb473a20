//! Cargo packages and workspaces.

use super::project::{folder_of, join, version};
use super::{Entry, Part, Project, Tool};

pub(super) fn image(project: &Project) -> String {
    let channel = |file| version(project.data(file)["toolchain"]["channel"].as_str()?);
    let pin = ["rust-toolchain.toml", "rust-toolchain"].into_iter().find_map(channel);
    format!("rust:{}", pin.or(project.pin(&["rust-toolchain"], "rust")).unwrap_or("1".into()))
}

pub(super) fn parts(project: &Project) -> Vec<Part> {
    project.manifests("Cargo.toml").into_iter().map(|manifest| part(project, manifest)).collect()
}

fn part(project: &Project, manifest: &str) -> Part {
    let (folder, own) = (folder_of(manifest), |name| join(folder_of(manifest), name));
    let mut others =
        vec!["Cargo.*", "rust-toolchain*", ".cargo/**", "clippy.toml", ".clippy.toml", "rustfmt.toml", ".rustfmt.toml"];
    // Its examples are then tests.
    others.extend(project.text(&own("src/lib.rs")).contains("README.md").then_some("README.md"));
    let paths = &project.paths(folder, Tool::Rust, &others);
    let workspace = if project.data(manifest)["workspace"].is_object() { " --workspace" } else { "" };
    let flags = format!("{workspace}{}", if project.has(&own("Cargo.lock")) { " --locked" } else { "" });

    let mut tasks = vec![
        Entry { needs: Vec::new(), ..Entry::build(format!("cargo build{flags}"), paths) },
        Entry::new("test", format!("cargo test{flags}"), paths, &["build"]),
    ];
    if project.ci_uses(&["clippy"]) {
        let denies =
            if project.ci_uses(&["-D warnings", "-Dwarnings", "--deny warnings"]) { " -- -D warnings" } else { "" };
        tasks.push(Entry::new("clippy", format!("cargo clippy{flags} --all-targets{denies}"), paths, &["install"]));
    }
    if project.ci_uses(&["cargo fmt", "rustfmt"]) {
        tasks.push(Entry::new("fmt", "cargo fmt --all --check", paths, &["install"]).fixed_by("cargo fmt --all"));
    }
    if tasks.len() > 2 {
        tasks.insert(
            2,
            Entry::install("{ cargo clippy -V && cargo fmt --version; } || rustup component add clippy rustfmt"),
        );
    }
    Part::new("rust", manifest, Tool::Rust, image(project), tasks)
}
