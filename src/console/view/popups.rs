//! The help and the settings form, over the rest.

use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Clear, Paragraph};

use super::{block, fitted};
use crate::console::form::Form;
use crate::console::keys::Binding;

fn popup(frame: &mut Frame, area: Rect, title: &str, lines: Vec<Line<'static>>) {
    let width = lines.iter().map(Line::width).max().unwrap_or(0) as u16 + 4;
    let area = area.centered(Constraint::Length(width), Constraint::Length(lines.len() as u16 + 2));
    frame.render_widget(Clear, area);
    frame.render_widget(Paragraph::new(lines).block(block(title, area).border_style(Style::new().cyan())), area);
}

pub(super) fn help(frame: &mut Frame, area: Rect, bindings: &[Binding]) {
    let line = |binding: &Binding| {
        Line::from(vec![fitted(&binding.names().collect::<Vec<_>>().join(", "), 14).cyan(), binding.long.into()])
    };
    popup(frame, area, "Keys", bindings.iter().filter(|binding| !binding.long.is_empty()).map(line).collect());
}

pub(super) fn settings(frame: &mut Frame, area: Rect, form: &Form) {
    let fields = form.fields();
    let rows = fields.iter().enumerate().map(|(at, (name, value, _))| {
        let style = if at == form.selected { Style::new().reversed() } else { Style::new() };
        Line::from(vec![fitted(name, 13), fitted(value, 40).style(style)])
    });
    popup(frame, area, "Settings", rows.chain([Line::default(), fields[form.selected].2.dark_gray().into()]).collect());
}
