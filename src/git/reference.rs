//! The ways to name a pull request on the command line.

use std::str::FromStr;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PullReference {
    /// `repository` is anything that [`super::Remote::parse`] reads.
    Number { repository: Option<String>, number: u64 },
    /// The pull request of the current branch.
    Current,
}

impl FromStr for PullReference {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong = || "a pull request is 480, #480, owner/repo#480, its URL, or . for the current branch's".to_owned();
        let numbered = |repository: Option<String>, digits: &str| match digits.parse() {
            Ok(number @ 1..) if digits.bytes().all(|byte| byte.is_ascii_digit()) => {
                Ok(Self::Number { repository, number })
            }
            _ => Err(wrong()),
        };
        let text = text.trim();
        if text == "." {
            return Ok(Self::Current);
        }
        let url = url::Url::parse(text).or_else(|_| url::Url::parse(&format!("https://{text}")));
        if let Some(url) = url.ok().filter(|url| url.scheme().starts_with("http"))
            && let ["", owner, name, "pull" | "pulls", number, ..] = url.path().split('/').collect::<Vec<_>>()[..]
        {
            return numbered(Some(format!("{}/{owner}/{name}", url.origin().ascii_serialization())), number);
        }
        match text.rsplit_once('#') {
            None => numbered(None, text),
            Some(("", number)) => numbered(None, number),
            Some((repository, number)) if repository.contains('/') => numbered(Some(repository.into()), number),
            Some(_) => Err(wrong()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_form() {
        let of = |repository: Option<&str>| {
            Ok(PullReference::Number { repository: repository.map(Into::into), number: 480 })
        };
        assert_eq!("480".parse(), of(None));
        assert_eq!("#480".parse(), of(None));
        assert_eq!("acme/shop#480".parse(), of(Some("acme/shop")));
        for url in ["https://github.com/acme/shop/pull/480/files?w=1#diff-12", "github.com/acme/shop/pull/480"] {
            assert_eq!(url.parse(), of(Some("https://github.com/acme/shop")));
        }
        assert_eq!(".".parse(), Ok(PullReference::Current));
    }

    #[test]
    fn refuses_the_rest() {
        for text in
            ["", "0", "+4", "main", "shop#4", "a/b#x", "https://github.com/a/b/issues/4", "99999999999999999999"]
        {
            assert!(text.parse::<PullReference>().is_err(), "{text}");
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_text_is_refused_or_names_a_real_number(text in r"(https://|github.com|/|pull|#|0|[0-9]{1,21}|a|\.|\?|é| ){0,10}") {
            assert!(!matches!(text.parse(), Ok(PullReference::Number { number: 0, .. })));
        }
    }
}
