//! From a file of a docs site to the route of its page.

mod front_matter;
mod presets;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use schemars::JsonSchema;
use serde::Deserialize;

use self::front_matter::{FrontMatter, day_at_start};
use self::presets::{FolderPage, PLAIN, Preset, Rules, Segments, Slug, Suffix};
use super::RelativePath;

const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const POSTS: &str = "_posts";

/// A path on a server. It starts with one `/`, so appended to an origin it cannot leave it.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Route(String);

impl Route {
    pub fn root() -> Self {
        Self("/".into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Route {
    type Error = String;

    fn try_from(route: String) -> Result<Self, String> {
        let origin = url::Url::parse("http://localhost/").map_err(|error| error.to_string())?;
        match origin.join(&route) {
            Ok(url) if url.origin() == origin.origin() && !route.contains("://") && !route.starts_with("//") => {
                Ok(Self(format!("/{}", url[url::Position::BeforePath..].trim_start_matches('/'))))
            }
            _ => Err(format!("`{route}` must be a path on the server, such as /docs/")),
        }
    }
}

/// The files of a site at one commit.
pub trait Site {
    fn has(&self, file: &Path) -> bool;
    /// Asked only for the files that [`RouteFrom::reads`] names.
    fn text(&self, file: &Path) -> &str;
    /// As `YYYY-MM-DD`.
    fn today(&self) -> &str;
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Written {
    preset: Option<Preset>,
    dir: Option<RelativePath>,
    strip_suffix: Option<String>,
    index: Option<String>,
    base: Option<Route>,
    suffix: Option<Suffix>,
    front_matter: Option<bool>,
    drafts: Option<bool>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Written")]
#[schemars(with = "Written")]
pub struct RouteFrom {
    pub dir: RelativePath,
    /// Whether `dir` is the preset's, and so has yet to be put under the task's `cwd`.
    is_dir_implied: bool,
    /// Where the recipe gives one.
    pub base: Option<Route>,
    extensions: Vec<String>,
    index: Vec<String>,
    rules: Rules,
}

impl TryFrom<Written> for RouteFrom {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        if written.preset.is_none() && written.dir.is_none() {
            return Err("`route_from` needs a `dir`, a `preset` or both");
        }
        let mut rules = written.preset.map_or(PLAIN, Preset::rules);
        if let Some(suffix) = written.suffix {
            rules.suffix = suffix;
            if suffix != Suffix::Bare && rules.folder_page == FolderPage::Bare {
                rules.folder_page = FolderPage::Slash;
            }
        }
        rules.front_matter = written.front_matter.unwrap_or(rules.front_matter);
        rules.hides_drafts &= written.drafts != Some(true);
        let or_usual = |own: Option<String>, usual: &[&str]| {
            own.map_or_else(|| usual.iter().map(ToString::to_string).collect(), |own| vec![own])
        };
        Ok(Self {
            is_dir_implied: written.dir.is_none(),
            dir: written.dir.unwrap_or_else(|| RelativePath::trusted(rules.dir)),
            base: written.base,
            extensions: or_usual(written.strip_suffix, rules.extensions),
            index: or_usual(written.index, rules.index),
            rules,
        })
    }
}

/// A page's file, taken apart.
struct Source<'a> {
    file: &'a Path,
    folders: Vec<String>,
    name: String,
}

impl RouteFrom {
    pub(super) fn start_from(&mut self, cwd: &RelativePath) {
        if std::mem::take(&mut self.is_dir_implied) {
            self.dir = cwd.join(&self.dir);
        }
    }

    /// The files whose text [`Self::route`] needs for `file`.
    pub fn reads(&self, file: &Path) -> Vec<PathBuf> {
        let contents = self.rules.contents.map(|name| self.dir.as_path().join(name));
        let own = self.rules.front_matter.then(|| file.to_owned());
        self.source(file).map_or(Vec::new(), |_| contents.into_iter().chain(own).collect())
    }

    /// `None` where `file` is no page: a partial, an image, a draft or something outside `dir`.
    pub fn route(&self, file: &Path, site: &dyn Site) -> Option<Route> {
        let (rules, source) = (&self.rules, self.source(file)?);
        let matter = if rules.front_matter { FrontMatter::of(site.text(file)) } else { Some(FrontMatter::default()) };
        let matter = matter.or_else(|| (!rules.requires_front_matter).then(FrontMatter::default))?;
        if !self.is_published(&source, &matter, site) {
            return None;
        }
        if let Some(whole) = rules.route_key.and_then(|key| matter.text(key)) {
            let is_file = whole.rsplit('/').next().is_some_and(|last| last.contains('.'));
            let ending = if whole.ends_with('/') || !is_file && rules.slug == Slug::Name { "/" } else { "" };
            return Some(self.join(resolve(Vec::new(), &whole), ending));
        }
        let is_index = self.is_index(&source, site);
        let (segments, ending) = match self.slugged(&source, &matter, is_index) {
            Some(slugged) => slugged,
            None if is_index => (self.folders(&source), self.folder_ending()),
            None => ([self.folders(&source), vec![self.segment(&source.name)]].concat(), self.page_ending()),
        };
        Some(self.join(segments, ending))
    }

    fn source<'a>(&self, file: &'a Path) -> Option<Source<'a>> {
        let relative = file.strip_prefix(self.dir.as_path()).ok()?;
        let mut folders: Vec<_> = relative.iter().map(|part| part.to_string_lossy().into_owned()).collect();
        let name = folders.pop()?;
        let name = self.extensions.iter().find_map(|extension| name.strip_suffix(extension.as_str()))?.to_owned();
        let starts = |name: &str, marks: &str| name.starts_with(|first| marks.contains(first));
        let is_hidden = |folder: &String| {
            starts(folder, self.rules.hidden_folders) && !(self.rules.slug == Slug::Post && folder == POSTS)
        };
        let is_shown = !name.is_empty() && !starts(&name, self.rules.hidden_files) && !folders.iter().any(is_hidden);
        is_shown.then_some(Source { file, folders, name })
    }

    fn has_page(&self, stem: &Path, site: &dyn Site) -> bool {
        self.extensions.iter().any(|extension| site.has(Path::new(&format!("{}{extension}", stem.display()))))
    }

    fn is_published(&self, source: &Source<'_>, matter: &FrontMatter, site: &dyn Site) -> bool {
        let earlier =
            self.index.iter().position(|index| *index == source.name).map_or(&[][..], |rank| &self.index[..rank]);
        let is_outranked = earlier.iter().any(|index| self.has_page(&source.file.with_file_name(index), site));
        let is_unlisted = self.rules.contents.is_some_and(|contents| {
            let listed =
                percent_decode_str(site.text(&self.dir.as_path().join(contents))).decode_utf8_lossy().replace("./", "");
            let own = source.file.strip_prefix(self.dir.as_path()).unwrap_or(source.file).display();
            !listed.contains(&format!("({own})")) && !listed.contains(&format!("(<{own}>)"))
        });
        let is_draft = matter.text("draft").is_some_and(|draft| draft == "true")
            || matter.day("publishDate").or(matter.day("date")).is_some_and(|day| day.as_str() > site.today())
            || matter.day("expiryDate").is_some_and(|day| day.as_str() < site.today());
        !(is_outranked || is_unlisted || self.rules.hides_drafts && is_draft)
    }

    fn is_index(&self, source: &Source<'_>, site: &dyn Site) -> bool {
        if self.rules.loose_index {
            return self
                .index
                .iter()
                .chain(source.folders.last())
                .any(|index| index.eq_ignore_ascii_case(&source.name));
        }
        // Where routes have no ending, `guide.mdx` has taken the one that `guide/index.mdx` would get.
        let is_taken =
            || source.file.parent().is_some_and(|folder| !source.folders.is_empty() && self.has_page(folder, site));
        self.index.contains(&source.name) && !(self.rules.folder_page == FolderPage::Bare && is_taken())
    }

    /// The segments and the ending, where the front matter or a post's date decides them.
    fn slugged(
        &self,
        source: &Source<'_>,
        matter: &FrontMatter,
        is_index: bool,
    ) -> Option<(Vec<String>, &'static str)> {
        let slug = matter.text("slug");
        match self.rules.slug {
            Slug::Path => slug.map(|slug| (resolve(Vec::new(), &slug), self.page_ending())),
            Slug::Relative => {
                let slug = slug.or(matter.text("id").filter(|_| !is_index))?;
                let ending = if slug.ends_with('/') { "/" } else { self.page_ending() };
                Some((resolve(if slug.starts_with('/') { Vec::new() } else { self.folders(source) }, &slug), ending))
            }
            Slug::Name => {
                let slug = slug.filter(|_| source.name != "_index")?;
                let mut segments = self.folders(source);
                segments.truncate(segments.len().saturating_sub(is_index.into()));
                segments.extend(slug.split('/').map(|part| self.segment(part)));
                Some((segments, self.page_ending()))
            }
            Slug::Post => {
                let mut segments = source.folders[..source.folders.iter().position(|folder| folder == POSTS)?].to_vec();
                segments.extend(matter.text("category").into_iter().chain(matter.list("categories")));
                segments.iter_mut().for_each(|category| *category = category.to_lowercase());
                let day = day_at_start(&source.name)?;
                segments.extend(matter.day("date").as_deref().unwrap_or(day).split('-').map(Into::into));
                segments.push(slug.as_deref().or(source.name.get(day.len() + 1..))?.replace(' ', "-"));
                Some((segments, self.page_ending()))
            }
        }
    }

    fn folders(&self, source: &Source<'_>) -> Vec<String> {
        let is_group = |folder: &str| {
            self.rules.segments == Segments::WithoutGroups && folder.starts_with('(') && folder.ends_with(')')
        };
        source.folders.iter().filter(|folder| !is_group(folder)).map(|folder| self.segment(folder)).collect()
    }

    fn segment(&self, name: &str) -> String {
        match self.rules.segments {
            Segments::Kept | Segments::WithoutGroups => name.into(),
            Segments::WithoutNumbers => without_number(name).into(),
            Segments::Slugged(also) => {
                let is_mark = |c: char| ('\u{300}'..='\u{36f}').contains(&c);
                let stays = |c: &char| c.is_alphanumeric() || is_mark(*c) || "-_".contains(*c) || also.contains(*c);
                name.to_lowercase().replace(' ', "-").chars().filter(stays).collect()
            }
        }
    }

    fn page_ending(&self) -> &'static str {
        match self.rules.suffix {
            Suffix::Bare => "",
            Suffix::Slash => "/",
            Suffix::Html => ".html",
        }
    }

