//! The console's state, and what each message does to it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Instant;

use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind};
use ratatui::widgets::ListState;

use super::Start;
use super::form::{self, Form};
use super::job::Order;
use super::keys::{self, Action};
use super::review::{Effect, Review, Update};
use super::selection::{Found, Lookups};
use super::sidebar::{News, Sidebar};
use super::workers::Workers;
use crate::recipe::Selection;
use crate::verify::Target;

const PAGE: isize = 10;

pub(super) enum Message {
    Input(Event),
    Tick,
    Quit,
    Sidebar(News),
    /// For the entry with this key.
    Found(String, Box<Found>),
    /// For the review of the bundle in this folder.
    Review(PathBuf, Box<Update>),
}

/// What the loop has to do with the terminal.
pub(super) enum Flow {
    Go,
    Repaint,
    Shell(Box<Target>),
    Quit,
}

/// Where keys go.
pub(super) enum Mode {
    Keys,
    Filter,
    Search,
    Arguments(String),
    Settings(Box<Form>),
    Help,
    /// To the selected task.
    Typing,
    Quitting,
}

pub(super) struct App {
    pub workers: Workers,
    pub sidebar: Sidebar,
    pub lookups: Lookups,
    /// They outlast review mode, and so do their servers.
    reviews: HashMap<PathBuf, Review>,
    reviewing: Option<PathBuf>,
    pub mode: Mode,
    /// Shown in the footer until the next key.
    pub flash: Option<String>,
    /// How far the sidebar's list, and review mode's, are scrolled.
    pub lists: [ListState; 2],
    start: Start,
    is_sidebar_due: bool,
}

impl App {
    pub fn new(workers: Workers, mut start: Start) -> Self {
        let first = start.review.take();
        let mut app = Self {
            workers,
            sidebar: Sidebar::default(),
            lookups: Lookups::default(),
            reviews: HashMap::new(),
            reviewing: None,
            mode: Mode::Keys,
            flash: None,
            lists: Default::default(),
            start,
            is_sidebar_due: true,
        };
        app.sidebar.read_workspaces(&app.workers);
        first.into_iter().for_each(|target| app.enter_review(target));
        app
    }

    pub fn review(&self) -> Option<&Review> {
        self.reviews.get(self.reviewing.as_ref()?)
    }

    /// The pull request of the sidebar's selection, once that is known.
    pub fn selected_target(&self) -> Option<&Target> {
        self.lookups.get(self.sidebar.selected()?)?.target.as_ref()
    }

    /// Nothing wakes the console while the sidebar is shown.
    pub fn next_tick(&self) -> Option<Instant> {
        self.review().map(|review| review.next_tick)
    }

    /// Starts the lookups that the frame just drawn calls for.
    pub fn begin_work(&mut self) {
        match self.reviewing.as_ref().and_then(|key| self.reviews.get_mut(key)) {
            Some(review) if review.next_tick <= Instant::now() => review.tick(&mut self.workers),
            Some(_) => {}
            None => {
                if std::mem::take(&mut self.is_sidebar_due) {
                    self.sidebar.look_up(&mut self.workers, self.start.repository.clone());
                }
                self.sidebar.selected().inspect(|entry| self.lookups.select(&mut self.workers, entry));
            }
        }
    }

    pub fn handle(&mut self, message: Message) -> Flow {
        match message {
            Message::Input(Event::Key(key)) if key.kind != KeyEventKind::Release => return self.press(key),
            Message::Input(Event::Paste(text)) => self.paste(&text),
            Message::Input(_) | Message::Tick => {}
            Message::Quit => return self.quit(),
            Message::Sidebar(news) => self.sidebar.learn(news),
            Message::Found(key, found) => self.lookups.learn(key, *found),
            Message::Review(key, update) => self.update_review(&key, *update),
        }
        Flow::Go
    }

    pub fn back_from_shell(&mut self, code: Option<i32>) {
        self.flash = (code != Some(0)).then(|| match code {
            Some(code) => format!("the shell ended with code {code}; what it said is on the screen that you quit to"),
            None => "the shell could not be started, or was killed".into(),
        });
        self.reviews.values_mut().for_each(|review| review.ask_for_head(&mut self.workers));
        self.is_sidebar_due = true;
    }

    fn quit(&mut self) -> Flow {
        self.mode = Mode::Quitting;
        Flow::Quit
    }

    fn enter_review(&mut self, target: Target) {
        let key = target.bundle.dir.clone();
        self.reviews.entry(key.clone()).or_insert_with(|| Review::open(&mut self.workers, target));
        self.reviewing = Some(key);
    }

