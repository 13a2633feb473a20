//! The YAML, TOML or JSON at the top of a page.

use serde_json::{Map, Value};

#[derive(Default)]
pub(super) struct FrontMatter(Map<String, Value>);

impl FrontMatter {
    /// `None` where the page has none. One that cannot be read says nothing.
    pub fn of(page: &str) -> Option<Self> {
        let fence = page.lines().next()?.trim_end();
        let block = || page.lines().skip(1).take_while(|line| line.trim_end() != fence).collect::<Vec<_>>().join("\n");
        let fields = match fence {
            "---" => serde_norway::from_str(&block()).ok(),
            "+++" => block().parse::<toml::Table>().ok().map(|table| table.into_iter().map(from_toml).collect()),
            "{" => serde_json::Deserializer::from_str(page).into_iter().next().and_then(Result::ok),
            _ => return None,
        };
        Some(Self(fields.unwrap_or_default()))
    }

    fn get(&self, key: &str) -> Option<&Value> {
        self.0.iter().find(|(own, _)| own.eq_ignore_ascii_case(key)).map(|(_, value)| value)
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.get(key).and_then(scalar).filter(|text| !text.is_empty())
    }

    /// A list, or words with spaces between them.
    pub fn list(&self, key: &str) -> Vec<String> {
        match self.get(key) {
            Some(Value::Array(items)) => items.iter().filter_map(scalar).collect(),
            _ => self.text(key).iter().flat_map(|words| words.split_whitespace()).map(Into::into).collect(),
        }
    }

    /// The `YYYY-MM-DD` that the value starts with.
    pub fn day(&self, key: &str) -> Option<String> {
        self.text(key).and_then(|text| day_at_start(&text).map(Into::into))
    }
}

pub(super) fn day_at_start(text: &str) -> Option<&str> {
    let fits = |(at, byte): (usize, u8)| if at == 4 || at == 7 { byte == b'-' } else { byte.is_ascii_digit() };
    text.get(..10).filter(|day| day.bytes().enumerate().all(fits))
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn from_toml((key, value): (String, toml::Value)) -> (String, Value) {
    match value {
        toml::Value::Datetime(when) => (key, when.to_string().into()),
        value => (key, serde_json::to_value(value).unwrap_or_default()),
    }
}
