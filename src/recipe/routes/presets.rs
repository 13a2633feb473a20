//! How each docs framework turns a file into a route, as data for one set of rules.

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Preset {
    Fumadocs,
    Docusaurus,
    Starlight,
    Vitepress,
    Mkdocs,
    Hugo,
    Mdbook,
    Sphinx,
    Jekyll,
}

/// What follows a page's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
pub(super) enum Suffix {
    #[serde(rename = "")]
    Bare,
    #[serde(rename = "/")]
    Slash,
    #[serde(rename = ".html")]
    Html,
}

/// How the route of a folder's own page ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FolderPage {
    Bare,
    Slash,
    /// `index.html` where pages end in `.html`, and else a slash.
    Named,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Segments {
    Kept,
    /// `(group)` folders are left out.
    WithoutGroups,
    /// `01-` and its like are taken off.
    WithoutNumbers,
    /// Lower case, with dashes for spaces, and no punctuation but `-`, `_` and these.
    Slugged(&'static str),
}

/// What the front matter's `slug` replaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Slug {
    Path,
    /// It starts from the file's folder, or from the base if it begins with `/`. `id` renames the page.
    Relative,
    /// The last segment, except of a page called `_index`.
    Name,
    /// The name of a post, and nothing on another page.
    Post,
}

#[derive(Clone, Debug)]
pub(super) struct Rules {
    /// From the task's `cwd`.
    pub dir: &'static str,
    pub base: &'static str,
    pub extensions: &'static [&'static str],
    /// The names of a folder's own page. Where a folder has several, the first is the page.
    pub index: &'static [&'static str],
    /// Those names in any case, and the folder's own name too.
    pub loose_index: bool,
    pub suffix: Suffix,
    pub folder_page: FolderPage,
    pub segments: Segments,
    /// What a file's name, and a folder's, starts with where it is not published.
    pub hidden_files: &'static str,
    pub hidden_folders: &'static str,
    pub front_matter: bool,
    pub slug: Slug,
    /// The key of the front matter that gives the whole route.
    pub route_key: Option<&'static str>,
    pub hides_drafts: bool,
    pub requires_front_matter: bool,
    /// The file that lists every page.
    pub contents: Option<&'static str>,
}

pub(super) const PLAIN: Rules = Rules {
    dir: "",
    base: "/",
    extensions: &[""],
    index: &[],
    loose_index: false,
    suffix: Suffix::Bare,
    folder_page: FolderPage::Bare,
    segments: Segments::WithoutGroups,
    hidden_files: "",
    hidden_folders: "",
    front_matter: false,
    slug: Slug::Path,
    route_key: None,
    hides_drafts: false,
    requires_front_matter: false,
    contents: None,
};

const USUAL: Rules = Rules {
    dir: "docs",
    extensions: &[".md", ".mdx"],
    index: &["index"],
    suffix: Suffix::Slash,
    folder_page: FolderPage::Slash,
    segments: Segments::Kept,
    hidden_files: ".",
    hidden_folders: ".",
    ..PLAIN
};

impl Preset {
    pub fn rules(self) -> Rules {
        match self {
            Self::Fumadocs => {
                Rules { dir: "content/docs", base: "/docs", extensions: USUAL.extensions, index: USUAL.index, ..PLAIN }
            }
            Self::Docusaurus => Rules {
                base: "/docs",
                index: &["index", "README"],
                loose_index: true,
                suffix: Suffix::Bare,
                segments: Segments::WithoutNumbers,
                hidden_files: "._",
                hidden_folders: "._",
                front_matter: true,
                slug: Slug::Relative,
                ..USUAL
            },
            Self::Starlight => Rules {
                dir: "src/content/docs",
                extensions: &[".md", ".mdx", ".markdown", ".mdoc"],
                segments: Segments::Slugged(""),
                hidden_files: "._",
                front_matter: true,
                ..USUAL
            },
            Self::Vitepress => {
                Rules { extensions: &[".md"], suffix: Suffix::Html, hidden_files: ".[", hidden_folders: ".[", ..USUAL }
            }
            Self::Mkdocs => Rules {
                extensions: &[".md", ".markdown", ".mdown", ".mkdn", ".mkd"],
                index: &["index", "README"],
                ..USUAL
            },
            Self::Hugo => Rules {
                dir: "content",
                extensions: &[".md", ".markdown", ".html", ".adoc", ".org", ".rst"],
                index: &["_index", "index"],
                segments: Segments::Slugged(".+~@"),
                front_matter: true,
                slug: Slug::Name,
                route_key: Some("url"),
                hides_drafts: true,
                ..USUAL
            },
            Self::Mdbook => Rules {
                dir: "src",
                extensions: &[".md"],
                index: &["index", "README"],
                suffix: Suffix::Html,
                folder_page: FolderPage::Named,
                contents: Some("SUMMARY.md"),
                ..USUAL
            },
            Self::Sphinx => Rules {
                extensions: &[".rst", ".md", ".ipynb"],
                suffix: Suffix::Html,
                folder_page: FolderPage::Named,
                hidden_folders: "._",
                ..USUAL
            },
            Self::Jekyll => Rules {
                dir: "",
                extensions: &[".md", ".markdown", ".html"],
                suffix: Suffix::Html,
                hidden_files: "_.#~",
                hidden_folders: "_.#~",
                front_matter: true,
                slug: Slug::Post,
                route_key: Some("permalink"),
                requires_front_matter: true,
                ..USUAL
            },
        }
    }
}
