//! The only code that knows GitHub's API. It holds just the calls that jverify makes, and all but one only read.
//!
//! There is no call that approves, dismisses or merges, and no way from outside to send any other request.

mod checks;
mod client;
pub mod hosts;
pub mod patch;
mod pulls;
mod reviews;
mod token;

pub use checks::Checks;
pub use client::{Client, Trouble};
pub use pulls::{Pull, PullState};
pub use reviews::{LineComment, NewReview, NotPosted};
