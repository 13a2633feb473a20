//! Findings from a task's output, read line by line in flat memory.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::finding::{Finding, Kind};

const LONGEST_LINE: usize = 2_000;
const MOST_FINDINGS: usize = 1_000;
const EXCERPT_LINES: usize = 14;

macro_rules! patterns {
    ($($name:ident = $pattern:literal;)*) => {
        $(static $name: LazyLock<Regex> = LazyLock::new(|| Regex::new($pattern).expect("the pattern is valid"));)*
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

/// Takes in a line of a Python failure. It says whether the line belongs in the excerpt, and whether it is the last.
fn python(finding: &mut Finding, line: &str) -> (bool, bool) {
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
fn is_picture(line: &str) -> bool {
    let after_number = line.trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit());
    ["|", "= ", "+ ", "- ", "~ ", "...", "::: ", "--> ", "help: ", "note: "]
        .iter()
        .any(|start| after_number.starts_with(start))
}

/// Whether a file's extension is followed by a line's number somewhere in `line`.
fn has_a_place(line: &str) -> bool {
    line.find([':', '('])
        .is_some_and(|at| line[..at].contains('.') && line[at + 1..].starts_with(|c: char| c.is_ascii_digit()))
}

fn placed(place: &Captures) -> Finding {
    let line = place.name("line").or(place.name("line2")).and_then(|line| line.as_str().parse().ok());
    Finding { path: Some(place["path"].into()), line, ..Finding::default() }
}

/// `lint` names the group of `head` that holds a linter's code.
fn diagnostic(place: &Captures, head: &Captures, lint: &str) -> Finding {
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn read(output: &[u8], piece: usize) -> Vec<Finding> {
        let mut reader = Reader::default();
        output.chunks(piece).for_each(|bytes| reader.feed(0, bytes));
        reader.finish().0
    }

    /// Tools that the engine's tests have no copy of, and forms that they don't provoke.
    const SAMPLES: [(&str, &[&str]); 15] = [
        (
            "    test a ... FAILED\n\n    thread 'a' (1) panicked at src/a.rs:7:5:\n    boom\n",
            &["Test src/a.rs:7 a boom"],
        ),
        ("test src/a.rs - one (line 9) ... FAILED\n", &["Test src/a.rs:9 src/a.rs - one it failed"]),
        (
            "    ok_test.go:1: a log\n--- FAIL: TestA (0s)\n    --- FAIL: TestA/x (0s)\n        a_test.go:5: got 3\n",
            &["Test a_test.go:5 TestA/x got 3"],
        ),
        (
            "_ T.test_b[0] _\nt.py:9: \n_ _ _ _\nE   KeyError: 1\n\nshop.py:4: KeyError\n--- Captured stdout call ---\nx.py:1: noise\n",
            &["Test shop.py:4 T.test_b[0] KeyError: 1"],
        ),
        (
            "__ ERROR collecting t.py __\nImportError while importing test module 't.py'.\nt.py:1: in <module>\nE   ImportError: no\n",
            &["Error t.py:1 ERROR collecting t.py ImportError: no"],
        ),
        (
            "unformatted: File would be reformatted\n --> a.py:3:1\n",
            &["Format a.py:3 unformatted File would be reformatted"],
        ),
        ("src/a.ts(3,7): error TS2322: Type 'a' is wrong.", &["Error src/a.ts:3 TS2322 Type 'a' is wrong."]),
        (
            "\x1b[96msrc/a.ts\x1b[0m:3:7 - \x1b[91merror\x1b[0m TS1005: ';' expected.\r",
            &["Error src/a.ts:3 TS1005 ';' expected."],
        ),
        ("# shop\n./main.go:9:2: undefined: total\n", &["Error ./main.go:9  undefined: total"]),
        ("--- FAIL: TestSum (0.00s)\n    sum_test.go:12: got 3\nFAIL", &["Test sum_test.go:12 TestSum got 3"]),
        ("a.py:1:8: F401 [*] `os` imported but unused\nFound 1 error.", &["Lint a.py:1 F401 `os` imported but unused"]),
        ("F401 [*] `os` unused\n --> a.py:1:8\n  |\nhelp: Remove it\n", &["Lint a.py:1 F401 `os` unused"]),
        ("a.c:4:1: warning: unused\na.c:2:1: note: here\n12:30:01 done: a.b:1\n", &["Warning a.c:4  unused"]),
        (
            "thread 'ok' panicked at src/a.rs:1:1:\nwanted\n\ntest bad ... FAILED\nthread 'bad' (7) panicked at src/a.rs:9:5:\nboom\n",
            &["Test src/a.rs:9 bad boom"],
        ),
        (
            "50%\r100%\rDiff in /workspace/a.rs:4:\n one\n \n-x\n+y\n",
            &["Format /workspace/a.rs:6  rustfmt would change this"],
        ),
    ];

    #[test]
    fn reads_each_tools_form() {
        for (output, expected) in SAMPLES {
            let line = |it: Finding| {
                format!(
                    "{:?} {} {} {}",
                    it.kind,
                    it.place().unwrap(),
                    it.rule.or(it.test).unwrap_or_default(),
                    it.message
                )
            };
            assert_eq!(read(output.as_bytes(), 4096).into_iter().map(line).collect::<Vec<_>>(), expected, "{output}");
        }
    }

    #[test]
    fn endless_lines_and_endless_findings_take_bounded_memory() {
        let mut reader = Reader::default();
        (0..2_000).for_each(|_| reader.feed(0, b"a.c:1:1: error: no\n"));
        (0..100).for_each(|_| reader.feed(0, &[b'x'; 10_000]));
        assert_eq!(
            (reader.findings.len(), reader.partial[0].len(), reader.last_lines.len()),
            (MOST_FINDINGS, LONGEST_LINE, EXCERPT_LINES)
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn how_the_output_is_cut_up_changes_nothing(
            parts in prop::collection::vec((0..SAMPLES.len(), 0..60usize, prop::collection::vec(any::<u8>(), 0..6)), 0..6),
            piece in 1..40usize,
        ) {
            let damaged = |(sample, cut, junk): &(usize, usize, Vec<u8>)| [SAMPLES[*sample].0.as_bytes().get(*cut..).unwrap_or_default(), junk, b"\n"].concat();
            let output: Vec<u8> = parts.iter().flat_map(damaged).collect();
            prop_assert_eq!(read(&output, piece), read(&output, usize::MAX));
        }
    }
}
