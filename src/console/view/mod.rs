//! Draws the state. All text from outside goes through [`text`], which spells out control characters.

mod browse;
mod popups;
mod review;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Padding, Paragraph, Wrap};

use super::app::{App, Mode};
use super::keys::{self, Action, Binding};
use crate::base::text::printable;
use crate::bundle::Details;
use crate::github::{Checks, PullState};

const SMALLEST: (u16, u16) = (40, 12);

pub(super) fn draw(frame: &mut Frame, app: &mut App) {
    let area = frame.area();
    if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
        let words = format!("Too small: {}x{} is the least. q quits.", SMALLEST.0, SMALLEST.1);
        return frame.render_widget(Paragraph::new(words).wrap(Wrap { trim: true }), area);
    }
    let [body, bottom] = Layout::vertical([Constraint::Fill(1), Constraint::Length(1)]).areas(area);
    let mut lists = app.lists;
    match app.review() {
        Some(state) => review::draw(frame, body, state, matches!(app.mode, Mode::Typing), &mut lists[1]),
        None => browse::draw(frame, body, app, &mut lists[0]),
    }
    app.lists = lists;
    footer(frame, bottom, app);
    match &app.mode {
        Mode::Help => popups::help(frame, area, bindings(app)),
        Mode::Settings(form) => popups::settings(frame, body, form),
        _ => {}
    }
}

fn bindings(app: &App) -> &'static [Binding] {
    if app.review().is_some() { keys::REVIEWING } else { keys::BROWSING }
}

fn footer(frame: &mut Frame, area: Rect, app: &App) {
    let prompt = match &app.mode {
        Mode::Filter => Some(("/", &app.sidebar.filter)),
        Mode::Search => app.review().map(|review| ("/", &review.query)),
        Mode::Arguments(line) => Some(("arguments: ", line)),
        _ => None,
    };
    let line = match (&app.flash, prompt, &app.mode) {
        (Some(flash), ..) => Line::from(text(flash).yellow()),
        (_, Some((label, typed)), _) => {
            let line = Line::from(vec![label.cyan(), text(typed)]);
            frame.set_cursor_position((area.x + (line.width() as u16).min(area.width - 1), area.y));
            // A long line shows its end.
            if line.width() >= area.width.into() { line.right_aligned() } else { line }
        }
        (.., Mode::Typing) => hints([("Ctrl-]".into(), "gives the keys back to the console")]),
        (.., Mode::Settings(_)) => {
            hints([("space".into(), "change"), ("enter".into(), "save"), ("esc".into(), "cancel")])
        }
        (.., Mode::Quitting) => "ending tasks and servers".into(),
        _ => keys_that_fit(app, area.width.into()),
    };
    frame.render_widget(line, area);
}

/// As many as there is room for, and the one for help in any case.
fn keys_that_fit(app: &App, width: usize) -> Line<'static> {
    let has_pull = app.review().is_some() || app.selected_target().is_some();
    let is_offered = |binding: &&Binding| {
        !binding.short.is_empty() && (has_pull || !matches!(binding.action, Action::Review | Action::Shell))
    };
    let mut offered: Vec<_> = bindings(app).iter().filter(is_offered).collect();
    loop {
        let line = hints(offered.iter().map(|binding| (binding.names().take(1).collect(), binding.short)));
        match offered.iter().rposition(|binding| binding.action != Action::Help) {
            Some(last) if line.width() > width => drop(offered.remove(last)),
            _ => return line,
        }
    }
}

fn hints(keys: impl IntoIterator<Item = (String, &'static str)>) -> Line<'static> {
    keys.into_iter().flat_map(|(key, what)| [format!(" {key}").cyan().bold(), format!(" {what} ").into()]).collect()
}

fn text(outside: &str) -> Span<'static> {
    printable(outside).into_owned().into()
}

/// `outside`, cut with an ellipsis or padded to just `width` columns.
fn fitted(outside: &str, width: usize) -> Span<'static> {
    console::pad_str(&printable(outside), width, console::Alignment::Left, Some("…").filter(|_| width > 0))
        .into_owned()
        .into()
}

fn block(title: &str, area: Rect) -> Block<'static> {
    let title = console::truncate_str(&printable(title), usize::from(area.width.saturating_sub(4)), "…").into_owned();
    let block = Block::bordered().border_type(BorderType::Rounded).border_style(Style::new().dark_gray());
    block.title(format!(" {title} ").bold().fg(Color::Reset)).padding(Padding::horizontal(1))
}

/// The list on the left, and the rest.
fn columns(area: Rect) -> [Rect; 2] {
    let left = (area.width / 5 * 2).clamp(20, 48);
    Layout::horizontal([Constraint::Length(left), Constraint::Fill(1)]).areas(area)
}

fn fact(name: &'static str, value: Span<'static>) -> Line<'static> {
    Line::from(vec![format!("{name:<8} ").dark_gray(), value])
}

/// Its state, checks, size and author.
fn pull_state(details: &Details) -> Line<'static> {
    let mut words = details.summary().into_iter();
    let state = Span::from(words.next().unwrap_or_default().to_uppercase()).bold().fg(match details.pull.state {
        PullState::Open => Color::Green,
        PullState::Draft => Color::Yellow,
        PullState::Closed => Color::Red,
        PullState::Merged => Color::Magenta,
    });
    let checks = match details.checks {
        Some(Checks::Passing) => Color::Green,
        Some(Checks::Failing) => Color::Red,
        Some(Checks::Pending | Checks::Cancelled) => Color::Yellow,
        _ => Color::Reset,
    };
    let colours = [checks].into_iter().chain(std::iter::repeat(Color::Reset));
    [state]
        .into_iter()
        .chain(words.zip(colours).flat_map(|(words, colour)| [" · ".dark_gray(), text(&words).fg(colour)]))
        .collect()
}
