//! What lies where in a bundle, on the host and as its sandbox sees it.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::SystemTime;

use serde::Serialize;

use super::{Placement, Repository};
use crate::base::{Result, digest};
use crate::git::Checkout;
use crate::github::JobId;
use crate::sandbox::{ContainerSpec, Image, Mount};
use crate::settings::{Limits, Network};

/// The same in every bundle, since build caches record paths.
pub const WORKSPACE: &str = "/workspace";
pub(super) const HOME: &str = "/jverify/home";
pub(super) const CONFIG: &str = "/jverify/config";
pub(super) const STATE: &str = "/jverify/state";
/// The host writes here and the sandbox only reads.
pub(super) const CONTROL: &str = "/jverify/control";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    Pull(u64),
    Beside(u64, Side),
    /// Where a job makes its change.
    Job(JobId),
    /// Where the next warm base is built.
    Warm,
}

/// A further checkout for a pull request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Base,
    Merge,
    /// The base, or something made of it, for comparisons.
    Trial,
    /// The head, for reviews.
    Review,
    /// The head, for a model to work in.
    Model,
    /// The base for a model's commands, and the head for the tests that it names.
    Probe,
}

const SIDES: [(Side, &str); 6] = [
    (Side::Base, "base"),
    (Side::Merge, "merge"),
    (Side::Trial, "trial"),
    (Side::Review, "review"),
    (Side::Model, "model"),
    (Side::Probe, "probe"),
];

impl Slot {
    pub fn number(self) -> Option<u64> {
        match self {
            Self::Pull(number) | Self::Beside(number, _) => Some(number),
            Self::Job(_) | Self::Warm => None,
        }
    }

    pub fn side(self) -> Option<Side> {
        if let Self::Beside(_, side) = self { Some(side) } else { None }
    }

    /// Whether no person works in it. Nothing in it is then worth saving.
    pub fn is_scratch(self) -> bool {
        self.is_reset_for_each_run() || self.is_for_a_model()
    }

    pub fn is_reset_for_each_run(self) -> bool {
        matches!(self, Self::Warm | Self::Beside(_, Side::Trial | Side::Review))
    }

    /// Whether what runs in it may be a model's choice.
    pub fn is_for_a_model(self) -> bool {
        matches!(self, Self::Job(_) | Self::Beside(_, Side::Model | Side::Probe))
    }

    /// What to call it in a sentence.
    pub fn title(self) -> String {
        match self {
            Self::Pull(number) => format!("PR {number}"),
            Self::Beside(number, side) => format!("PR {number} ({})", SIDES[side as usize].1),
            Self::Job(id) => format!("job {id}"),
            Self::Warm => "the warm base".into(),
        }
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pull(number) => write!(formatter, "pr-{number}"),
            Self::Beside(number, side) => write!(formatter, "pr-{number}-{}", SIDES[*side as usize].1),
            Self::Job(id) => write!(formatter, "job-{id}"),
            Self::Warm => formatter.write_str("warm"),
        }
    }
}

impl FromStr for Slot {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let number = |digits: &str| digits.parse().map_err(drop);
        match text.split('-').collect::<Vec<_>>()[..] {
            ["warm"] => Ok(Self::Warm),
            ["job", id] => id.parse().map(Self::Job).map_err(drop),
            ["pr", digits] => number(digits).map(Self::Pull),
            ["pr", digits, name] => {
                Ok(Self::Beside(number(digits)?, SIDES.iter().find(|(_, own)| *own == name).ok_or(())?.0))
            }
            _ => Err(()),
        }
    }
}

#[derive(Clone)]
pub struct Bundle {
    pub repository: Repository,
    pub slot: Slot,
    pub dir: PathBuf,
}

pub(super) fn object_mounts(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("/jverify/objects/{number}")).collect()
}

impl Bundle {
    pub fn checkout(&self) -> Checkout {
        Checkout { git_dir: self.dir.join("git"), work_tree: self.dir.join("checkout") }
    }

    pub(super) fn sandbox_git(&self) -> PathBuf {
        self.dir.join("sandbox-git")
    }

