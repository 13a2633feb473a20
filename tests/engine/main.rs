//! The jverify binary against the real engine and real git. `scripts/test` makes the images.

mod support;

mod budget;
mod changes;
mod cleaning;
mod cold_verdict;
mod config;
mod confinement;
mod console;
mod edits;
mod errors;
mod github;
mod host;
mod images;
mod locking;
mod moves;
mod output;
mod pages;
mod private_engine;
mod references;
mod relay;
mod roles;
mod running;
mod servers;
mod services;
mod sites;
mod submodules;
mod terminal;
mod tool_homes;
mod trust;
mod warm;
