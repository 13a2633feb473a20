//! Keys as named actions. The footer and the help are made from the same tables.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Up,
    Down,
    PageUp,
    PageDown,
    Top,
    Bottom,
    Review,
    Find,
    Older,
    Newer,
    Run,
    RunWith,
    RunRelevant,
    RunAll,
    Build,
    Compare,
    Prove,
    Findings,
    Stop,
    Focus,
    Refresh,
    Shell,
    Open,
    Settings,
    Back,
    Help,
    Quit,
}

pub(super) struct Binding {
    pub keys: &'static [KeyCode],
    pub action: Action,
    /// For the footer, which leaves out those that have none.
    pub short: &'static str,
    /// For the help, likewise.
    pub long: &'static str,
}

const fn bind(keys: &'static [KeyCode], action: Action, short: &'static str, long: &'static str) -> Binding {
    Binding { keys, action, short, long }
}

use KeyCode::{Char, Down, End, Enter, Esc, Home, PageDown, PageUp, Tab, Up};

pub(super) const BROWSING: &[Binding] = &[
    bind(&[Char('R'), Enter], Action::Review, "review pull request", "review the pull request"),
    bind(&[Char('s')], Action::Shell, "shell", "open a shell in the pull request's sandbox"),
    bind(&[Char('/')], Action::Find, "filter", "filter the list"),
    bind(&[Esc], Action::Back, "", "clear the filter"),
    bind(&[Char('r')], Action::Refresh, "reload", "read the list again"),
    bind(&[Down, Char('j')], Action::Down, "", "move down"),
    bind(&[Up, Char('k')], Action::Up, "", "move up"),
    bind(&[PageDown], Action::PageDown, "", "move down a page"),
    bind(&[PageUp], Action::PageUp, "", "move up a page"),
    bind(&[Home, Char('g')], Action::Top, "", "go to the first"),
    bind(&[End, Char('G')], Action::Bottom, "", "go to the last"),
    bind(&[Char('?')], Action::Help, "help", ""),
    bind(&[Char('q')], Action::Quit, "quit", "quit, ending all tasks and servers"),
];

pub(super) const REVIEWING: &[Binding] = &[
    bind(&[Enter], Action::Run, "run", "run the task, after what it needs"),
    bind(&[Char('a')], Action::RunRelevant, "all relevant", "run the relevant tasks"),
    bind(&[Char('A')], Action::RunAll, "all", "run every task"),
    bind(&[Char('r')], Action::Refresh, "refresh", "fetch, and reset to the head; edits are saved"),
    bind(&[Char('s')], Action::Shell, "shell", "open a shell in the sandbox"),
    bind(&[Char('o')], Action::Open, "open", "open the served pages"),
    bind(&[Char('c')], Action::Settings, "settings", "change config, cache, role or network"),
    bind(&[Esc], Action::Back, "back", "go back to the list; servers stay up"),
    bind(&[Char('b')], Action::Build, "build", "run the build set"),
    bind(&[Char('e')], Action::RunWith, "arguments", "run the task with trailing arguments"),
    bind(&[Char('f')], Action::Findings, "findings", "list the findings of the last run"),
    bind(&[Char('C')], Action::Compare, "compare", "run the task, and on a failure compare with the base"),
    bind(&[Char('p')], Action::Prove, "prove", "check that the PR's tests fail without its change"),
    bind(&[Char('x')], Action::Stop, "stop", "stop the task's run, or its server"),
    bind(&[Char('i'), Tab], Action::Focus, "type", "type into the running task, until Ctrl-]"),
    bind(&[Char('/')], Action::Find, "search", "search the output"),
    bind(&[Char('n')], Action::Older, "", "go to the match above; N, below"),
    bind(&[Char('N')], Action::Newer, "", ""),
    bind(&[Down, Char('j')], Action::Down, "", "move down; up, k move up"),
    bind(&[Up, Char('k')], Action::Up, "", ""),
    bind(&[PageUp, Char('u')], Action::PageUp, "", "scroll the output up; page down, d, down"),
    bind(&[PageDown, Char('d')], Action::PageDown, "", ""),
    bind(&[Home, Char('g')], Action::Top, "", ""),
    bind(&[End, Char('G')], Action::Bottom, "", "follow the newest output; home, g, the oldest"),
    bind(&[Char('?')], Action::Help, "help", ""),
    bind(&[Char('q')], Action::Quit, "", "quit, ending all tasks and servers"),
];

