//! A review's text: the evidence set against the last review, and a model's reading where there is one.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::evidence::Evidence;
use super::finding::Finding;
use super::markdown::{self, code};
use super::model::{Reading, Remark};
use super::remarks;
use crate::base::digest;
use crate::base::disk::stored::{self, Stored};
use crate::github::{Client, LineComment, NewReview, NotPosted, Trouble};
use crate::recipe::Status;

/// More at once can trip GitHub's limits on abuse.
const MOST_COMMENTS: usize = 30;
/// These fit in a review's body beside its summary.
const MOST_REMEMBERED: usize = 100;
const MARKER: &str = "<!-- jverify ";

/// What a review tells the next. It is the last line of its body, so nothing from a pull request can pose as it.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Memory {
    open: Vec<Remembered>,
}

/// A finding's identity, its task, and a few words that name it.
#[derive(Clone, Serialize, Deserialize)]
struct Remembered(String, String, String);

impl Stored for Memory {
    const VERSION: u32 = 1;
}

impl Memory {
    /// That of the last review which this account posted.
    pub async fn on_github(client: &Client, number: u64) -> Result<Option<Self>, Trouble> {
        Ok(client.own_reviews(number).await?.iter().rev().find_map(|body| Self::in_body(body)))
    }

    fn in_body(body: &str) -> Option<Self> {
        let encoded = body.trim_end().lines().last()?.strip_prefix(MARKER)?.split(' ').nth(1)?;
        serde_json::from_slice(&hex::decode(encoded).ok()?).ok()
    }
}

/// The findings against the last review's.
pub(super) struct Draft<'a> {
    evidence: &'a Evidence,
    reading: Option<&'a Reading>,
    new: Vec<&'a Finding>,
    remarks: Vec<String>,
    pub memory: Memory,
}

impl<'a> Draft<'a> {
    pub fn new(evidence: &'a Evidence, reading: Option<&'a Reading>, earlier: Option<Memory>) -> Self {
        let (is_first, mut earlier) = (earlier.is_none(), earlier.unwrap_or_default().open);
        let (mut seen, mut new, mut still_open, mut open) = (HashMap::new(), Vec::new(), Vec::new(), Vec::new());
        for finding in &evidence.findings {
            let identity = finding.identity();
            let identity =
                format!("{identity}{}", seen.entry(identity.clone()).and_modify(|count| *count += 1).or_insert(0u32));
            let name: String = finding.test.as_ref().unwrap_or(&finding.message).chars().take(60).collect();
            let name = name[..name.floor_char_boundary(60)].to_owned();
            match earlier.iter().position(|Remembered(other, ..)| *other == identity) {
                Some(at) => still_open
                    .push((earlier.swap_remove(at), format!("{name} {}", finding.place().unwrap_or_default())).1),
                None => new.push(finding),
            }
            open.push(Remembered(identity, finding.task.clone(), name));
        }
        // Where its task did not run this time, a finding is not known to be fixed.
        let ran = |task: &str| {
            evidence.report.tasks.iter().any(|result| result.name == task && result.status != Status::Skipped)
        };
        let (fixed, unchecked): (Vec<_>, Vec<_>) = earlier.into_iter().partition(|Remembered(_, task, _)| ran(task));
        let names = |findings: &[Remembered]| findings.iter().map(|Remembered(.., name)| name.clone()).collect();

        let mut remarks = Vec::new();
        if !is_first {
            remarks.push(format!(
                "Since the last review: {} fixed, {} still open, {} new.",
                fixed.len(),
                still_open.len(),
                new.len()
            ));
        }
        for (label, names) in
            [("Fixed", names(&fixed)), ("Still open", still_open), ("Not checked again", names(&unchecked))]
        {
            let items: Vec<_> = names.iter().map(|name: &String| format!("- {}", code(name.trim()))).collect();
            remarks.extend((!items.is_empty()).then(|| format!("{label}:\n{}", items.join("\n"))));
        }
        open.extend(unchecked);
        open.truncate(MOST_REMEMBERED);
        remarks.extend(reading.map(remarks::summary));
        Self { evidence, reading, new, remarks, memory: Memory { open } }
    }

    fn summary(&self, findings: &[&Finding], of_the_model: &[&Remark]) -> String {
        let revision = &self.evidence.report.revision;
        let own = of_the_model.iter().map(|it| format!("---\n\n{}", remarks::remark(it, revision, false)));
        markdown::summary(self.evidence, &self.remarks.iter().cloned().chain(own).collect::<Vec<_>>(), findings)
    }

    fn of_the_model(&self) -> Vec<&'a Remark> {
        self.reading.iter().flat_map(|reading| &reading.findings).collect()
    }

    /// All of it on one page.
    pub fn text(&self) -> String {
        self.summary(&self.new, &self.of_the_model())
    }

    /// With each finding on its line where GitHub takes it there. `occasion` tells it from a review that says the same.
    pub async fn for_github(&self, client: &Client, number: u64, occasion: &str) -> Result<NewReview, NotPosted> {
        let report = &self.evidence.report;
        let (shown, mut comments) = (client.shown(number, &report.head).await?, Vec::new());
        let mut is_placed = |place: Option<(String, _)>, body| {
            let place = place.filter(|(path, lines)| shown.has(path, lines) && comments.len() < MOST_COMMENTS);
            place.map(|(path, lines)| comments.push(LineComment { path, lines, body })).is_some()
        };
        let (mut findings, mut of_the_model) = (self.new.clone(), self.of_the_model());
        findings.retain(|it| !is_placed(it.path.clone().zip(it.lines()), markdown::finding(it, true)));
        of_the_model.retain(|it| {
            !is_placed(Some((it.path.as_str().into(), it.line..=it.line)), remarks::remark(it, &report.revision, true))
        });
        // The same outcome on the same head is the same review, also when a later command tries again.
        let outcomes = report.tasks.iter().map(|task| format!("{} {}", task.name, task.status));
        let identities = self.evidence.findings.iter().map(Finding::identity);
        let read = self.reading.map(|it| serde_json::json!([it.summary, it.findings.len()]).to_string());
        let occasion = Some(occasion.to_owned()).filter(|it| !it.is_empty());
        let parts = [report.head.clone()].into_iter().chain(outcomes).chain(identities).chain(read).chain(occasion);
        let (marker, memory) = (format!("{MARKER}{} ", digest::of(parts)), hex::encode(stored::compact(&self.memory)));
        let body = format!("{}\n{marker}{memory} -->", self.summary(&findings, &of_the_model));
        Ok(NewReview { commit: report.head.clone(), body, marker, comments })
    }
}
