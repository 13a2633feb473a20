//! The settings file: one table for everything, and one of the same shape for each repository.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytesize::ByteSize;
use serde::Deserialize;
use toml::Spanned;

use super::{AllowedHost, Cache, Choices, ConfigProfile, Fence, Grants, Limits, Network, RepositorySettings, Secrets};
use crate::base::document::{self, Document};
use crate::base::{Error, Result, disk};
use crate::recipe::VariableName;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Table {
    version: Option<Spanned<i64>>,
    logs: Option<ByteSize>,
    disk: Option<ByteSize>,
    repo: BTreeMap<Spanned<String>, Table>,

    config: Option<ConfigProfile>,
    cache: Option<Cache>,
    network: Option<Network>,
    role: Option<String>,
    role_branch: Option<String>,
    image: Option<String>,
    recipe: Option<PathBuf>,
    base: Option<String>,

    env: Option<Vec<VariableName>>,
    secrets: Option<Secrets>,
    config_dirs: Option<BTreeMap<VariableName, PathBuf>>,
    private_engine: Option<String>,

    allow_hosts: Option<Vec<AllowedHost>>,
    fence_image: Option<String>,

    warm: Option<bool>,
    merge: Option<bool>,
    limits: WrittenLimits,
    build_args: Option<BTreeMap<String, String>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenLimits {
    memory: Option<ByteSize>,
    output: Option<ByteSize>,
    free_disk: Option<ByteSize>,
    processes: Option<std::num::NonZeroU32>,
    #[serde(with = "humantime_serde")]
    timeout: Option<Duration>,
    #[serde(with = "humantime_serde")]
    idle: Option<Duration>,
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    global: Table,
    /// Relative paths start at its folder.
    pub file: PathBuf,
    user_home: PathBuf,
}

impl Settings {
    /// A missing file means the defaults.
    pub fn load(path: &Path, user_home: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let bytes = disk::optional(disk::read_at_most(path, document::SIZE_LIMIT)).map_err(|error| {
            Error::usage(format!("cannot read the settings: {error}")).hint("JVERIFY_CONFIG must name a TOML file")
        })?;
        let bytes = bytes.unwrap_or(Some(Vec::new())).ok_or_else(|| Document::too_large(&name))?;
        let global = parse(&Document::new(name, &bytes)?)?;
        Ok(Self { global, file: path.into(), user_home: user_home.into() })
    }

    /// The most that all run records together may take.
    pub fn logs_budget(&self) -> u64 {
        self.global.logs.unwrap_or(ByteSize::mb(500)).0
    }

    /// The most that bundles, warm bases and mirrors together should take, where the operator has said.
    pub fn disk_budget(&self) -> Option<u64> {
        self.global.disk.map(|size| size.0)
    }

    /// `is_this` says whether the name of a `[repo."…"]` table means the repository in question.
    pub fn for_repository(&self, is_this: impl Fn(&str) -> bool) -> RepositorySettings {
        let global = &self.global;
        let own = global.repo.iter().find(|(name, _)| is_this(&self.expand_home(name.get_ref()).to_string_lossy()));
        let own = own.map_or(global, |(_, table)| table);
        macro_rules! setting {
            ($($key:ident).+) => { own.$($key).+.as_ref().or(global.$($key).+.as_ref()).cloned() };
        }
        let config_dirs = setting!(config_dirs).unwrap_or_default();
        let mut build_args = setting!(build_args).unwrap_or_default();
        RepositorySettings {
            defaults: self.choices(own).over(&self.choices(global)),
            grants: Grants {
                env: setting!(env).unwrap_or_default(),
                private_engine: own.private_engine.clone(),
                secrets: setting!(secrets).unwrap_or_default(),
                config_dirs: config_dirs.into_iter().map(|(name, path)| (name, self.resolve(&path))).collect(),
            },
            limits: Limits {
                memory: setting!(limits.memory).map(|size| size.0),
                processes: setting!(limits.processes).map_or(8_192, Into::into),
                timeout: setting!(limits.timeout).unwrap_or(Duration::from_hours(2)),
                idle: setting!(limits.idle).unwrap_or(Duration::from_mins(30)),
                output: setting!(limits.output).unwrap_or(ByteSize::gb(2)).0,
                free_disk: setting!(limits.free_disk).map(|size| size.0),
                in_background: false,
            },
            fence: Fence {
                allowed: setting!(allow_hosts).unwrap_or_default(),
                image: setting!(fence_image),
                base: build_args.remove(Fence::BASE),
            },
            warm: setting!(warm).unwrap_or(true),
            merge: setting!(merge).unwrap_or(false),
            build_args,
        }
    }

    fn choices(&self, table: &Table) -> Choices {
        let Table { config, cache, network, role, role_branch, image, recipe, base, .. } = table.clone();
        let recipe = recipe.map(|path| if path.as_os_str().is_empty() { path } else { self.resolve(&path) });
        Choices { config, cache, network, role, role_branch, image, recipe, base }
    }

    /// Writes `recipe` into the table that `is_this`, or into a new one called `name`. All else stays as it is.
    pub fn set_recipe(&self, is_this: impl Fn(&str) -> bool, name: &str, recipe: &str) -> Result<()> {
        // The file may be a link into a folder of dotfiles.
        let file = disk::optional(fs_err::canonicalize(&self.file))?.unwrap_or(self.file.clone());
        let bytes = disk::optional(fs_err::read(&file))?.unwrap_or_default();
        let text = Document::new(file.display().to_string(), &bytes)?.text().parse::<toml_edit::DocumentMut>();
        let mut settings = text.map_err(|error| Error::usage(error.to_string()))?;
        let mut known = self.global.repo.keys().map(|name| name.get_ref().as_str());
        let name = known.find(|name| is_this(&self.expand_home(name).to_string_lossy())).unwrap_or(name);
        let table = |is_implied| {
            let mut table = toml_edit::Table::new();
            table.set_implicit(is_implied);
            toml_edit::Item::Table(table)
        };
        let repositories = settings["repo"].or_insert(table(true));
        let new = if repositories.is_table() { table(false) } else { toml_edit::value(toml_edit::InlineTable::new()) };
        repositories[name].or_insert(new)["recipe"] = toml_edit::value(recipe);
        Ok(disk::rewrite(&file, settings.to_string())?)
    }

    pub fn resolve(&self, path: &Path) -> PathBuf {
        self.file.with_file_name(self.expand_home(path))
    }

    fn expand_home(&self, path: impl AsRef<Path>) -> PathBuf {
        path.as_ref().strip_prefix("~").map_or_else(|_| path.as_ref().into(), |rest| self.user_home.join(rest))
    }
}

fn parse(document: &Document) -> Result<Table> {
    let global: Table = document.parse()?;
    document.check_version(global.version.as_ref())?;
    if global.private_engine.is_some() {
        let at = document.text().find("private_engine").unwrap_or_default();
        let error = document
            .error(at..at, "a private engine gives root on this machine, so it is granted to one repository at a time");
        return Err(error.hint("move it into a [repo.\"owner/name\"] table"));
    }
    for (name, table) in &global.repo {
        let global_only = [
            ("version", table.version.is_some()),
            ("logs", table.logs.is_some()),
            ("disk", table.disk.is_some()),
            ("repo", !table.repo.is_empty()),
        ];
        if let Some((key, _)) = global_only.iter().find(|(_, is_set)| *is_set) {
            let error = document.error(name.span(), format!("`{key}` cannot be set for one repository"));
            return Err(error.hint("move it above the file's first table"));
        }
    }
    Ok(global)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(text: &str) -> Result<Settings> {
        let global = parse(&Document::new("settings", text.as_bytes())?)?;
        Ok(Settings { global, file: "/etc/jverify/config.toml".into(), user_home: "/home/me".into() })
    }

    #[test]
    fn a_repository_overrides_key_by_key() {
        let settings = settings(
            "cache = 'fresh'\nenv = ['A']\n[limits]\nprocesses = 9\n
             [repo.'o/r']\nenv = []\nrecipe = 'r.toml'\nconfig_dirs = { X = '~/x' }\nlimits.memory = '1 GiB'",
        )
        .unwrap();
        let own = settings.for_repository(|name| name == "o/r");
        assert_eq!((own.defaults.cache, own.defaults.recipe), (Some(Cache::Fresh), Some("/etc/jverify/r.toml".into())));
        assert_eq!((own.limits.processes, own.limits.memory, own.grants.env.len()), (9, Some(1 << 30), 0));
        assert_eq!(own.grants.config_dirs.into_values().collect::<Vec<_>>(), [Path::new("/home/me/x")]);

        let other = settings.for_repository(|_| false);
        assert_eq!((other.grants.env.len(), other.grants.config_dirs.len()), (1, 0));
    }

    #[test]
    fn mistakes_point_at_their_line() {
        for (text, words) in [
            ("\ncahce = 'fresh'", "did you mean `cache`?"),
            ("\ncache = 'fersh'", "did you mean `fresh`?"),
            ("\nsecrets = 'all'", "true, false or a list"),
            ("\n[repo.a]\nlogs = '1 GB'", "cannot be set for one repository"),
        ] {
            let error = settings(text).unwrap_err().to_string();
            assert!(error.contains("settings:2:") && error.contains(words), "{error}");
        }
    }
}
