//! Hides secrets in a stream of bytes, also where one is split between two pieces.

use aho_corasick::{AhoCorasick, MatchKind};

/// A shorter value, such as the `1` of `DEBUG=1`, is no secret, and hiding it would garble the record.
const SHORTEST: usize = 4;

#[derive(Default)]
pub struct Mask {
    secrets: Vec<String>,
    finder: Option<AhoCorasick>,
}

impl Mask {
    pub fn add(&mut self, secrets: impl IntoIterator<Item = String>) {
        for secret in secrets {
            // Line by line, since a terminal changes the line ends.
            self.secrets.extend(secret.lines().map(str::trim).filter(|line| line.len() >= SHORTEST).map(Into::into));
        }
        if !self.secrets.is_empty() {
            self.finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&self.secrets).ok();
        }
    }

    pub fn text(&self, text: &str) -> String {
        let mut masked = Vec::new();
        self.apply(&mut Vec::new(), text.as_bytes(), true, |bytes| masked.extend(bytes));
        String::from_utf8_lossy(&masked).into()
    }

    /// Writes `piece`, masked. An end that may be the start of a secret waits in `pending`, unless `is_last`.
    pub fn apply(&self, pending: &mut Vec<u8>, piece: &[u8], is_last: bool, mut write: impl FnMut(&[u8])) {
        let Some(finder) = &self.finder else { return write(piece) };
        pending.extend_from_slice(piece);
        let may_begin_one = |at: &usize| {
            let end = &pending[*at..];
            self.secrets.iter().any(|secret| secret.len() > end.len() && secret.as_bytes().starts_with(end))
        };
        let mut candidates = pending.len().saturating_sub(finder.max_pattern_len())..pending.len();
        let undecided = if is_last { None } else { candidates.find(may_begin_one) }.unwrap_or(pending.len());
        let mut done = 0;
        for found in finder.find_iter(pending.as_slice()).take_while(|found| found.start() < undecided) {
            write(&pending[done..found.start()]);
            write(b"***");
            done = found.end();
        }
        let end = undecided.max(done);
        write(&pending[done..end]);
        pending.drain(..end);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn masked<'a>(pieces: impl Iterator<Item = &'a [u8]>) -> String {
        let mut mask = Mask::default();
        mask.add(["abab".to_owned(), "ababcc".into(), "1".into()]);
        let (mut pending, mut written) = (Vec::new(), Vec::new());
        pieces.for_each(|piece| mask.apply(&mut pending, piece, false, |bytes| written.extend(bytes)));
        mask.apply(&mut pending, b"", true, |bytes| written.extend(bytes));
        String::from_utf8(written).unwrap()
    }

    #[test]
    fn hides_whole_secrets_only() {
        assert_eq!(masked([&b"1 ababcc aba abab ab"[..]].into_iter()), "1 *** aba *** ab");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_split_lets_one_through(text in "[abc ]{0,40}", size in 1..8usize) {
            let split = masked(text.as_bytes().chunks(size));
            prop_assert!(!split.contains("abab"));
            prop_assert_eq!(split.contains('*'), text.contains("abab"));
        }
    }
}
