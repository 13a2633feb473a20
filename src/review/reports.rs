//! Findings from a task's report, in JUnit's XML or in SARIF.

use quick_xml::events::{BytesStart, Event};
use serde_json::Value;

use super::finding::{Finding, Kind};
use super::output::Reader;

pub(super) const LARGEST: u64 = 64 << 20;

/// The error says why the report cannot be read.
pub(super) fn read(bytes: &[u8]) -> Result<Vec<Finding>, String> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    match text.trim_start().as_bytes().first() {
        Some(b'<') => junit(&text).map_err(|error| format!("it is not JUnit's XML: {error}")),
        _ => serde_json::from_str(&text)
            .map(|log| sarif(&log))
            .map_err(|error| format!("it is neither JUnit nor SARIF: {error}")),
    }
}

fn junit(text: &str) -> Result<Vec<Finding>, Box<dyn std::error::Error>> {
    let (mut xml, mut findings, mut case) = (quick_xml::Reader::from_str(text), Vec::new(), None);
    loop {
        let (tag, has_content) = match xml.read_event()? {
            Event::Start(tag) => (tag, true),
            Event::Empty(tag) => (tag, false),
            Event::Eof => return Ok(findings),
            _ => continue,
        };
        match tag.local_name().as_ref() {
            "testcase" => {
                let name = [attribute(&tag, "classname"), attribute(&tag, "name")]
                    .into_iter()
                    .flatten()
                    .collect::<Vec<_>>()
                    .join("::");
                let (path, line) =
                    (attribute(&tag, "file"), attribute(&tag, "line").and_then(|line| line.parse().ok()));
                case = Some(Finding { kind: Kind::Test, test: Some(name), path, line, ..Finding::default() });
            }
            "failure" | "error" => {
                let span = if has_content { xml.read_to_end(tag.name())? } else { 0..0 };
                let content = text.get(span.start as usize..span.end as usize).unwrap_or_default().trim();
                let content = match content.strip_prefix("<![CDATA[") {
                    Some(raw) => raw.trim_end_matches("]]>").into(),
                    None => quick_xml::escape::unescape(content).unwrap_or(content.into()),
                };
                findings.extend(case.take().map(|case| failure(case, attribute(&tag, "message"), &content)));
            }
            _ => {}
        }
    }
}

fn attribute(tag: &BytesStart<'_>, name: &str) -> Option<String> {
    let raw = tag.try_get_attribute(name).ok()??.value;
    let raw = String::from_utf8_lossy(AsRef::<[u8]>::as_ref(&*raw));
    Some(quick_xml::escape::unescape(&raw).ok()?.into_owned()).filter(|value| !value.is_empty())
}

/// The text of a failure is the runner's usual output, which says better than the attributes where it was.
fn failure(case: Finding, message: Option<String>, content: &str) -> Finding {
    let mut reader = Reader::default();
    let as_pytest = if content.contains("\nE ") { "__ test __\n" } else { "" };
    reader.feed(0, format!("{as_pytest}{content}").as_bytes());
    let (inner, last_lines) = reader.finish();
    let inner = inner.into_iter().find(|finding| finding.path.is_some());
    let (path, line) = inner.as_ref().map_or((case.path, case.line), |inner| (inner.path.clone(), inner.line));
    let message = message.or(inner.map(|inner| inner.message)).unwrap_or_else(|| "it failed".into());
    Finding {
        path,
        line,
        message: message.lines().take(1).flat_map(str::chars).take(500).collect(),
        excerpt: last_lines,
        ..case
    }
}

fn sarif(log: &Value) -> Vec<Finding> {
    fn items(value: &Value) -> impl Iterator<Item = &Value> {
        value.as_array().into_iter().flatten()
    }
    let text = |value: &Value| value.as_str().map(|text| text.chars().take(500).collect::<String>());
    let results = items(&log["runs"]).flat_map(|run| items(&run["results"]));
    let finding = |result: &Value| {
        let (place, is_suppressed) =
            (&result["locations"][0]["physicalLocation"], items(&result["suppressions"]).next().is_some());
        let kind = match result["level"].as_str() {
            _ if is_suppressed || result["kind"].as_str().is_some_and(|kind| kind != "fail") => return None,
            Some("error") => Kind::Lint,
            Some("warning") | None => Kind::Warning,
            Some(_) => return None,
        };
        let uri = place["artifactLocation"]["uri"].as_str().map(|uri| uri.trim_start_matches("file://"));
        Some(Finding {
            kind,
            path: uri.map(|uri| percent_encoding::percent_decode_str(uri).decode_utf8_lossy().into()),
            line: place["region"]["startLine"].as_u64().and_then(|line| line.try_into().ok()),
            message: text(&result["message"]["text"]).or(text(&result["ruleId"]))?,
            rule: text(&result["ruleId"]),
            advice: text(&result["fixes"][0]["description"]["text"]),
            ..Finding::default()
        })
    };
    results.filter_map(finding).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const JUNIT: &str = r#"<?xml version="1.0"?><testsuites><testsuite>
        <testcase classname="m" name="ok"/><testcase name="skipped"><skipped/></testcase>
        <testcase classname="m" name="a&lt;b" file="t.js" line="3"><failure message="1 &gt; 2&#10;more"/></testcase>
        <testcase name="rust"><error><![CDATA[thread 'rust' panicked at src/a.rs:9:5:
boom]]></error></testcase></testsuite></testsuites>"#;
    const SARIF: &str = r#"{"runs": [{"results": [{"level": "note", "message": {"text": "n"}},
        {"ruleId": "R1", "level": "error", "message": {"text": "bad"}, "locations": [{"physicalLocation":
            {"artifactLocation": {"uri": "file:///workspace/a%20b.py"}, "region": {"startLine": 7}}}]}]}]}"#;

    fn lines(report: &str) -> Vec<String> {
        let line = |it: Finding| format!("{} {} {}", it.place().unwrap(), it.test.or(it.rule).unwrap(), it.message);
        read(report.as_bytes()).unwrap().into_iter().map(line).collect()
    }

    #[test]
    fn reads_both_formats_however_they_were_saved() {
        for saved in [str::to_owned, |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
            assert_eq!(lines(&saved(JUNIT)), ["t.js:3 m::a<b 1 > 2", "src/a.rs:9 rust boom"]);
            assert_eq!(lines(&saved(SARIF)), ["/workspace/a b.py:7 R1 bad"]);
        }
        assert!(read(b"3 passed").unwrap_err().contains("neither"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn damage_invents_no_finding(is_xml: bool, at in 0..400usize, cut in 0..30usize, junk in "[<>&\"é/\\]]{0,3}") {
            let whole = if is_xml { JUNIT } else { SARIF };
            let damaged = [whole.get(..at).unwrap_or(whole), &junk, whole.get(at + cut..).unwrap_or_default()].concat();
            prop_assert!(read(damaged.as_bytes()).unwrap_or_default().len() <= 2);
        }
    }
}
