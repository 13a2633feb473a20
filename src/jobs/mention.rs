//! Whether a comment speaks to the bot, and what it asks for.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

const CHANGE: [&str; 3] = ["change", "fix", "implement"];
const COURTESIES: [&str; 7] = ["please", "pls", "can", "could", "would", "will", "you"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mention {
    Review,
    Change,
}

/// What the comment says in its author's own voice: no quotation, code or HTML.
fn own_words(comment: &str) -> String {
    // Counted apart, so that a stray closing tag cannot end a quotation.
    let (mut words, mut depth, mut tags) = (String::new(), 0usize, 0usize);
    for event in Parser::new(comment) {
        match event {
            Event::Start(Tag::BlockQuote(_) | Tag::CodeBlock(_)) => depth += 1,
            Event::End(TagEnd::BlockQuote(_) | TagEnd::CodeBlock) => depth = depth.saturating_sub(1),
            Event::Html(html) | Event::InlineHtml(html) => {
                let html = html.to_lowercase();
                let count =
                    |start| ["blockquote", "code", "pre"].map(|tag| html.matches(&format!("{start}{tag}")).count());
                tags = (tags + count("<").iter().sum::<usize>()).saturating_sub(count("</").iter().sum());
            }
            Event::Text(text) if depth + tags == 0 => words += &text,
            _ => words.push(' '),
        }
    }
    words
}

pub fn mention(comment: &str, slug: &str) -> Option<Mention> {
    let (words, name) = (own_words(comment).to_lowercase(), format!("@{}", slug.to_lowercase()));
    let joins = |c: char| c.is_alphanumeric() || "-_/@".contains(c);
    let ask = |(at, _): (usize, &str)| {
        let after = &words[at + name.len()..];
        if words[..at].ends_with(joins) || after.starts_with(joins) {
            return None;
        }
        let mut after = after.trim_start_matches("[bot]").split(|c: char| !c.is_alphanumeric());
        let verb = after.find(|word| !word.is_empty() && !COURTESIES.contains(word));
        Some(if verb.is_some_and(|verb| CHANGE.contains(&verb)) { Mention::Change } else { Mention::Review })
    };
    words.match_indices(&name).filter_map(ask).max()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_authors_own_words_mention_the_bot() {
        let (review, change) = (Some(Mention::Review), Some(Mention::Change));
        for (comment, expected) in [
            ("@shop-bot", review),
            ("Ready. (@Shop-Bot[bot], have a look?)", review),
            ("> earlier\r\n\r\n**@shop-bot** does this fix it?", review),
            ("@shop-bot: could you please fix the typo", change),
            ("@shop-bot\nChange the rate to 5%", change),
            ("please review", None),
            ("> @shop-bot review", None),
            ("> </blockquote>\n>\n> @shop-bot", None),
            ("> they said\n@shop-bot review", None),
            ("<blockquote>\n\n@shop-bot review\n\n</blockquote>", None),
            ("Type `@shop-bot` or <code>@shop-bot</code>", None),
            ("```\n@shop-bot\n```\n\n    @shop-bot", None),
            ("<!-- @shop-bot -->", None),
            ("me@shop-bot.example @shop-bot-2 @shop-bots @shop-bot/team https://x/@shop-bot", None),
        ] {
            assert_eq!(mention(comment, "shop-bot"), expected, "{comment}");
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn nothing_in_a_quotation_is_a_mention(text in r"(@bot| fix|</?code>|</?blockquote>|\n|```|`|> |İ|    |<!--){0,12}") {
            let quoted: String = text.lines().map(|line| format!("> {line}\n")).collect();
            assert_eq!(mention(&quoted, "bot"), None);
        }
    }
}
