//! The `serve` table of a task that is a server.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

use super::routes::RouteFrom;
use super::{Globs, Route};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Serve {
    pub ready: ReadyUrl,
    pub route_from: Option<RouteFrom>,
    #[serde(default)]
    open: Generated,
}

/// Pages that are made from other files, each with the glob of those.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(try_from = "BTreeMap<String, Route>")]
#[schemars(with = "BTreeMap<String, Route>")]
struct Generated(Vec<(Globs, Route)>);

impl TryFrom<BTreeMap<String, Route>> for Generated {
    type Error = String;

    fn try_from(written: BTreeMap<String, Route>) -> Result<Self, String> {
        written.into_iter().map(|(glob, route)| Ok((vec![glob].try_into()?, route))).collect::<Result<_, _>>().map(Self)
    }
}

impl Serve {
    /// Whether `file` goes into the pages that this server shows.
    pub fn claims(&self, file: &Path) -> bool {
        self.route_from.as_ref().is_some_and(|routes| file.starts_with(routes.dir.as_path()))
            || !self.generated_from(file).is_empty()
    }

    pub fn generated_from(&self, file: &Path) -> Vec<Route> {
        self.open.0.iter().filter(|(globs, _)| globs.matches(file)).map(|(_, route)| route.clone()).collect()
    }
}

/// Where a server answers, on the container's own loopback.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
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
