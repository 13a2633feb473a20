//! The `serve` table of a task that is a server.

use serde::Deserialize;

use super::RelativePath;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Serve {
    pub ready: ReadyUrl,
    pub route_from: Option<RouteFrom>,
}

impl Serve {
    /// Whether `file` is among the pages that this server shows.
    pub fn claims(&self, file: &std::path::Path) -> bool {
        self.route_from.as_ref().is_some_and(|routes| file.starts_with(routes.dir.as_path()))
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RouteFrom {
    pub dir: RelativePath,
    pub strip_suffix: Option<String>,
    pub index: Option<String>,
    pub base: Option<String>,
}

/// Where a server answers, on the container's own loopback.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct ReadyUrl {
    pub port: u16,
    /// The path and query.
    pub target: String,
}

impl TryFrom<String> for ReadyUrl {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let wrong = || format!("`{text}` must be an http URL on localhost, such as http://localhost:3000/");
        let url = url::Url::parse(&text).map_err(|_| wrong())?;
        let local = matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
        match url.port_or_known_default() {
            Some(port @ 1..) if local && url.scheme() == "http" && url.username().is_empty() => {
                Ok(Self { port, target: url[url::Position::BeforePath..url::Position::AfterQuery].into() })
            }
            _ => Err(wrong()),
        }
    }
}
