//! The run record: every command of a run and all its output, masked, in one file that outlives the bundle.
//!
//! A record is named `RUN_ID.REPOSITORY.SLOT.COMMAND.log`, so that finding one reads no file.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::layer::SubscriberExt;

use super::mask::Mask;
use super::{Event, report};
use crate::base::{Error, Narration, Result, digest, disk, text};
use crate::bundle::{Bundle, Home, Slot};
use crate::sandbox::Stream;

/// One record may take this share of the budget. Past it, its beginning and its end are kept.
const SHARE: u64 = 4;
const LONGEST_TAIL: u64 = 2 << 20;
const MOST_RECORDS: usize = 1_000;

/// Sorts by time.
pub(super) fn new_run_id() -> String {
    let now = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
    let digits: String = now.chars().filter(char::is_ascii_digit).collect();
    format!("{}-{}-{}{}", &digits[..8], &digits[8..14], &digits[14..], digest::random(3))
}

/// The record with this run id, or else the latest of `bundle`: of a run where there is one.
pub fn find_record(home: &Home, run_id: Option<&str>, bundle: Option<&Bundle>) -> Result<Option<PathBuf>> {
    let rank = |path: &PathBuf| {
        let [id, key, slot, command, "log"] = path.file_name()?.to_str()?.split('.').collect::<Vec<_>>()[..] else {
            return None;
        };
        let of_bundle = bundle.is_some_and(|bundle| {
            bundle.repository.key == key && slot.parse::<Slot>().is_ok_and(|slot| slot.number() == bundle.slot.number())
        });
        (run_id == Some(id) || of_bundle).then_some(matches!(command, "run" | "build"))
    };
    Ok(disk::children(&home.runs())?
        .into_iter()
        .filter_map(|path| Some((rank(&path)?, path)))
        .max()
        .map(|(_, path)| path))
}

#[derive(Clone, Default)]
pub(super) struct Record(Arc<Mutex<Option<Writer>>>);

struct Writer {
    file: Capped,
    mask: Mask,
    /// What the mask is holding back of stdout and of stderr.
    pending: [Vec<u8>; 2],
}

struct Capped {
    file: fs_err::File,
    room: u64,
    tail: VecDeque<u8>,
    longest_tail: usize,
    dropped: u64,
    is_mid_line: bool,
}

impl Record {
    pub fn open(&self, bundle: &Bundle, run_id: &str, command: &str, budget: u64) -> Result<()> {
        let verb = command.split(' ').next().unwrap_or_default();
        let runs = bundle.repository.home.runs();
        let (own, longest_tail) = (budget / SHARE, LONGEST_TAIL.min(budget / SHARE / 4));
        prune(disk::children(&runs)?, budget - own);
        let file =
            fs_err::File::create(runs.join(format!("{run_id}.{}.{}.{verb}.log", bundle.repository.key, bundle.slot)))?;
        let (room, longest_tail) = (own - longest_tail, longest_tail as usize);
        let tail = VecDeque::with_capacity(longest_tail);
        let file = Capped { file, room, tail, longest_tail, dropped: 0, is_mid_line: false };
        let writer = Writer { file, mask: Mask::default(), pending: Default::default() };
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(writer);
        Ok(())
    }

    /// The first line, which may hold a secret that the operator typed.
    pub fn begin(&self, run_id: &str, command: &str) {
        self.with(|writer| writer.line(&format!("run {run_id}: jverify {command}")));
    }

    pub fn is_open(&self) -> bool {
        self.with(|_| ()).is_some()
    }

    pub fn mask(&self, secrets: impl IntoIterator<Item = String>) {
        self.with(|writer| writer.mask.add(secrets));
    }

