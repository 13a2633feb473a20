//! The temporary folder of one benchmark, under `TMPDIR`.

use std::path::{Path, PathBuf};

use super::Result;
use super::process::{docker, succeed, tidy};

pub struct Scratch {
    root: PathBuf,
    image: String,
    _folder: tempfile::TempDir,
}

impl Scratch {
    /// `image` must be on the engine already, so that no sample includes a pull.
    pub fn new(image: &str) -> Result<Self> {
        succeed(&mut docker(["image", "inspect", image]))
            .map_err(|error| format!("{error}\npull or build {image} first; `scripts/images` makes the test images"))?;
        let folder = tempfile::Builder::new().prefix("jverify-bench-").tempdir()?;
        Ok(Self { root: folder.path().canonicalize()?, image: image.into(), _folder: folder })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A new, empty folder.
    pub fn folder(&self, label: &str) -> Result<PathBuf> {
        Ok(tempfile::Builder::new().prefix(&format!("{label}-")).tempdir_in(&self.root)?.keep())
    }

    /// Peers build as the image's user, so it may take a container to remove their files.
    pub fn remove(&self, folder: &Path) {
        if std::fs::remove_dir_all(folder).is_err() && folder.exists() {
            let volume = format!("--volume={}:/leftovers", folder.display());
            let mut remove = docker(["run", "--rm", "--user=0", "--entrypoint=sh", &volume, &self.image]);
            tidy(remove.args(["-c", "cd /leftovers && rm -rf ./* ./.[!.]*"]));
            let _ = std::fs::remove_dir(folder);
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.remove(&self.root);
    }
}
