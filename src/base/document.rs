//! A TOML file that a person wrote, and errors that point into it.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde::de::DeserializeOwned;

use super::{Error, Result, text};

/// The largest recipe or settings file.
pub const SIZE_LIMIT: u64 = 1 << 20;

pub struct Document {
    name: String,
    text: String,
}

impl Document {
    pub fn new(name: impl Into<String>, bytes: &[u8]) -> Result<Self> {
        let name = name.into();
        let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
        // TOML lets a multi-line string keep its carriage returns, which would break a script.
        let document = Self { text: text.replace("\r\n", "\n"), name };
        match document.text.find(char::REPLACEMENT_CHARACTER) {
            Some(at) if malformed => Err(document.error(at..at, "this is not UTF-8").hint("save the file as UTF-8")),
            _ => Ok(document),
        }
    }

    pub fn too_large(name: &str) -> Error {
        Error::usage(format!("{name} is larger than the limit of 1 MiB"))
            .hint("move long scripts into files of their own")
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| {
            let span = error.span().unwrap_or_default();
            // serde words these as: unknown field `x`, expected one of `a`, `b`
            let mut quoted = error.message().split('`').skip(1).step_by(2);
            let kinds = [("unknown field", "key"), ("unknown variant", "value")];
            match (kinds.iter().find(|(start, _)| error.message().starts_with(start)), quoted.next()) {
                (Some((_, noun)), Some(name)) => {
                    self.error(span, format!("unknown {noun} `{name}`")).hint(text::suggest(name, quoted))
                }
                _ => self.error(span, error.message()),
            }
        })
    }

    pub fn error(&self, span: Range<usize>, message: impl Into<String>) -> Error {
        let snippet = Snippet::source(&self.text).path(&self.name).annotation(AnnotationKind::Primary.span(span));
        let excerpt = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
        Error::usage(message).detail(excerpt).hint("correct that line and try again")
    }

    /// Refuses a `version` other than 1, the only one so far.
    pub fn check_version(&self, version: Option<&toml::Spanned<i64>>) -> Result<()> {
        match version {
            Some(version) if *version.get_ref() != 1 => Err(self
                .error(version.span(), format!("this jverify reads version 1, not {}", version.get_ref()))
                .hint("write `version = 1`, or upgrade jverify")),
            _ => Ok(()),
        }
    }
}
