//! What a failed task's `fix` command would change on the pull request's own lines.

use std::path::Path;

use super::evidence::{Comparison, Evidence};
use super::finding::{Finding, Kind};
use crate::base::Result;
use crate::github::patch::{self, Hunk};
use crate::recipe::{Selection, Status};
use crate::verify::{self, Mask, Request, Session, Target};

const LONGEST: usize = 8 << 10;
const LARGEST_FILE: u64 = 4 << 20;

impl Evidence {
    /// `target` is a scratch bundle, which each fix leaves changed and the next run resets.
    pub(super) async fn add_suggestions(&mut self, session: &Session<'_>, target: &Target) -> Result<()> {
        let is_due = |name: &String| {
            self.report.recipe.task(name).is_some_and(|task| task.fix.is_some())
                && self.compared.get(name).is_none_or(|it| it.comparison != Comparison::Flaky)
        };
        let failed =
            self.report.tasks.iter().filter(|task| task.status == Status::Failed).map(|task| task.name.clone());
        for name in failed.filter(is_due).collect::<Vec<_>>() {
            let (aside, request) = (session.aside(), Request { fixing: true, ..self.report.again() });
            let selection = Selection::Named { tasks: vec![name.clone()], arguments: Vec::new() };
            // A fixer often exits with an error for what it could not fix, having fixed the rest.
            let fixed = session
                .narrator
                .step(format!("running the fix of {name}"), verify::run(&aside, target, &request, &selection))
                .await?;
            fixed.stopped.map_or(Ok(()), Err)?;
            for suggestion in self.changes(target, &name).await? {
                self.add(suggestion);
            }
        }
        Ok(())
    }

    async fn changes(&self, target: &Target, task: &str) -> Result<Vec<Finding>> {
        let (mirror, head, mut mask) = (&target.bundle.repository.mirror, &self.report.head, Mask::default());
        let Some(base) = &self.report.fork_point else { return Ok(Vec::new()) };
        mask.add(target.secrets()?);
        let (own, mut suggestions) = (mirror.changed_files(base, head).await?, Vec::new());
        for path in target
            .bundle
            .edits(&[])
            .await?
            .changed
            .iter()
            .filter(|file| own.contains(file))
            .filter_map(|file| file.to_str())
        {
            let written = patch::hunks(&mirror.hunks(base, head, Path::new(path)).await?);
            let (_, bytes) = mirror.read_file(head, path, LARGEST_FILE).await?.unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes);
            let is_on_new_lines =
                |fix: &Hunk| written.iter().any(|it| fix.old.start <= it.new.end && it.new.start <= fix.old.end);
            for fix in patch::hunks(&target.bundle.checkout().hunks(Path::new(path)).await?)
                .into_iter()
                .filter(is_on_new_lines)
            {
                let Some((lines, replacement)) =
                    replacement(fix, &text).filter(|(_, it)| it.len() <= LONGEST && mask.text(it) == *it)
                else {
                    continue;
                };
                suggestions.push(Finding {
                    task: task.into(),
                    kind: Kind::Format,
                    path: Some(path.into()),
                    line: Some(lines.start),
                    end_line: Some(lines.end - 1),
                    message: "the task's fix command changes this".into(),
                    suggestion: Some(replacement),
                    ..Finding::default()
                });
            }
        }
        Ok(suggestions)
    }

    /// A suggestion joins the finding that it fixes, or takes the place of one that says less.
    fn add(&mut self, mut suggestion: Finding) {
        let of_task = |finding: &Finding| finding.task == suggestion.task && finding.suggestion.is_none();
        let is_here = |it: &Finding| {
            it.path == suggestion.path
                && it.line.zip(suggestion.lines()).is_some_and(|(line, lines)| lines.contains(&line))
        };
        if let Some(finding) = self.findings.iter_mut().find(|it| of_task(it) && is_here(it) && it.kind != Kind::Format)
        {
            (finding.line, finding.end_line, finding.suggestion) =
                (suggestion.line, suggestion.end_line, suggestion.suggestion);
            return;
        }
        self.findings.retain(|it| {
            !(of_task(it) && (it.kind == Kind::Task || it.kind == Kind::Format && it.path == suggestion.path))
        });
        suggestion.command = super::collect::command(&self.report, &suggestion.task);
        self.findings.push(suggestion);
    }
}

/// A suggestion replaces at least one line, so an insertion takes in its neighbour.
fn replacement(fix: Hunk, text: &str) -> Option<(std::ops::Range<u32>, String)> {
    let line = |number: u32| text.lines().nth(number as usize - 1).map(str::to_owned);
    let (lines, new) = match fix.old.start {
        _ if !fix.old.is_empty() => (fix.old, fix.added),
        1 => (1..2, [fix.added, vec![line(1)?]].concat()),
        next => (next - 1..next, [vec![line(next - 1)?], fix.added].concat()),
    };
    Some((lines, new.iter().map(|line| format!("{line}\n")).collect()))
}
