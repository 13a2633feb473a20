//! Findings from a task's output, read line by line in flat memory.

mod forms;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use forms::{
    ARROW, DOCTEST, FAILED_TEST, HEADLINE, LEVEL, LINT_NAME, ONE_LINE, PANIC, RUSTFMT, diagnostic, has_a_place,
    is_picture, placed, python,
};
use regex::Regex;

use super::finding::{Finding, Kind};

const LONGEST_LINE: usize = 2_000;
const MOST_FINDINGS: usize = 1_000;
const EXCERPT_LINES: usize = 14;

/// What the lines to come belong to.
#[derive(Clone, Copy, Default, PartialEq)]
enum Within {
    #[default]
    Nothing,
    /// A compiler's picture of the source, with its notes.
    Diagnostic,
    /// The lines that rustfmt shows before the first that it changes.
    FormatContext,
    FormatChange,
    PanicMessage,
    GoTest,
    /// One test's part of pytest's or unittest's report, or a bare traceback.
    Python,
    /// What a failed test printed, which says nothing of the code.
    Captured,
}

#[derive(Default)]
pub(super) struct Reader {
    /// For stdout and for stderr, the line that is not yet whole.
    partial: [Vec<u8>; 2],
    previous: String,
    within: Within,
    findings: Vec<Finding>,
    /// The one that `within` is about.
    current: usize,
    last_lines: std::collections::VecDeque<String>,
}

