//! Review mode's state for one pull request.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use tokio::sync::watch;
use tokio_util::sync::DropGuard;

use super::job::{Ended, Job, Order, Outcome, Panes};
use super::workers::{Worker, Workers};
use crate::base::{Error, ErrorKind, Narration, Result, text};
use crate::bundle::Details;
use crate::git::Identity;
use crate::recipe::{Status, TaskResult, Verdict};
use crate::review::Evidence;
use crate::sandbox::TerminalSize;
use crate::settings::Choices;
use crate::verify::{self, Event, ListedTask, Overview, Report, Request, Session, Target, Upkeep, lookup};

const TICK: Duration = Duration::from_secs(5);
/// GitHub is asked every other tick, and an answer that is unchanged costs no quota. A fetch costs more.
const TICKS_BETWEEN_FETCHES: u32 = 12;

pub(super) enum Update {
    Evidence(Box<Evidence>),
    Loaded(Result<Box<Overview>>),
    Details(Result<Box<Details>, String>),
    RemoteHead(String),
    Said(Narration),
    Event(u64, Event),
    /// A pane has changed.
    Output,
    Ended(u64, Ended),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Badge {
    Running,
    Serving,
    Ended(TaskResult),
}

/// How the last job came out.
pub(super) enum Conclusion {
    Report(Box<Report>),
    Error { error: Error, run_id: Option<String> },
}

pub(super) struct Review {
    pub target: Target,
    pub overview: Option<Overview>,
    pub details: Option<Details>,
    /// Why there are no details, or no newer ones.
    pub hint: Option<String>,
    pub remote_head: Option<String>,
    pub selected: usize,
    pub badges: HashMap<String, Badge>,
    pub panes: Panes,
    pub query: String,
    /// The slow step under way, and the latest word on it.
    pub step: Option<(String, String)>,
    pub notes: Vec<String>,
    /// The comparisons and findings of the last run, or the last proof, and whether they take the output's place.
    pub findings: Vec<String>,
    pub shows_findings: bool,
    pub findings_scroll: u16,
    pub conclusion: Option<Conclusion>,
    /// The URLs that were opened for the servers that are up.
    pub pages: Vec<String>,
    pub queue: VecDeque<Order>,
    pub next_tick: Instant,
    /// Whether the selection goes to each task as it starts.
    follows: bool,
    jobs: Vec<Job>,
    size: watch::Sender<TerminalSize>,
    ticks: u32,
    is_loading: bool,
    lookups: [Option<DropGuard>; 2],
}

/// What an update leaves for the app to do.
pub(super) enum Effect {
    Open(String),
    KeepUp(Box<Upkeep>),
}

impl Review {
    pub fn open(workers: &mut Workers, target: Target) -> Self {
        let mut review = Self {
            details: target.bundle.slot.number().and_then(|number| target.bundle.repository.details(number)),
            target,
            overview: None,
            hint: None,
            remote_head: None,
            selected: 0,
            badges: HashMap::new(),
            panes: Panes::default(),
            query: String::new(),
            step: None,
            notes: Vec::new(),
            findings: Vec::new(),
            shows_findings: false,
            findings_scroll: 0,
            conclusion: None,
            pages: Vec::new(),
            queue: VecDeque::new(),
            next_tick: Instant::now(),
            follows: false,
            jobs: Vec::new(),
            size: watch::Sender::new(TerminalSize { columns: 80, rows: 24 }),
            ticks: 0,
            is_loading: false,
            lookups: [None, None],
        };
        review.load(workers, Choices::default());
        review
    }

    pub fn number(&self) -> u64 {
        self.target.bundle.slot.number().unwrap_or_default()
    }

    pub fn tasks(&self) -> &[ListedTask] {
        self.overview.as_ref().map_or(&[], |overview| &overview.list.tasks)
    }

    pub fn task(&self) -> Option<&ListedTask> {
        self.tasks().get(self.selected)
    }

    pub fn select(&mut self, by: isize) {
        self.selected = self.selected.saturating_add_signed(by).min(self.tasks().len().saturating_sub(1));
        (self.follows, self.shows_findings) = (false, false);
    }

    /// The remote's head, where that is no longer the one under review.
    pub fn newer_head(&self) -> Option<&str> {
        self.remote_head
            .as_deref()
            .filter(|newest| self.overview.as_ref().is_some_and(|overview| overview.list.head != *newest))
    }

    pub fn is_busy(&self) -> bool {
        self.is_loading || self.jobs.iter().any(|job| !job.is_serving)
    }

