//! Results as Markdown. All text from a pull request goes into code, where it can mention nobody and format nothing.

use std::sync::LazyLock;

use regex::Regex;

use super::evidence::Evidence;
use super::finding::Finding;
use crate::base::text;
use crate::recipe::Status;

/// Granted values are masked before this. These are credentials that came from anywhere else.
static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(gh[pousr]_|github_pat_|sk-ant-|xox[bap]-)[\w.-]{16,}|\bAKIA[A-Z0-9]{16}\b|(?<scheme>://)[^/\s:@]+:[^/\s@]+(?<at>@)").expect("the pattern is valid")
});
/// GitHub takes 65,536 characters, and the summary has a marker to follow.
const LONGEST_SUMMARY: usize = 36_000;

pub(super) fn clean(outside: &str) -> String {
    let lines: Vec<_> =
        outside.lines().map(|line| line.split('\t').map(text::printable).collect::<Vec<_>>().join("\t")).collect();
    CREDENTIAL.replace_all(&lines.join("\n"), "$scheme***$at").into()
}

/// More backticks than `content` has in a row.
fn backticks(content: &str, least: usize) -> String {
    "`".repeat(content.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(least - 1) + 1)
}

pub fn code(outside: &str) -> String {
    let content: String = clean(outside).replace('\n', " ").chars().take(300).collect();
    let (ticks, pad) =
        (backticks(&content, 1), if content.contains('`') || content.trim().is_empty() { " " } else { "" });
    format!("{ticks}{pad}{content}{pad}{ticks}")
}

/// A model's or a person's sentences. Their code stays code, and so becomes any word that could link or mention.
pub fn prose(outside: &str) -> String {
    const LONGEST: usize = 4_000;
    let outside: String = clean(outside).chars().take(LONGEST).collect();
    let is_plain = |word: &str| {
        let core = word.trim_start_matches('(').trim_end_matches(['.', ',', ':', ';', '!', '?', ')']);
        let is_link = ["www.", "gh-"].iter().any(|start| word.to_lowercase().contains(start));
        !is_link && core.chars().all(|c| c.is_alphanumeric() || !c.is_ascii() || "-'\".,/%+=".contains(c))
    };
    let paragraph = |text: &str| {
        let mut words: Vec<String> = Vec::new();
        for (at, part) in text.split('`').enumerate().filter(|(_, part)| !part.trim().is_empty()) {
            if at % 2 == 1 {
                words.push(code(part));
                continue;
            }
            let mut own = part.split_whitespace().map(|word| if is_plain(word) { word.into() } else { code(word) });
            // The stop after a piece of code stays with it.
            if let Some(last) = words.last_mut().filter(|_| part.starts_with(['.', ',', ':', ';', '?', ')'])) {
                last.extend(own.next().map(|word| if word.starts_with('`') { format!(" {word}") } else { word }));
            }
            words.extend(own);
        }
        words.join(" ")
    };
    let paragraphs = outside.split("\n\n").map(paragraph).filter(|text| !text.is_empty());
    paragraphs.collect::<Vec<_>>().join("\n\n")
}

pub(super) fn fenced(language: &str, content: &str) -> String {
    let fence = backticks(content, 3);
    format!(
        "{fence}{language}\n{content}{}{fence}",
        if content.is_empty() || content.ends_with('\n') { "" } else { "\n" }
    )
}

/// What is wrong, why it matters, what to do, and what that rests on. `on_its_lines` says where it will stand.
pub(super) fn finding(finding: &Finding, on_its_lines: bool) -> String {
    let place = finding.place().filter(|_| !on_its_lines).map(|place| format!(" at {}", code(&place)));
    let name = finding.test.as_ref().or(finding.rule.as_ref()).map(|name| format!(" ({})", code(name)));
    let mut parts = vec![
        format!(
            "**{}**{}{}: {}",
            finding.title(),
            place.unwrap_or_default(),
            name.unwrap_or_default(),
            code(&finding.message)
        ),
        format!("Why it matters: {}.", finding.why_it_matters()),
    ];
    parts.extend(finding.advice.as_ref().map(|advice| format!("What to do: {}", code(advice))));
    // A suggestion is applied as it stands, so one that had to be cleaned is only shown.
    parts.extend(finding.suggestion.as_ref().map(|text| match clean(text) {
        cleaned if on_its_lines && cleaned == text.strip_suffix('\n').unwrap_or(text) => fenced("suggestion", text),
        cleaned => format!("What to do: write this instead.\n\n{}", fenced("text", &cleaned)),
    }));
    parts.push(format!("It rests on a run of task {}. To see it: {}", code(&finding.task), code(&finding.command)));
    let excerpt: String = clean(&finding.excerpt).chars().take(2_000).collect();
    parts.extend((!excerpt.is_empty()).then(|| fenced("text", &excerpt)));
    parts.join("\n\n")
}

