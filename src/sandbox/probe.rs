//! Questions that a container answers without ever being started.

use std::io::Read;

use bollard::models::{ContainerCreateBody, HostConfig};
use bollard::query_parameters::{DownloadFromContainerOptions, ListImagesOptions};
use futures::TryStreamExt;

use super::account::is_rootless;
use super::engine::{elsewhere, failed, found};
use super::{Engine, Image, Mount};
use crate::base::{Result, digest, disk};
use crate::settings::Limits;

impl Engine {
    /// Its version, address and kind, in a few words.
    pub async fn description(&self) -> Result<String> {
        let info = self.info().await?;
        let rootless = if is_rootless(&info) { ", rootless" } else { "" };
        Ok(format!("version {} at {}{rootless}", info.server_version.unwrap_or_default(), self.endpoint))
    }

    /// Checks that a container would see a file of jverify's home. False where there is no image to try that with.
    pub async fn check_mounts(&self, limits: &Limits) -> Result<bool> {
        let images = self.docker.list_images(None::<ListImagesOptions>).await.map_err(failed("list images"))?;
        let Some(smallest) = images.into_iter().min_by_key(|image| image.size) else { return Ok(false) };
        let Some(image) = self.local_image(&smallest.id).await? else { return Ok(false) };
        let (_starting, token) = (self.starting().await?, digest::random(16));
        let folder = tempfile::tempdir_in(&self.folder)?;
        disk::write(&folder.path().join("token"), &token)?;
        let mounts = [Mount::read_only(folder.path().into(), "/jverify")];
        let config = self.mounted(&self.info().await?, mounts.iter(), &image, limits);
        match self.read_from_image(&image, Some(config), ["/jverify/token"]).await {
            Ok([seen]) if seen == token => Ok(true),
            Err(error) if !error.detail.as_ref().is_some_and(|it| it.contains("source path")) => Err(error),
            _ => Err(elsewhere(&self.endpoint)),
        }
    }

    /// Each file's text, which is empty where there is none.
    pub(super) async fn read_from_image<const N: usize>(
        &self,
        image: &Image,
        host_config: Option<HostConfig>,
        paths: [&str; N],
    ) -> Result<[String; N]> {
        let body = ContainerCreateBody {
            image: Some(image.id.clone()),
            entrypoint: Some(vec!["never-started".into()]),
            labels: Some(self.labels()),
            network_disabled: Some(true),
            host_config,
            ..Default::default()
        };
        let probe = self.docker.create_container(None, body).await.map_err(failed("read the image"))?.id;
        let texts = futures::future::try_join_all(paths.map(|path| self.read_text(&probe, path))).await;
        self.remove_by_id(&probe).await?;
        Ok(texts?.try_into().expect("there is one for each path"))
    }

    async fn read_text(&self, container: &str, path: &str) -> Result<String> {
        let download =
            self.docker.download_from_container(container, Some(DownloadFromContainerOptions { path: path.into() }));
        let chunks =
            found(download.try_collect::<Vec<_>>().await).map_err(failed(format!("read the image's {path}")))?;
        let mut content = Vec::new();
        if let Some(entry) = tar::Archive::new(chunks.unwrap_or_default().concat().as_slice()).entries()?.next() {
            entry?.read_to_end(&mut content)?;
        }
        Ok(String::from_utf8_lossy(&content).into())
    }
}