    fn update_review(&mut self, key: &PathBuf, update: Update) {
        let Some(review) = self.reviews.get_mut(key) else { return };
        match review.update(&mut self.workers, update) {
            Some(Effect::Open(url)) => (self.start.open)(&url),
            Some(Effect::KeepUp(upkeep)) => review.notes.extend((self.start.keep_up)(self.workers.context(), &upkeep)),
            None => {}
        }
        if matches!(self.mode, Mode::Typing) && self.review().and_then(Review::live_job).is_none() {
            self.mode = Mode::Keys;
        }
    }

    /// `bytes` is given the selected task's screen, whose modes decide what a key sends.
    fn type_into_task(&self, bytes: impl FnOnce(&vt100::Screen) -> Vec<u8>) -> Option<()> {
        let review = self.review()?;
        let mut panes = review.panes.lock();
        let pane = panes.get_mut(&review.task()?.name)?;
        pane.scroll(isize::MIN);
        review.live_job()?.keys.try_send(bytes(pane.screen()).into()).ok()
    }

    /// Pasted text is never taken for commands.
    fn paste(&mut self, text: &str) {
        match &mut self.mode {
            Mode::Typing => {
                let marked = |screen: &vt100::Screen| {
                    if screen.bracketed_paste() { format!("\x1b[200~{text}\x1b[201~") } else { text.into() }
                };
                self.type_into_task(|screen| marked(screen).into());
            }
            Mode::Settings(form) => {
                form.text().into_iter().for_each(|field| field.extend(text.chars().filter(|c| !c.is_control())))
            }
            Mode::Filter | Mode::Search | Mode::Arguments(_) => {
                text.chars()
                    .filter(|c| !c.is_control())
                    .for_each(|letter| drop(self.press(KeyCode::Char(letter).into())));
            }
            _ => {}
        }
    }

    fn press(&mut self, key: KeyEvent) -> Flow {
        self.flash = None;
        let (cancels, accepts) = (key.code == KeyCode::Esc || keys::is_control(key, 'c'), key.code == KeyCode::Enter);
        let review = self.reviewing.as_ref().and_then(|key| self.reviews.get_mut(key));
        self.mode = match (std::mem::replace(&mut self.mode, Mode::Keys), review) {
            (Mode::Typing, _) if !keys::leaves_focus(key) => {
                self.type_into_task(|screen| keys::encode(key, screen.application_cursor()));
                Mode::Typing
            }
            (Mode::Keys, _) => return self.command(key),
            (Mode::Filter, _) => {
                if cancels {
                    self.sidebar.filter.clear();
                } else if !form::edit(&mut self.sidebar.filter, key) {
                    self.sidebar.select(isize::from(key.code == KeyCode::Down) - isize::from(key.code == KeyCode::Up));
                }
                self.sidebar.rebuild();
                if cancels || accepts { Mode::Keys } else { Mode::Filter }
            }
            (Mode::Search, Some(review)) if cancels => {
                review.query.clear();
                Mode::Keys
            }
            (Mode::Search, Some(_)) if accepts => return self.review_action(Action::Older),
            (Mode::Search, Some(review)) => {
                form::edit(&mut review.query, key);
                Mode::Search
            }
            (Mode::Arguments(line), Some(review)) if accepts => match (shlex::split(&line), review.task()) {
                (Some(arguments), Some(task)) => {
                    review.order(
                        &mut self.workers,
                        Order::Run(Selection::Named { tasks: vec![task.name.clone()], arguments }),
                    );
                    Mode::Keys
                }
                _ => {
                    self.flash = Some("a quote is not closed".into());
                    Mode::Arguments(line)
                }
            },
            (Mode::Arguments(mut line), _) if !cancels => {
                form::edit(&mut line, key);
                Mode::Arguments(line)
            }
            (Mode::Settings(form), Some(review)) if accepts => {
                review.load(&mut self.workers, form.changes());
                self.flash = Some("the settings apply from the next run or shell".into());
                Mode::Keys
            }
            (Mode::Settings(mut form), _) if !cancels => {
                form.press(key);
                Mode::Settings(form)
            }
            _ => Mode::Keys,
        };
        Flow::Go
    }

    fn command(&mut self, key: KeyEvent) -> Flow {
        let review = self.reviewing.as_ref().and_then(|key| self.reviews.get_mut(key));
        let is_reviewing = review.is_some();
        match keys::action(if is_reviewing { keys::REVIEWING } else { keys::BROWSING }, key) {
            _ if keys::is_control(key, 'l') => return Flow::Repaint,
            _ if keys::is_control(key, 'c') && !review.is_some_and(Review::stop) => return self.quit(),
            Some(Action::Quit) => return self.quit(),
            Some(Action::Help) => self.mode = Mode::Help,
            Some(action) if is_reviewing => return self.review_action(action),
            Some(action) => return self.browse_action(action),
            None => {}
        }
        Flow::Go
    }

