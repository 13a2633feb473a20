//! The known ways in which an incremental build passes what a cold one fails, and the mend for each.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use crate::base::{Result, disk};
use crate::git::{Fate, Tree};

/// How the files that a build saw differ from those that the next will see.
pub(super) struct Change<'a> {
    new: &'a Tree,
    fates: &'a BTreeMap<PathBuf, Fate>,
    paths: Vec<&'a Path>,
}

impl<'a> Change<'a> {
    /// `edited` are the paths at which the old checkout differed from its own head.
    pub fn new(new: &'a Tree, fates: &'a BTreeMap<PathBuf, Fate>, edited: &[&'a Path]) -> Self {
        let mut paths: Vec<_> = fates.keys().map(PathBuf::as_path).chain(edited.iter().copied()).collect();
        paths.sort_unstable();
        Self { new, fates, paths }
    }

    fn was_tracked(&self, path: &Path) -> bool {
        self.fates.get(path).map_or_else(|| self.new.contains(path), |fate| *fate != Fate::Added)
    }

    /// Each of its paths, with the folders above it.
    pub fn folders(&self) -> HashSet<&'a Path> {
        self.paths.iter().flat_map(|path| path.ancestors()).collect()
    }

    /// make and its kin still link a deleted source's object, and don't rebuild for new flags.
    pub fn spoils_listed_caches(&self) -> Option<String> {
        self.paths.iter().find_map(|path| match self.new.contains(path) {
            false if self.was_tracked(path) || is_source(path) => Some(format!("{} was deleted", path.display())),
            false => None,
            true => is_build_file(path).then(|| format!("{} changed", path.display())),
        })
    }

    /// Whether files that did not change may now mean something else, so that all must look new.
    pub fn touches_everything(&self) -> bool {
        // A build tool takes a link's time from its target, which may be an old file.
        let is_link =
            |path: &Path| self.new.get(path).is_some_and(|entry| entry.is_symlink() && self.was_tracked(path));
        // Attributes decide how each file is written, and cargo does not notice a new clippy.toml.
        let governs =
            |path: &Path| [".gitattributes", "clippy.toml", ".clippy.toml"].iter().any(|name| path.ends_with(name));
        self.paths.iter().any(|path| is_link(path) || governs(path))
    }

    /// Files that must look new: rustc refuses `a.rs` beside `a/mod.rs`, but cargo watches only the one it read.
    pub fn twins(&self) -> Vec<PathBuf> {
        let added =
            self.paths.iter().filter(|path| !self.was_tracked(path) && path.extension().is_some_and(|it| it == "rs"));
        let twin = |path: &Path| match path.parent().filter(|_| path.ends_with("mod.rs")) {
            Some(folder) => folder.with_added_extension("rs"),
            None => path.with_extension("").join("mod.rs"),
        };
        added.map(|path| twin(path)).filter(|twin| self.was_tracked(twin)).collect()
    }
}

/// Of the files that the operator added, these may have been compiled. Their notes were not.
fn is_source(path: &Path) -> bool {
    const EXTENSIONS: &str =
        "c cc cpp cxx h hh hpp m mm s asm cu f f90 d zig ml hs erl java kt scala cs swift ts proto y l";
    path.extension().is_some_and(|own| EXTENSIONS.split(' ').any(|extension| own.eq_ignore_ascii_case(extension)))
        || is_build_file(path)
}

fn is_build_file(path: &Path) -> bool {
    const NAMES: [&str; 23] = [
        "cmakelists.txt",
        "cmakepresets.json",
        "meson.build",
        "meson.options",
        "meson_options.txt",
        "configure",
        "configure.ac",
        "sconstruct",
        "sconscript",
        "kbuild",
        "kconfig",
        "justfile",
        "rakefile",
        "build.sh",
        "build.xml",
        "pom.xml",
        "setup.py",
        "setup.cfg",
        "pyproject.toml",
        "uv.lock",
        "poetry.lock",
        "package.json",
        crate::recipe::FILE_NAME,
    ];
    const ENDINGS: [&str; 8] = [".mk", ".mak", ".make", ".am", ".cmake", ".ninja", ".gradle", ".gradle.kts"];
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    NAMES.contains(&name.as_str())
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
        || name.contains("makefile")
        || path.to_string_lossy().contains("requirements") && name.ends_with(".txt")
}

