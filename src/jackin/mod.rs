//! The only code that knows jackin. It reads jackin's files and never runs it, since that would migrate them.

mod instances;
pub mod role;

pub use instances::{Folder, Instance, Jackin, Workspace};
