//! Images from Dockerfiles. The docker CLI builds them: it brings BuildKit, ignore files and credentials.

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;
use std::process::Stdio;

use bollard::query_parameters::RemoveImageOptions;
use futures::{Stream, StreamExt, stream};
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

use super::engine::found;
use super::{Engine, Image};
use crate::base::disk::{self, Lock};
use crate::base::{Error, Narrator, Result, digest};

pub const DEFAULT_DOCKERFILE: &str = include_str!("../../images/default/Dockerfile");

const REPOSITORY: &str = "jverify-built";

pub struct Build<'a> {
    /// What to call the image in front of the operator.
    pub name: &'a str,
    pub dockerfile: &'a [u8],
    /// Changes whenever the content of the context does.
    pub context_digest: &'a str,
    pub arguments: &'a BTreeMap<String, String>,
}

impl Engine {
    /// The image of `build`, built unless that very content was built before.
    /// `fill` is then given an empty folder, and writes the context into it.
    pub async fn built_image(
        &self,
        build: &Build<'_>,
        fill: impl AsyncFnOnce(&Path) -> Result<()>,
        narrator: &Narrator,
    ) -> Result<Image> {
        let arguments: Vec<_> =
            build.arguments.iter().map(|(name, value)| format!("--build-arg={name}={value}")).collect();
        let content = digest::of([build.dockerfile, build.context_digest.as_bytes(), arguments.join("\0").as_bytes()]);
        let tag = format!("{REPOSITORY}:{content}");
        let existing = async || {
            Ok::<_, Error>(self.local_image(&tag).await?.map(|image| Image { name: build.name.into(), ..image }))
        };
        if let Some(image) = existing().await? {
            return Ok(image);
        }
        narrator
            .notable_step(format!("building the image from {}", build.name), async {
                // The lock's file also records that this home built the image.
                let _lock = Lock::exclusive(&self.folder.join("built").join(&content)).await?;
                if existing().await?.is_none() {
                    let scratch = tempfile::tempdir_in(&self.folder)?;
                    let context = scratch.path().join("context");
                    fs_err::create_dir(&context)?;
                    fill(&context).await?;
                    fs_err::write(scratch.path().join("Dockerfile"), build.dockerfile)?;
                    self.docker_build(build.name, &tag, &arguments, scratch.path(), narrator).await?;
                }
                existing()
                    .await?
                    .ok_or_else(|| Error::no_verdict("the image was built, but the engine does not have it"))
            })
            .await
    }

    async fn docker_build(
        &self,
        name: &str,
        tag: &str,
        arguments: &[String],
        scratch: &Path,
        narrator: &Narrator,
    ) -> Result<()> {
        tracing::debug!("docker build --tag {tag}");
        let mut command = tokio::process::Command::new("docker");
        command
            .args(["build", "--force-rm", "--tag", tag])
            .args(arguments)
            .arg("--file")
            .arg(scratch.join("Dockerfile"));
        command.arg(scratch.join("context")).env("DOCKER_HOST", &self.endpoint).env_remove("DOCKER_CONTEXT");
        command.env("BUILDX_BUILDER", "default").env("BUILDKIT_PROGRESS", "plain");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        let mut child = command.spawn().map_err(|error| {
            Error::no_verdict(format!("cannot run `docker build`: {error}"))
                .hint("install the docker CLI, or name an image with --image")
        })?;
        let mut output = stream::select(lines(child.stdout.take()), lines(child.stderr.take()));
        let mut last = VecDeque::new();
        while let Some(line) = output.next().await {
            tracing::debug!("{line}");
            narrator.progress(&line);
            last.push_back(line);
            last.drain(..last.len().saturating_sub(12));
        }
        if child.wait().await?.success() {
            return Ok(());
        }
        Err(Error::no_verdict(format!("the image from {name} could not be built"))
            .detail(Vec::from(last).join("\n"))
            .hint("name a ready image with --image, or another base under [build_args] in the settings"))
    }

    /// Removes the images that this home built and no container uses, and what is known of any image.
    pub async fn remove_built_images(&self) -> Result<()> {
        for record in disk::children(&self.folder.join("built"))? {
            let Some(_lock) = Lock::try_exclusive(&record)? else { continue };
            let tag = format!("{REPOSITORY}:{}", record.file_name().unwrap_or_default().display());
            if found(self.docker.remove_image(&tag, None::<RemoveImageOptions>, None).await).is_ok() {
                disk::remove(&record)?;
            }
        }
        Ok(disk::remove(&self.image_facts())?)
    }
}

fn lines(output: Option<impl AsyncRead + Unpin>) -> impl Stream<Item = String> + Unpin {
    Box::pin(stream::unfold(output.map(|output| BufReader::new(output).split(b'\n')), |mut lines| async {
        let line = lines.as_mut()?.next_segment().await.ok()??;
        Some((console::strip_ansi_codes(&String::from_utf8_lossy(&line)).trim().to_owned(), lines))
    }))
}
