//! Writes a first recipe: into the operator's clone, or beside their settings. It never overwrites.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::Context;
use crate::base::document::SIZE_LIMIT;
use crate::base::{Error, Result, disk};
use crate::bundle::{Repository, Slot};
use crate::recipe::{self, FILE_NAME, Project, Recipe};

pub struct Started {
    pub path: PathBuf,
    pub recipe: Recipe,
}

/// The text of the recipe that suits the current clone, and that clone's root.
pub async fn starter(context: &Context) -> Result<(String, PathBuf)> {
    let outside =
        || Error::usage("this folder is not in a clone").hint("go to a clone of the repository, and try again");
    let clone = context.operator_clone().await?.ok_or_else(outside)?;
    let (top, files) = (fs_err::canonicalize(clone.top())?, clone.files().await?);
    let files = files.into_iter().filter_map(|file| file.into_os_string().into_string().ok());
    // The repository may be a stranger's, whose links could lead to the operator's own files.
    let read =
        |file: &str| Some(encoding_rs::UTF_8.decode(&disk::read_beneath(&top, file.as_ref(), SIZE_LIMIT)?.0).0.into());
    Ok((recipe::starter(&Project::new(files.collect(), &read)), top.clone()))
}

/// With `private`, the recipe becomes the operator's own for that repository, and the clone is left as it is.
pub async fn init(context: &Context, private: Option<&Repository>) -> Result<Started> {
    let (text, top) = starter(context).await?;
    let recipe = Recipe::parse(FILE_NAME, text.as_bytes())?;
    let Some(repository) = private else {
        let path = top.join(FILE_NAME);
        return create(&path, &text).map(|()| Started { path, recipe });
    };
    let relative = format!("recipes/{}.toml", repository.key);
    let path = context.settings.resolve(relative.as_ref());
    let own = context.target_in(repository, Slot::Warm).settings.defaults.without_empty().recipe;
    // One that was written here may have been deleted, to get a new one.
    if let Some(own) = own.filter(|own| *own != path || own.exists()) {
        return Err(Error::usage(format!("the settings already give {} a recipe", repository.name()))
            .hint(format!("edit {}; `jverify init --print` shows what a new one would be", own.display())));
    }
    fs_err::create_dir_all(path.parent().unwrap_or(&path))?;
    create(&path, &text)?;
    let name = repository.mirror.remote().public_url();
    let noted = context.settings.set_recipe(|other| context.means(other, repository), &name, &relative);
    noted.inspect_err(|_| drop(std::fs::remove_file(&path))).map(|()| Started { path, recipe })
}

fn create(path: &Path, text: &str) -> Result<()> {
    match fs_err::File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            Err(Error::usage(format!("{} is there already", path.display()))
                .hint("jverify never overwrites a recipe; `jverify init --print` shows what a new one would be"))
        }
        file => Ok(file?.write_all(text.as_bytes()).inspect_err(|_| drop(std::fs::remove_file(path)))?),
    }
}
