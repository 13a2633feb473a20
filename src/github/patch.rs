//! The hunks of a unified diff, and so the lines that can take a comment.

use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    /// Line numbers, from 1. An empty range starts after the line that it follows.
    pub old: Range<u32>,
    pub new: Range<u32>,
    /// The lines that it adds, without their ends.
    pub added: Vec<String>,
}

/// The hunks of one file's patch, with or without git's header.
pub fn hunks(patch: &str) -> Vec<Hunk> {
    let mut hunks: Vec<Hunk> = Vec::new();
    for line in patch.lines() {
        match (header(line), line.strip_prefix('+'), hunks.last_mut()) {
            (Some((old, new)), ..) => hunks.push(Hunk { old, new, added: Vec::new() }),
            (None, Some(added), Some(hunk)) => hunk.added.push(added.into()),
            _ => {}
        }
    }
    hunks
}

fn header(line: &str) -> Option<(Range<u32>, Range<u32>)> {
    let (old, new) = line.strip_prefix("@@ -")?.split_once(" @@")?.0.split_once(" +")?;
    let range = |text: &str| {
        let (start, count) = text.split_once(',').unwrap_or((text, "1"));
        let (start, count) = (start.parse::<u32>().ok()?, count.parse::<u32>().ok()?);
        let start = start.checked_add((count == 0).into())?;
        Some(start..start.checked_add(count)?)
    };
    range(old).zip(range(new))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn reads_counts_that_are_left_out_or_zero() {
        let patch =
            "--- a/f\n+++ b/f\n@@ -3 +3,2 @@ fn a() @@\n-x\n+@@ -1 +1 @@\n+++y\n@@ -9,0 +11 @@\n+z\n\\ No newline";
        let hunk = |old, new, added: &[&str]| Hunk { old, new, added: added.iter().map(ToString::to_string).collect() };
        assert_eq!(hunks(patch), [hunk(3..4, 3..5, &["@@ -1 +1 @@", "++y"]), hunk(10..10, 11..12, &["z"])]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_text_gives_ranges_that_run_forward(patch in r"(@@ -|[0-9]{1,11}|,| \+| @@|\n|é){0,14}") {
            prop_assert!(hunks(&patch).iter().all(|hunk| hunk.old.start <= hunk.old.end && hunk.new.start <= hunk.new.end));
        }
    }
}