/// What ran and what did not, then `remarks`, then `findings` in full for as long as there is room.
pub(super) fn summary(evidence: &Evidence, remarks: &[String], findings: &[&Finding]) -> String {
    let report = &evidence.report;
    let merged =
        report.merged_with.as_ref().map(|base| format!(" merged into {}", text::short(base))).unwrap_or_default();
    let edited = if report.edited { ", with local edits" } else { "" };
    let mut lines =
        vec![format!("### jverify: {} for {}{merged}{edited}\n", report.verdict, text::short(&report.head))];
    for task in &report.tasks {
        let status = if task.status == Status::Skipped { "did not run".into() } else { task.status.to_string() };
        let compared =
            evidence.compared.get(&task.name).map(|it| format!(", **{}**", it.comparison)).unwrap_or_default();
        let reason = task.reason.as_ref().map(|reason| format!(": {}", code(reason))).unwrap_or_default();
        lines.push(format!("- {} {status}{compared}{reason}", code(&task.name)));
    }
    lines.extend(report.caveats().iter().map(|caveat| match caveat.split_once(": ") {
        Some((label, items)) => format!("- {label}: {}", code(items)),
        None => format!("- **{caveat}**"),
    }));
    lines.extend(report.stopped.iter().map(|error| format!("- stopped: {}", code(&error.message))));
    lines.extend(remarks.iter().map(|remark| format!("\n{remark}")));
    lines.extend(findings.iter().map(|it| format!("\n---\n\n{}", finding(it, false))));

    let mut length = 0;
    let fitting = lines.iter().take_while(|line| (length += line.len() + 1, length <= LONGEST_SUMMARY).1).count();
    let rest = (fitting < lines.len()).then(|| format!("\n{} more did not fit here.", lines.len() - fitting));
    lines.truncate(fitting);
    lines.extend(rest);
    lines.join("\n") + "\n"
}

/// The whole result as one page.
pub fn markdown(evidence: &Evidence) -> String {
    summary(evidence, &[], &evidence.findings.iter().collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Parser, Tag, TagEnd};

    use super::*;

    #[test]
    fn credentials_are_taken_out() {
        assert_eq!(code("ghs_123_eyJ.abcdefghijklm-nop https://me:pw@host/"), "`*** https://***@host/`");
    }

    #[test]
    fn ordinary_prose_reads_as_it_was_written() {
        let text = "It's added on each leg (see `fare`), so a 3-leg ride pays 30% more.\n\nMove it out of `total`.";
        assert_eq!(prose(text), text);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn prose_is_only_words_and_code(text in r"(`{1,3}|~~~|@eve|<eve>|!?\[eve\]\(x\)|#1|https://eve|www\.eve|&#64;eve|\n|\\| |\.|\(|word){0,12}") {
            let page = prose(&text);
            for event in Parser::new(&page) {
                match event {
                    Event::Text(text) => prop_assert!(!text.contains("eve") && !text.contains('#'), "{page}"),
                    Event::Code(_) | Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) => {}
                    other => prop_assert!(false, "{other:?} in {page}"),
                }
            }
        }

        #[test]
        fn outside_text_never_leaves_its_code(text in r"(`{1,5}|~~~|@eve|<eve>|\[eve\]\(x\)|\n|\r|\\| |\x1b){0,12}", on_its_lines: bool) {
            let some = || Some(text.clone());
            let (task, message, excerpt, command) = (text.clone(), text.clone(), text.clone(), text.clone());
            let hostile = Finding { task, message, excerpt, command, path: some(), test: some(), advice: some(), suggestion: some(), ..Finding::default() };
            let (page, mut is_in_block) = (finding(&hostile, on_its_lines) + "\n\nThe end.", false);
            for event in Parser::new(&page) {
                match event {
                    Event::Start(Tag::CodeBlock(_)) => is_in_block = true,
                    Event::End(TagEnd::CodeBlock) => is_in_block = false,
                    Event::Text(text) => prop_assert!(!text.contains(if is_in_block { "The end" } else { "eve" }), "{page}"),
                    Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. }) => prop_assert!(false, "{page}"),
                    _ => {}
                }
            }
        }
    }
}
