//! The sidebar, and the detail block beside it.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{List, ListState, Paragraph, Wrap};

use super::{block, columns, fact, fitted, pull_state, text};
use crate::console::app::App;
use crate::console::selection::Found;
use crate::console::sidebar::{Entry, Subject};

pub(super) fn draw(frame: &mut Frame, area: Rect, app: &App, list: &mut ListState) {
    let ([left, right], selected) = (columns(area), app.sidebar.selected());
    let sidebar = block(
        &if app.sidebar.filter.is_empty() { "jverify".into() } else { format!("jverify /{}", app.sidebar.filter) },
        left,
    );
    let (width, mut lines) = (usize::from(sidebar.inner(left).width), Vec::new());
    list.select(None);
    for section in &app.sidebar.sections {
        lines.push(Line::from(fitted(&format!("▾ {}", section.title), width).bold()));
        lines.extend(section.remark.iter().map(|remark| Line::from(fitted(&format!("  {remark}"), width).dark_gray())));
        for entry in &section.entries {
            if selected.is_some_and(|selected| selected.key == entry.key) {
                list.select(Some(lines.len()));
            }
            lines.push(row(entry, width));
        }
    }
    let entries = List::new(lines).block(sidebar).highlight_style(Style::new().reversed()).scroll_padding(1);
    frame.render_stateful_widget(entries, left, list);

    let title =
        selected.map_or("Nothing selected".into(), |entry| [&entry.label, &entry.note].map(String::as_str).join(" · "));
    let lines = match selected {
        Some(entry) => detail(entry, app.lookups.get(entry)),
        None if app.sidebar.filter.is_empty() => {
            vec!["Start jverify in a clone, or name a pull request: jverify console owner/repo#480".into()]
        }
        None => vec!["Nothing matches. esc clears the filter.".into()],
    };
    frame.render_widget(
        Paragraph::new(lines).wrap(Wrap { trim: false }).block(block(title.trim_end_matches(" · "), right)),
        right,
    );
}

fn row(entry: &Entry, width: usize) -> Line<'static> {
    let colour = match entry.note.as_str() {
        "running" | "passed" => Color::Green,
        "crashed" | "failed" | "failed setup" => Color::Red,
        _ => Color::DarkGray,
    };
    let mark = match entry.subject {
        Subject::Instance(_) if entry.note == "running" => "  ● ",
        Subject::Instance(_) => "  ○ ",
        _ => "  ",
    };
    let note = fitted(&entry.note, console::measure_text_width(&entry.note).min(width / 3)).fg(colour);
    let label = fitted(&entry.label, width.saturating_sub(mark.chars().count() + note.width() + 1));
    Line::from(vec![mark.fg(colour), label, " ".into(), note])
}

fn detail(entry: &Entry, found: Option<&Found>) -> Vec<Line<'static>> {
    let Some(found) = found else { return Vec::new() };
    let mut lines = Vec::new();
    lines.extend(found.branch.iter().map(|branch| fact("branch", text(branch))));
    lines.extend(found.folder.iter().map(|folder| fact("folder", text(&folder.to_string_lossy()))));
    if let Subject::Instance(instance) = &entry.subject {
        lines.push(fact("instance", text(&instance.container_base)));
        lines.extend(instance.agent_runtime.iter().map(|agent| fact("agent", text(agent))));
    }
    lines.extend((!lines.is_empty()).then(Line::default));
    if let Some(target) = &found.target {
        let number = format!("#{}", target.bundle.slot.number().unwrap_or_default());
        lines.push(Line::from(vec![
            "Pull request".bold(),
            text(&format!(" of {}", target.bundle.repository.name())).dark_gray(),
        ]));
        lines.push(Line::from(vec![
            number.cyan().bold(),
            "  ".into(),
            text(found.details.as_ref().map_or("", |it| &it.pull.title)),
        ]));
        if let Some(details) = &found.details {
            lines.extend([
                text(&format!("{} ← {}", details.pull.base, details.pull.head_branch)).into(),
                pull_state(details),
            ]);
        }
    }
    let remark = match (&found.remark, found.at) {
        (Some(remark), _) => remark,
        (None, None) => "looking up…",
        (None, Some(_)) if found.target.is_none() => "no open PR",
        _ => "",
    };
    lines.push(text(remark).dark_gray().into());
    lines
}
