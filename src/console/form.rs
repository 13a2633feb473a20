//! The settings form, and the editing of a line of text.

use clap::ValueEnum;
use ratatui::crossterm::event::{KeyCode, KeyEvent};

use super::keys;
use crate::settings::Choices;

/// Applies a key that types or deletes, and says whether it was one.
pub(super) fn edit(text: &mut String, key: KeyEvent) -> bool {
    match key.code {
        KeyCode::Backspace => drop(text.pop()),
        _ if keys::is_control(key, 'u') => text.clear(),
        KeyCode::Char(letter) if keys::is_plain(key) => text.push(letter),
        _ => return false,
    }
    true
}

pub(super) struct Form {
    before: Choices,
    now: Choices,
    pub selected: usize,
}

/// Its name, its value and what it is for.
pub(super) type Field = (&'static str, String, &'static str);

impl Form {
    pub fn new(choices: &Choices) -> Self {
        Self { before: choices.clone(), now: choices.clone(), selected: 0 }
    }

    pub fn fields(&self) -> [Field; 5] {
        let Choices { config, cache, role, role_branch, network, .. } = self.now.clone();
        [
            ("config", format!("< {} >", config.unwrap_or_default()), "a copy of your jackin config, or a blank one"),
            ("cache", format!("< {} >", cache.unwrap_or_default()), "reuse build output, or build from nothing"),
            ("role", role.unwrap_or_default(), "the role that every `jackin load` uses"),
            ("role branch", role_branch.unwrap_or_default(), "that role's branch; `jackin console` cannot pin one"),
            ("network", format!("< {} >", network.unwrap_or_default()), "none leaves the sandbox only its loopback"),
        ]
    }

    pub fn text(&mut self) -> Option<&mut String> {
        match self.selected {
            2 => Some(self.now.role.get_or_insert_default()),
            3 => Some(self.now.role_branch.get_or_insert_default()),
            _ => None,
        }
    }

    pub fn press(&mut self, key: KeyEvent) {
        if self.text().is_some_and(|text| edit(text, key)) {
            return;
        }
        let count = self.fields().len();
        match (key.code, self.selected) {
            (KeyCode::Down | KeyCode::Tab | KeyCode::Char('j'), _) => self.selected = (self.selected + 1) % count,
            (KeyCode::Up | KeyCode::BackTab | KeyCode::Char('k'), _) => {
                self.selected = (self.selected + count - 1) % count
            }
            (KeyCode::Left | KeyCode::Right | KeyCode::Char(' ' | 'h' | 'l'), 0) => cycle(&mut self.now.config),
            (KeyCode::Left | KeyCode::Right | KeyCode::Char(' ' | 'h' | 'l'), 1) => cycle(&mut self.now.cache),
            (KeyCode::Left | KeyCode::Right | KeyCode::Char(' ' | 'h' | 'l'), 4) => cycle(&mut self.now.network),
            _ => {}
        }
    }

    /// Only what was changed, so that the rest keeps following the settings file.
    pub fn changes(self) -> Choices {
        fn changed<T: Default + PartialEq>(before: Option<T>, now: Option<T>) -> Option<T> {
            Some(now.unwrap_or_default()).filter(|now| *now != before.unwrap_or_default())
        }
        let (before, now) = (self.before, self.now);
        let role = changed(before.role, now.role.map(|role| role.trim().into()));
        // A new role would otherwise lose the branch that the form shows beside it.
        let stays = role.as_ref().filter(|role| !role.is_empty()).and(now.role_branch.clone());
        Choices {
            config: changed(before.config, now.config),
            cache: changed(before.cache, now.cache),
            network: changed(before.network, now.network),
            role_branch: stays.or(changed(before.role_branch, now.role_branch)).map(|branch| branch.trim().into()),
            role,
            ..Choices::default()
        }
    }
}

fn cycle<T: ValueEnum + Default + PartialEq>(choice: &mut Option<T>) {
    let current = choice.take().unwrap_or_default();
    *choice = T::value_variants().iter().cycle().skip_while(|variant| **variant != current).nth(1).cloned();
}