    fn folder_ending(&self) -> &'static str {
        match (self.rules.folder_page, self.rules.suffix) {
            (FolderPage::Bare, _) => "",
            (FolderPage::Named, Suffix::Html) => "/index.html",
            _ => "/",
        }
    }

    fn join(&self, segments: Vec<String>, ending: &str) -> Route {
        let mut route = self.base.as_ref().map_or(self.rules.base, Route::as_str).trim_end_matches('/').to_owned();
        for segment in segments.iter().filter(|segment| !matches!(segment.as_str(), "" | "." | "..")) {
            route.push('/');
            route.extend(utf8_percent_encode(segment, ENCODED));
        }
        route.push_str(ending);
        if route.starts_with('/') { Route(route) } else { Route::root() }
    }
}

/// Follows a path that an author wrote, never above the base.
fn resolve(mut segments: Vec<String>, path: &str) -> Vec<String> {
    for part in path.split('/').map(|part| percent_decode_str(part).decode_utf8_lossy()) {
        match part.as_ref() {
            ".." => drop(segments.pop()),
            "" | "." => {}
            part => segments.push(part.into()),
        }
    }
    segments
}

/// A date or a version, in which a digit follows the separator at once, is no such prefix.
fn without_number(name: &str) -> &str {
    let after_digits = name.trim_start_matches(|c: char| c.is_ascii_digit());
    let after_separator = after_digits.trim_start().strip_prefix(['-', '_', '.']);
    let rest = after_separator
        .filter(|rest| after_digits.len() < name.len() && !rest.starts_with(|c: char| c.is_ascii_digit()));
    rest.map(|rest| rest.trim_start_matches(['-', '_', '.', ' '])).filter(|rest| !rest.is_empty()).unwrap_or(name)
}
