//! A job, and every way in which it changes. There is no I/O here. These types are a stored format.

use std::fmt;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::plan::Plan;
use crate::base::digest;
use crate::github::{Installed, JobId, Place, PullState};
use crate::model::Spent;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Review,
    Change(Source),
}

/// What a change starts from, and so what its draft goes into.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    DefaultBranch,
    Branch(String),
    /// The one on which it was asked for.
    Pull(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Working,
    /// It has said what it found, and has no pull request of its own.
    Reported,
    Failed,
    AwaitingCodeReview,
    AwaitingDirection,
    Done,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ask {
    Review,
    Change,
    Feedback,
    /// jverify's own two: to ask how to go on after a closing, and to remove bundles.
    Closed,
    Tidy,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// The same however often it is delivered.
    pub key: String,
    pub ask: Ask,
    /// A login. It is empty for the operator, and where nobody is known.
    pub by: String,
    pub text: String,
    pub subject: Option<String>,
    /// Where to answer it.
    pub place: Option<Place>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    #[serde(with = "humantime_serde")]
    pub at: SystemTime,
    pub text: String,
}

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub id: JobId,
    pub kind: Kind,
    pub repository: Installed,
    /// The one that it reviews, or its own.
    pub pull: Option<u64>,
    state: State,
    /// Whether GitHub last said that the pull request is over.
    pub is_closed: bool,
    #[serde(with = "humantime_serde")]
    pub created_at: SystemTime,
    /// The requests that are not handled yet, oldest first.
    pub open: Vec<Request>,
    pub reports: Vec<Report>,
    pub spent: Spent,
    /// The tasks that its reviews ran, which are worth warming.
    pub tasks: Vec<String>,
    pub(super) plan: Option<Plan>,
    /// How often the work at hand has been begun, why it last failed, and when to begin it again.
    pub(super) tries: u32,
    pub trouble: Option<String>,
    #[serde(with = "humantime_serde")]
    pub(super) not_before: SystemTime,
}

impl Request {
    /// One that came in no delivery.
    pub fn new(ask: Ask, by: &str, text: &str, place: Option<Place>) -> Self {
        Self { key: digest::random(16), ask, by: by.into(), text: text.into(), subject: None, place }
    }
}

impl Job {
    pub fn new(kind: Kind, repository: Installed, pull: Option<u64>) -> Self {
        let now = SystemTime::now();
        Self {
            id: JobId::random(),
            kind,
            repository,
            pull,
            state: State::Working,
            is_closed: false,
            created_at: now,
            open: Vec::new(),
            reports: Vec::new(),
            spent: Spent::default(),
            tasks: Vec::new(),
            plan: None,
            tries: 0,
            trouble: None,
            not_before: now,
        }
    }

    pub fn state(&self) -> State {
        self.state
    }

    /// `patience` is how long to wait for what comes with it, such as a review's line comments.
    pub(super) fn asked(&mut self, request: Request, patience: Duration) {
        if request.ask == Ask::Review {
            (self.state, self.is_closed) = (State::Working, false);
        }
        if self.due().is_empty() {
            self.not_before = SystemTime::now() + patience;
        }
        self.open.extend((self.state != State::Done).then_some(request));
    }

    /// The requests to handle next, all of one kind. Feedback waits while the pull request is closed.
    pub fn due(&self) -> Vec<Request> {
        let is_due = |it: &&Request| it.ask != Ask::Feedback || self.state == State::AwaitingCodeReview;
        let Some(first) = self.open.iter().find(is_due) else { return Vec::new() };
        self.open.iter().filter(|other| other.ask == first.ask).cloned().collect()
    }

    pub fn due_at(&self) -> Option<SystemTime> {
        (!self.due().is_empty()).then_some(self.not_before)
    }

    pub(super) fn opened(&mut self, number: u64) {
        self.pull = Some(number);
        if matches!(self.state, State::Working | State::Reported | State::Failed) {
            self.state = State::AwaitingCodeReview;
        }
    }

    /// The work's own word. It never moves a job that has a pull request of its own.
    pub(super) fn handled(&mut self, keys: &[String], report: Option<String>, has_failed: bool) {
        self.open.retain(|request| !keys.contains(&request.key));
        self.reports.extend(report.map(|text| Report { at: SystemTime::now(), text }));
        (self.plan, self.tries, self.trouble) = (None, 0, None);
        if self.state == State::Working && self.open.iter().all(|it| !matches!(it.ask, Ask::Review | Ask::Change)) {
            self.state = if has_failed { State::Failed } else { State::Reported };
        }
    }

