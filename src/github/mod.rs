//! The only code that knows GitHub's API. It holds just the calls that jverify makes.
//!
//! Those that write make a commenting review, a comment or a draft. There is no call that approves, dismisses or
//! merges, and no way from outside to send any other request.

mod account;
mod api;
mod app;
mod checks;
mod client;
mod comments;
mod deliveries;
pub mod hosts;
mod job_id;
pub mod patch;
mod pulls;
mod reviews;
mod token;
mod trouble;
pub mod webhook;

pub use app::{App, Installation, Installed, Scope};
pub use checks::Checks;
pub use client::Client;
pub use comments::Place;
pub use job_id::JobId;
pub use pulls::{Filter, Pull, PullState};
pub use reviews::{LineComment, NewReview, Shown};
pub use trouble::{NotPosted, Trouble};
