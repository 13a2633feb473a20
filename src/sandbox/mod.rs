//! The only code that knows the container engine. It touches nothing that lacks this home's label.

mod account;
mod build;
mod confinement;
mod container;
mod counters;
pub mod dockerfile;
mod engine;
mod fence;
mod image;
mod network;
pub mod private_engine;
mod probe;
mod process;
mod relay;
mod removal;
mod service;
mod tunnel;

pub use build::{Build, DEFAULT_DOCKERFILE};
pub use confinement::Mount;
pub use container::{Container, ContainerSpec, ContainerState};
pub use counters::Counters;
pub use engine::Engine;
pub use image::Image;
pub use process::{Launch, Output, Process, ProcessInput, Stream, TerminalSize};
pub use relay::Relay;
