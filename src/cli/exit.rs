//! Exit codes, and the one place in which an error is printed.

use std::io::Write;
use std::process::ExitCode;

use console::style;
use serde::Serialize;

use crate::base::{Error, ErrorKind, text};
use crate::recipe::Verdict;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit(pub u8);

impl Exit {
    pub const SUCCESS: Self = Self(0);
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        exit.0.into()
    }
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        Self(match verdict {
            Verdict::Passed => 0,
            Verdict::Failed => 1,
            Verdict::None => 5,
        })
    }
}

impl From<ErrorKind> for Exit {
    fn from(kind: ErrorKind) -> Self {
        Self(match kind {
            ErrorKind::Usage => 2,
            ErrorKind::NoVerdict => 3,
            ErrorKind::Busy => 4,
            ErrorKind::Interrupted => 130,
        })
    }
}

/// Ends a command that has printed nothing on stdout.
pub fn fail(error: &Error, json: bool, run_id: Option<&str>) -> Exit {
    if json {
        print_json(&serde_json::json!({ "verdict": Verdict::None, "run_id": run_id }), Some(error));
    }
    print_error(error)
}

pub fn print_error(error: &Error) -> Exit {
    let mut lines = vec![format!("{} {}", style("error:").for_stderr().red().bold(), text::printable(&error.message))];
    lines.extend(error.detail.as_deref().map(text::printable_lines));
    narrate(&lines.join("\n"));
    error.hint.as_deref().into_iter().for_each(print_hint);
    error.kind.into()
}

pub fn print_hint(hint: &str) {
    narrate(&format!("{} {}", style("hint:").for_stderr().cyan(), text::printable(hint)));
}

/// `document`, with what went wrong as its `error`.
pub fn with_error(document: &impl Serialize, error: Option<&Error>) -> serde_json::Value {
    let mut document = serde_json::json!(document);
    if let Some(Error { message, detail, hint, .. }) = error {
        document["error"] = serde_json::json!({ "message": message, "detail": detail, "hint": hint });
    }
    document
}

pub fn print_json(document: &impl Serialize, error: Option<&Error>) {
    print(&format!("{:#}", with_error(document, error)));
}

/// Prints a line of narration, once the session's own are out.
pub fn narrate(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

/// Prints a line of data. A reader that has left is no error.
pub fn print(line: &str) {
    let _ = writeln!(std::io::stdout(), "{line}");
}
