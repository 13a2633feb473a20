//! A bundle's private copy of the operator's config folders.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Bundle;
use super::secrets::{self, Found};
use crate::base::disk::stored::{self, Stored};
use crate::base::{Error, Result, digest, disk};
use crate::jackin::role;
use crate::settings::{ConfigProfile, Grants, Secrets};

const JACKIN: &str = "JACKIN_CONFIG_DIR";
const MOST_BYTES: u64 = 100 << 20;
const MOST_FILES: usize = 20_000;

/// What a config copy is made from.
#[derive(Clone, Debug)]
pub struct ConfigSources {
    pub profile: ConfigProfile,
    /// By the variable that points at each copy, which also names the copy's folder.
    pub(super) folders: Vec<(String, PathBuf)>,
    secrets: Secrets,
    /// The companion role, where jackin's config has workspaces to suggest it in.
    role: Option<String>,
}

/// A copy that has been read, and not yet written.
#[derive(Default)]
pub(super) struct ConfigCopy {
    folders: Vec<PathBuf>,
    files: Vec<(PathBuf, u32, Vec<u8>)>,
    pub found: Found,
}

#[derive(Serialize, Deserialize)]
struct GrantedSecrets {
    values: Vec<String>,
}

impl Stored for GrantedSecrets {
    const VERSION: u32 = 1;
}

impl ConfigSources {
    pub fn new(profile: ConfigProfile, jackin: &Path, grants: &Grants, role: Option<&str>) -> Self {
        let role = role.filter(|_| jackin.join("workspaces").is_dir()).map(Into::into);
        let others = grants.config_dirs.iter().map(|(name, folder)| (name.as_str().to_owned(), folder.clone()));
        let folders = [(JACKIN.to_owned(), jackin.to_owned())].into_iter().chain(others).collect();
        Self { profile, folders, secrets: grants.secrets.clone(), role }
    }

    pub fn digest(&self) -> String {
        match self.profile {
            ConfigProfile::Copy => digest::of([format!("{:?}", (&self.folders, &self.secrets, &self.role))]),
            ConfigProfile::Blank => digest::of(self.folders.iter().map(|(variable, _)| variable)),
        }
    }

    pub(super) fn read(&self) -> Result<ConfigCopy> {
        let mut copy = ConfigCopy::default();
        for (variable, source) in &self.folders {
            copy.folders.push(folder_name(variable).into());
            if self.profile == ConfigProfile::Copy && source.is_dir() {
                let role = self.role.as_deref().filter(|_| variable == JACKIN);
                copy.read_folder(source, Path::new(&folder_name(variable)), &self.secrets, role)?;
            }
        }
        copy.found.withheld.sort();
        copy.found.withheld.dedup();
        Ok(copy)
    }
}

pub(super) fn folder_name(variable: &str) -> String {
    variable.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-")
}

impl ConfigCopy {
    fn read_folder(&mut self, source: &Path, target: &Path, secrets: &Secrets, companion: Option<&str>) -> Result<()> {
        let too_large = || {
            Error::usage(format!("{} is past the limit for config folders: 100 MiB in 20,000 files", source.display()))
                .hint("move what is not config out of it, or use --config blank")
        };
        let mut room = MOST_BYTES;
        // The history of a folder under version control holds every secret that it ever had.
        let walk = walkdir::WalkDir::new(source).follow_links(true).min_depth(1).into_iter();
        for entry in walk.filter_entry(|entry| entry.file_name() != ".git") {
            if self.files.len() + self.folders.len() > MOST_FILES {
                return Err(too_large());
            }
            // A dangling or circular link leads to nothing that could be copied.
            let Ok(entry) = entry else { continue };
            let name = entry.path().strip_prefix(source).unwrap_or(entry.path());
            if entry.file_type().is_dir() {
                self.folders.push(target.join(name));
            } else if entry.file_type().is_file() {
                let mut content = disk::read_at_most(entry.path(), room)?.ok_or_else(too_large)?;
                room -= content.len() as u64;
                // Backups and editors' swap files have the extension too, somewhere in their name.
                if entry.file_name().to_string_lossy().to_lowercase().contains(".toml") {
                    let text = encoding_rs::UTF_8.decode(&content).0;
                    let Ok(mut document) = text.parse() else {
                        self.found.withheld.push(format!("all of {}, which is not valid TOML", name.display()));
                        continue;
                    };
                    if let Some(companion) = companion.filter(|_| role::is_workspace(name)) {
                        role::suggest(&mut document, companion);
                    }
                    content = secrets::filter(document, secrets, &mut self.found).into();
                }
                self.files.push((target.join(name), fs_err::metadata(entry.path())?.permissions().mode(), content));
            }
        }
        Ok(())
    }

    pub fn write(&self, bundle: &Bundle) -> Result<()> {
        disk::empty(&bundle.config())?;
        for folder in &self.folders {
            disk::create_private(&bundle.config().join(folder))?;
        }
        for (file, mode, content) in &self.files {
            let path = bundle.config().join(file);
            fs_err::write(&path, content)?;
            // Loading a config migrates it, so the copy must be writable.
            fs_err::set_permissions(&path, Permissions::from_mode(mode & 0o777 | 0o600))?;
        }
        stored::write(&bundle.dir.join("secrets.json"), &GrantedSecrets { values: self.found.granted.clone() })
    }
}

impl Bundle {
    /// The secrets that the config copy was allowed to keep.
    pub fn granted_secrets(&self) -> Result<Vec<String>> {
        Ok(stored::read::<GrantedSecrets>(&self.dir.join("secrets.json"))?
            .map(|secrets| secrets.values)
            .unwrap_or_default())
    }
}
