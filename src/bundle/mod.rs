//! Bundles on disk: where everything lies, who may touch it, and how a checkout moves.

mod config_copy;
mod edits;
mod environment;
mod home;
mod layout;
mod locks;
mod metadata;
mod moving;
mod programs;
mod prune;
mod secrets;

pub use config_copy::ConfigSources;
pub use environment::Environment;
pub use home::{Home, Repository};
pub use layout::{Bundle, Slot, WORKSPACE};
pub use locks::{Attached, Gate, Hold, Lease};
pub use metadata::{History, LastRun, Metadata, Placement, Revision};
pub use moving::Destination;
