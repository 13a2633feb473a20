//! What a model, or a coding agent, is given to work with, and what jverify checks before it passes their word on.

mod agent;
mod change;
mod citation;
mod reading;
mod sandboxed;
mod submission;
mod tools;
mod workbench;

pub use agent::Assistant;
pub use change::{Made, Wish, make_change};
pub(super) use citation::Ground;
pub use reading::{Reading, read};
pub use submission::SubmitReview;
pub(super) use submission::{Remark, ShownBy};
pub use tools::{arguments, tools};
pub use workbench::Workbench;
