//! The forms in which tools print a fault, and what one such line says.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::review::finding::{Finding, Kind};

macro_rules! patterns {
    ($($name:ident = $pattern:literal;)*) => {
        $(pub(super) static $name: LazyLock<Regex> = LazyLock::new(|| Regex::new($pattern).expect("the pattern is valid"));)*
    };
}

patterns! {
    // rustc, clippy and ruff put the message on one line, and the place on the next.
    ARROW = r"^ *--> (?<path>.+?):(?<line>\d+):\d+$";
    HEADLINE = r"^(?:(?<level>error|warning)(?:\[(?<rule>[^\]]+)\])?: |(?<code>[A-Z]+\d+|unformatted|[a-z]+(?:-[a-z]+)+):? (?:\[\*\] )?)?(?<message>.+)$";
    LINT_NAME = r"`(?:#\[\w+\(|-[DW] )(?<rule>[\w:-]+)|rust-clippy/.*#(?<clippy>\w+)";
    // gcc, go, ruff, mypy and tsc put both on one.
    ONE_LINE = r"^ *(?<path>[^\s:()][^:()]*\.\w+)(?::(?<line>\d+)(?::\d+)?(?::| -)|\((?<line2>\d+),\d+\):) (?<rest>.+)$";
    LEVEL = r"^(?:(?:fatal )?(?<level>error|warning|note)(?:\[(?<rule>[^\]]+)\]| (?<code>TS\d+))?: |(?<lint>[A-Z]+\d+) (?:\[\*\] )?)?(?<message>.+)$";
    RUSTFMT = r"^Diff in (?<path>.+?)(?::| at line )(?<line>\d+):$";
    // nextest indents what a test printed.
    PANIC = r"^ *thread '(?<test>.+?)'(?: \(\d+\))? panicked at (?<path>.+?):(?<line>\d+):\d+:$";
    FAILED_TEST = r"^(?: *test (?<rust>.+?)(?: - should panic)? \.\.\. FAILED$| *--- FAIL: (?<go>\S+)|(?:FAIL|ERROR): (?<unittest>\w+) \(|_+ (?<pytest>[^_ ].*?) _+$)";
    DOCTEST = r"^(?<name>(?<path>.+?) - .*)\(line (?<line>\d+)\)";
    FRAME = r#"^  File "(?<path>[^"]+)", line (?<line>\d+)"#;
    EXCEPTION = r"^[\w.]*(?:Error|Exception|Failed|Exit)(?::|$)";
}

/// Takes in a line of a Python failure. It says whether the line belongs in the excerpt, and whether it is the last.
pub(super) fn python(finding: &mut Finding, line: &str) -> (bool, bool) {
    let pytest_frame =
        || has_a_place(line).then(|| ONE_LINE.captures(line)).flatten().filter(|_| !line.starts_with(' '));
    if let Some(frame) = FRAME.captures(line.strip_prefix("E   ").unwrap_or(line)).or_else(pytest_frame) {
        // The deepest frame that is the repository's own.
        let Finding { path, line, .. } = placed(&frame);
        let is_own = |path: &String| {
            !path.contains("site-packages")
                && (path.starts_with("/workspace/") || !path.starts_with(['/', '<']) && !path.starts_with("../"))
        };
        if path.as_ref().is_some_and(is_own) {
            (finding.path, finding.line) = (path, line);
        }
        return (false, false);
    }
    let said = line.strip_prefix("E ").map(str::trim_start);
    let Some(message) = said.or(Some(line).filter(|line| EXCEPTION.is_match(line))) else {
        return (line.starts_with("> "), false);
    };
    if finding.message.is_empty() || EXCEPTION.is_match(message) && !EXCEPTION.is_match(&finding.message) {
        finding.message = message.into();
    }
    if ["ImportError", "ModuleNotFoundError", "SyntaxError", "IndentationError"]
        .iter()
        .any(|name| message.starts_with(name))
    {
        finding.kind = Kind::Error;
    }
    (true, said.is_none())
}

/// A line of the source, a mark under it, or a note on it.
pub(super) fn is_picture(line: &str) -> bool {
    let after_number = line.trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit());
    ["|", "= ", "+ ", "- ", "~ ", "...", "::: ", "--> ", "help: ", "note: "]
        .iter()
        .any(|start| after_number.starts_with(start))
}

/// Whether a file's extension is followed by a line's number somewhere in `line`.
pub(super) fn has_a_place(line: &str) -> bool {
    line.find([':', '('])
        .is_some_and(|at| line[..at].contains('.') && line[at + 1..].starts_with(|c: char| c.is_ascii_digit()))
}

pub(super) fn placed(place: &Captures) -> Finding {
    let line = place.name("line").or(place.name("line2")).and_then(|line| line.as_str().parse().ok());
    Finding { path: Some(place["path"].into()), line, ..Finding::default() }
}

/// `lint` names the group of `head` that holds a linter's code.
pub(super) fn diagnostic(place: &Captures, head: &Captures, lint: &str) -> Finding {
    let kind = match head.name("level").map(|level| level.as_str()) {
        Some("warning") => Kind::Warning,
        None if head.name(lint).is_some_and(|code| code.as_str() == "unformatted") => Kind::Format,
        None if head.name(lint).is_some() => Kind::Lint,
        _ => Kind::Error,
    };
    let rule = ["rule", "code", "lint"].into_iter().find_map(|name| head.name(name)).map(|rule| rule.as_str().into());
    // gcc and clang end the message with the flag that asked for it.
    let (message, rule) = match head["message"].strip_suffix(']').and_then(|rest| rest.rsplit_once(" [-W")) {
        Some((message, flag)) => {
            (message, Some(format!("-W{}", flag.trim_start_matches("error=").trim_start_matches("error,-W"))))
        }
        None => (&head["message"], rule),
    };
    Finding { kind, rule, message: message.into(), ..placed(place) }
}
