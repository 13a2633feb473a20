//! The jverify binary against the real engine and real git. `scripts/test` makes the images.

mod support;

mod budget;
mod changes;
mod cleaning;
mod cold_verdict;
mod config;
mod confinement;
mod edits;
mod errors;
mod host;
mod images;
mod locking;
mod moves;
mod output;
mod references;
mod running;
mod submodules;
mod terminal;
mod tool_homes;
mod trust;
mod warm;