    pub(super) fn home(&self) -> PathBuf {
        self.dir.join("home")
    }

    pub(super) fn config(&self) -> PathBuf {
        self.dir.join("config")
    }

    pub(super) fn state(&self) -> PathBuf {
        self.dir.join("state")
    }

    pub(super) fn control(&self) -> PathBuf {
        self.dir.join("control")
    }

    /// A file of the control folder: where it is on the host, and inside.
    pub fn control_file(&self, name: &str) -> (PathBuf, String) {
        (self.control().join(name), format!("{CONTROL}/{name}"))
    }

    fn container_name(&self) -> String {
        let readable = self.repository.key.rsplit_once('-').map_or("", |(name, _)| name);
        format!("jverify-{readable}-{}-{}", self.slot, &digest::of([self.dir.to_string_lossy().as_ref()])[..10])
    }

    /// What its containers are labelled with.
    pub fn owner(&self) -> String {
        format!("{}/{}", self.repository.key, self.slot)
    }

    /// The repository's key and the slot, from a [`ContainerSpec::owner`].
    pub fn parse_owner(owner: &str) -> Option<(&str, Slot)> {
        let (key, slot) = owner.split_once('/').filter(|(key, _)| !key.contains('.'))?;
        Some((key, slot.parse().ok()?))
    }

    pub fn container_spec(
        &self,
        placement: &Placement,
        image: &Image,
        network: Network,
        limits: &Limits,
    ) -> ContainerSpec {
        let mut mounts = vec![
            Mount::writable(self.checkout().work_tree, WORKSPACE),
            Mount::writable(self.sandbox_git(), format!("{WORKSPACE}/.git")),
            Mount::writable(self.home(), HOME),
            Mount::writable(self.config(), CONFIG),
            Mount::writable(self.state(), STATE),
            Mount::read_only(self.control(), CONTROL),
        ];
        let objects = placement.object_folders.iter().zip(object_mounts(placement.object_folders.len()));
        mounts.extend(objects.map(|(folder, target)| Mount::read_only(folder.clone(), target)));
        ContainerSpec {
            name: self.container_name(),
            owner: self.owner(),
            hostname: self.slot.to_string(),
            image: image.clone(),
            mounts,
            home: HOME.into(),
            heartbeat: self.control_file("heartbeat").1,
            hosts: Vec::new(),
            network,
            fence: None,
            limits: limits.clone(),
        }
    }

    /// Whether all that `placement` mounts is still there.
    pub(super) fn is_whole(&self, placement: &Placement) -> bool {
        let own = [self.sandbox_git(), self.home(), self.config(), self.state(), self.control_file(&placement.token).0];
        self.checkout().is_settled() && own.iter().chain(&placement.object_folders).all(|path| path.exists())
    }

    /// Two paths that a sandbox sees only where this bundle and its checkout are really mounted.
    pub fn witnesses(&self, placement: &Placement) -> [String; 2] {
        let entries = std::fs::read_dir(self.checkout().work_tree).into_iter().flatten().flatten();
        let name = entries.filter_map(|entry| entry.file_name().into_string().ok()).filter(|name| name != ".git").min();
        [self.control_file(&placement.token).1, format!("{WORKSPACE}/{}", name.unwrap_or_default())]
    }

    /// Tells the container that it is in use.
    pub fn beat(&self) -> Result<()> {
        Ok(fs_err::write(self.control_file("heartbeat").0, digest::random(16) + "\n")?)
    }

    pub fn last_used(&self) -> SystemTime {
        let modified = |path: PathBuf| path.metadata().and_then(|metadata| metadata.modified());
        modified(self.control_file("heartbeat").0)
            .or_else(|_| modified(self.dir.clone()))
            .unwrap_or(SystemTime::UNIX_EPOCH)
    }

    /// Its container must be gone, and its edits saved.
    pub fn discard(&self) -> Result<()> {
        self.repository.home.discard(&self.dir)?;
        self.repository.mirror.unpin(&self.slot.to_string())
    }
}
