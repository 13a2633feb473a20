//! A model's reading, as Markdown. What jverify checked is told apart from what the model only says.

use super::markdown::{clean, code, fenced, prose};
use super::model::{Ground, Reading, Remark, ShownBy};
use crate::base::text;
use crate::bundle::Revision;

const LONGEST_LISTING: usize = 6_000;

pub(super) fn summary(reading: &Reading) -> String {
    let by = code(&reading.by);
    let mut parts = vec![match (&reading.summary, &reading.stopped) {
        (Some(summary), _) => format!("#### Read by {by}, a model, which can be wrong\n\n{}", prose(summary)),
        (None, why) => format!("{by} gave no review: {}.", code(why.as_deref().unwrap_or_default())),
    }];
    let unread: Vec<_> = reading.unread.iter().map(|file| code(file)).collect();
    parts.extend((!unread.is_empty()).then(|| format!("Not read in full: {}.", text::list(&unread))));
    parts.join("\n\n")
}

/// `on_its_line` says where it will stand.
pub(super) fn remark(remark: &Remark, revision: &Revision, on_its_line: bool) -> String {
    let Remark { path, line, wrong, why, remedy, basis, test } = remark;
    let place = if on_its_line { String::new() } else { format!(" at {}", code(&format!("{path}:{line}"))) };
    let (cited, base) = (code(&format!("{}:{}", basis.path, basis.line)), code(&revision.base));
    let ground = match basis.kind {
        Ground::Decision => {
            format!(
                "a team decision by {}, in {cited} on {base}",
                code(basis.decided_by.as_deref().unwrap_or_default())
            )
        }
        Ground::Rule => format!("a rule of the repository, in {cited} on {base}"),
        Ground::Schema => format!("the schema or API, in {cited}"),
        Ground::Code => format!("the code, in {cited}"),
    };
    let mut parts = vec![
        format!("**What is wrong**{place}: {}", prose(wrong)),
        format!("Why it matters: {}", prose(why)),
        format!("What to do: {}", prose(remedy)),
        format!("It rests on {ground}: {}", code(&basis.quote)),
    ];
    parts.extend(test.as_ref().map(shown_by));
    parts.join("\n\n")
}

fn shown_by(ShownBy { name, task, arguments, output, files }: &ShownBy) -> String {
    let listing = |content: &str| fenced("text", &clean(content).chars().take(LONGEST_LISTING).collect::<String>());
    let command = code(&[std::slice::from_ref(task), arguments].concat().join(" "));
    let mut parts = vec![format!("jverify ran {command}, and saw the test {} fail.", code(name))];
    parts.extend((!output.is_empty()).then(|| listing(output)));
    let names: Vec<_> = files.iter().map(|(path, _)| code(path)).collect();
    if let Some((_, content)) = files.iter().find(|(_, content)| content.contains(name)).or(files.first()) {
        parts.push(format!("For that run the model wrote {}:\n\n{}", text::list(&names), listing(content)));
    }
    parts.join("\n\n")
}
