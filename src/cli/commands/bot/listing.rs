//! Jobs, as text and as JSON. The JSON is a contract with users' scripts, and so is apart from what is stored.

use console::Style;
use serde_json::{Value, json};

use crate::base::text::{self, printable, printable_lines};
use crate::cli::exit;
use crate::cli::printer::header_lines;
use crate::jobs::{Ask, Job, Kind, Request};
use crate::verify::Header;

fn kind(job: &Job) -> &'static str {
    if job.kind == Kind::Review { "review" } else { "change" }
}

fn place(job: &Job) -> String {
    format!("{}{}", job.repository.full_name, job.pull.map(|number| format!("#{number}")).unwrap_or_default())
}

/// What people asked, and is not handled yet.
fn open(job: &Job) -> Vec<&Request> {
    job.open.iter().filter(|request| !matches!(request.ask, Ask::Closed | Ask::Tidy)).collect()
}

fn document(job: &Job) -> Value {
    let open = open(job).into_iter().map(|it| json!({ "kind": it.ask, "by": it.by, "text": it.text }));
    json!({
        "id": job.id,
        "kind": kind(job),
        "repository": job.repository.full_name,
        "pr": job.pull,
        "branch": (job.kind != Kind::Review).then(|| job.id.branch()),
        "state": job.state().to_string(),
        "created_at": humantime::format_rfc3339_seconds(job.created_at).to_string(),
        "open": open.collect::<Vec<_>>(),
        "trouble": job.trouble,
        "turns": job.spent.turns,
        "tokens": job.spent.tokens,
        "reports": job.reports,
    })
}

pub fn all(jobs: &[Job], as_json: bool) {
    if as_json {
        return exit::print(&format!("{:#}", Value::from_iter(jobs.iter().map(document))));
    } else if jobs.is_empty() {
        return exit::print("No jobs. A writer's mention starts one, and so does `jverify bot review PR`.");
    }
    let width = jobs.iter().map(|job| place(job).len()).max().unwrap_or(0).max(5);
    let row = |[id, kind, place, state, open, tokens, age]: [&str; 7]| {
        exit::print(&format!("{id:<8}  {kind:<6}  {place:<width$}  {state:<20}  {open:>4}  {tokens:>8}  {age}"))
    };
    row(["JOB", "KIND", "WHERE", "STATE", "OPEN", "TOKENS", "STARTED"]);
    for job in jobs {
        let (id, state, open, tokens) =
            (job.id.to_string(), job.state().to_string(), open(job).len().to_string(), job.spent.tokens.to_string());
        row([&id, kind(job), &printable(&place(job)), &state, &open, &tokens, &text::age(job.created_at)]);
    }
}

/// As text, it leaves out the first `skipped` reports.
pub fn one(job: &Job, skipped: usize, as_json: bool) {
    if as_json {
        return exit::print_json(&document(job), None);
    }
    let meaning = job.state().meaning().map(|meaning| format!(": {meaning}")).unwrap_or_default();
    let mut facts = vec![("state", format!("{}{meaning}", job.state()))];
    facts.extend((job.kind != Kind::Review && job.pull.is_some()).then(|| ("branch", job.id.branch())));
    facts.push(("spent", format!("{} tokens in {}", job.spent.tokens, text::count(job.spent.turns as usize, "turn"))));
    facts.extend(job.trouble.clone().map(|trouble| ("trouble", trouble)));
    for Request { by, text, .. } in open(job) {
        let by = if by.is_empty() { "the operator" } else { by };
        facts.push(("open", format!("from {by}: {}", text.split_whitespace().take(30).collect::<Vec<_>>().join(" "))));
    }
    let title = format!("Job {}, a {} in {}", job.id, kind(job), place(job));
    exit::print(&header_lines(&Header { title, facts }, &Style::new()));
    for report in &job.reports[skipped..] {
        exit::print(&format!("\nReport, {}:\n\n{}", text::age(report.at), printable_lines(report.text.trim_end())));
    }
}
