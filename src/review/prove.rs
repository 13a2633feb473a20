//! Whether a pull request's tests show its change: they must fail on the base's code.

use std::path::PathBuf;

use serde::Serialize;

use super::collect::{self, Collected};
use super::finding::{Finding, Kind};
use crate::base::{Error, Result, text};
use crate::bundle::Side;
use crate::github::patch;
use crate::recipe::{Selection, Verdict};
use crate::verify::{Report, Request, Session, Target};

/// What a line that adds a test to a file of code starts with.
const TEST_MARKS: [&str; 7] = ["#[test]", "#[cfg(test)]", "#[tokio::test", "#[rstest", "def test_", ">>> ", "/// ```"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Proven,
    PassesWithoutTheChange,
    FailsOnTheHead,
    FailsOnTheBase,
    NoTestFiles,
}

/// As JSON it is a contract with users' scripts.
#[derive(Clone, Debug, Serialize)]
pub struct Proof {
    pub run_id: String,
    pub head: String,
    pub base: String,
    pub task: String,
    pub standing: Standing,
    pub test_files: Vec<String>,
    /// Files of code to which the pull request also adds tests. Those cannot be laid over the base.
    pub mixed_files: Vec<String>,
    /// How the tests failed on the base's code.
    pub findings: Vec<Finding>,
    /// `assertion`, `compile` or `other`, where they did.
    pub failure: Option<&'static str>,
}

impl Proof {
    pub fn lines(&self) -> Vec<String> {
        let task = &self.task;
        let headline = match (self.standing, self.failure) {
            (Standing::Proven, Some("assertion")) => {
                "proven: without the change an assertion fails, and with it the tests pass".into()
            }
            (Standing::Proven, Some("compile")) => {
                "proven, weakly: without the change the tests do not compile, so they never ran there".into()
            }
            (Standing::Proven, _) => {
                format!("proven: without the change {task} fails, though its output does not say how")
            }
            (Standing::PassesWithoutTheChange, _) => "not proven: the tests pass without the change".into(),
            (Standing::FailsOnTheHead, _) => format!("not proven: {task} fails on the PR's head"),
            (Standing::FailsOnTheBase, _) => format!("cannot tell: {task} fails on the plain base too"),
            (Standing::NoTestFiles, _) => {
                "cannot tell: the PR changes no test file; the recipe's `tests` says which those are".into()
            }
        };
        let lists = [("test files", &self.test_files), ("cannot separate tests from code in", &self.mixed_files)];
        let lists = lists
            .into_iter()
            .filter(|(_, files)| !files.is_empty())
            .map(|(label, files)| format!("  {label}: {}", text::list(files)));
        let failures = self
            .findings
            .iter()
            .take(10)
            .map(|it| format!("  {}: {}", it.test.clone().or(it.place()).unwrap_or(it.task.clone()), it.message));
        [headline].into_iter().chain(lists).chain(failures).collect()
    }
}

/// Runs `task` on the head, on the plain base, and on the base with the head's test files.
pub async fn prove(
    session: &Session<'_>,
    target: &Target,
    request: &Request,
    task: &str,
    arguments: &[String],
) -> Result<Proof> {
    let selection = Selection::Named { tasks: vec![task.into()], arguments: arguments.to_vec() };
    let report = collect::run(session, &target.at(Some(Side::Review)), request, &selection).await?.whole()?.report;
    let base = report
        .fork_point
        .clone()
        .ok_or_else(|| Error::no_verdict("cannot tell where the PR left its base").hint("name that with --base"))?;
    let mirror = &target.bundle.repository.mirror;
    let (tests, code): (Vec<_>, Vec<_>) = mirror
        .changed_files(&base, &report.head)
        .await?
        .into_iter()
        .partition(|file| report.recipe.tests.matches(file));
    let names = |files: &[PathBuf]| files.iter().map(|file| file.to_string_lossy().into()).collect();
    let mut proof = Proof {
        run_id: report.run_id.clone(),
        head: report.head.clone(),
        task: task.into(),
        standing: Standing::FailsOnTheHead,
        test_files: names(&tests),
        mixed_files: names(&mixed(target, &report, &base, code).await?),
        findings: Vec::new(),
        failure: None,
        base,
    };
    let trial = target.at(Some(Side::Trial));
    let at = async |commit: String, label: &str| {
        let (aside, request) = (session.aside(), Request { commit: Some(commit), ..report.again() });
        session
            .narrator
            .notable_step(format!("running {task} {label}"), collect::run(&aside, &trial, &request, &selection))
            .await?
            .whole()
    };
    proof.standing = if report.verdict != Verdict::Passed {
        Standing::FailsOnTheHead
    } else if tests.is_empty() {
        Standing::NoTestFiles
    } else if at(proof.base.clone(), "on the plain base").await?.report.verdict != Verdict::Passed {
        Standing::FailsOnTheBase
    } else {
        let Collected { report, findings } =
            at(mirror.overlay(&proof.base, &proof.head, &tests).await?, "on the base, with the PR's tests").await?;
        proof.findings = findings.into_iter().filter(|finding| finding.kind != Kind::Warning).collect();
        let has = |kind| proof.findings.iter().any(|finding| finding.kind == kind);
        let failure = if has(Kind::Test) {
            "assertion"
        } else if has(Kind::Error) {
            "compile"
        } else {
            "other"
        };
        proof.failure = (report.verdict == Verdict::Failed).then_some(failure);
        if proof.failure.is_some() { Standing::Proven } else { Standing::PassesWithoutTheChange }
    };
    Ok(proof)
}

async fn mixed(target: &Target, report: &Report, base: &str, code: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    let mut mixed = Vec::new();
    for file in
        code.into_iter().filter(|file| file.extension().is_some_and(|extension| extension == "rs" || extension == "py"))
    {
        let hunks = patch::hunks(&target.bundle.repository.mirror.hunks(base, &report.head, &file).await?);
        if hunks
            .iter()
            .flat_map(|hunk| &hunk.added)
            .any(|line| TEST_MARKS.iter().any(|mark| line.trim_start().starts_with(mark)))
        {
            mixed.push(file);
        }
    }
    Ok(mixed)
}
