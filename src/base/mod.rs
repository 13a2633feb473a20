//! What every layer shares: errors, narration, text and files. Nothing here knows of pull requests.

pub mod digest;
pub mod disk;
pub mod document;
mod error;
pub mod http;
mod narrator;
pub mod text;

pub use error::{Error, ErrorKind, Result};
pub use narrator::{Narration, Narrator};
