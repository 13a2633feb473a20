//! The queue's table: live at a terminal, and a line for each verdict elsewhere.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use console::Style;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::error_of;
use crate::base::text::{self, printable};
use crate::base::{Narration, Result};
use crate::bundle::Bundle;
use crate::cli::exit;
use crate::cli::printer::verdict_style;
use crate::recipe::{Status, Verdict};
use crate::verify::{Report, Target, Turn};

pub struct Table {
    /// Each with what to call it.
    bundles: Vec<(Bundle, String)>,
    screen: MultiProgress,
    /// A line for each that is under way, and under those the count.
    lines: Mutex<Vec<Option<ProgressBar>>>,
    count: ProgressBar,
}

fn line(template: &str, bar: ProgressBar) -> ProgressBar {
    bar.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
    bar.enable_steady_tick(Duration::from_millis(200));
    bar
}

impl Table {
    pub fn new(targets: &[Target]) -> Self {
        let are_mixed = targets.iter().any(|it| it.bundle.repository.key != targets[0].bundle.repository.key);
        let name = |bundle: &Bundle| {
            format!(
                "{}#{}",
                if are_mixed { bundle.repository.name() } else { String::new() },
                bundle.slot.number().unwrap_or_default()
            )
        };
        let width = targets.iter().map(|target| name(&target.bundle).len()).max().unwrap_or(0);
        let bundles =
            targets.iter().map(|it| (it.bundle.clone(), format!("{:width$}", printable(&name(&it.bundle))))).collect();
        let screen = MultiProgress::new();
        let count =
            line("{pos} of {len} done, {elapsed}  {wide_msg}", screen.add(ProgressBar::new(targets.len() as u64)));
        Self { bundles, screen, lines: Mutex::new(vec![None; targets.len()]), count }
    }

    fn say(&self, text: &str) {
        self.screen.suspend(|| exit::narrate(text));
    }

    pub fn narrate(&self, narration: Narration) {
        match narration {
            Narration::StepStarted(step) if self.screen.is_hidden() => self.say(&format!("{} ...", printable(&step))),
            Narration::StepStarted(step) => self.count.set_message(printable(&step).into_owned()),
            Narration::StepEnded(..) => self.count.set_message(""),
            Narration::Warning(warning) => self.say(&format!("warning: {}", printable(&warning))),
            Narration::Note(_) | Narration::Progress(_) => {}
        }
    }

    pub fn tell(&self, at: usize, turn: Turn<'_>) {
        let own = &mut self.lines.lock().unwrap_or_else(PoisonError::into_inner)[at];
        match turn {
            Turn::Doing(what) => {
                let new =
                    || line("{wide_msg} {elapsed}", self.screen.insert_before(&self.count, ProgressBar::new_spinner()));
                own.get_or_insert_with(new).set_message(format!(
                    "{}  {:<10}  {}",
                    self.bundles[at].1,
                    "running",
                    printable(what)
                ));
            }
            Turn::Done(outcome) => {
                own.take().inspect(|line| line.finish_and_clear());
                self.count.inc(1);
                self.say(&self.row(at, outcome, true));
            }
        }
    }

    fn row(&self, at: usize, outcome: &Result<Report>, for_stderr: bool) -> String {
        let (bundle, name) = &self.bundles[at];
        let verdict = outcome.as_ref().map_or(Verdict::None, |report| report.verdict);
        let style: Style = if for_stderr { verdict_style(verdict).for_stderr() } else { verdict_style(verdict) };
        let Some(report) = outcome.as_ref().ok().filter(|_| error_of(outcome).is_none()) else {
            let why = error_of(outcome).map(|error| error.message.as_str()).unwrap_or_default();
            return format!("{name}  {:<10}  {}", style.apply_to(verdict), printable(why));
        };
        let failed: Vec<_> =
            report.tasks.iter().filter(|task| task.status == Status::Failed).map(|task| &task.name).collect();
        let title = report.pr.and_then(|number| bundle.repository.details(number)).map(|details| details.pull.title);
        let title = title.unwrap_or(report.revision.summary.subject.clone());
        let failed = if failed.is_empty() { String::new() } else { format!(", at {}", text::list(&failed)) };
        let facts = format!("{}{failed}: {}", report.subject(), console::truncate_str(&title, 50, "..."));
        format!("{name}  {:<10}  {}", style.apply_to(verdict), printable(&facts))
    }

    /// Where stdout is not the screen that has shown them, it gets every row, in order.
    pub fn summarize(&self, outcomes: &[Result<Report>], is_json: bool) {
        self.count.finish_and_clear();
        if !is_json && !std::io::IsTerminal::is_terminal(&std::io::stdout()) {
            outcomes.iter().enumerate().for_each(|(at, outcome)| exit::print(&self.row(at, outcome, false)));
        }
        let count = |verdict| outcomes.iter().flatten().filter(|report| report.verdict == verdict).count();
        let (passed, failed) = (count(Verdict::Passed), count(Verdict::Failed));
        let (all, none, took) =
            (text::count(outcomes.len(), "PR"), outcomes.len() - passed - failed, text::duration(self.count.elapsed()));
        exit::narrate(&format!("{all} in {took}: {passed} passed, {failed} failed, {none} with no verdict"));
        if passed < outcomes.len() {
            exit::print_hint("`jverify logs PR` shows a run, and `jverify shell PR` steps inside");
        }
    }
}
