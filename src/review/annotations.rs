//! Findings as the commands by which a step of GitHub Actions annotates lines.

use super::evidence::Evidence;
use super::finding::{Finding, Kind};
use super::markdown::clean;

/// No text can end the command, or begin another.
fn data(text: &str) -> String {
    clean(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

fn annotation(finding: &Finding) -> String {
    let level = if finding.kind == Kind::Warning { "warning" } else { "error" };
    let title = format!("{} in {}", finding.title(), finding.task);
    let mut properties = vec![format!("title={}", property(&title))];
    properties.extend(finding.path.as_ref().map(|path| format!("file={}", property(path))));
    properties.extend(finding.lines().map(|lines| format!("line={},endLine={}", lines.start(), lines.end())));
    let message: Vec<_> =
        finding.test.iter().chain([&finding.message]).chain(&finding.advice).map(|it| data(it)).collect();
    format!("::{level} {}::{}\n", properties.join(","), message.join("%0A"))
}

pub fn annotations(evidence: &Evidence) -> String {
    evidence.findings.iter().map(annotation).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_findings_text_stays_inside_its_one_command() {
        let (path, message) = (Some("a,b::c".into()), "100%\n::add-mask::x\r".into());
        let finding = Finding { task: "t".into(), path, line: Some(3), message, ..Finding::default() };
        let expected =
            "::error title=Failing task in t,file=a%2Cb%3A%3Ac,line=3,endLine=3::100%25%0A::add-mask::x\\r\n";
        assert_eq!(annotation(&finding), expected);
    }
}
