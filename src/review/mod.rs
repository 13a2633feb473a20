//! Evidence: what a failure says, whether the pull request caused it, and a review that only comments.

mod annotations;
mod collect;
mod draft;
mod evidence;
mod finding;
mod junit;
mod markdown;
pub mod model;
mod output;
mod post;
mod prove;
mod remarks;
mod reports;
mod suggestions;

pub use annotations::annotations;
pub use evidence::{Comparison, Evidence, examine};
pub use finding::Finding;
pub use junit::junit;
pub use markdown::{code, markdown, prose};
pub use post::{Published, gather, poster, prepare, publish};
pub use prove::{Proof, Standing, prove};
