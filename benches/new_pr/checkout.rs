//! How the peers get a pull request's code. Each function returns the seconds that it took.

use std::path::Path;

use crate::subject::{Subject, pull_ref};
use crate::support::Result;
use crate::support::process::{git, succeed};

/// Clones the base branch as if over a network, with no files checked out.
pub fn clone_remote(subject: &Subject, folder: &Path) -> Result<f64> {
    let mut clone = git(folder, ["clone", "--quiet", "--no-checkout", "--no-local", "--single-branch"]);
    Ok(succeed(clone.args(["--branch", &subject.base, &subject.repository, "."]))?.seconds)
}

/// Clones a clone that is already on this disk, which only links its objects.
pub fn clone_local(source: &Path, folder: &Path) -> Result<f64> {
    Ok(succeed(git(folder, ["clone", "--quiet", "--no-checkout"]).arg(source).arg("."))?.seconds)
}

pub fn switch_to_pull(subject: &Subject, folder: &Path, pull: u64) -> Result<f64> {
    let fetch = succeed(&mut git(folder, ["fetch", "--quiet", "--no-tags", &subject.repository, &pull_ref(pull)]))?;
    Ok(fetch.seconds + switch(folder, "FETCH_HEAD")?)
}

pub fn switch(folder: &Path, revision: &str) -> Result<f64> {
    Ok(succeed(&mut git(folder, ["checkout", "--quiet", "--force", "--detach", revision, "--"]))?.seconds)
}
