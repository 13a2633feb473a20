//! A flat listing of the files of a commit.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashMapExt, HashSet};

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
        let entry = |record: &[u8]| {
            let tab = record.iter().position(|byte| *byte == b'\t')?;
            let (mode, rest) = str::from_utf8(&record[..tab]).ok()?.split_once(' ')?;
            let entry = Entry { mode: u32::from_str_radix(mode, 8).ok()?, id: rest.split_once(' ')?.1.into() };
            Some((path_from(&record[tab + 1..]), entry))
        };
        let records: Vec<_> = fields(output).collect();
        let mut files = HashMap::with_capacity(records.len());
        files.extend(records.into_iter().filter_map(entry));
        Self(files)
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
        let mut folders = HashSet::from_iter([Path::new("")]);
        for path in self.0.keys() {
            for folder in path.ancestors().skip(1) {
                if !folders.insert(folder) {
                    break;
                }
            }
        }
        folders
    }

    /// The files with this name, in any folder.
    pub fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = (&'a PathBuf, &'a Entry)> {
        let ends = move |path: &Path| path.as_os_str().as_bytes().ends_with(name.as_bytes()) && path.ends_with(name);
        self.0.iter().filter(move |(path, _)| ends(path))
    }
}