    /// GitHub's word on pull request `number`, after something that `by` did.
    pub(super) fn observed(&mut self, number: u64, pull: PullState, by: &str) {
        if self.state == State::Done {
            return;
        }
        let (was_closed, place) = (self.is_closed, Some(Place { number, thread: None }));
        (self.pull, self.is_closed) = (Some(number), matches!(pull, PullState::Closed | PullState::Merged));
        if self.kind != Kind::Review {
            self.state = match pull {
                PullState::Merged => State::Done,
                PullState::Closed => State::AwaitingDirection,
                PullState::Open | PullState::Draft => State::AwaitingCodeReview,
            };
        }
        let is_moot = |request: &Request| match request.ask {
            Ask::Feedback => self.state == State::Done,
            Ask::Closed => self.state != State::AwaitingDirection,
            _ => false,
        };
        self.open.retain(|request| !is_moot(request));
        if self.is_closed && !was_closed {
            self.open
                .extend((self.state == State::AwaitingDirection).then(|| Request::new(Ask::Closed, by, "", place)));
            self.open.push(Request::new(Ask::Tidy, "", "", None));
        }
    }
}

impl State {
    /// What a person should know of a job in this state, beyond its name.
    pub fn meaning(self) -> Option<&'static str> {
        match self {
            Self::AwaitingCodeReview => Some("people review the draft on GitHub, and their merge finishes the job"),
            Self::AwaitingDirection => {
                Some("the draft was closed without a merge; reopen it, or ask for another change")
            }
            _ => None,
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Working => "Working",
            Self::Reported => "Reported",
            Self::Failed => "Failed",
            Self::AwaitingCodeReview => "Awaiting code review",
            Self::AwaitingDirection => "Awaiting direction",
            Self::Done => "Done",
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[derive(Clone, Copy, Debug)]
    enum Step {
        Feedback,
        Work { has_failed: bool },
        Opened,
        GitHub(PullState),
    }

    fn step() -> impl Strategy<Value = Step> {
        let states = [PullState::Open, PullState::Draft, PullState::Closed, PullState::Closed, PullState::Merged];
        prop_oneof![
            Just(Step::Feedback),
            any::<bool>().prop_map(|has_failed| Step::Work { has_failed }),
            Just(Step::Opened),
            proptest::sample::select(states.to_vec()).prop_map(Step::GitHub),
        ]
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn only_githubs_word_moves_a_draft_and_no_feedback_is_lost(steps in proptest::collection::vec(step(), 0..30)) {
            let repository = Installed { id: 1, full_name: "a/b".into(), clone_url: String::new(), installation: 1 };
            let mut job = Job::new(Kind::Change(Source::DefaultBranch), repository, None);
            job.asked(Request::new(Ask::Change, "ada", "", None), Duration::ZERO);
            let (mut word, mut unanswered, mut closings, mut questions) = (None, 0, 0, 0);
            for step in steps {
                let count = |job: &Job, ask| job.open.iter().filter(|request| request.ask == ask).count();
                match step {
                    Step::Feedback => {
                        job.asked(Request::new(Ask::Feedback, "ada", "", None), Duration::ZERO);
                        unanswered += 1;
                    }
                    Step::Work { has_failed } => {
                        let due = job.due();
                        let handled = |ask| due.iter().filter(|request| request.ask == ask).count();
                        prop_assert!(handled(Ask::Feedback) == 0 || matches!(word, Some(PullState::Open | PullState::Draft)));
                        (unanswered, questions) = (unanswered - handled(Ask::Feedback), questions + handled(Ask::Closed));
                        job.handled(&due.into_iter().map(|request| request.key).collect::<Vec<_>>(), None, has_failed);
                    }
                    Step::Opened => {
                        job.opened(7);
                        word = word.or(Some(PullState::Draft));
                    }
                    Step::GitHub(state) => {
                        job.observed(7, state, "ada");
                        // A late delivery cannot take a merge back.
                        if word != Some(PullState::Merged) {
                            closings += usize::from(state == PullState::Closed && word != Some(state));
                            word = Some(state);
                        }
                    }
                }
                match word {
                    None => prop_assert!(matches!(job.state, State::Working | State::Reported | State::Failed)),
                    Some(PullState::Merged) => prop_assert_eq!(job.state, State::Done),
                    Some(PullState::Closed) => prop_assert_eq!(job.state, State::AwaitingDirection),
                    Some(_) => prop_assert_eq!(job.state, State::AwaitingCodeReview),
                }
                unanswered = if job.state == State::Done { 0 } else { unanswered };
                prop_assert_eq!(count(&job, Ask::Feedback), unanswered);
                prop_assert!(questions + count(&job, Ask::Closed) <= closings);
                prop_assert!(job.state != State::AwaitingDirection || questions + count(&job, Ask::Closed) > 0);
            }
        }
    }
}
