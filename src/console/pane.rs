//! One task's own terminal. A task's escape codes act on it, and never reach the operator's.

use std::num::NonZeroU16;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::{Color, Modifier, Style};

use crate::sandbox::TerminalSize;

/// A cell takes 32 bytes, so the scrollback is as many lines as fit in this. The run record has the rest.
const SCROLLBACK_CELLS: usize = 400_000;

pub(super) struct Pane {
    parser: vt100::Parser<Replies>,
    /// The line of the last match, counted from the oldest.
    found: Option<usize>,
}

/// What the terminal owes a program that asked it something.
#[derive(Default)]
struct Replies(String);

impl vt100::Callbacks for Replies {
    fn unhandled_csi(
        &mut self,
        screen: &mut vt100::Screen,
        private: Option<u8>,
        _: Option<u8>,
        params: &[&[u16]],
        code: char,
    ) {
        let (row, column) = screen.cursor_position();
        match (private, params, code) {
            (None, [[6]], 'n') => self.0 += &format!("\x1b[{};{}R", row + 1, column + 1),
            (None, _, 'c') => self.0 += "\x1b[?62;22c",
            _ => {}
        }
    }
}

fn dimensions(size: TerminalSize) -> (NonZeroU16, NonZeroU16) {
    [size.rows, size.columns].map(|length| NonZeroU16::new(length.max(2)).unwrap_or(NonZeroU16::MIN)).into()
}

