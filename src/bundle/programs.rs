//! Keeps a task from running a program that this head did not build.
//!
//! A move deletes the programs in `bin`. If the new head no longer builds one, its name would fall through
//! to the image's copy, and a smoke test would pass. So each leaves a stand-in on PATH that only fails.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;

use super::Bundle;
use crate::base::{Result, disk};
use crate::git::Tree;
use crate::jackin::role;
use crate::recipe::RelativePath;

const STAND_IN: &str = "#!/bin/sh\necho \"jverify: ${0##*/} has not been built at this head\" >&2\nexit 127\n";
pub(super) const ROLE_FOLDER: &str = "role";
const FOLDER: &str = "unbuilt";

impl Bundle {
    /// Deletes the programs in `bin` that `tracked` does not list, and gives their names.
    pub(super) fn remove_programs(&self, bin: &[RelativePath], tracked: &Tree) -> Result<BTreeSet<OsString>> {
        let mut names = BTreeSet::new();
        for relative in bin {
            let Some(folder) = disk::real_folder(&self.checkout().work_tree, relative.as_path()) else { continue };
            disk::restore_access(&folder)?;
            for entry in fs_err::read_dir(&folder)? {
                let (entry, metadata) = entry.and_then(|entry| entry.metadata().map(|metadata| (entry, metadata)))?;
                let is_program = !metadata.is_dir() && metadata.permissions().mode() & 0o111 != 0;
                if is_program && !tracked.contains(&relative.as_path().join(entry.file_name())) {
                    fs_err::remove_file(entry.path())?;
                    names.insert(entry.file_name());
                }
            }
        }
        Ok(names)
    }

    pub(super) fn stand_in_for(&self, programs: BTreeSet<OsString>) -> Result<()> {
        let folder = self.control_file(FOLDER).0;
        Ok(programs.iter().try_for_each(|program| disk::write_program(&folder.join(program), STAND_IN))?)
    }

    /// Puts in place the program that pins a companion role.
    pub fn install_role_shim(&self) -> Result<()> {
        Ok(disk::write_program(&self.control_file(ROLE_FOLDER).0.join(role::PROGRAM), role::SHIM)?)
    }

    /// Empties the control folder of all but the stand-ins, which hold for every later head too.
    pub(super) fn reset_control(&self) -> Result<()> {
        fs_err::create_dir_all(self.control())?;
        Ok(disk::children(&self.control())?
            .iter()
            .filter(|path| !path.ends_with(FOLDER))
            .try_for_each(|path| disk::remove(path))?)
    }

    /// The folder of stand-ins as the sandbox sees it, where there are any.
    pub(super) fn unbuilt_programs(&self) -> Option<String> {
        let (outside, inside) = self.control_file(FOLDER);
        outside.exists().then_some(inside)
    }
}