    fn browse_action(&mut self, action: Action) -> Flow {
        match (action, self.selected_target().cloned()) {
            (Action::Review, Some(target)) => self.enter_review(target),
            (Action::Shell, Some(target)) => return Flow::Shell(target.into()),
            (Action::Up, _) => self.sidebar.select(-1),
            (Action::Down, _) => self.sidebar.select(1),
            (Action::PageUp, _) => self.sidebar.select(-PAGE),
            (Action::PageDown, _) => self.sidebar.select(PAGE),
            (Action::Top, _) => self.sidebar.select(isize::MIN),
            (Action::Bottom, _) => self.sidebar.select(isize::MAX),
            (Action::Find, _) => self.mode = Mode::Filter,
            (Action::Back, _) => {
                self.sidebar.select(0);
                self.sidebar.filter.clear();
                self.sidebar.rebuild();
            }
            (Action::Refresh, _) => {
                self.sidebar.read_workspaces(&self.workers);
                (self.lookups, self.is_sidebar_due) = (Lookups::default(), true);
            }
            _ => {}
        }
        Flow::Go
    }

    fn review_action(&mut self, action: Action) -> Flow {
        let Some(review) = self.reviewing.as_ref().and_then(|key| self.reviews.get_mut(key)) else { return Flow::Go };
        let (name, mut flash) = (review.task().map(|task| task.name.clone()), None);
        let scroll = |review: &Review, pages| {
            name.iter()
                .for_each(|name| review.panes.lock().get_mut(name).into_iter().for_each(|pane| pane.scroll(pages)))
        };
        // While the tasks are still being read, an order waits for them.
        let can_run = name.is_some() || review.overview.is_none();
        match action {
            Action::Up => review.select(-1),
            Action::Down => review.select(1),
            Action::PageUp if review.shows_findings => {
                review.findings_scroll = review.findings_scroll.saturating_sub(5)
            }
            Action::PageDown if review.shows_findings => {
                review.findings_scroll = (review.findings_scroll + 5).min(review.findings.len() as u16 * 2)
            }
            Action::Findings => review.shows_findings ^= true,
            Action::Compare if name.is_some() => {
                review.order(
                    &mut self.workers,
                    Order::Compare(Selection::Named { tasks: Vec::from_iter(name), arguments: Vec::new() }),
                );
            }
            Action::Prove => name.into_iter().for_each(|name| review.order(&mut self.workers, Order::Prove(name))),
            Action::PageUp => scroll(review, 1),
            Action::PageDown => scroll(review, -1),
            Action::Top => scroll(review, isize::MAX),
            Action::Bottom => scroll(review, isize::MIN),
            Action::Run | Action::RunWith if review.live_job().is_some() => flash = Some("it is running; x stops it"),
            Action::Run if name.is_some() => {
                review.order(
                    &mut self.workers,
                    Order::Run(Selection::Named { tasks: Vec::from_iter(name), arguments: Vec::new() }),
                );
            }
            Action::RunWith if name.is_some() => self.mode = Mode::Arguments(String::new()),
            Action::RunRelevant if can_run => review.order(&mut self.workers, Order::Run(Selection::Relevant)),
            Action::RunAll if can_run => review.order(&mut self.workers, Order::Run(Selection::All)),
            Action::Build if can_run => review.order(&mut self.workers, Order::Run(Selection::BuildSet)),
            Action::Refresh => review.order(&mut self.workers, Order::Refresh),
            Action::Stop => flash = (!review.stop()).then_some("nothing is running"),
            Action::Focus if review.live_job().is_some() => self.mode = Mode::Typing,
            Action::Focus => flash = Some("the selected task is not running"),
            Action::Find => (self.mode, review.query) = (Mode::Search, String::new()),
            Action::Older | Action::Newer => {
                let found = name.and_then(|name| {
                    Some(review.panes.lock().get_mut(&name)?.search(&review.query, action == Action::Older))
                });
                flash = (found != Some(true)).then_some("no match");
            }
            Action::Open if review.pages.is_empty() => flash = Some("no server is up; run one first"),
            Action::Open => review.pages.iter().for_each(|url| (self.start.open)(url)),
            Action::Settings => {
                self.mode =
                    review.overview.as_ref().map_or(Mode::Keys, |it| Mode::Settings(Box::new(Form::new(&it.choices))))
            }
            Action::Shell => return Flow::Shell(review.target.clone().into()),
            Action::Back => (self.reviewing, self.is_sidebar_due) = (None, true),
            _ => {}
        }
        self.flash = flash.map(Into::into);
        Flow::Go
    }
}
