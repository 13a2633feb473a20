//! The only code that knows GitHub's API. It holds just the calls that jverify makes, and every one only reads.

mod checks;
mod client;
pub mod hosts;
mod pulls;
mod token;

pub use checks::Checks;
pub use client::{Client, Trouble};
pub use pulls::{Pull, PullState};
