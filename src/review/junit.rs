//! Results as JUnit's XML, with one test case for each task.

use super::evidence::Evidence;
use crate::base::text;
use crate::recipe::Status;

pub fn junit(evidence: &Evidence) -> String {
    // XML has no way at all to hold most control characters.
    let escape = |outside: &str| {
        quick_xml::escape::escape(text::printable_lines(outside).replace(['\u{fffe}', '\u{ffff}'], "")).into_owned()
    };
    let report = &evidence.report;
    let mut cases = String::new();
    for task in &report.tasks {
        let compared = evidence.compared.get(&task.name).map(|it| format!(" ({})", it.comparison)).unwrap_or_default();
        let message = escape(&format!("{}{compared}", task.reason.as_deref().unwrap_or_default()));
        let findings = evidence.findings.iter().filter(|finding| finding.task == task.name);
        let findings: String = findings
            .map(|it| format!("{}: {}\n{}\n\n", it.place().unwrap_or(it.title().into()), it.message, it.excerpt))
            .collect();
        let content = match task.status {
            Status::Passed => String::new(),
            Status::Failed => format!("<failure message=\"{message}\">{}</failure>", escape(&findings)),
            Status::Skipped => format!("<skipped message=\"{message}\"/>"),
        };
        cases += &format!(
            "    <testcase classname=\"jverify\" name=\"{}\" time=\"{}\">{content}</testcase>\n",
            escape(&task.name),
            task.seconds
        );
    }
    // Without this, a run that was cut short would look green.
    if let Some(error) = &report.stopped {
        cases += &format!(
            "    <testcase classname=\"jverify\" name=\"jverify\"><error message=\"{}\"/></testcase>\n",
            escape(&error.message)
        );
    }
    let count = |status| report.tasks.iter().filter(|task| task.status == status).count();
    let (errors, name) = (
        usize::from(report.stopped.is_some()),
        escape(&format!("PR {} at {}", report.pr.unwrap_or_default(), report.head)),
    );
    let (tests, failures, skipped, time) =
        (report.tasks.len() + errors, count(Status::Failed), count(Status::Skipped), report.seconds);
    let totals =
        format!("tests=\"{tests}\" failures=\"{failures}\" errors=\"{errors}\" skipped=\"{skipped}\" time=\"{time}\"");
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"{name}\" {totals}>\n{cases}  </testsuite>\n</testsuites>\n"
    )
}
