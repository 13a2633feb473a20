//! What the operator says of the network fence.

use serde::Deserialize;

#[derive(Clone, Debug)]
pub struct Fence {
    pub allowed: Vec<AllowedHost>,
    /// A ready image for its helper, or else what to build one from.
    pub image: Option<String>,
    pub base: Option<String>,
}

impl Fence {
    /// The build argument that gives `base`.
    pub const BASE: &str = "FENCE_BASE";
}

/// A name, an address or a range, with or without a port.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct AllowedHost {
    pub name: String,
    pub prefix: u8,
    pub port: Option<u16>,
}

impl TryFrom<String> for AllowedHost {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let read = || {
            let (range, port) = text.split_once(':').map_or((text.as_str(), None), |(range, port)| (range, Some(port)));
            let (name, prefix) = range.split_once('/').unwrap_or((range, "32"));
            let is_plain = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
            let (prefix, port) = (prefix.parse().ok()?, port.map(str::parse).transpose().ok()?);
            (is_plain && prefix <= 32).then(|| Self { name: name.into(), prefix, port })
        };
        read().ok_or_else(|| format!("`{text}` is not a host such as mirror.example, 10.1.2.3:443 or 10.1.0.0/16"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_may_have_a_prefix_and_a_port_and_nothing_else() {
        let read = |text: &str| AllowedHost::try_from(text.to_owned()).ok().map(|it| (it.name, it.prefix, it.port));
        assert_eq!(read("mirror.example"), Some(("mirror.example".into(), 32, None)));
        assert_eq!(read("10.1.0.0/16:443"), Some(("10.1.0.0".into(), 16, Some(443))));
        for wrong in ["", "https://mirror.example", "*.example", "a/33", "a:70000", "a accept", "::1"] {
            assert_eq!(read(wrong), None, "{wrong}");
        }
    }
}