/// Makes cargo run the build scripts of the checkout's own packages again, into an empty `OUT_DIR`. Else a file
/// that a script no longer writes would stay, and so would the commit that it once baked in.
pub(super) fn forget_build_scripts(root: &Path, files: &Tree, caches: &[PathBuf]) -> Result<()> {
    let mut profiles = Vec::new();
    caches
        .iter()
        .filter(|cache| !cache.ends_with("node_modules"))
        .for_each(|cache| find_profiles(cache, 4, &mut profiles));
    if profiles.is_empty() {
        return Ok(());
    }
    let packages = own_packages(root, files);
    for profile in profiles {
        let Some(builds) = disk::real_folder(&profile, Path::new("build")) else { continue };
        for unit in disk::children(&builds)?.iter().filter(|unit| !unit.is_symlink()) {
            let name = unit.file_name().unwrap_or_default().to_string_lossy();
            let is_own = name.rsplit_once('-').is_some_and(|(package, _)| packages.contains(package));
            // The other unit of a package is the compiled script, which cargo tracks well.
            let is_output = is_own && ["out", "output"].iter().any(|part| unit.join(part).symlink_metadata().is_ok());
            // A newer layout has one folder for all of a package.
            if is_output || packages.contains(name.as_ref()) {
                disk::remove(unit)?;
                disk::real_folder(&profile, &Path::new(".fingerprint").join(name.as_ref()))
                    .map_or(Ok(()), |it| disk::remove(&it))?;
            }
        }
    }
    Ok(())
}

/// Folders such as `target/debug` and `target/TRIPLE/release`, which cargo marks with its lock file.
fn find_profiles(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) {
    if [".cargo-lock", ".cargo-build-lock"].iter().any(|lock| folder.join(lock).symlink_metadata().is_ok()) {
        found.push(folder.into());
    } else if depth > 0 && !super::tool_homes::is_tool_home(folder) {
        let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        folders.for_each(|entry| find_profiles(&entry.path(), depth - 1, found));
    }
}

fn own_packages(root: &Path, files: &Tree) -> HashSet<String> {
    let is_vendored = |manifest: &Path| files.contains(&manifest.with_file_name(".cargo-checksum.json"));
    let manifests = files.named("Cargo.toml").filter(|(path, entry)| !entry.is_symlink() && !is_vendored(path));
    let name = |manifest: &Path| {
        let bytes = disk::read_at_most(&root.join(manifest), 10 << 20).ok()??;
        let manifest: toml::Table = encoding_rs::UTF_8.decode(&bytes).0.parse().ok()?;
        Some(manifest.get("package")?.get("name")?.as_str()?.to_owned())
    };
    manifests.filter_map(|(path, _)| name(path)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::Entry;

    /// Each file is `path=content`, or `path>target` for a link.
    fn tree(files: &str) -> Tree {
        let entry = |file| {
            let (path, id) = str::split_once(file, ['=', '>']).unwrap();
            (path, Entry { mode: if file.contains('>') { 0o120_000 } else { 0o100_644 }, id })
        };
        files.split_whitespace().map(entry).collect()
    }

    fn judge<T>(old: &str, new: &str, edited: &[&str], ask: impl Fn(&Change) -> T) -> T {
        let (old, new) = (tree(old), tree(new));
        let fate = |path: &Path| match (old.get(path), new.get(path)) {
            (None, _) => Some((path.into(), Fate::Added)),
            (old, new) => (old != new).then(|| (path.into(), Fate::Altered)),
        };
        let fates = old.paths().chain(new.paths()).filter_map(fate).collect();
        ask(&Change::new(&new, &fates, &edited.iter().map(Path::new).collect::<Vec<_>>()))
    }

    #[test]
    fn a_deletion_or_a_build_file_spoils_listed_caches() {
        let spoils = |new: &str, edited: &[&str]| {
            judge("a.c=1 b.c=1 sub/rules.mk=1", new, edited, |change| change.spoils_listed_caches())
        };
        assert_eq!(spoils("a.c=2 b.c=1 c.c=1 sub/rules.mk=1", &["b.c", "notes.txt"]), None);
        for list in ["uv.lock", "requirements/dev.txt", "test-requirements.txt"] {
            assert_eq!(
                spoils(&format!("a.c=1 b.c=1 sub/rules.mk=1 {list}=1"), &[]).unwrap(),
                format!("{list} changed")
            );
        }
        assert_eq!(spoils("a.c=1 sub/rules.mk=1", &[]).unwrap(), "b.c was deleted");
        assert_eq!(spoils("a.c=1 b.c=1 sub/rules.mk=2", &[]).unwrap(), "sub/rules.mk changed");
        assert_eq!(spoils("a.c=1 b.c=1 sub/rules.mk=1", &["mine.c"]).unwrap(), "mine.c was deleted");
    }

    #[test]
    fn a_link_that_points_elsewhere_touches_everything() {
        let touches_everything = |new| judge("a=1 b=1 link>a", new, &[], |change| change.touches_everything());
        assert!(touches_everything("a=1 b=1 link>b"));
        assert!(!touches_everything("a=2 b=1 link>a new>b"));
    }

    #[test]
    fn a_new_module_file_touches_its_twin() {
        let (old, new) = ("s/a.rs=1 s/b/mod.rs=1", "s/a.rs=1 s/a/mod.rs=1 s/b.rs=1 s/b/mod.rs=1 s/c.rs=1");
        assert_eq!(judge(old, new, &[], |change| change.twins()), [Path::new("s/a.rs"), Path::new("s/b/mod.rs")]);
    }
}
