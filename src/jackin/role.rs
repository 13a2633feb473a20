//! Pins a companion role for the jackin under test. No variable selects one, so its command line is rewritten.

use std::path::Path;

use toml_edit::{DocumentMut, value};

/// A program to put ahead of `jackin` on PATH, by that name. It reads `JVERIFY_ROLE` and `JVERIFY_ROLE_BRANCH`.
pub const SHIM: &str = include_str!("role_shim.sh");
pub const PROGRAM: &str = "jackin";

/// Whether `file`, from the config folder, is one that suggests a role.
pub fn is_workspace(file: &Path) -> bool {
    file.parent() == Some(Path::new("workspaces")) && file.extension().is_some_and(|extension| extension == "toml")
}

/// Makes `jackin console`, which takes no role, offer `role` in this workspace.
pub fn suggest(workspace: &mut DocumentMut, role: &str) {
    workspace["default_role"] = value(role);
    workspace["last_role"] = value(role);
    // An empty list allows every role.
    if let Some(allowed) = workspace.get_mut("allowed_roles").and_then(|allowed| allowed.as_array_mut())
        && !allowed.is_empty()
        && allowed.iter().all(|other| other.as_str() != Some(role))
    {
        allowed.push(role);
    }
}
