//! Evidence: what a failure says, whether the pull request caused it, and a review that only comments.

mod collect;
mod evidence;
mod finding;
mod junit;
mod markdown;
mod output;
mod post;
mod prove;
mod reports;
mod suggestions;

pub use evidence::{Comparison, Evidence, examine};
pub use finding::Finding;
pub use junit::junit;
pub use markdown::markdown;
pub use post::{Reviewed, review};
pub use prove::{Proof, Standing, prove};
