//! The only code that runs git.
//!
//! It never runs git where that could read a config, hook or filter that a sandbox wrote. Only
//! [`command::Git::as_operator`], which talks to remotes, reads the operator's own git config.

mod branch;
mod checkout;
mod clone;
mod command;
mod compose;
mod contents;
mod edits;
mod fifos;
mod history;
mod job_branch;
mod lfs;
mod mend;
mod mirror;
mod reference;
mod remote;
mod sandbox_git;
mod search;
mod tree;

pub use branch::Branch;
pub use checkout::{Checkout, Fate, Stale};
pub use clone::OperatorClone;
pub use command::{may_be_damage, version};
pub use contents::{Contents, Sources};
pub use edits::Edits;
pub use history::CommitSummary;
pub use job_branch::is_workflow;
pub use mirror::{Listing, Mirror, Tips};
pub use reference::PullReference;
pub use remote::{Identity, Remote};
pub use sandbox_git::SandboxGit;
pub use tree::{Entry, Folder, Tree};