    pub fn note(&self, event: &Event) {
        self.with(|writer| match event {
            Event::Narration(Narration::Note(text)) => writer.line(text),
            Event::Narration(Narration::Warning(text)) => writer.line(&format!("warning: {text}")),
            Event::Narration(Narration::StepEnded(step, took)) => {
                writer.line(&format!("{step}: {}", text::duration(*took)))
            }
            Event::Narration(_) | Event::Attached { .. } | Event::Serving => {}
            Event::Header(header) => writer.line(&header.to_string()),
            Event::TaskStarted { name, command } => writer.line(&format!("\n> {name}: {command}")),
            Event::Output(output) => writer.output(output.stream, &output.bytes, false),
            Event::Detached => {
                [Stream::Stdout, Stream::Stderr].into_iter().for_each(|stream| writer.output(stream, b"", true))
            }
            Event::TaskEnded(result) => {
                writer.line(&format!("< {} {} {}", result.name, result.status, report::remark(result)))
            }
            Event::Page(page) => writer.line(&page.to_string()),
            Event::Summary(report) => writer.line(&format!("\n{report}")),
        });
    }

    /// Takes jverify's own debug lines, and no library's: those can hold a command's environment.
    pub fn subscriber(&self, debug: bool) -> impl tracing::Subscriber + Send + Sync + use<> {
        let (record, level) = (self.clone(), if debug { LevelFilter::TRACE } else { LevelFilter::DEBUG });
        let lines = tracing_subscriber::fmt().with_max_level(level).with_target(false).with_level(false);
        let lines = lines.with_timer(tracing_subscriber::fmt::time::uptime()).with_writer(move || record.clone());
        lines.finish().with(Targets::new().with_target(env!("CARGO_CRATE_NAME"), level))
    }

    pub fn close(&self, error: Option<&Error>) {
        self.with(|writer| {
            error.inspect(|error| writer.line(&format!("error: {error}")));
            writer.file.finish();
        });
    }

    fn with<T>(&self, work: impl FnOnce(&mut Writer) -> T) -> Option<T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).as_mut().map(work)
    }
}

impl Write for Record {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.with(|writer| writer.line(&format!("# {}", String::from_utf8_lossy(line).trim())));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Writer {
    fn line(&mut self, line: &str) {
        let line = format!("{}{}\n", if self.file.is_mid_line { "\n" } else { "" }, text::printable_lines(line));
        self.mask.apply(&mut Vec::new(), line.as_bytes(), true, |bytes| self.file.write(bytes));
    }

    fn output(&mut self, stream: Stream, bytes: &[u8], is_last: bool) {
        self.mask.apply(&mut self.pending[stream as usize], bytes, is_last, |bytes| self.file.write(bytes));
    }
}

impl Capped {
    /// A record that cannot be written must not cost the run its verdict, so this never fails.
    fn write(&mut self, bytes: &[u8]) {
        self.is_mid_line = bytes.last().map_or(self.is_mid_line, |last| *last != b'\n');
        let (now, later) = bytes.split_at(bytes.len().min(self.room as usize));
        self.room -= now.len() as u64;
        let _ = self.file.write_all(now);
        // Room is made first, since a tail that once outgrew its capacity would take twice the memory.
        let excess = (self.tail.len() + later.len()).saturating_sub(self.longest_tail);
        let old = self.tail.drain(..excess.min(self.tail.len())).len();
        self.tail.extend(&later[excess - old..]);
        self.dropped += excess as u64;
    }

    fn finish(&mut self) {
        if self.dropped > 0 {
            let _ =
                writeln!(self.file, "\n[{} left out here; the `logs` setting is the budget]", text::size(self.dropped));
        }
        let _ = io::copy(&mut self.tail, &mut self.file);
    }
}

/// Removes the oldest records until the rest fit in `budget`.
fn prune(records: Vec<PathBuf>, budget: u64) {
    let mut total = 0;
    for (newer, record) in records.iter().rev().enumerate() {
        total += record.metadata().map_or(0, |metadata| metadata.len());
        if total > budget || newer >= MOST_RECORDS {
            let _ = std::fs::remove_file(record);
        }
    }
}
