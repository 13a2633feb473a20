//! jverify runs a repository's own recipe on a pull request, in a disposable container.
//!
//! `docs/code-map.md` says what each module does, and which may import which.

pub mod base;
pub mod bot;
pub mod bundle;
pub mod cli;
pub mod console;
pub mod git;
pub mod github;
pub mod jackin;
pub mod jobs;
pub mod mcp;
pub mod model;
pub mod recipe;
pub mod review;
pub mod sandbox;
pub mod settings;
pub mod verify;

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(480);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
