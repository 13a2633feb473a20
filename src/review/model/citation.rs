//! What a finding rests on, and the check that it really says so.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Workbench;
use super::tools::At;
use crate::base::{Error, Result, text};
use crate::recipe::RelativePath;

/// A quotation may start this many lines from the one that is cited.
const LEEWAY: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Ground {
    Decision,
    Rule,
    Schema,
    Code,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Basis {
    /// A team's `decision` or the repository's `rule`, as the base branch has it; or a `schema` or API, or `code`, at the head.
    pub kind: Ground,
    pub path: RelativePath,
    /// Where the quotation starts.
    pub line: u32,
    /// The file's own words.
    pub quote: String,
    /// For a decision, who made it: a name that the file gives, or the author of that line.
    pub decided_by: Option<String>,
}

fn squeezed<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    lines.into_iter().flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

/// The number of the line at which `quote` starts, if that is near `line`. Line breaks and spaces may differ.
fn find(content: &str, line: u32, quote: &str) -> Option<u32> {
    let (lines, quote, line) = (content.lines().collect::<Vec<_>>(), squeezed([quote]), line as usize);
    let starts_at = |number: &usize| {
        let following = squeezed(lines[number - 1..].iter().copied().take(quote.len()));
        following.find(&quote).is_some_and(|at| at < squeezed([lines[number - 1]]).len())
    };
    let mut near: Vec<_> = (line.saturating_sub(LEEWAY).max(1)..=(line + LEEWAY).min(lines.len())).collect();
    near.sort_by_key(|number| number.abs_diff(line));
    near.into_iter().find(starts_at).filter(|_| !quote.is_empty()).map(|number| number as u32)
}

impl Workbench {
    /// A pull request cannot make the rule that it is judged by, so those come from the base branch.
    pub(super) async fn check_citation(&self, basis: &mut Basis) -> Result<()> {
        let Basis { kind, path, line, quote, decided_by } = basis;
        let (at, place) = match kind {
            Ground::Decision | Ground::Rule => (At::Base, format!("on {}", self.revision.base)),
            Ground::Schema | Ground::Code => (At::Head, format!("at {}", text::short(self.head()))),
        };
        let content = self.text(at, path.as_str()).await?;
        let content = content.ok_or_else(|| Error::usage(format!("there is no file {path} {place}")))?;
        *line = find(&content, *line, quote)
            .ok_or_else(|| Error::usage(format!("line {line} of {path} {place} does not have that quotation")))?;
        if *kind != Ground::Decision {
            *decided_by = None;
            return Ok(());
        }
        let author = self.mirror().author_of(&self.revision.base_tip, path.as_str(), *line).await.unwrap_or_default();
        let words = |text: &str| format!(" {} ", squeezed(text.to_lowercase().split(|c: char| !c.is_alphanumeric())));
        match decided_by.as_deref().map(words).filter(|name| !name.trim().is_empty()) {
            Some(name) if words(&content).contains(&name) || words(&author) == name => Ok(()),
            _ => Err(Error::usage(format!(
                "`decided_by` must be a name that {path} gives, or that line's author, {author}"
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::find;

    #[test]
    fn a_quotation_must_start_near_its_line_and_may_be_wrapped_otherwise() {
        let content = "# Rules\r\n\r\nA surcharge is\r\n  added once.\r\n\r\n\r\nNo floats.";
        for (line, quote, found) in [
            (3, "surcharge is added once", Some(3)),
            (1, "A surcharge", Some(3)),
            (9, "No floats.", Some(7)),
            (1, "No floats", None),
            (3, "added twice", None),
            (3, " ", None),
            (0, "# Rules", Some(1)),
            (u32::MAX, "No floats.", None),
        ] {
            assert_eq!(find(content, line, quote), found, "{line} {quote}");
        }
    }
}
