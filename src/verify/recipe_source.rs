//! Which recipe applies: the operator's, else a trusted head's, else the base branch's.

use std::path::Path;

use crate::base::document::{self, Document};
use crate::base::{Error, Result, disk, text};
use crate::bundle::Revision;
use crate::git::Mirror;
use crate::recipe::{FILE_NAME, Recipe};

pub(super) struct Found {
    pub recipe: Recipe,
    /// The commit that a Dockerfile of this recipe is read from.
    pub commit: String,
    /// Why it is not the head's, where the operator would not expect that.
    pub notice: Option<String>,
}

pub(super) async fn find(mirror: &Mirror, revision: &Revision, trusted: bool, own: Option<&Path>) -> Result<Found> {
    let Revision { head, base, base_tip, .. } = revision;
    if let Some(path) = own {
        let commit = if trusted { head } else { base_tip }.clone();
        return Ok(Found { recipe: from_file(path)?, commit, notice: None });
    }
    if trusted && let Some(recipe) = from_commit(mirror, head).await? {
        return Ok(Found { recipe, commit: head.clone(), notice: None });
    }
    if let Some(recipe) = from_commit(mirror, base_tip).await.map_err(|error| error.context(format!("on {base}")))? {
        let notice = trusted.then(|| format!("the PR's head has no {FILE_NAME}, so this uses the one on {base}"));
        return Ok(Found { recipe, commit: base_tip.clone(), notice });
    }
    Err(match mirror.read_file(head, FILE_NAME, 0).await? {
        Some(_) => {
            Error::usage(format!("no recipe: {base} has no {FILE_NAME}, and an untrusted PR cannot bring its own"))
                .hint(format!("read the PR and pass --trust {head}, or give a recipe with --recipe FILE"))
        }
        None => {
            Error::usage(format!("no recipe in this repo: neither {} nor {base} has a {FILE_NAME}", text::short(head)))
                .hint("`jverify init --private` makes one of your own, and `jverify init` one to commit; --recipe FILE gives any, and `jverify shell` needs none")
        }
    })
}

pub(super) fn from_file(path: &Path) -> Result<Recipe> {
    let name = path.display().to_string();
    let hint = "give --recipe a TOML file, or '' to go back to the repository's";
    // It is read again by each later command, and a FIFO would hang them.
    if !path.is_file() {
        return Err(Error::usage(format!("the recipe {name} is not a file")).hint(hint));
    }
    let bytes =
        disk::read_at_most(path, document::SIZE_LIMIT).map_err(|error| Error::usage(error.to_string()).hint(hint))?;
    Recipe::parse(&name, &bytes.ok_or_else(|| Document::too_large(&name))?)
}

async fn from_commit(mirror: &Mirror, commit: &str) -> Result<Option<Recipe>> {
    match mirror.read_file(commit, FILE_NAME, document::SIZE_LIMIT).await? {
        Some((size, _)) if size > document::SIZE_LIMIT => Err(Document::too_large(FILE_NAME)),
        file => file.map(|(_, bytes)| Recipe::parse(FILE_NAME, &bytes)).transpose(),
    }
}