impl Binding {
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.keys.iter().map(|key| match key {
            Char(letter) => letter.to_string(),
            Enter => "enter".into(),
            other => other.to_string().to_lowercase(),
        })
    }
}

pub(super) fn action(bindings: &[Binding], key: KeyEvent) -> Option<Action> {
    bindings.iter().find(|binding| is_plain(key) && binding.keys.contains(&key.code)).map(|binding| binding.action)
}

pub(super) fn is_plain(key: KeyEvent) -> bool {
    !key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT)
}

pub(super) fn is_control(key: KeyEvent, letter: char) -> bool {
    key.modifiers.contains(KeyModifiers::CONTROL) && key.code == Char(letter)
}

/// Ctrl-], which most terminals send as they do Ctrl-5.
pub(super) fn leaves_focus(key: KeyEvent) -> bool {
    is_control(key, ']') || is_control(key, '5')
}

/// What an xterm sends for `key`.
pub(super) fn encode(key: KeyEvent, application_cursor: bool) -> Vec<u8> {
    let held = |modifier, bit: u8| if key.modifiers.contains(modifier) { bit } else { 0 };
    let modifiers = 1 + held(KeyModifiers::SHIFT, 1) + held(KeyModifiers::ALT, 2) + held(KeyModifiers::CONTROL, 4);
    let lettered = |letter: char, is_application: bool| match (modifiers, is_application) {
        (1, true) => format!("\x1bO{letter}"),
        (1, false) => format!("\x1b[{letter}"),
        _ => format!("\x1b[1;{modifiers}{letter}"),
    };
    let numbered =
        |number: u8| if modifiers == 1 { format!("\x1b[{number}~") } else { format!("\x1b[{number};{modifiers}~") };
    let typed =
        |letter: char| format!("{}{letter}", if key.modifiers.contains(KeyModifiers::ALT) { "\x1b" } else { "" });
    let text = match key.code {
        Char(digit @ '4'..='7') if key.modifiers.contains(KeyModifiers::CONTROL) => {
            typed((digit as u8 - b'4' + 28).into())
        }
        Char(letter) if key.modifiers.contains(KeyModifiers::CONTROL) && letter.is_ascii() => {
            typed((letter as u8 & 31).into())
        }
        Char(letter) => typed(letter),
        Enter => typed('\r'),
        Tab => typed('\t'),
        Esc => typed('\x1b'),
        KeyCode::Backspace => typed('\x7f'),
        KeyCode::BackTab => "\x1b[Z".into(),
        Up => lettered('A', application_cursor),
        Down => lettered('B', application_cursor),
        KeyCode::Right => lettered('C', application_cursor),
        KeyCode::Left => lettered('D', application_cursor),
        Home => lettered('H', application_cursor),
        End => lettered('F', application_cursor),
        KeyCode::Insert => numbered(2),
        KeyCode::Delete => numbered(3),
        PageUp => numbered(5),
        PageDown => numbered(6),
        KeyCode::F(number @ 1..=4) => lettered((b'O' + number).into(), true),
        KeyCode::F(number @ 5..=12) => numbered([15, 17, 18, 19, 20, 21, 23, 24][usize::from(number) - 5]),
        _ => String::new(),
    };
    text.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_key_means_two_things() {
        for bindings in [BROWSING, REVIEWING] {
            let keys: Vec<_> = bindings.iter().flat_map(|binding| binding.keys).collect();
            assert_eq!(keys.iter().collect::<std::collections::HashSet<_>>().len(), keys.len());
        }
    }

    #[test]
    fn keys_are_sent_as_an_xterm_would() {
        let sent = |code, modifiers, application| {
            String::from_utf8(encode(KeyEvent::new(code, modifiers), application)).unwrap()
        };
        assert_eq!(sent(Char('c'), KeyModifiers::CONTROL, false), "\x03");
        assert_eq!(sent(Char('é'), KeyModifiers::ALT, false), "\x1bé");
        assert_eq!([sent(Up, KeyModifiers::NONE, false), sent(Up, KeyModifiers::NONE, true)], ["\x1b[A", "\x1bOA"]);
        assert_eq!(sent(KeyCode::Left, KeyModifiers::CONTROL, true), "\x1b[1;5D");
        assert_eq!(
            [sent(KeyCode::F(1), KeyModifiers::NONE, false), sent(KeyCode::F(12), KeyModifiers::NONE, false)],
            ["\x1bOP", "\x1b[24~"]
        );
    }
}