    /// The job in which the selected task is running or serving.
    pub fn live_job(&self) -> Option<&Job> {
        let name = &self.task()?.name;
        self.jobs.iter().rfind(|job| {
            job.tasks.contains(name) && matches!(self.badges.get(name), Some(Badge::Running | Badge::Serving))
        })
    }

    pub fn resize(&self, size: TerminalSize) {
        if *self.size.borrow() != size {
            self.size.send_replace(size);
            self.panes.lock().values_mut().for_each(|pane| pane.resize(size));
        }
    }

    /// Reads the tasks again, and makes the bundle remember `choices`.
    pub fn load(&mut self, workers: &mut Workers, choices: Choices) {
        let target = self.target.clone();
        self.is_loading = true;
        workers.start(async move |worker: &Worker| {
            let tell = worker.teller(&target);
            let narrate = tell.clone();
            let listener = move |event| {
                if let Event::Narration(said) = event {
                    narrate(Update::Said(said))
                }
            };
            let mut session = Session::new(&worker.context, None, tokio::sync::mpsc::channel(1).1, listener);
            session.cancel = worker.cancel.clone();
            let request =
                Request { choices, no_refresh: verify::checkout_path(&target.bundle).is_ok(), ..Request::default() };
            tell(Update::Loaded(verify::overview(&session, &target, &request).await.map(Into::into)));
        });
    }

    pub fn tick(&mut self, workers: &mut Workers) {
        let is_local = matches!(self.target.bundle.repository.mirror.remote().identity, Identity::Local(_));
        if is_local || self.ticks.is_multiple_of(TICKS_BETWEEN_FETCHES) {
            self.ask_for_head(workers);
        }
        if !is_local && self.ticks.is_multiple_of(2) {
            let (target, number) = (self.target.clone(), self.number());
            self.lookups[0] = Some(workers.look_up(async move |worker: &Worker| {
                if let Some(details) = lookup::details(&target.bundle.repository, number).await {
                    worker.teller(&target)(Update::Details(details.map(Into::into).map_err(|why| why.to_string())));
                }
            }));
        }
        (self.ticks, self.next_tick) = (self.ticks + 1, Instant::now() + TICK);
    }

    pub fn ask_for_head(&mut self, workers: &mut Workers) {
        let target = self.target.clone();
        self.lookups[1] = Some(workers.look_up(async move |worker: &Worker| {
            if let Some(head) = lookup::remote_head(&target).await {
                worker.teller(&target)(Update::RemoteHead(head));
            }
        }));
    }

    /// One job has the bundle at a time, so the others wait their turn.
    pub fn order(&mut self, workers: &mut Workers, order: Order) {
        if matches!(order, Order::Refresh) {
            self.jobs.iter().filter(|job| job.is_serving).for_each(|job| job.cancel.cancel());
        }
        self.queue.push_back(order);
        self.start_next(workers);
    }

    fn start_next(&mut self, workers: &mut Workers) {
        let is_free = !self.is_busy() && self.jobs.iter().all(|job| !job.cancel.is_cancelled());
        if let Some(order) = self.queue.pop_front_if(|_| is_free) {
            (self.conclusion, self.follows, self.shows_findings, self.findings_scroll) = (None, true, false, 0);
            self.notes.clear();
            let up = self
                .badges
                .iter()
                .filter(|(_, badge)| **badge == Badge::Serving)
                .map(|(name, _)| name.clone())
                .collect();
            self.jobs.push(Job::start(workers, &self.target, order, up, &self.panes, self.size.subscribe()));
        }
    }

    /// Stops the selected task's job, or else the one that has the bundle, and says whether there was one.
    pub fn stop(&mut self) -> bool {
        self.queue.clear();
        self.live_job().or(self.jobs.iter().find(|job| !job.is_serving)).inspect(|job| job.cancel.cancel()).is_some()
    }

    pub fn update(&mut self, workers: &mut Workers, update: Update) -> Option<Effect> {
        let mut effect = None;
        match update {
            Update::Loaded(loaded) => self.loaded(loaded),
            Update::Details(Ok(details)) => {
                // GitHub's word can lag behind git's, so it only prompts the question.
                if self.remote_head.as_ref().is_some_and(|known| *known != details.pull.head) {
                    self.ask_for_head(workers);
                }
                (self.details, self.hint) = (Some(*details), None);
            }
            Update::Details(Err(hint)) => self.hint = Some(hint),
            Update::RemoteHead(head) => self.remote_head = Some(head),
            Update::Said(said) => self.hear(said),
            Update::Event(job, event) => effect = self.observe(job, event),
            Update::Evidence(evidence) => {
                (self.findings, self.shows_findings) = (evidence.lines(), !evidence.compared.is_empty());
                self.notes.extend(match (&evidence.report.stopped, evidence.findings.len()) {
                    (Some(error), _) if evidence.report.verdict != Verdict::None => Some(error.message.clone()),
                    (_, 0) => None,
                    (_, count) => Some(format!("{}; f lists them", text::count(count, "finding"))),
                })
            }
            Update::Output => {}
            Update::Ended(job, ended) => effect = self.ended(workers, job, ended),
        }
        self.start_next(workers);
        effect
    }