impl Reader {
    pub fn feed(&mut self, stream: usize, bytes: &[u8]) {
        let mut line = std::mem::take(&mut self.partial[stream]);
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            line.extend_from_slice(&piece[..piece.len().min(LONGEST_LINE.saturating_sub(line.len()))]);
            if piece.ends_with(b"\n") {
                self.raw_line(&line);
                line.clear();
            }
        }
        self.partial[stream] = line;
    }

    /// The findings, and the last lines of the output.
    pub fn finish(mut self) -> (Vec<Finding>, String) {
        std::mem::take(&mut self.partial).iter().filter(|line| !line.is_empty()).for_each(|line| self.raw_line(line));
        // A test that expects a panic, or catches one, prints it too.
        let has_failed_test = self.findings.iter().any(|it| it.kind == Kind::Test);
        self.findings.retain(|it| it.kind != Kind::Task || !has_failed_test && it.path.is_some());
        // go also fails the test that a failed subtest is part of.
        let parents: Vec<_> =
            self.findings.iter().filter_map(|it| Some(it.test.as_ref()?.rsplit_once('/')?.0.to_owned())).collect();
        self.findings.retain(|it| it.path.is_some() || it.test.as_ref().is_none_or(|test| !parents.contains(test)));
        for finding in &mut self.findings {
            if finding.message.is_empty() {
                finding.message = "it failed".into();
            }
        }
        (self.findings, Vec::from(self.last_lines).join("\n"))
    }

    fn raw_line(&mut self, bytes: &[u8]) {
        let text = String::from_utf8_lossy(bytes);
        // A progress bar writes the line anew after each carriage return.
        let text = text.trim_end().rsplit('\r').next().unwrap_or_default();
        let plain;
        let line = if text.contains('\x1b') {
            plain = anstream::adapter::strip_str(text).to_string();
            plain.trim_end()
        } else {
            text
        };
        if self.findings.len() < MOST_FINDINGS && !self.begins(line) {
            self.continues(line);
        }
        line.clone_into(&mut self.previous);
        if !line.is_empty() {
            let is_full = self.last_lines.len() == EXCERPT_LINES;
            let mut kept = self.last_lines.pop_front_if(|_| is_full).unwrap_or_default();
            line.clone_into(&mut kept);
            self.last_lines.push_back(kept);
        }
    }

    fn open(&mut self, within: Within, finding: Finding) {
        (self.within, self.current) = (within, self.findings.len());
        self.findings.push(finding);
    }

    /// Goes on with the finding of that test, where it has one.
    fn open_test(&mut self, within: Within, test: &str, kind: Kind) -> &mut Finding {
        match self.findings.iter().rposition(|finding| finding.test.as_deref() == Some(test)) {
            Some(at) if within != Within::Python => (self.within, self.current) = (within, at),
            _ => self.open(within, Finding { test: Some(test.into()), kind, ..Finding::default() }),
        }
        let finding = &mut self.findings[self.current];
        if kind == Kind::Test {
            finding.kind = kind;
        }
        finding
    }

    /// Whether `line` starts a finding. Cheap tests come first, since nearly every line starts none.
    fn begins(&mut self, line: &str) -> bool {
        let start = line.trim_start();
        let has = |prefixes: &[&str], pattern: &'static LazyLock<Regex>| {
            prefixes.iter().any(|it| start.starts_with(it)).then(|| pattern.captures(line))?
        };
        if let Some(place) = has(&["--> "], &ARROW) {
            let Some(head) =
                HEADLINE.captures(&self.previous).filter(|head| head.name("level").or(head.name("code")).is_some())
            else {
                return false;
            };
            let excerpt = format!("{}\n{line}", self.previous);
            self.open(Within::Diagnostic, Finding { excerpt, ..diagnostic(&place, &head, "code") });
        } else if let Some(place) = has(&["Diff in "], &RUSTFMT) {
            self.open(
                Within::FormatContext,
                Finding { kind: Kind::Format, message: "rustfmt would change this".into(), ..placed(&place) },
            );
        } else if let Some(panic) = has(&["thread '"], &PANIC) {
            let (place, finding) = (placed(&panic), self.open_test(Within::PanicMessage, &panic["test"], Kind::Task));
            (finding.path, finding.line, finding.excerpt, finding.message) =
                (place.path, place.line, line.into(), String::new());
        } else if let Some(failed) = (line.ends_with("FAILED") || !start.starts_with("test "))
            .then(|| has(&["test ", "--- FAIL", "FAIL: ", "ERROR: ", "_"], &FAILED_TEST))
            .flatten()
        {
            let kinds = [
                ("rust", Within::Nothing),
                ("go", Within::GoTest),
                ("unittest", Within::Python),
                ("pytest", Within::Python),
            ];
            let Some((test, within)) =
                kinds.into_iter().find_map(|(name, within)| Some((failed.name(name)?.as_str(), within)))
            else {
                return false;
            };
            match DOCTEST.captures(test) {
                Some(it) => {
                    self.open(within, Finding { kind: Kind::Test, test: Some(it["name"].trim().into()), ..placed(&it) })
                }
                None => _ = self.open_test(within, test, Kind::Test),
            }
        } else if line == "Traceback (most recent call last):" && self.within != Within::Python {
            self.open(Within::Python, Finding::default());
        } else if let Some(place) = (matches!(self.within, Within::Nothing | Within::Diagnostic) && has_a_place(line))
            .then(|| ONE_LINE.captures(line))
            .flatten()
        {
            // `go test -v` prints the log of passing tests in this form too.
            if line.starts_with(' ') && place["path"].ends_with(".go") {
                return false;
            }
            let Some(head) = LEVEL
                .captures(&place["rest"])
                .filter(|head| head.name("level").is_none_or(|level| level.as_str() != "note"))
            else {
                return false;
            };
            self.open(Within::Diagnostic, Finding { excerpt: line.into(), ..diagnostic(&place, &head, "lint") });
        } else {
            return false;
        }
        true
    }

    fn continues(&mut self, line: &str) {
        let Some(finding) = self.findings.get_mut(self.current).filter(|_| self.within != Within::Nothing) else {
            return;
        };
        let (start, mut keeps) = (line.trim_start(), true);
        match self.within {
            Within::Diagnostic if is_picture(line) => {
                let advice = start
                    .split_once("help: ")
                    .map(|(_, advice)| advice)
                    .filter(|it| !it.starts_with("for further") && !it.starts_with("to override"));
                finding.advice = finding.advice.take().or(advice.map(Into::into));
                if let Some(lint) = start
                    .starts_with('=')
                    .then(|| LINT_NAME.captures(line))
                    .flatten()
                    .filter(|_| finding.rule.is_none())
                {
                    finding.rule = lint
                        .name("rule")
                        .map(|it| it.as_str().into())
                        .or_else(|| Some(format!("clippy::{}", &lint["clippy"])));
                    finding.kind = if finding.kind == Kind::Error { Kind::Lint } else { finding.kind };
                }
            }
            Within::FormatContext | Within::FormatChange if line.starts_with(['+', '-']) => {
                self.within = Within::FormatChange
            }
            Within::FormatContext if line.is_empty() || line.starts_with(' ') => {
                (finding.line, keeps) = (finding.line.map(|line| line.saturating_add(1)), false)
            }
            Within::PanicMessage if !line.is_empty() && !start.starts_with("note: ") && start != "stack backtrace:" => {
                if finding.message.is_empty() {
                    finding.message = start.into();
                }
            }
            Within::GoTest if line.starts_with(' ') => {
                if let Some(place) = ONE_LINE.captures(line).filter(|_| finding.path.is_none()) {
                    let Finding { path, line, .. } = placed(&place);
                    (finding.path, finding.line, finding.message) = (path, line, place["rest"].into());
                }
            }
            Within::Python if !line.starts_with("====") && !line.contains("-- Captured ") => {
                let ends;
                (keeps, ends) = python(finding, line);
                self.within = if ends { Within::Nothing } else { Within::Python };
            }
            Within::Python | Within::Captured if !line.starts_with("====") => {
                (self.within, keeps) = (Within::Captured, false)
            }
            _ => (self.within, keeps) = (Within::Nothing, false),
        }
        if keeps && finding.excerpt.lines().count() < EXCERPT_LINES {
            finding.excerpt += &format!("{}{line}", if finding.excerpt.is_empty() { "" } else { "\n" });
        }
    }
}
