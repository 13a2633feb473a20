//! The review that a model submits. All of it is checked, and one fault refuses the whole.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::agent::Submission;
use super::citation::Basis;
use super::{Reading, Workbench};
use crate::base::{Error, ErrorKind, Result};
use crate::github::Shown;
use crate::model::Spent;
use crate::recipe::RelativePath;
use crate::review::collect;
use crate::review::finding::Kind;
use crate::verify::Session;

const MOST_FINDINGS: usize = 30;

/// Submit your review, which ends the work. It is a comment and decides nothing. If any part is refused, none is kept, and you are told what to mend.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SubmitReview {
    /// The pull request as a whole, in a few sentences.
    summary: String,
    #[serde(default)]
    findings: Vec<Remark>,
}

// As JSON it is also a contract with users' scripts.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Remark {
    pub path: RelativePath,
    /// A line of the head's file that the diff shows.
    pub line: u32,
    /// What is wrong.
    pub wrong: String,
    /// Why it matters.
    pub why: String,
    /// What to do about it.
    pub remedy: String,
    /// What the finding rests on.
    pub basis: Basis,
    /// A test that fails because of it. jverify runs it on the head, with any test files that you wrote and no other edit.
    pub test: Option<ShownBy>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ShownBy {
    /// The test's name, as its runner prints it.
    pub name: String,
    /// The task that runs it.
    pub task: String,
    #[serde(default)]
    pub arguments: Vec<String>,
    // jverify fills in these two: what the test printed, and the model's own test files by path.
    #[serde(skip_deserializing)]
    #[schemars(skip)]
    pub output: String,
    #[serde(skip_deserializing)]
    #[schemars(skip)]
    pub files: Vec<(String, String)>,
}

impl Submission for SubmitReview {
    const TOOL: &str = Self::NAME;
    const ROLE: &str = "You review a pull request for the people who will decide on it. Look for what the change gets \
        wrong: behaviour, the repository's written rules and decisions, its schemas and APIs. Read every changed file, \
        and try your suspicions in the sandbox. Report only what you can ground in a quotation, and give no finding at \
        all sooner than a doubtful one. The recipe's checks have been run and are reported apart, so do not repeat them, \
        nor a finding of an earlier review: say in the summary what has become of those.";
}

impl SubmitReview {
    pub const NAME: &str = "submit_review";
}

impl Workbench {
    /// `by` names the model or the agent.
    pub async fn accept(&mut self, session: &Session<'_>, by: &str, review: SubmitReview) -> Result<Reading> {
        let SubmitReview { summary, mut findings } = review;
        if summary.trim().is_empty() || findings.len() > MOST_FINDINGS {
            return Err(Error::usage(format!("a review has a summary, and {MOST_FINDINGS} findings at most")));
        }
        // Tests take long, so they wait until all else is right.
        for with_tests in [false, true] {
            let mut faults = Vec::new();
            for (number, finding) in (1..).zip(&mut findings) {
                let checked = match &mut finding.test {
                    Some(test) if with_tests => Box::pin(self.confirm(session, test)).await,
                    _ if with_tests => Ok(()),
                    _ => self.check(finding).await,
                };
                match checked {
                    Err(fault) if fault.kind == ErrorKind::Usage => faults.push(format!("finding {number}: {fault}")),
                    checked => checked?,
                }
            }
            if !faults.is_empty() {
                return Err(Error::usage("mend or drop these findings").detail(faults.join("\n")));
            }
        }
        Ok(Reading { summary: Some(summary), findings, ..self.reading(by, Spent::default()) })
    }

    async fn check(&self, finding: &mut Remark) -> Result<()> {
        let Remark { path, line, wrong, why, remedy, basis, .. } = finding;
        if [wrong, why, remedy].iter().any(|text| text.trim().is_empty()) {
            return Err(Error::usage("it must say what is wrong, why that matters, and what to do"));
        }
        let is_a_file = self.text(super::tools::At::Head, path.as_str()).await?.is_some();
        let patch = if is_a_file { self.patch(path.as_str()).await? } else { String::new() };
        if !Shown::new([(path.as_str().into(), patch)]).has(path.as_str(), &(*line..=*line)) {
            return Err(Error::usage(format!("the diff does not show line {line} of {path}")));
        }
        self.check_citation(basis).await
    }

    /// Runs the test where none of the model's other edits can make it fail.
    async fn confirm(&mut self, session: &Session<'_>, test: &mut ShownBy) -> Result<()> {
        let (selection, head) = (self.selection(&test.task, &test.arguments)?, self.head().to_owned());
        self.probe_at = None;
        let spot = self.probe(session, &head).await?;
        self.probe_at = None;
        test.files =
            self.written.clone().into_iter().filter(|(path, _)| self.recipe.tests.matches(path.as_ref())).collect();
        for (path, content) in &test.files {
            spot.write(session, path, content).await?;
        }
        let run = collect::run(&session.aside(), &spot.target, &spot.request, &selection).await?.whole()?;
        let name = test.name.trim();
        let shows = |finding: &&crate::review::Finding| match finding.kind {
            Kind::Test => finding.test.as_ref().is_some_and(|own| own.contains(name)),
            // The runner is one whose output jverify cannot read.
            Kind::Task => {
                finding.excerpt.lines().any(|line| line.contains(name) && line.to_lowercase().contains("fail"))
            }
            _ => false,
        };
        let shown = run.findings.iter().filter(|finding| finding.task == test.task && !name.is_empty()).find(shows);
        let unseen =
            || Error::usage(format!("jverify ran it, and saw no test `{name}` fail")).detail(run.report.to_string());
        test.output = shown.ok_or_else(unseen)?.excerpt.clone();
        Ok(())
    }
}
