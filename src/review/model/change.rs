//! Making a change: by a model, or else by the recipe's `fix` commands. What is verified is the commit itself.

use schemars::JsonSchema;
use serde::Deserialize;

use super::agent::Submission;
use super::workbench::section;
use super::{Assistant, Workbench};
use crate::base::{Error, Result, text};
use crate::bundle::Revision;
use crate::git::is_workflow;
use crate::recipe::{Selection, Verdict};
use crate::review::markdown::{self, code, prose};
use crate::review::{Evidence, examine};
use crate::verify::{self, Request, Session, Target};

/// What somebody asked for.
pub struct Wish<'a> {
    pub by: &'a str,
    pub text: &'a str,
    /// The line or the issue that it was said of.
    pub subject: Option<&'a str>,
}

/// All but the title is Markdown.
pub struct Made {
    /// A child of the head that the work began at. `None` where nothing changed.
    pub commit: Option<String>,
    pub title: String,
    pub summary: String,
    /// One for each wish.
    pub answers: Vec<String>,
    /// What the recipe says of the commit, and what was kept out of it.
    pub verification: String,
}

/// Submit your edits, which ends the work. jverify commits them and runs the recipe. If that fails you are told, and can mend it or submit the same again.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SubmitChange {
    /// A commit's subject: short, and in the imperative.
    title: String,
    /// What you changed and why, or why you changed nothing.
    summary: String,
    /// One answer to each request, in their order. With a single request, the summary will do.
    #[serde(default)]
    answers: Vec<String>,
}

impl Submission for SubmitChange {
    const TOOL: &str = "submit_change";
    const ROLE: &str = "You make the change that a repository's maintainers ask for, in a sandbox. Keep it as small as \
        their requests allow, follow the repository's own rules, and check it with the recipe's tasks. A request may \
        be only a question: then answer it and change nothing. Do not commit, merge or rebase, and leave \
        .github/workflows alone. jverify commits your edits to a draft pull request, and people decide on it.";
}

/// The commit so far, and the run that verified it.
struct Progress<'a> {
    parent: String,
    author: &'a str,
    verified: Option<(String, Evidence)>,
    left_out: Vec<String>,
}

/// `target` is a job's bundle, and `author` the login that the commit is made under.
pub async fn make_change(
    session: &Session<'_>,
    target: &Target,
    revision: Revision,
    wishes: &[Wish<'_>],
    assistant: Option<Assistant<'_>>,
    author: &str,
) -> Result<Made> {
    let mut progress = Progress { parent: revision.head.clone(), author, verified: None, left_out: Vec::new() };
    let request = Request::at(revision);
    verify::tasks(&session.aside(), target, &request).await?;
    let mut bench = Workbench::open(session, target, &request).await?;
    let Some(assistant) = assistant else { return Box::pin(fix(session, &mut bench, progress, wishes.len())).await };

    let requests = wishes.iter().map(|Wish { by, text, subject }| {
        let subject = subject.map(|subject| section("said_of", subject)).unwrap_or_default();
        section("request_of_a_maintainer", &format!("{by}: {text}\n{subject}"))
    });
    let briefing = requests.chain([bench.introduction().await?]).collect::<Vec<_>>().join("\n");
    let judge = async |session: &Session<'_>, bench: &mut Workbench, mut change: SubmitChange| {
        change.answers.extend((change.answers.is_empty() && wishes.len() == 1).then(|| change.summary.clone()));
        if change.answers.len() != wishes.len() || change.answers.iter().any(|answer| answer.trim().is_empty()) {
            return Err(Error::usage(format!("give {}, one to each request", text::count(wishes.len(), "answer"))));
        }
        change.title = subject_line(&change.title);
        let is_new = Box::pin(progress.commit(session, bench, &change.title)).await?;
        match &progress.verified {
            Some((_, evidence)) if is_new && evidence.report.verdict == Verdict::Failed => {
                let excerpts = evidence.findings.iter().take(10).map(|finding| finding.excerpt.clone());
                let shown = [evidence.report.to_string()].into_iter().chain(evidence.lines()).chain(excerpts);
                Err(Error::usage("the recipe fails on your change").detail(shown.collect::<Vec<_>>().join("\n")))
            }
            _ => Ok(change),
        }
    };
    let (change, _) = Box::pin(assistant.work(session, &mut bench, &briefing, judge)).await?;
    let change = change.map_err(|why| Error::usage(format!("the model came to no end: {why}")))?;
    Ok(progress.made(change.title, prose(&change.summary), change.answers.iter().map(|it| prose(it)).collect()))
}