    fn loaded(&mut self, loaded: Result<Box<Overview>>) {
        (self.is_loading, self.step) = (false, None);
        let overview = match loaded {
            Ok(overview) => *overview,
            Err(error) => return self.conclusion = Some(Conclusion::Error { error, run_id: None }),
        };
        if self.overview.as_ref().is_none_or(|old| old.list.head != overview.list.head) {
            let results =
                overview.last_run.iter().flat_map(|run| &run.tasks).filter(|result| result.status != Status::Skipped);
            let is_server = |name: &str| overview.list.tasks.iter().any(|task| task.name == name && task.serve);
            self.badges = results
                .filter(|result| !is_server(&result.name))
                .map(|it| (it.name.clone(), Badge::Ended(it.clone())))
                .collect();
        }
        let selected = self.task().and_then(|old| overview.list.tasks.iter().position(|task| task.name == old.name));
        self.selected = selected.unwrap_or(0);
        self.details = self.target.bundle.repository.details(self.number());
        self.overview = Some(overview);
    }

    fn hear(&mut self, said: Narration) {
        match said {
            Narration::StepStarted(step) => self.step = Some((step, String::new())),
            Narration::Progress(progress) => self.step.iter_mut().for_each(|(_, latest)| latest.clone_from(&progress)),
            Narration::StepEnded(..) => self.step = None,
            Narration::Note(note) | Narration::Warning(note) if !self.notes.contains(&note) => self.notes.push(note),
            Narration::Note(_) | Narration::Warning(_) => {}
        }
    }

    fn observe(&mut self, job: u64, event: Event) -> Option<Effect> {
        let job = self.jobs.iter().position(|other| other.id == job)?;
        match event {
            Event::Narration(said) => self.hear(said),
            Event::TaskStarted { name, .. } => {
                let position = self.tasks().iter().position(|task| task.name == name);
                self.selected = position.filter(|_| self.follows).unwrap_or(self.selected);
                self.badges.insert(name.clone(), Badge::Running);
                self.jobs[job].tasks.push(name);
            }
            Event::TaskEnded(result) => {
                let serves = result.status == Status::Passed
                    && self.tasks().iter().any(|task| task.name == result.name && task.serve);
                // The operator wants to see the first failure, not whatever ran after it.
                self.follows &= result.status != Status::Failed;
                self.badges.insert(result.name.clone(), if serves { Badge::Serving } else { Badge::Ended(result) });
            }
            Event::Page(page) if page.open => {
                self.pages.push(page.url.clone());
                return Some(Effect::Open(page.url));
            }
            Event::Summary(report) => {
                self.jobs[job].is_serving = report.servers.iter().any(|server| server.url.is_some());
                self.conclusion = Some(Conclusion::Report(report));
            }
            _ => {}
        }
        None
    }

    fn ended(&mut self, workers: &mut Workers, job: u64, Ended { run_id, outcome }: Ended) -> Option<Effect> {
        let job = self.jobs.remove(self.jobs.iter().position(|other| other.id == job)?);
        let is_own =
            |name: &String| job.tasks.contains(name) && self.jobs.iter().all(|other| !other.tasks.contains(name));
        self.badges.retain(|name, badge| matches!(badge, Badge::Ended(_)) || !is_own(name));
        self.step = None;
        self.ask_for_head(workers);
        match outcome {
            Ok(Outcome::Proved(proof)) => (self.findings, self.shows_findings) = (proof.lines(), true),
            Ok(Outcome::Ran(report)) => {
                self.pages
                    .retain(|url| report.servers.iter().flat_map(|server| &server.pages).all(|page| page.url != *url));
                return report.upkeep.map(|upkeep| Effect::KeepUp(upkeep.into()));
            }
            // What passed before the reset says nothing of what is there now.
            Ok(Outcome::Refreshed) => {
                self.findings.clear();
                self.panes.lock().clear();
                self.badges.clear();
                self.remote_head = None;
                self.load(workers, Choices::default());
            }
            Err(error) if error.kind == ErrorKind::Interrupted => self.notes.push("stopped".into()),
            Err(error) => self.conclusion = Some(Conclusion::Error { error, run_id }),
        }
        None
    }
}
