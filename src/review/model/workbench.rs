//! One revision as a model sees it, and the tools that only read. They read git objects and its own bundle alone.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::tools::{At, Diff, Read, Search};
use crate::base::{Error, Result, disk, text};
use crate::bundle::{Revision, Side};
use crate::git::Mirror;
use crate::recipe::Recipe;
use crate::verify::{self, Overview, Request, Session, Target};

/// The most that one answer holds.
const PAGE: usize = 24 << 10;
const LONGEST_LINE: usize = 2_000;
const LARGEST_FILE: u64 = 8 << 20;

pub struct Workbench {
    pub(super) target: Target,
    pub(super) revision: Revision,
    pub(super) recipe: Recipe,
    /// For each changed file, how many lines of its patch have been shown from the start. `None` once all have.
    changed: BTreeMap<String, Option<usize>>,
    /// Whether the bundle has been reset for this work, and to which commit the probe has.
    pub(super) is_placed: bool,
    pub(super) probe_at: Option<String>,
    pub(super) written: BTreeMap<String, String>,
}

/// Lines from the one numbered `from`, as many as fit, and the number of the last where more follow.
fn page<T: AsRef<str>>(lines: &[T], from: usize, is_numbered: bool) -> (String, Option<usize>) {
    let mut shown = String::new();
    for (number, line) in (1..).zip(lines).skip(from.saturating_sub(1)) {
        if shown.len() > PAGE {
            shown += &format!("[{} more; go on with from={number}]", text::count(lines.len() + 1 - number, "line"));
            return (shown, Some(number - 1));
        }
        let line = line.as_ref();
        let (start, rest) = line.split_at(line.floor_char_boundary(LONGEST_LINE));
        let number = if is_numbered { format!("{number}\t") } else { String::new() };
        shown += &format!("{number}{start}{}\n", if rest.is_empty() { "" } else { " [cut]" });
    }
    (if shown.is_empty() { "[nothing]".into() } else { shown }, None)
}

impl Workbench {
    /// For a pull request or a job, at the revision of `request`, or else at the remote's.
    pub async fn open(session: &Session<'_>, target: &Target, request: &Request) -> Result<Self> {
        let target = if target.bundle.slot.is_for_a_model() { target.clone() } else { target.at(Some(Side::Model)) };
        let Overview { list, revision, recipe, .. } = verify::overview(&session.aside(), &target, request).await?;
        let changed = list.changed.into_iter().map(|file| (file, Some(0))).collect();
        Ok(Self { target, revision, recipe, changed, is_placed: false, probe_at: None, written: BTreeMap::new() })
    }

    pub fn head(&self) -> &str {
        &self.revision.head
    }

    pub(super) fn mirror(&self) -> &Mirror {
        &self.target.bundle.repository.mirror
    }

    pub(super) fn fork_point(&self) -> &str {
        self.revision.fork_point.as_ref().unwrap_or(&self.revision.base_tip)
    }

    fn commit(&self, at: At) -> &str {
        if at == At::Head { &self.revision.head } else { &self.revision.base_tip }
    }

    /// The changed files whose patch has not been shown in full.
    pub(super) fn unread(&self) -> Vec<String> {
        self.changed.iter().filter(|(_, shown)| shown.is_some()).map(|(file, _)| file.clone()).collect()
    }

    /// A committed file's text.
    pub(super) async fn text(&self, at: At, path: &str) -> Result<Option<String>> {
        match self.mirror().read_file(self.commit(at), path, LARGEST_FILE).await? {
            Some((size, _)) if size > LARGEST_FILE => Err(Error::usage(format!("{path} is past the limit of 8 MiB"))),
            file => Ok(file.map(|(_, bytes)| encoding_rs::UTF_8.decode(&bytes).0.into())),
        }
    }

    pub(super) async fn patch(&self, path: &str) -> Result<String> {
        self.mirror().patch(self.fork_point(), self.head(), Path::new(path)).await
    }

