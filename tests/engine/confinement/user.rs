//! An operator who is not root.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::support::{Outcome, World};

/// The user of the tests, or under root a uid that has no account.
pub struct OrdinaryUser<'a> {
    world: &'a World,
    pub uid: u32,
    /// The engine socket's group, where the user has to be switched.
    switch_to_group: Option<u32>,
}

impl<'a> OrdinaryUser<'a> {
    /// Hands them the world, so make its commits first.
    pub fn of(world: &'a World) -> Self {
        // The build folder may be closed to them. A copy written by this process could be busy when it is run.
        Outcome::of(world.program("cp").args([env!("CARGO_BIN_EXE_jverify"), "jverify"])).exits(0);
        if !rustix::process::geteuid().is_root() {
            return Self { world, uid: rustix::process::geteuid().as_raw(), switch_to_group: None };
        }
        let endpoint = bollard::context::resolve_host("unix:///var/run/docker.sock").unwrap();
        let group = std::fs::metadata(endpoint.trim_start_matches("unix://")).unwrap().gid();
        Outcome::of(world.program("chown").args(["-R", &format!("4321:{group}"), "."])).exits(0);
        Self { world, uid: 4321, switch_to_group: Some(group) }
    }

    /// `program` in the operator's clone. `line` is split at its spaces.
    pub fn command(&self, program: &str, line: &str) -> Command {
        let mut command = self.world.program(program);
        command.current_dir(self.world.path("clone")).args(line.split(' '));
        if let Some(group) = self.switch_to_group {
            command.uid(self.uid).gid(group);
        }
        command
    }

    pub fn jverify(&self, line: &str) -> Command {
        self.command(self.world.path("jverify").to_str().unwrap(), line)
    }
}
