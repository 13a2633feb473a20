//! A flat listing of the files of a commit.
//!
//! It is git's own listing, left in one piece and searched by halves. A map with an allocation for each file takes
//! longer to fill and to free than git takes to move a large checkout.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    pub mode: u32,
    pub id: &'a str,
}

impl Entry<'_> {
    pub fn is_symlink(&self) -> bool {
        self.mode == 0o120_000
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == 0o160_000
    }
}

#[derive(Default)]
pub struct Tree {
    /// Records of `mode [type] id TAB path NUL`.
    text: Vec<u8>,
    /// In the order of their paths' bytes, so that each folder's files lie together.
    records: Vec<Record>,
}

/// Places in the text.
struct Record {
    start: usize,
    tab: usize,
    end: usize,
}

impl Record {
    fn path<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        &text[self.tab + 1..self.end]
    }

    fn entry<'a>(&self, text: &'a [u8]) -> Option<Entry<'a>> {
        let mut words = str::from_utf8(&text[self.start..self.tab]).ok()?.split(' ');
        Some(Entry { mode: u32::from_str_radix(words.next()?, 8).ok()?, id: words.next_back()? })
    }
}

/// All that lies under one folder of a [`Tree`], which may be nothing.
pub struct Folder<'a> {
    text: &'a [u8],
    records: &'a [Record],
    /// The length of the folder's path, with its slash.
    prefix: usize,
}

impl Tree {
    pub(super) fn from_ls_tree(text: Vec<u8>) -> Self {
        let mut next = 0;
        let record = |end: usize| {
            let start = std::mem::replace(&mut next, end + 1);
            Some(Record { start, tab: start + memchr::memchr(b'\t', &text[start..end])?, end })
        };
        let mut records: Vec<_> = memchr::memchr_iter(0, &text).filter_map(record).collect();
        records.sort_by_key(|record| record.path(&text));
        Self { text, records }
    }

    /// Input for `git update-index -z --index-info`.
    pub(super) fn index_info(&self) -> Vec<u8> {
        self.records.iter().map(|record| &self.text[record.start..=record.end]).collect::<Vec<_>>().concat()
    }

    pub fn root(&self) -> Folder<'_> {
        Folder { text: &self.text, records: &self.records, prefix: 0 }
    }

    pub fn get(&self, path: &Path) -> Option<Entry<'_>> {
        self.root().find(path.components().collect::<PathBuf>().as_os_str())?.entry(&self.text)
    }

    pub fn contains(&self, path: &Path) -> bool {
        self.get(path).is_some()
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.records.iter().map(|record| self.path(record))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Path, Entry<'_>)> {
        self.such_that(|_| true)
    }

    /// The files with this name, in any folder.
    pub fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = (&'a Path, Entry<'a>)> {
        self.such_that(|it| it.path(&self.text).ends_with(name.as_bytes())).filter(move |it| it.0.ends_with(name))
    }

    pub fn submodules(&self) -> impl Iterator<Item = (&Path, Entry<'_>)> {
        self.such_that(|record| self.text[record.start..].starts_with(b"160000 "))
    }

    fn such_that(&self, is_wanted: impl Fn(&&Record) -> bool) -> impl Iterator<Item = (&Path, Entry<'_>)> {
        self.records.iter().filter(is_wanted).filter_map(|record| Some((self.path(record), record.entry(&self.text)?)))
    }

    fn path(&self, record: &Record) -> &Path {
        Path::new(OsStr::from_bytes(record.path(&self.text)))
    }
}

impl<'a, P: AsRef<Path>> Extend<(P, Entry<'a>)> for Tree {
    fn extend<I: IntoIterator<Item = (P, Entry<'a>)>>(&mut self, files: I) {
        for (path, Entry { mode, id }) in files {
            let start = self.text.len();
            self.text.extend(format!("{mode:o} {id}\t").bytes());
            let tab = self.text.len() - 1;
            self.text.extend(path.as_ref().as_os_str().as_bytes());
            self.records.push(Record { start, tab, end: self.text.len() });
            self.text.push(0);
        }
        self.records.sort_by_key(|record| record.path(&self.text));
    }
}

impl<'a, P: AsRef<Path>> FromIterator<(P, Entry<'a>)> for Tree {
    fn from_iter<I: IntoIterator<Item = (P, Entry<'a>)>>(files: I) -> Self {
        let mut tree = Self::default();
        tree.extend(files);
        tree
    }
}

impl<'a> Folder<'a> {
    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    pub fn has_file(&self, name: &OsStr) -> bool {
        self.find(name).is_some()
    }

    pub fn subfolder(&self, name: &OsStr) -> Self {
        let start = [name.as_bytes(), b"/"].concat();
        let from = &self.records[self.records.partition_point(|record| self.rest(record) < &start[..])..];
        let records = &from[..from.partition_point(|record| self.rest(record).starts_with(&start))];
        Self { text: self.text, records, prefix: self.prefix + start.len() }
    }

    fn find(&self, relative: &OsStr) -> Option<&'a Record> {
        let place = self.records.binary_search_by_key(&relative.as_bytes(), |record| self.rest(record));
        Some(&self.records[place.ok()?])
    }

    fn rest(&self, record: &Record) -> &'a [u8] {
        &record.path(self.text)[self.prefix..]
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        // `.` and `0` are the bytes on either side of a slash.
        #[test]
        fn it_answers_as_a_set_of_paths_does(
            files in proptest::collection::btree_set("a[.0\t]?(/a[.0\t]?){0,2}", 0..12),
            asked in "a[.0\t]?(/a[.0\t]?){0,2}",
        ) {
            let tree: Tree = files.iter().rev().map(|file| (file, Entry { mode: 0o100_644, id: "id" })).collect();
            prop_assert!(tree.paths().eq(files.iter().map(Path::new)));
            let (path, entry) = (Path::new(&asked), files.get(&asked).map(|_| Entry { mode: 0o100_644, id: "id" }));
            prop_assert_eq!((tree.get(path), tree.get(&path.join("."))), (entry, entry));

            let parent = path.parent().unwrap().iter().fold(tree.root(), |folder, name| folder.subfolder(name));
            let name = path.file_name().unwrap();
            prop_assert_eq!(parent.has_file(name), entry.is_some());
            let is_folder = files.iter().any(|file| file.starts_with(&format!("{asked}/")));
            prop_assert_eq!(!parent.subfolder(name).is_empty(), is_folder);
        }
    }
}
