//! Bundles on disk: where everything lies, who may touch it, and how a checkout moves.

mod config_copy;
mod edits;
mod environment;
mod home;
mod index;
mod layout;
mod locks;
mod metadata;
mod moving;
mod programs;
mod prune;
mod secrets;
mod size;
mod stale;
mod tool_homes;
mod warm;
mod warming;

pub use config_copy::ConfigSources;
pub use environment::Environment;
pub use home::{Home, Repository};
pub use layout::{Bundle, Side, Slot, WORKSPACE};
pub use locks::{Attached, Gate, Hold, Lease};
pub use metadata::{Details, History, LastRun, Metadata, Origin, Placement, Revision};
pub use moving::{Destination, Mover};
pub use warm::{WarmAbout, WarmBase};
pub use warming::{Attempt, AttemptOutcome, Wish};
