//! Takes the secrets out of a TOML config file: literal values in `env` tables, and credentials in URLs.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use toml_edit::{DocumentMut, Item, TableLike, Value};

use crate::settings::Secrets;

static URL_CREDENTIALS: LazyLock<Regex> = LazyLock::new(|| {
    let parameter = r"[?&][\w-]*(?i:token|key|secret|password|signature|sig|auth)=";
    Regex::new(&format!(r"([a-zA-Z][\w+.-]*://)([^/\s]+)@|({parameter})([^&#\s]+)")).expect("the pattern is valid")
});

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(\$[A-Za-z_]\w*|\$\{[A-Za-z_]\w*\}|op://.*)$").expect("the pattern is valid"));

#[derive(Debug, Default)]
pub(super) struct Found {
    /// By name.
    pub withheld: Vec<String>,
    /// By value.
    pub granted: Vec<String>,
}

pub(super) fn filter(mut document: DocumentMut, secrets: &Secrets, found: &mut Found) -> String {
    Filter { secrets, found }.table(document.as_table_mut(), false);
    // An old token is often only commented out.
    let may_hide_one =
        |line: &str| line.trim_start().starts_with('#') && (line.contains('=') || URL_CREDENTIALS.is_match(line));
    document.to_string().split_inclusive('\n').filter(|line| !may_hide_one(line)).collect()
}

struct Filter<'a> {
    secrets: &'a Secrets,
    found: &'a mut Found,
}

impl Filter<'_> {
    fn table(&mut self, table: &mut dyn TableLike, is_env: bool) {
        let names: Vec<_> = table.iter().map(|(name, _)| name.to_owned()).collect();
        for name in names {
            let Some(item) = table.get_mut(&name) else { continue };
            let literals = if is_env { literals(item) } else { Vec::new() };
            if literals.is_empty() {
                self.item(&name, item);
            } else if self.secrets.grants(&name) {
                self.found.granted.extend(literals);
            } else {
                table.remove(&name);
                self.found.withheld.push(name);
            }
        }
    }

    fn item(&mut self, name: &str, item: &mut Item) {
        match item {
            Item::Table(table) => self.table(table, name == "env"),
            Item::ArrayOfTables(tables) => tables.iter_mut().for_each(|table| self.table(table, name == "env")),
            Item::Value(value) => self.value(name, value),
            Item::None => {}
        }
    }

    fn value(&mut self, name: &str, value: &mut Value) {
        if value
            .decor()
            .suffix()
            .and_then(|comment| comment.as_str())
            .is_some_and(|comment| comment.contains(['=', '@']))
        {
            value.decor_mut().set_suffix("");
        }
        match value {
            Value::InlineTable(table) => self.table(table, name == "env"),
            Value::Array(values) => values.iter_mut().for_each(|value| self.value(name, value)),
            Value::String(text) if text.value().contains("://") => {
                let safe = URL_CREDENTIALS.replace_all(text.value(), |url: &Captures| self.credential(name, url));
                if safe != *text.value() {
                    *value = safe.as_ref().into();
                }
            }
            _ => {}
        }
    }

    fn credential(&mut self, name: &str, url: &Captures) -> String {
        let part = |one, other| url.get(one).or(url.get(other)).map_or("", |part| part.as_str());
        let (before, credential) = (part(1, 3), part(2, 4));
        if before.contains("ssh") && !credential.contains(':') {
            return url[0].into();
        }
        if self.secrets.grants(name) {
            self.found.granted.extend(credential.rsplit(':').next().map(Into::into));
            return url[0].into();
        }
        self.found.withheld.push(format!("the credentials in `{name}`"));
        before.into()
    }
}

/// The literal values of one entry of an `env` table. A reference to a variable or a vault has none.
fn literals(item: &Item) -> Vec<String> {
    match (item.as_str(), item.as_table_like()) {
        (Some(text), _) if REFERENCE.is_match(text) => Vec::new(),
        (Some(text), _) => vec![text.into()],
        (_, Some(table)) => {
            let is_vault = table.contains_key("op");
            let describes = |key: &str| key == "on_demand" || is_vault && ["op", "path", "account"].contains(&key);
            table.iter().filter(|(key, _)| !describes(key)).flat_map(|(_, item)| literals(item)).collect()
        }
        _ => vec![item.to_string().trim().into()],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CONFIG: &str = r#"# Mine
version = "v1"
# OLD = "hush-0"
[env]
TOKEN = "hush-1" # was hush-2
HOST = "$HOST"
VAULT = { op = "op://a/b/c", path = "A/B" }
LATER = { value = "hush-3", on_demand = true }
[roles.smith]
git = "https://me:hush-4@example.com/a.git?access_token=hush-5"
ssh = "ssh://git@example.com/a.git"
env.DOTTED = "hush-6"
[[mounts]]
list = [{ env = { DEEP = "hush-7" } }]
"#;

    #[test]
    fn withholds_every_literal_and_keeps_the_rest() {
        let safe = filter(CONFIG.parse().unwrap(), &Secrets::All(false), &mut Found::default());
        assert!(!safe.contains("hush"), "{safe}");
        for kept in ["# Mine", "\"$HOST\"", "op://a/b/c", "https://example.com/a.git", "ssh://git@example.com"] {
            assert!(safe.contains(kept), "{kept} in {safe}");
        }
        safe.parse::<DocumentMut>().unwrap();
    }

    #[test]
    fn a_grant_keeps_just_what_it_names() {
        let mut found = Found::default();
        let safe = filter(CONFIG.parse().unwrap(), &Secrets::Named(vec!["LATER".into(), "git".into()]), &mut found);
        assert_eq!(found.granted, ["hush-3", "hush-4", "hush-5"]);
        assert_eq!(found.withheld, ["TOKEN", "DOTTED", "DEEP"]);
        assert_eq!(safe.matches("hush").count(), 3);
    }

    #[test]
    fn a_file_without_secrets_is_unchanged() {
        let text = "# Mine\n[a]\nb   = 'c'  # why\n";
        assert_eq!(filter(text.parse().unwrap(), &Secrets::All(false), &mut Found::default()), text);
    }
}