    pub(super) async fn read(&mut self, Read { path, at, from }: Read) -> Result<String> {
        let edited = (at == At::Head && self.is_placed)
            .then(|| disk::read_beneath(&self.target.bundle.checkout().work_tree, path.as_path(), LARGEST_FILE));
        let content = match edited.flatten() {
            Some((bytes, _)) => Some(encoding_rs::UTF_8.decode(&bytes).0.into()),
            None => self.text(at, path.as_str()).await?,
        };
        let Some(content) = content else { return self.list(at, path.as_path(), from).await };
        if content.contains('\0') {
            return Err(Error::usage(format!("{path} is not text")));
        }
        let (shown, last) = page(&content.lines().collect::<Vec<_>>(), from.unwrap_or(1), true);
        if at == At::Head && from.unwrap_or(1) <= 1 && last.is_none() {
            self.changed.entry(path.as_str().into()).and_modify(|shown| *shown = None);
        }
        Ok(shown)
    }

    async fn list(&self, at: At, folder: &Path, from: Option<usize>) -> Result<String> {
        let tree = self.mirror().tree(self.commit(at)).await?;
        let name = |file: &Path| {
            let mut parts = file.strip_prefix(folder).ok()?.iter();
            Some(format!("{}{}", parts.next()?.display(), if parts.next().is_some() { "/" } else { "" }))
        };
        let names: BTreeSet<_> = tree.paths().filter_map(name).collect();
        if names.is_empty() {
            return Err(Error::usage(format!("the repository has no file or folder {} there", folder.display())));
        }
        Ok(page(&Vec::from_iter(names), from.unwrap_or(1), false).0)
    }

    pub(super) async fn search(&self, Search { pattern, path, at }: Search) -> Result<String> {
        let lines = self.mirror().grep(self.commit(at), &pattern, path.as_str()).await?;
        Ok(match page(&lines, 1, false) {
            (_, Some(last)) => page(&lines[..last], 1, false).0 + "[there are more; narrow the search]",
            (all, None) => all,
        })
    }

    pub(super) async fn diff(&mut self, Diff { path, from }: Diff) -> Result<String> {
        let from = from.unwrap_or(1);
        if path.is_root() {
            return Ok(page(&Vec::from_iter(self.changed.keys()), from, false).0);
        } else if !self.changed.contains_key(path.as_str()) {
            return Err(Error::usage(format!("the change does not touch a file {path}")));
        }
        let (shown, last) = page(&self.patch(path.as_str()).await?.lines().collect::<Vec<_>>(), from, false);
        if let Some(known) = self.changed.get_mut(path.as_str()).filter(|it| it.is_some_and(|lines| from <= lines + 1))
        {
            *known = last.map(|last| last.max(known.unwrap_or(0)));
        }
        Ok(shown)
    }

    /// The recipe's tasks, the root's files and as much of the change as is worth sending unasked.
    pub(super) async fn introduction(&mut self) -> Result<String> {
        let tasks = self.recipe.tasks.iter().map(|task| format!("{}: {}", task.name, task.run));
        let mut parts = vec![
            section("tasks", &tasks.collect::<Vec<_>>().join("\n")),
            section("root_of_the_base_branch", &self.list(At::Base, Path::new(""), None).await.unwrap_or_default()),
        ];
        let mut room = 2 * PAGE;
        for path in self.unread().into_iter().take(100) {
            let patch = self.patch(&path).await?;
            if let Some(left) = room.checked_sub(patch.len()) {
                room = left;
                parts.push(section("diff", &patch));
                self.changed.insert(path, None);
            }
        }
        parts.push(section("changed_files_not_shown_above", &page(&self.unread(), 1, false).0));
        Ok(parts.join("\n"))
    }
}

pub(super) fn section(name: &str, content: &str) -> String {
    format!("<{name}>\n{}\n</{name}>", content[..content.floor_char_boundary(2 * PAGE)].trim_end())
}
