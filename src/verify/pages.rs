//! The pages of a docs site that a pull request added, changed or removed.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::Serialize;

use super::inspect::Inspection;
use crate::base::Result;
use crate::git::{Mirror, Tree};
use crate::recipe::{Route, Serve, Site};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PageChange {
    Added,
    Changed,
    Removed,
}

#[derive(Default)]
pub(super) struct ChangedPages {
    pub pages: Vec<(Route, PageChange)>,
    /// Changed files of the site that are no page: partials, images, navigation and drafts.
    pub others: Vec<String>,
}

/// A commit's files, with the text of those that routes depend on.
struct Snapshot {
    tree: Tree,
    texts: HashMap<PathBuf, String>,
    today: String,
}

impl Site for Snapshot {
    fn has(&self, file: &Path) -> bool {
        self.tree.contains(file)
    }

    fn text(&self, file: &Path) -> &str {
        self.texts.get(file).map_or("", String::as_str)
    }

    fn today(&self) -> &str {
        &self.today[..10]
    }
}

impl Snapshot {
    async fn of(mirror: &Mirror, commit: &str, wanted: &BTreeSet<PathBuf>) -> Result<Self> {
        let tree = mirror.tree(commit).await?;
        let blobs =
            wanted.iter().filter_map(|file| Some((file.clone(), tree.get(file).filter(|it| !it.is_submodule())?.id)));
        let (files, ids): (Vec<_>, Vec<_>) = blobs.unzip();
        let texts = mirror.blobs(&ids).await?.into_iter().map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.into_owned());
        let texts = files.into_iter().zip(texts).collect();
        Ok(Self { tree, texts, today: humantime::format_rfc3339(SystemTime::now()).to_string() })
    }
}

/// They are read from git objects, never from the checkout.
pub(super) async fn changed(mirror: &Mirror, inspection: &Inspection, serve: &Serve) -> Result<ChangedPages> {
    let files: Vec<_> = inspection.changes.files.iter().filter(|file| serve.claims(file)).collect();
    let revision = &inspection.pull;
    let Some(fork_point) = revision.fork_point.as_ref().filter(|_| !files.is_empty()) else {
        return Ok(ChangedPages::default());
    };
    let wanted = serve.route_from.iter().flat_map(|routes| files.iter().flat_map(|file| routes.reads(file))).collect();
    let (old, new) =
        tokio::try_join!(Snapshot::of(mirror, fork_point, &wanted), Snapshot::of(mirror, &revision.head, &wanted))?;

    let mut found = ChangedPages::default();
    let mut positions = HashMap::new();
    let mut add = |route: Route, change: PageChange| {
        let at = *positions.entry(route.as_str().to_owned()).or_insert(found.pages.len());
        match found.pages.get_mut(at) {
            // A file that moved without its route is one page, changed.
            Some((_, known)) if *known != change => *known = PageChange::Changed,
            Some(_) => {}
            None => found.pages.push((route, change)),
        }
    };
    for file in files {
        let route = |site: &Snapshot| serve.route_from.as_ref().filter(|_| site.has(file))?.route(file, site);
        let (before, after, generated) = (route(&old), route(&new), serve.generated_from(file));
        if before.is_none() && after.is_none() && generated.is_empty() {
            found.others.push(file.to_string_lossy().into());
        }
        before.into_iter().for_each(|route| add(route, PageChange::Removed));
        after.into_iter().for_each(|route| add(route, PageChange::Added));
        generated.into_iter().for_each(|route| add(route, PageChange::Changed));
    }
    Ok(found)
}
