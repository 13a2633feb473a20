//! jverify's own JSON files. Each carries the version of its format.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::base::{Error, Result};

pub trait Stored: Serialize + DeserializeOwned {
    const VERSION: u32;
}

#[derive(Serialize)]
struct Versioned<'a, T> {
    version: u32,
    #[serde(flatten)]
    value: &'a T,
}

#[derive(Deserialize)]
struct Version {
    version: u32,
}

/// The stored value. A missing or damaged file gives `None`: all of them can be made again.
pub fn read<T: Stored>(path: &Path) -> Result<Option<T>> {
    let Some(bytes) = super::optional(fs_err::read(path))? else { return Ok(None) };
    match serde_json::from_slice(&bytes) {
        Ok(Version { version }) if version > T::VERSION => {
            Err(Error::no_verdict(format!("{} was written by a newer jverify", path.display()))
                .hint("upgrade jverify, or give this one a JVERIFY_HOME of its own"))
        }
        _ => Ok(serde_json::from_slice(&bytes).ok()),
    }
}

pub fn write<T: Stored>(path: &Path, value: &T) -> Result<()> {
    Ok(super::write(path, encode(value)?)?)
}

pub fn encode<T: Stored>(value: &T) -> std::io::Result<Vec<u8>> {
    Ok(serde_json::to_vec_pretty(&Versioned { version: T::VERSION, value })?)
}

/// With no spaces, for where room is short.
pub fn compact<T: Stored>(value: &T) -> String {
    serde_json::json!(Versioned { version: T::VERSION, value }).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Sample {
        name: String,
    }

    impl Stored for Sample {
        const VERSION: u32 = 1;
    }

    #[test]
    fn reads_its_own_version_drops_damage_and_refuses_a_newer_one() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("sample.json");
        write(&path, &Sample { name: "a".into() }).unwrap();
        assert_eq!(read(&path).unwrap(), Some(Sample { name: "a".into() }));
        std::fs::write(&path, "{\"version\": 1, \"na").unwrap();
        assert_eq!(read::<Sample>(&path).unwrap(), None);
        std::fs::write(&path, r#"{"version": 2}"#).unwrap();
        assert!(read::<Sample>(&path).unwrap_err().message.contains("newer jverify"));
    }
}
