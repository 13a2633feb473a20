//! The connection to the engine, and what its failures mean to the operator.

use std::collections::HashMap;
use std::error::Error as _;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bollard::Docker;
use bollard::errors::Error as EngineError;

use crate::base::{Error, Result};

const HOME_LABEL: &str = "jverify.home";
const DEFAULT_ENDPOINT: &str = "unix:///var/run/docker.sock";
const FOLDER: &str = "engine";
const FIRST_ANSWER: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub struct Engine {
    pub(super) docker: Docker,
    pub(super) endpoint: String,
    /// The value of the label that marks what is ours.
    pub(super) home: String,
    /// Where locks, and facts about images, are kept.
    pub(super) folder: PathBuf,
}

impl Engine {
    /// Finds the engine as the docker CLI does, and settles on an API version.
    pub async fn connect(home: &Path) -> Result<Self> {
        let endpoint = bollard::context::resolve_host(DEFAULT_ENDPOINT).map_err(|error| {
            Error::no_verdict(format!("cannot find the Docker engine: {error}"))
                .hint("choose one with `docker context use`")
        })?;
        // bollard, built without TLS, would go on in plain text.
        if !endpoint.starts_with("unix://")
            && std::env::var_os("DOCKER_TLS_VERIFY").is_some_and(|value| !value.is_empty())
        {
            return Err(elsewhere(&endpoint));
        }
        let connect = async { Docker::connect_with_host(&endpoint)?.negotiate_version().await };
        let docker = tokio::time::timeout(FIRST_ANSWER, connect).await.unwrap_or(Err(EngineError::RequestTimeoutError));
        let docker = docker.map_err(|error| unreachable(&endpoint, &error))?;
        Ok(Self { docker, endpoint, home: home.to_string_lossy().into(), folder: home.join(FOLDER) })
    }

    /// Whether a container was ever started for this home.
    pub fn was_used(home: &Path) -> bool {
        home.join(FOLDER).exists()
    }

    pub(super) fn labels(&self) -> HashMap<String, String> {
        HashMap::from([(HOME_LABEL.into(), self.home.clone())])
    }

    pub(super) fn only_ours(&self) -> Option<HashMap<String, Vec<String>>> {
        Some(HashMap::from([("label".into(), vec![format!("{HOME_LABEL}={}", self.home)])]))
    }

    pub(super) fn is_ours(&self, labels: &HashMap<String, String>) -> bool {
        labels.get(HOME_LABEL) == Some(&self.home)
    }
}

/// For `map_err`: the engine failed while jverify tried to do `what`.
pub(super) fn failed(what: impl Into<String>) -> impl FnOnce(EngineError) -> Error {
    move |error| {
        let said = match &error {
            EngineError::DockerResponseServerError { message, .. } => message.clone(),
            EngineError::DockerStreamError { error } => error.clone(),
            _ => cause(&error).map_or_else(|| error.to_string(), ToString::to_string),
        };
        Error::no_verdict(format!("the engine could not {}", what.into()))
            .detail(said)
            .hint("check `docker info`, and try again")
    }
}

pub(super) fn status(error: &EngineError) -> Option<u16> {
    match error {
        EngineError::DockerResponseServerError { status_code, .. } => Some(*status_code),
        _ => None,
    }
}

/// Turns "no such thing" into `None`.
pub(super) fn found<T>(outcome: Result<T, EngineError>) -> Result<Option<T>, EngineError> {
    match outcome {
        Err(error) if status(&error) == Some(404) => Ok(None),
        outcome => outcome.map(Some),
    }
}

pub(super) fn elsewhere(endpoint: &str) -> Error {
    Error::no_verdict(format!("the engine at {endpoint} cannot see this machine's files"))
        .hint("use an engine on this machine, and keep JVERIFY_HOME in a folder that is shared with it")
}

fn cause(error: &EngineError) -> Option<&io::Error> {
    std::iter::successors(error.source(), |error| (*error).source()).find_map(|error| error.downcast_ref())
}

fn unreachable(endpoint: &str, error: &EngineError) -> Error {
    if matches!(error, EngineError::UnsupportedURISchemeError { .. }) {
        return elsewhere(endpoint);
    }
    // A socket in a folder that cannot be entered looks like a missing one.
    let hidden = endpoint.strip_prefix("unix://").and_then(|path| std::fs::metadata(path).err());
    match cause(error).or(hidden.as_ref()) {
        Some(cause) if cause.kind() == io::ErrorKind::PermissionDenied => Error::no_verdict(format!(
            "no permission to use the Docker engine at {endpoint}"
        ))
        .hint("join the socket's group (`sudo usermod -aG docker $USER`) and log in again, or use a rootless engine"),
        cause => Error::no_verdict(format!("no Docker engine answers at {endpoint}"))
            .detail(cause.map_or_else(|| error.to_string(), ToString::to_string))
            .hint("start Docker, or point DOCKER_HOST or `docker context use` at a running engine"),
    }
}
