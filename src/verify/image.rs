//! Which image applies: the operator's, else the recipe's, else the default one.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::Target;
use super::inspect::Inspection;
use crate::base::document::{self, Document};
use crate::base::{Error, Narrator, Result, digest, disk, text};
use crate::recipe::{Container, RelativePath};
use crate::sandbox::dockerfile::Sources;
use crate::sandbox::{Build, DEFAULT_DOCKERFILE, Engine, Image};

pub(super) async fn resolve(
    engine: &Engine,
    target: &Target,
    inspection: &Inspection,
    narrator: &Narrator,
) -> Result<Image> {
    match (&inspection.choices.image, &inspection.recipe.container) {
        (Some(name), _) | (None, Some(Container::Image(name))) => engine.image(name, narrator).await,
        (None, Some(Container::Dockerfile { file, context })) => {
            from_dockerfile(engine, target, &inspection.recipe_commit, file, context.as_ref(), narrator).await
        }
        (None, None) => {
            let (dockerfile, arguments) = (DEFAULT_DOCKERFILE.as_bytes(), &target.settings.build_args);
            let build = Build { name: "images/default", dockerfile, context_digest: "", arguments };
            engine.built_image(&build, async |_| Ok(()), narrator).await
        }
    }
}

async fn from_dockerfile(
    engine: &Engine,
    target: &Target,
    commit: &str,
    file: &RelativePath,
    context: Option<&RelativePath>,
    narrator: &Narrator,
) -> Result<Image> {
    let mirror = &target.bundle.repository.mirror;
    let (found, tree) =
        tokio::try_join!(mirror.read_file(commit, file.as_str(), document::SIZE_LIMIT), mirror.tree(commit))?;
    let dockerfile = match found {
        Some((size, _)) if size > document::SIZE_LIMIT => return Err(Document::too_large(file.as_str())),
        Some((_, bytes)) => bytes,
        None => {
            return Err(Error::usage(format!("the recipe names {file}, which {} does not have", text::short(commit)))
                .hint("correct `dockerfile`, or name an image with --image"));
        }
    };
    let sources = Sources::of(&encoding_rs::UTF_8.decode(&dockerfile).0);
    let files_under =
        |folder: &Path| tree.paths().filter_map(|path| path.strip_prefix(folder).ok()).collect::<Vec<_>>();
    let beside = file.as_path().parent().unwrap_or(Path::new(""));
    let context = match context {
        Some(context) => context.as_path(),
        None if sources.are_among(&files_under(beside)) => beside,
        None => Path::new(""),
    };

    let is_source = sources.matcher();
    // The docker CLI reads the ignore file on the host, where a link could lead anywhere.
    let is_wanted =
        |path: &Path, is_link: bool| if path == Path::new(".dockerignore") { !is_link } else { is_source(path) };
    let wanted = tree
        .iter()
        .filter(|(path, entry)| path.strip_prefix(context).is_ok_and(|path| is_wanted(path, entry.is_symlink())));
    let mut wanted: Vec<_> = wanted.collect();
    wanted.sort_by_key(|(path, _)| *path);
    let described = wanted
        .iter()
        .map(|(path, entry)| [path.as_os_str().as_bytes(), entry.id.as_bytes(), &entry.mode.to_le_bytes()].concat());
    let context_digest = &digest::of(described.chain([context.as_os_str().as_bytes().to_vec()]));

    let fill = async |folder: &Path| {
        let whole = folder.with_extension("whole");
        fs_err::create_dir(&whole)?;
        mirror.export(commit, &wanted.iter().map(|(path, _)| *path).collect::<Vec<_>>(), &whole).await?;
        disk::real_folder(&whole, context).map_or(Ok(()), |exported| Ok(fs_err::rename(exported, folder)?))
    };
    let build =
        Build { name: file.as_str(), dockerfile: &dockerfile, context_digest, arguments: &target.settings.build_args };
    engine.built_image(&build, fill, narrator).await
}
