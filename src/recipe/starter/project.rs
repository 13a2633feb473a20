//! A project's files, and the questions that every ecosystem asks of them.

use std::collections::BTreeSet;

use super::Tool;

/// These folders hold other projects than the one that is meant.
const ASIDE: [&str; 12] = [
    "example",
    "examples",
    "test",
    "tests",
    "testdata",
    "fixtures",
    "vendor",
    "third_party",
    "deps",
    "node_modules",
    "bench",
    "fuzz",
];

pub struct Project<'a> {
    files: BTreeSet<String>,
    read: &'a dyn Fn(&str) -> Option<String>,
    /// The text of all its CI files, which says what it holds itself to.
    checks: String,
}

pub(super) fn folder_of(file: &str) -> &str {
    file.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// It never leads above the root.
pub(super) fn join(folder: &str, name: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(name.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

impl Tool {
    fn endings(self) -> &'static [&'static str] {
        match self {
            Self::Rust => &["rs"],
            Self::Go => &["go"],
            Self::Python => &["py", "pyi", "pyx"],
            Self::Node | Self::Bun => &["js", "jsx", "mjs", "cjs", "ts", "tsx", "vue", "svelte"],
            Self::Ruby => &["rb"],
            Self::Make => &["c", "h", "cc", "cpp", "hpp"],
        }
    }

    fn owns(self, file: &str) -> bool {
        file.rsplit_once('.').is_some_and(|(_, ending)| self.endings().contains(&ending))
    }
}

impl<'a> Project<'a> {
    pub fn new(files: BTreeSet<String>, read: &'a dyn Fn(&str) -> Option<String>) -> Self {
        let is_ci = |file: &&String| {
            [".github/workflows/", ".gitlab-ci", ".pre-commit-config"].iter().any(|it| file.starts_with(it))
        };
        Self { checks: files.iter().filter(is_ci).filter_map(|file| read(file)).collect(), files, read }
    }

    pub(super) fn has(&self, file: &str) -> bool {
        self.files.contains(file)
    }

    /// Relative to `folder`.
    pub(super) fn under(&self, folder: &str) -> impl Iterator<Item = &str> {
        let start = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        self.files.range(start.clone()..).map_while(move |file| file.strip_prefix(&start))
    }

    /// Empty for a file that it lacks.
    pub(super) fn text(&self, file: &str) -> String {
        self.has(file).then(|| (self.read)(file)).flatten().unwrap_or_default()
    }

    /// TOML or JSON, with or without comments. Null for one that cannot be read.
    pub(super) fn data(&self, file: &str) -> serde_json::Value {
        let text = self.text(file);
        if file.ends_with(".json") { json5::from_str(&text).ok() } else { toml::from_str(&text).ok() }
            .unwrap_or_default()
    }

    pub(super) fn ci_uses(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.checks.contains(word))
    }

    pub(super) fn weight(&self, tool: Tool) -> usize {
        self.files.iter().filter(|file| tool.owns(file)).count()
    }

    /// The files of this name at most `depth` folders down, the highest first.
    pub(super) fn find(&self, name: &str, depth: usize) -> Vec<&str> {
        let is_meant = |file: &&str| {
            let folders: Vec<_> = file.strip_suffix(name).unwrap_or("?").split('/').collect();
            let is_aside = folders.iter().any(|folder| folder.starts_with('.') || ASIDE.contains(folder));
            folders.last() == Some(&"") && folders.len() <= depth + 1 && !is_aside
        };
        let mut found: Vec<_> = self.under("").filter(|file| file.ends_with(name)).filter(is_meant).collect();
        found.sort_by_key(|file| file.matches('/').count());
        found
    }

    /// The manifest at the root, or else those of the folders just below it.
    pub(super) fn manifests(&self, name: &str) -> Vec<&str> {
        let mut found = self.find(name, 1);
        found.truncate(if self.has(name) { 1 } else { 4 });
        found
    }

    /// The tag for a version that one of `files`, or `.tool-versions` under `name`, pins.
    pub(super) fn pin(&self, files: &[&str], name: &str) -> Option<String> {
        let listed = self
            .text(".tool-versions")
            .lines()
            .find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(' ')?.to_owned()));
        files.iter().map(|file| self.text(file)).chain(listed).find_map(|text| version(&text))
    }

    /// Globs for all that `tool` may read under `folder`: its sources anywhere, the folders that hold them or
    /// tests, and `others`.
    pub(super) fn paths(&self, folder: &str, tool: Tool, others: &[&str]) -> Vec<String> {
        let tops = self.under(folder).filter_map(|file| Some((file.split_once('/')?.0, file)));
        let is_read = |(top, file): &(&str, &str)| {
            (tool.owns(file) || top.contains("test")) && !top.starts_with("doc") && !top.starts_with('.')
        };
        let tops: BTreeSet<_> = tops.filter(is_read).map(|(top, _)| format!("{}/**", globset::escape(top))).collect();
        let endings =
            tool.endings().iter().filter(|ending| self.under(folder).any(|file| file.ends_with(&format!(".{ending}"))));
        let exists = |glob: &&&str| self.under(folder).any(|file| file.starts_with(glob.trim_end_matches('*')));
        let others = others.iter().filter(exists).map(ToString::to_string);
        let globs = tops.into_iter().chain(endings.map(|ending| format!("**/*.{ending}"))).chain(others);
        globs.map(|glob| join(&globset::escape(folder), &glob)).collect()
    }
}

/// The first word, where that is a version in numbers.
pub(super) fn version(text: &str) -> Option<String> {
    let word = text.split_whitespace().next()?.trim_start_matches("go").trim_start_matches('v');
    word.split('.').all(|part| part.parse::<u32>().is_ok()).then(|| word.into())
}
