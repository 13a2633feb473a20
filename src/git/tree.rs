//! A flat listing of the files of a commit or an index.

use std::collections::{HashMap, HashSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::command::{fields, path_from};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub mode: u32,
    pub id: String,
}

impl Entry {
    pub fn is_symlink(&self) -> bool {
        self.mode == 0o120_000
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == 0o160_000
    }
}

#[derive(Clone, Debug, Default)]
pub struct Tree(pub HashMap<PathBuf, Entry>);

impl Tree {
    /// Records of `mode type id TAB path`.
    pub(super) fn from_ls_tree(output: &[u8]) -> Self {
        Self::parse(output, 2)
    }

    /// Records of `mode id stage TAB path`.
    pub(super) fn from_ls_files(output: &[u8]) -> Self {
        Self::parse(output, 1)
    }

    fn parse(output: &[u8], id_column: usize) -> Self {
        let entries = fields(output).filter_map(|record| {
            let tab = record.iter().position(|byte| *byte == b'\t')?;
            let columns = || str::from_utf8(&record[..tab]).unwrap_or_default().split(' ');
            let entry =
                Entry { mode: u32::from_str_radix(columns().next()?, 8).ok()?, id: columns().nth(id_column)?.into() };
            Some((path_from(&record[tab + 1..]), entry))
        });
        Self(entries.collect())
    }

    /// Input for `git update-index -z --index-info`.
    pub(super) fn index_info(&self) -> Vec<u8> {
        let mut entries: Vec<_> = self.0.iter().map(|(path, entry)| (path.as_os_str().as_bytes(), entry)).collect();
        entries.sort_by_key(|(path, _)| *path);
        let record = |(path, entry): (&[u8], &Entry)| {
            [format!("{:o} {}\t", entry.mode, entry.id).as_bytes(), path, b"\0"].concat()
        };
        entries.into_iter().flat_map(record).collect()
    }

    /// Every folder that holds a file, the root included.
    pub fn folders(&self) -> HashSet<&Path> {
        let mut folders = HashSet::from([Path::new("")]);
        for path in self.0.keys() {
            for folder in path.ancestors().skip(1) {
                if !folders.insert(folder) {
                    break;
                }
            }
        }
        folders
    }

    /// The paths at which the two trees differ.
    pub fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Path> {
        let changed = self.0.iter().filter(|(path, entry)| other.0.get(*path) != Some(entry)).map(|(path, _)| path);
        changed.chain(other.0.keys().filter(|path| !self.0.contains_key(*path))).map(PathBuf::as_path)
    }

    /// The files with this name, in any folder.
    pub fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = (&'a PathBuf, &'a Entry)> {
        let ends = move |path: &Path| path.as_os_str().as_bytes().ends_with(name.as_bytes()) && path.ends_with(name);
        self.0.iter().filter(move |(path, _)| ends(path))
    }
}