async fn fix(session: &Session<'_>, bench: &mut Workbench, mut progress: Progress<'_>, wishes: usize) -> Result<Made> {
    let fixers = bench.recipe.tasks.iter().filter(|task| task.fix.is_some());
    let names: Vec<_> = fixers.map(|task| task.name.clone()).collect();
    if names.is_empty() {
        return Err(Error::usage("the bot has no model, and no task of the recipe has a `fix` command")
            .hint("add one, or start the bot with --model"));
    }
    let spot = bench.own(session).await?;
    for name in &names {
        // A fixer often exits with an error for what it could not fix, having fixed the rest.
        let request = Request { fixing: true, ..spot.request.clone() };
        let fixed = verify::run(&session.aside(), &spot.target, &request, &bench.selection(name, &[])?).await?;
        fixed.stopped.map_or(Ok(()), Err)?;
    }
    let title = subject_line(&format!("Apply the fixes of {}", names.join(", ")));
    progress.commit(session, bench, &title).await?;
    let outcome = if progress.verified.is_some() { "" } else { ", and they changed nothing" };
    let summary = format!("I have no model, so I ran the `fix` commands of {}{outcome}.", code(&text::list(&names)));
    Ok(progress.made(title, summary.clone(), vec![summary; wishes]))
}

/// In a title or a commit, these two would call on a person, or close an issue at the merge.
fn subject_line(title: &str) -> String {
    let words = title.split(|c: char| c.is_whitespace() || c.is_control() || matches!(c, '@' | '#'));
    let words: Vec<_> = words.filter(|word| !word.is_empty() && !word.contains("://")).collect();
    if words.is_empty() {
        "Make the change that was asked for".into()
    } else {
        words.join(" ").chars().take(72).collect()
    }
}

impl Progress<'_> {
    /// Commits the edits and verifies that commit. False where they are the same as before.
    async fn commit(&mut self, session: &Session<'_>, bench: &mut Workbench, title: &str) -> Result<bool> {
        if !bench.is_placed {
            return Ok(false);
        }
        let (tree, left_out) = verify::tree_of_edits(session, &bench.target, |path| !is_workflow(path)).await?;
        self.left_out.extend(left_out.iter().map(|path| path.display().to_string()));
        let mirror = bench.mirror().clone();
        if self.verified.as_ref().is_some_and(|(verified, _)| *verified == tree) {
            return Ok(false);
        }
        self.verified = None;
        if mirror.changed_files(&self.parent, &tree).await?.is_empty() {
            return Ok(false);
        }
        let commit = mirror.commit_as(self.author, &tree, &self.parent, title).await?;
        (bench.revision, bench.is_placed) = (bench.revision.with_head(&mirror, &commit).await?, false);
        let spot = bench.own(session).await?;
        let mut evidence =
            examine(&session.aside(), &spot.target, &spot.request, &Selection::Relevant, false, |_| {}).await?;
        evidence.report.stopped.take().map_or(Ok(()), Err)?;
        self.verified = Some((tree, evidence));
        Ok(true)
    }

    fn made(mut self, title: String, summary: String, answers: Vec<String>) -> Made {
        self.left_out.sort();
        self.left_out.dedup();
        let left_out = (!self.left_out.is_empty())
            .then(|| format!("Left out, since jverify changes no workflow: {}.", code(&text::list(&self.left_out))));
        let checks = self.verified.as_ref().map(|(_, evidence)| markdown::summary(evidence, &[], &[]));
        let verification = checks.into_iter().chain(left_out).collect::<Vec<_>>().join("\n");
        Made {
            commit: self.verified.map(|(_, evidence)| evidence.report.commit),
            title,
            summary,
            answers,
            verification,
        }
    }
}
