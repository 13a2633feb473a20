//! A list of globs in which `*` stops at `/` and `!` subtracts, wherever it stands.

use std::path::Path;

use globset::{Candidate, GlobBuilder, GlobSet, GlobSetBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

use super::RelativePath;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<String>")]
#[schemars(with = "Vec<String>")]
pub struct Globs {
    written: Vec<String>,
    included: GlobSet,
    excluded: GlobSet,
}

impl Globs {
    pub(super) fn usual_tests() -> Self {
        static USUAL: std::sync::LazyLock<Globs> = std::sync::LazyLock::new(|| {
            let folders = "**/{test,tests,__tests__,spec,testdata,__snapshots__,snapshots}/**";
            let files = "**/{test_*.*,*_test.*,*_tests.*,*_spec.*,*.test.*,*.spec.*,test.*,tests.*,conftest.py,*Test.java,*Tests.cs}";
            vec![folders.to_owned(), files.to_owned()].try_into().expect("the globs are valid")
        });
        USUAL.clone()
    }

    pub fn matches(&self, file: &Path) -> bool {
        let file = Candidate::new(file);
        self.included.is_match_candidate(&file) && !self.excluded.is_match_candidate(&file)
    }

    pub fn written(&self) -> &[String] {
        &self.written
    }
}

impl TryFrom<Vec<String>> for Globs {
    type Error = String;

    fn try_from(written: Vec<String>) -> Result<Self, String> {
        let (mut included, mut excluded) = (GlobSetBuilder::new(), GlobSetBuilder::new());
        for pattern in &written {
            let (set, pattern) = match pattern.strip_prefix('!') {
                Some(pattern) => (&mut excluded, pattern),
                None => (&mut included, pattern.as_str()),
            };
            let path = RelativePath::try_from(pattern.to_owned())?;
            // Whoever names a folder means the files in it: git lists no folders.
            let may_be_folder = pattern.ends_with('/') || !pattern.contains(['*', '?', '[', '{']);
            let inside = may_be_folder.then(|| if path.is_root() { "**".into() } else { format!("{path}/**") });
            for glob in [Some(path.to_string()), inside].into_iter().flatten() {
                set.add(GlobBuilder::new(&glob).literal_separator(true).build().map_err(|error| error.to_string())?);
            }
        }
        let build = |set: GlobSetBuilder| set.build().map_err(|error| error.to_string());
        Ok(Self { written, included: build(included)?, excluded: build(excluded)? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(patterns: &[&str], file: &str) -> bool {
        Globs::try_from(patterns.iter().map(ToString::to_string).collect::<Vec<_>>()).unwrap().matches(Path::new(file))
    }

    #[test]
    fn a_star_stops_at_a_slash() {
        assert!(matches(&["Cargo.*"], "Cargo.lock"));
        assert!(!matches(&["*.md"], "docs/a.md"));
        assert!(!matches(&["src/*"], "src/a/b.rs"));
        assert!(matches(&["**/*.md"], "a.md"));
    }

    #[test]
    fn a_bang_only_subtracts() {
        assert!(!matches(&["!**/*.md", "src/**"], "src/a.md"));
        assert!(matches(&["!**/*.md", "src/**"], "src/a.rs"));
        assert!(!matches(&["!docs/**"], "src/a.rs"));
    }

    #[test]
    fn a_folder_means_its_files() {
        for pattern in ["src", "src/", "./src/**", "."] {
            assert!(matches(&[pattern], "src/a/b.rs"), "{pattern}");
        }
        assert!(!matches(&["src"], "src2/a.rs"));
    }
}