impl Pane {
    pub fn new(size: TerminalSize) -> Self {
        let (rows, columns) = dimensions(size);
        let scrollback = SCROLLBACK_CELLS / usize::from(columns.get().max(80));
        Self { parser: vt100::Parser::new_with_callbacks(rows, columns, scrollback, Replies::default()), found: None }
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    /// The most lines that it can show or scroll back to.
    pub fn capacity(&self) -> usize {
        self.screen().scrollback_capacity() + self.height()
    }

    fn height(&self) -> usize {
        self.screen().size().0.get().into()
    }

    /// Gives the replies that the output asked for.
    pub fn feed(&mut self, output: &[u8]) -> String {
        self.parser.process(output);
        std::mem::take(&mut self.parser.callbacks_mut().0)
    }

    pub fn resize(&mut self, size: TerminalSize) {
        let (rows, columns) = dimensions(size);
        if self.screen().size() == (rows, columns) {
            return;
        }
        // The rows that go are the bottom ones, so the cursor's is first scrolled up into those that stay.
        let (row, column) = self.screen().cursor_position();
        if let Some(excess @ 1..) = (row + 1).checked_sub(rows.get()).filter(|_| !self.screen().alternate_screen()) {
            self.parser.process(format!("\x1b[{excess}S\x1b[{rows};{}H", column + 1).as_bytes());
        }
        self.parser.screen_mut().set_size(rows, columns);
    }

    /// Up is positive.
    pub fn scroll(&mut self, pages: isize) {
        let lines = pages.saturating_mul(self.height().saturating_sub(1).max(1) as isize);
        let offset = self.screen().scrollback().saturating_add_signed(lines);
        self.parser.screen_mut().set_scrollback(offset);
        self.found = None;
    }

    /// Scrolls to the next line that has `query`, going round at the ends. False where none has it.
    pub fn search(&mut self, query: &str, upward: bool) -> bool {
        let (before, lines) = (self.screen().scrollback(), self.lines());
        let matching = |line: &usize| !occurrences(&lines[*line], query).is_empty();
        let from = self.found.unwrap_or(lines.len()).min(lines.len());
        self.found = match upward {
            true => (0..from).rev().chain((from..lines.len()).rev()).find(matching),
            false => (from + 1..lines.len()).chain(0..(from + 1).min(lines.len())).find(matching),
        };
        let offset = self.found.map_or(before, |line| (lines.len() - line).saturating_sub(self.height().div_ceil(2)));
        self.parser.screen_mut().set_scrollback(offset);
        self.found.is_some()
    }

    /// Every line, oldest first. It leaves the view at the bottom.
    fn lines(&mut self) -> Vec<String> {
        let (mut lines, mut offset, height) = (Vec::new(), self.screen().scrollback_len(), self.height());
        loop {
            self.parser.screen_mut().set_scrollback(offset);
            let rows = self.screen().rows(0, self.screen().size().1.get());
            lines.extend(rows.take(if offset == 0 { height } else { offset.min(height) }));
            match offset {
                0 => return lines,
                _ => offset = offset.saturating_sub(height),
            }
        }
    }

    /// Draws it with each `query` marked, and gives the cursor's place where that is shown.
    pub fn render(&self, area: Rect, buffer: &mut Buffer, query: &str) -> Option<Position> {
        let screen = self.screen();
        for (row, y) in (0..).zip(area.top()..area.bottom()) {
            let cells: Vec<_> = (0..area.width).map_while(|column| screen.cell(row, column)).collect();
            let mut text = String::new();
            let starts: Vec<_> = cells.iter().map(|cell| (text.len(), text.push_str(symbol(cell))).0).collect();
            let marked = occurrences(&text, query);
            for ((cell, start), x) in
                cells.iter().zip(starts).zip(area.left()..).filter(|((cell, _), _)| !cell.is_wide_continuation())
            {
                let is_marked = marked.iter().any(|at| (*at..at + query.len()).contains(&start));
                let style = if is_marked {
                    Style::new().fg(Color::Yellow).add_modifier(Modifier::REVERSED)
                } else {
                    style(cell)
                };
                // This leaves out a character that the two libraries measure differently, or that would not fit.
                buffer.set_stringn(
                    x,
                    y,
                    symbol(cell),
                    usize::from((area.right() - x).min(1 + u16::from(cell.is_wide()))),
                    style,
                );
            }
        }
        let (row, column) = screen.cursor_position();
        let cursor = Position::new(area.x.saturating_add(column), area.y.saturating_add(row));
        (!screen.hide_cursor() && screen.scrollback() == 0 && area.contains(cursor)).then_some(cursor)
    }
}

fn symbol(cell: &vt100::Cell) -> &str {
    if cell.has_contents() || cell.is_wide_continuation() { cell.contents() } else { " " }
}

/// Where `query` starts in `text`. One in lower case matches either case.
fn occurrences(text: &str, query: &str) -> Vec<usize> {
    match query {
        "" => Vec::new(),
        _ if query.contains(char::is_uppercase) => text.match_indices(query).map(|(at, _)| at).collect(),
        _ => text.to_ascii_lowercase().match_indices(query).map(|(at, _)| at).collect(),
    }
}

fn style(cell: &vt100::Cell) -> Style {
    let colour = |colour| match colour {
        vt100::Color::Default => Color::Reset,
        vt100::Color::Idx(index) => Color::Indexed(index),
        vt100::Color::Rgb(red, green, blue) => Color::Rgb(red, green, blue),
    };
    let modifiers = [
        (cell.bold(), Modifier::BOLD),
        (cell.dim(), Modifier::DIM),
        (cell.italic(), Modifier::ITALIC),
        (cell.underline(), Modifier::UNDERLINED),
        (cell.inverse(), Modifier::REVERSED),
    ];
    let modifiers = modifiers.into_iter().filter(|(is_on, _)| *is_on).map(|(_, modifier)| modifier).collect();
    Style::new().fg(colour(cell.fgcolor())).bg(colour(cell.bgcolor())).add_modifier(modifiers)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn pane(output: &str) -> Pane {
        let mut pane = Pane::new(TerminalSize { columns: 10, rows: 3 });
        pane.feed(output.as_bytes());
        pane
    }

    fn drawn(pane: &Pane, query: &str) -> Buffer {
        let mut buffer = Buffer::empty(Rect::new(0, 0, 10, 3));
        pane.render(buffer.area, &mut buffer, query);
        buffer
    }

    #[test]
    fn a_progress_bar_overwrites_itself_in_colour() {
        let pane = pane("10%\r\x1b[32m99%\x1b[0m 日本\x1b]0;title\x07");
        assert_eq!(pane.screen().contents(), "99% 日本");
        let buffer = drawn(&pane, "本");
        assert_eq!(
            [buffer[(0, 0)].fg, buffer[(4, 0)].fg, buffer[(6, 0)].fg],
            [Color::Indexed(2), Color::Reset, Color::Yellow]
        );
    }

    #[test]
    fn a_search_goes_up_through_the_scrollback_and_round() {
        let mut pane = pane(
            &(0..50)
                .map(|line| format!("{} {line}\r\n", if line % 20 == 0 { "Error" } else { "ok" }))
                .collect::<String>(),
        );
        for (upward, line) in [(true, 40), (true, 20), (true, 0), (true, 40), (false, 0)] {
            assert!(
                pane.search("error", upward) && pane.screen().contents().contains(&format!("Error {line}\n")),
                "{line}"
            );
        }
        assert!(!pane.search("ERROR", true) && pane.screen().contents().contains("Error 0"));
    }

    #[test]
    fn a_shorter_pane_keeps_the_newest_lines_and_a_query_gets_its_reply() {
        let mut pane = pane("a\r\nb\r\nc");
        pane.resize(TerminalSize { columns: 10, rows: 2 });
        assert_eq!((pane.screen().contents().as_str(), pane.feed(b"\x1b[6n").as_str()), ("b\nc", "\x1b[2;2R"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_output_puts_a_control_character_on_the_screen(
            output in "(\x1b\\[[0-9;?]{0,5}[@A-Za-z]|\x1b.|[\r\n\t\x08日👍\u{301}\u{9b}a]){0,30}",
            columns in 0..12u16,
        ) {
            let mut pane = pane(&output);
            pane.resize(TerminalSize { columns, rows: columns / 2 });
            pane.feed(output.as_bytes());
            pane.search("a", true);
            prop_assert!(drawn(&pane, "a").content.iter().all(|cell| !cell.symbol().contains(char::is_control)));
        }
    }
}
