//! Wording that several layers share.

use std::borrow::Cow;
use std::time::{Duration, SystemTime};

/// Spells out the characters with which a stranger's text could steer a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(steers) {
        return text.into();
    }
    text.chars().map(|c| if steers(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// [`printable`], for text whose line breaks are meant.
pub fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}

pub fn short(commit: &str) -> &str {
    commit.get(..9).unwrap_or(commit)
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few `items`, and how many more there are.
pub fn list<T: AsRef<str>>(items: &[T]) -> String {
    const MOST: usize = 8;
    let shown = items.iter().take(MOST).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    match items.len().saturating_sub(MOST) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

pub fn duration(elapsed: Duration) -> String {
    match elapsed.as_secs() {
        0..60 => format!("{:.1}s", elapsed.as_secs_f64()),
        seconds => format!("{}m {:02}s", seconds / 60, seconds % 60),
    }
}

pub fn age(then: SystemTime) -> String {
    let seconds = then.elapsed().unwrap_or_default().as_secs() as usize;
    let units = [(365 * 86_400, "year"), (30 * 86_400, "month"), (86_400, "day"), (3_600, "hour"), (60, "minute")];
    match units.into_iter().find(|(length, _)| seconds >= *length) {
        Some((length, unit)) => format!("{} ago", count(seconds / length, unit)),
        None => "just now".into(),
    }
}

pub fn size(bytes: u64) -> String {
    bytesize::ByteSize(bytes).display().si().to_string()
}

/// The next step for a name that is not among `known`: the likely one, or else all of them.
pub fn suggest<'a>(unknown: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    let lowered = unknown.to_lowercase();
    let likeness =
        |name| strsim::jaro_winkler(&lowered, name).max(strsim::normalized_damerau_levenshtein(&lowered, name) + 0.05);
    let scored = known.iter().map(|name| (likeness(name), name));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((likeness, name)) if likeness > 0.7 => format!("did you mean `{name}`?"),
        _ => format!("choose from: {}", known.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_codes_become_text() {
        assert_eq!(printable("a\x1b[2J\u{9b}\u{202e}\né"), r"a\u{1b}[2J\u{9b}\u{202e}\né");
    }

    #[test]
    fn suggests_the_nearest_name_or_lists_all() {
        assert_eq!(suggest("biuld", ["test", "build"]), "did you mean `build`?");
        assert_eq!(suggest("zzz", ["test", "build"]), "choose from: test, build");
    }

    #[test]
    fn ages_use_their_largest_unit() {
        assert_eq!(age(SystemTime::now() - Duration::from_secs(7_300)), "2 hours ago");
        assert_eq!(age(SystemTime::now() + Duration::from_secs(500)), "just now");
    }
}
