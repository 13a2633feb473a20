//! Prints a session's events: task output byte for byte, and narration on stderr.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::Receiver;

use bytes::Bytes;
use console::{Style, StyledObject};
use indicatif::{ProgressBar, ProgressStyle};

use super::arguments::Global;
use super::browser;
use super::terminal::{self, Lent};
use crate::base::Narration;
use crate::base::text::{self, printable};
use crate::recipe::{Status, Verdict};
use crate::sandbox::Stream;
use crate::verify::{Event, Header, Output, Report};

pub struct Printer {
    /// Then stdout holds only the document.
    json: bool,
    opens_pages: bool,
    /// Stdin is left alone until a process wants it.
    keys: Option<tokio::sync::mpsc::Sender<Bytes>>,
    lent: Option<Lent>,
    /// The slow steps under way, innermost last, and the line that shows them.
    steps: Vec<String>,
    progress: Option<ProgressBar>,
    /// Whether a task's output left stderr's line unfinished.
    is_mid_line: bool,
    shares_a_screen: bool,
}

pub fn status_style(status: Status) -> Style {
    match status {
        Status::Passed => Style::new().green(),
        Status::Failed => Style::new().red(),
        Status::Skipped => Style::new().dim(),
    }
}

pub fn verdict_style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Passed => Style::new().green().bold(),
        Verdict::Failed => Style::new().red().bold(),
        Verdict::None => Style::new().yellow().bold(),
    }
}

/// `base` says which stream it is for.
pub fn header_lines(header: &Header, base: &Style) -> String {
    let title = base.clone().bold().apply_to(printable(&header.title)).to_string();
    let facts = header
        .facts
        .iter()
        .map(|(name, value)| format!("  {:<9}{}", base.clone().dim().apply_to(name), printable(value)));
    [title].into_iter().chain(facts).collect::<Vec<_>>().join("\n")
}

fn styled<T>(text: T) -> StyledObject<T> {
    console::style(text).for_stderr()
}

impl Printer {
    pub fn new(global: &Global, keys: tokio::sync::mpsc::Sender<Bytes>) -> Self {
        let shares_a_screen = io::stdout().is_terminal() && io::stderr().is_terminal();
        Self {
            json: global.json || global.is_unattended,
            opens_pages: !global.no_open,
            keys: Some(keys),
            lent: None,
            steps: Vec::new(),
            progress: None,
            is_mid_line: false,
            shares_a_screen,
        }
    }

    /// Prints until it is sent `None`.
    pub fn print_all(mut self, events: Receiver<Option<Event>>) {
        events.iter().map_while(|event| event).for_each(|event| self.print(event));
        self.progress.take().inspect(|line| line.finish_and_clear());
    }

    fn print(&mut self, event: Event) {
        match event {
            Event::Narration(narration) => self.narrate(narration),
            Event::Header(header) => self.say(&header_lines(&header, &Style::new().for_stderr())),
            Event::TaskStarted { name, command } => {
                let (first, more) =
                    command.split_once('\n').map_or((command.as_str(), ""), |(first, _)| (first, " ..."));
                self.say(&format!(
                    "\n{} {}",
                    styled(format!("> {}", printable(&name))).bold().cyan(),
                    styled(printable(first) + more).dim()
                ));
            }
            Event::Attached { terminal, input } => {
                self.lent = terminal.then(Lent::new).flatten();
                if let Some(keys) = self.keys.take_if(|_| input) {
                    terminal::read_input(keys);
                }
            }
            Event::Output(output) => self.pass_through(&output),
            Event::Detached => self.lent = None,
            Event::TaskEnded(_) => {}
            Event::Page(page) => {
                if page.open && self.opens_pages {
                    browser::open(&page.url);
                }
                self.say(&printable(&page.to_string()));
            }
            Event::Serving => self.say("serving until Ctrl-C"),
            Event::Summary(report) => self.summarize(&report),
        }
    }

    /// A reader that has left does not end the task: its verdict and record are still wanted.
    fn pass_through(&mut self, output: &Output) {
        self.lent.iter_mut().for_each(|lent| lent.observe(&output.bytes));
        let to_stderr = self.json || output.stream == Stream::Stderr;
        let _ = match to_stderr {
            true => io::stderr().write_all(&output.bytes),
            false => io::stdout().write_all(&output.bytes).and_then(|()| io::stdout().flush()),
        };
        if to_stderr || self.shares_a_screen {
            self.is_mid_line = !output.bytes.ends_with(b"\n");
        }
    }

    fn narrate(&mut self, narration: Narration) {
        match narration {
            Narration::Note(note) => self.say(&printable(&note)),
            Narration::Warning(warning) => {
                self.say(&format!("{} {}", styled("warning:").yellow().bold(), printable(&warning)))
            }
            Narration::StepStarted(step) => {
                if !io::stderr().is_terminal() {
                    self.say(&format!("{} ...", printable(&step)));
                }
                self.steps.push(step);
                self.show_progress("");
            }
            Narration::Progress(progress) => self.show_progress(&progress),
            Narration::StepEnded(step, took) => {
                self.steps.retain(|other| *other != step);
                self.show_progress("");
                self.say(&styled(format!("{} took {}", printable(&step), text::duration(took))).dim().to_string());
            }
        }
    }

    /// The line is drawn only when there is news, so that ssh's prompt for a passphrase stays readable.
    fn show_progress(&mut self, progress: &str) {
        let Some(step) = self.steps.last() else {
            self.progress.take().inspect(|line| line.finish_and_clear());
            return;
        };
        let style = || ProgressStyle::with_template("{spinner} {wide_msg}").expect("the template is valid");
        let line = self.progress.get_or_insert_with(|| ProgressBar::new_spinner().with_style(style()));
        line.set_message(printable(&format!("{step}  {progress}")).into_owned());
        line.tick();
    }

    fn summarize(&mut self, report: &Report) {
        let mut lines = vec![String::new()];
        for (status, row) in report.rows() {
            lines.push(format!("  {:<8} {}", status_style(status).for_stderr().apply_to(status), printable(&row)));
        }
        lines.extend(report.caveats().iter().map(|caveat| format!("  {}", styled(printable(caveat)).dim())));
        let record = styled(format!("(jverify logs {})", report.run_id)).dim();
        lines.push(format!(
            "{} {} {record}",
            verdict_style(report.verdict).for_stderr().apply_to(report.verdict),
            report.subject()
        ));
        self.say(&lines.join("\n"));
    }

    fn say(&mut self, lines: &str) {
        let start = if std::mem::take(&mut self.is_mid_line) { "\n" } else { "" };
        let text = format!("{start}{lines}\n").replace('\n', if self.lent.is_some() { "\r\n" } else { "\n" });
        let write = || drop(io::stderr().write_all(text.as_bytes()));
        match &self.progress {
            Some(line) => line.suspend(write),
            None => write(),
        }
    }
}
