//! Images by name: the local one, else a pulled one.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use bollard::auth::DockerCredentials;
use bollard::query_parameters::{CreateImageOptions, InspectImageOptions};
use docker_credential::DockerCredential;
use futures::TryStreamExt;

use super::Engine;
use super::engine::{failed, found, status};
use crate::base::{Error, Narrator, Result, text};

const CREDENTIAL_HELPER_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub struct Image {
    pub id: String,
    /// What to call it in front of the operator.
    pub name: String,
    pub env: BTreeMap<String, String>,
    pub(super) volumes: Vec<String>,
    pub(super) starts_as_root: bool,
}

impl Engine {
    pub async fn local_image(&self, name: &str) -> Result<Option<Image>> {
        let wrong = || {
            Error::usage(format!("`{name}` is not an image's name")).hint("name one such as `rust:1`, in lower case")
        };
        if !name.starts_with(char::is_alphanumeric) || name.contains("..") || name.contains(char::is_whitespace) {
            return Err(wrong());
        }
        let image = match found(self.docker.inspect_image(name, None::<InspectImageOptions>).await) {
            Err(error) if status(&error) == Some(400) => return Err(wrong()),
            image => image.map_err(failed(format!("inspect image {name}")))?,
        };
        Ok(image.map(|image| {
            let config = image.config.unwrap_or_default();
            let (env, user) = (config.env.unwrap_or_default(), config.user.unwrap_or_default());
            let env =
                env.iter().filter_map(|entry| entry.split_once('=')).map(|(name, value)| (name.into(), value.into()));
            Image {
                id: image.id.unwrap_or_default(),
                name: name.into(),
                env: env.collect(),
                volumes: config.volumes.unwrap_or_default(),
                starts_as_root: matches!(user.split(':').next(), Some("" | "0" | "root")),
            }
        }))
    }

    pub async fn image(&self, name: &str, narrator: &Narrator) -> Result<Image> {
        if let Some(image) = self.local_image(name).await? {
            return Ok(image);
        }
        let missing = || {
            Error::no_verdict(format!("image {name} is not on this machine, and could not be pulled"))
                .hint("check its name, `docker login` for a private one, or choose another with --image")
        };
        let pulled = narrator.notable_step(format!("pulling {name}"), self.pull(name, narrator)).await;
        pulled.map_err(|error| missing().detail(error.detail.unwrap_or_default()))?;
        self.local_image(name).await?.ok_or_else(missing)
    }

    async fn pull(&self, name: &str, narrator: &Narrator) -> Result<()> {
        // With no tag, the engine would pull every one.
        let is_pinned = name.rsplit('/').next().is_some_and(|last| last.contains([':', '@']));
        let options = CreateImageOptions {
            from_image: Some(name.into()),
            tag: (!is_pinned).then(|| "latest".into()),
            ..Default::default()
        };
        let mut updates = self.docker.create_image(Some(options), None, credentials(registry(name)).await);
        let mut layers = HashMap::new();
        while let Some(update) = updates.try_next().await.map_err(failed("pull"))? {
            let (Some(layer), Some(status)) = (update.id, update.status) else { continue };
            match update.progress_detail.and_then(|detail| detail.current.zip(detail.total)) {
                Some(progress) if status == "Downloading" => {
                    layers.insert(layer, progress);
                    let sum = |part: fn(&(i64, i64)) -> i64| {
                        text::size(layers.values().map(part).sum::<i64>().unsigned_abs())
                    };
                    narrator.progress(format!("{} of {}", sum(|layer| layer.0), sum(|layer| layer.1)));
                }
                _ => narrator.progress(format!("{layer}: {status}")),
            }
        }
        Ok(())
    }
}

/// The name under which credentials for `image` are stored.
fn registry(image: &str) -> &str {
    match image.split_once('/') {
        Some((host, _)) if (host.contains(['.', ':']) || host == "localhost") && !host.ends_with("docker.io") => host,
        _ => "https://index.docker.io/v1/",
    }
}

/// With none stored, or a helper that fails, the pull is anonymous.
async fn credentials(registry: &str) -> Option<DockerCredentials> {
    let server = registry.to_owned();
    let lookup = tokio::task::spawn_blocking(move || docker_credential::get_credential(&server).ok());
    let base = DockerCredentials { serveraddress: Some(registry.into()), ..Default::default() };
    Some(match tokio::time::timeout(CREDENTIAL_HELPER_TIMEOUT, lookup).await.ok()?.ok()?? {
        DockerCredential::IdentityToken(token) => DockerCredentials { identitytoken: Some(token), ..base },
        DockerCredential::UsernamePassword(name, password) => {
            DockerCredentials { username: Some(name), password: Some(password), ..base }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::registry;

    #[test]
    fn credentials_are_those_of_the_images_own_registry() {
        assert_eq!(registry("localhost:5000/a/b:1"), "localhost:5000");
        assert_eq!(registry("images.example.com/a"), "images.example.com");
        assert_eq!(registry("rust:1.95"), registry("acme/tools"));
    }
}
