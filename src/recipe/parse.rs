//! From the text of a recipe to a [`Recipe`] that is known to be sound.

use std::collections::HashSet;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::service::WrittenService;
use super::values::Word;
use super::{Container, Globs, Recipe, RelativePath, Serve, Task, Variables, needs};
use crate::base::document::Document;
use crate::base::{Result, digest};

/// Relevance and planning compare every task with every other.
const MOST_TASKS: usize = 1_000;

/// How a repository's pull requests are verified.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "jackin.tasks.toml")]
struct WrittenRecipe {
    /// The format.
    #[schemars(with = "Option<i64>", range(min = 1, max = 1))]
    version: Option<Spanned<i64>>,
    /// Folders in which the build leaves programs, first on PATH. The default is target/debug.
    #[schemars(with = "Option<Vec<RelativePath>>")]
    bin: Option<Vec<Spanned<RelativePath>>>,
    /// More folders for PATH.
    #[serde(default)]
    #[schemars(with = "Vec<RelativePath>")]
    path: Vec<Spanned<RelativePath>>,
    /// More folders to keep from one head to the next.
    #[serde(default)]
    #[schemars(with = "Vec<RelativePath>")]
    cache: Vec<Spanned<RelativePath>>,
    /// Variables for all tasks and the shell.
    #[serde(default)]
    env: Variables,
    /// Which files are tests.
    tests: Option<Globs>,
    #[schemars(with = "Option<WrittenContainer>")]
    container: Option<Spanned<WrittenContainer>>,
    #[serde(default)]
    task: Vec<WrittenTask>,
    #[serde(default)]
    service: Vec<WrittenService>,
}

/// What the tasks run in.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenContainer {
    /// An image's name.
    image: Option<String>,
    /// A Dockerfile to build, in place of an image.
    dockerfile: Option<RelativePath>,
    /// That Dockerfile's context.
    context: Option<RelativePath>,
}

/// One command.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenTask {
    #[schemars(with = "String")]
    pub name: Spanned<String>,
    /// A script for `sh -c`.
    #[schemars(with = "String")]
    run: Spanned<Word>,
    /// Shown by `jverify tasks`.
    description: Option<String>,
    /// Where it runs.
    #[serde(default)]
    pub cwd: RelativePath,
    /// Variables, over the recipe's.
    #[serde(default)]
    env: Variables,
    /// The files whose change makes it relevant.
    paths: Option<Globs>,
    /// Tasks that must pass first, and services. Without this key, a plain task needs the build.
    #[schemars(with = "Option<Vec<String>>")]
    pub needs: Option<Vec<Spanned<String>>>,
    /// Taken out of `needs`.
    #[serde(skip)]
    services: Vec<String>,
    /// Such as "90s" or "1h 30m".
    #[serde(default, with = "humantime_serde")]
    #[schemars(with = "Option<String>")]
    timeout: Option<Duration>,
    /// Puts it in the build set, which runs first.
    #[serde(default)]
    pub build: bool,
    /// As a need, it runs once in a container.
    #[serde(default)]
    pub once: bool,
    /// It expects a person at a terminal.
    #[serde(default)]
    interactive: bool,
    /// Makes it a server, whose changed pages are opened.
    pub serve: Option<Serve>,
    /// A JUnit or SARIF file that it writes.
    report: Option<RelativePath>,
    /// A command that mends what it objects to.
    fix: Option<Word>,
}

/// The JSON Schema of a recipe, for editors.
pub fn schema() -> String {
    let schema = schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<WrittenRecipe>();
    format!("{:#}", schema.to_value())
}

impl Recipe {
    /// `name` is what errors call the file.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let document = Document::new(name, bytes)?;
        let mut written: WrittenRecipe = document.parse()?;
        document.check_version(written.version.as_ref())?;
        check_tasks(&document, &written.task)?;
        check_services(&document, &written)?;
        for task in &mut written.task {
            let is_service = |need: &mut Spanned<String>| written.service.iter().any(|service| service.name == *need);
            task.services = task
                .needs
                .iter_mut()
                .flat_map(|needs| needs.extract_if(.., is_service))
                .map(Spanned::into_inner)
                .collect();
        }
        let needs = needs::resolve(&document, &written.task, &written.service)?;

        let on_path = |folders| checked(&document, folders, |f| f.as_str().contains(':'), "PATH cannot hold a `:`");
        Ok(Self {
            bin: written.bin.map_or_else(|| Ok(Self::default().bin), on_path)?,
            path: on_path(written.path)?,
            cache: checked(&document, written.cache, RelativePath::is_root, "the whole checkout cannot be a cache")?,
            tests: written.tests.unwrap_or_else(Globs::usual_tests),
            env: written.env,
            container: written.container.map(|table| container(&document, table)).transpose()?.flatten(),
            tasks: written.task.into_iter().zip(needs).map(|(task, needs)| task.into_task(needs)).collect(),
            services: written.service.into_iter().map(Into::into).collect(),
            digest: digest::of([document.text()]),
        })
    }
}

impl WrittenTask {
    fn into_task(mut self, needs: Vec<super::TaskId>) -> Task {
        self.serve.iter_mut().flat_map(|serve| &mut serve.route_from).for_each(|routes| routes.start_from(&self.cwd));
        Task {
            name: self.name.into_inner(),
            run: self.run.into_inner().0,
            description: self.description,
            cwd: self.cwd,
            env: self.env,
            paths: self.paths,
            needs,
            services: self.services,
            timeout: self.timeout,
            build: self.build,
            once: self.once,
            interactive: self.interactive,
            serve: self.serve,
            report: self.report,
            fix: self.fix.map(|fix| fix.0),
        }
    }
}

fn checked(
    document: &Document,
    folders: Vec<Spanned<RelativePath>>,
    is_wrong: fn(&RelativePath) -> bool,
    why: &str,
) -> Result<Vec<RelativePath>> {
    match folders.iter().find(|folder| is_wrong(folder.get_ref())) {
        Some(folder) => Err(document.error(folder.span(), why)),
        None => Ok(folders.into_iter().map(Spanned::into_inner).collect()),
    }
}

fn container(document: &Document, table: Spanned<WrittenContainer>) -> Result<Option<Container>> {
    let span = table.span();
    match table.into_inner() {
        WrittenContainer { image: None, dockerfile: None, context: None } => Ok(None),
        WrittenContainer { image: Some(image), dockerfile: None, context: None } if !image.is_empty() => {
            Ok(Some(Container::Image(image)))
        }
        WrittenContainer { image: None, dockerfile: Some(file), context } => {
            Ok(Some(Container::Dockerfile { file, context }))
        }
        _ => Err(document.error(span, "`container` takes either an `image`, or a `dockerfile` with its `context`")),
    }
}

fn check_tasks(document: &Document, tasks: &[WrittenTask]) -> Result<()> {
    let mut names = HashSet::new();
    for task in tasks {
        let name = task.name.get_ref();
        let wrong = |message: String| Err(document.error(task.name.span(), message));
        if name.trim().is_empty() || name.starts_with('-') || name.contains(char::is_control) {
            return wrong("a task's name cannot be empty, start with `-` or hold a control character".into());
        } else if !names.insert(name) {
            return wrong(format!("there are two tasks named `{name}`"));
        } else if names.len() > MOST_TASKS {
            return wrong("a recipe has at most 1,000 tasks".into());
        } else if task.serve.is_some() && (task.build || task.once) {
            return wrong(format!("`{name}` is a server, which never ends, so it cannot be `build` or `once`"));
        } else if task.timeout == Some(Duration::ZERO) {
            return wrong(format!("the timeout of `{name}` leaves it no time"));
        } else if task.run.get_ref().0.trim().is_empty() {
            return Err(document.error(task.run.span(), format!("`{name}` has nothing to run")));
        }
    }
    Ok(())
}

fn check_services(document: &Document, recipe: &WrittenRecipe) -> Result<()> {
    let mut names: HashSet<_> = recipe.task.iter().map(|task| task.name.get_ref()).collect();
    for service in &recipe.service {
        let name = &service.name;
        if !service.has_host_name() {
            return Err(document
                .error(name.span(), "a service's name is its host name: a letter, then letters, digits, `-` or `_`"));
        } else if !names.insert(name.get_ref()) {
            return Err(document.error(name.span(), format!("another task or service is named `{name}` too")));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::samples::{PROJECT, recipe};
    use super::*;
    use crate::base::ErrorKind;

    #[track_caller]
    fn refuses(text: &str, line: usize, words: &str) {
        let error = Recipe::parse("recipe", text.as_bytes()).unwrap_err();
        let shown = error.to_string();
        assert_eq!(error.kind, ErrorKind::Usage);
        assert!(shown.contains(&format!("recipe:{line}:")) && shown.contains(words), "{shown}");
    }

    fn task(rest: &str) -> String {
        format!("[[task]]\nname = 'a'\nrun = 'true'\n{rest}\n")
    }

    #[test]
    fn errors_point_at_their_line() {
        refuses(&task("biuld = true"), 4, "did you mean `build`?");
        refuses(&task("serve = { redy = 'x' }"), 4, "did you mean `ready`?");
        refuses("[[tasks]]", 1, "did you mean `task`?");
        refuses(&task("needs = ['b']"), 4, "`a` needs `b`, which is not defined");
        refuses(&task("needs = ['a']"), 4, "a -> a");
        refuses(&task("cwd = '../up'"), 4, "without `..`");
        refuses(&task("cwd = '/etc'"), 4, "must be relative");
        refuses(&task("paths = ['src/[']"), 4, "unclosed");
        refuses(&task("timeout = 'soon'"), 4, "duration");
        refuses(&task("env = { PATH = '/x' }"), 4, "`path`");
        refuses(&task("serve = { ready = 'http://localhost@example.com/' }"), 4, "on localhost");
        refuses(&task(&task("")), 5, "two tasks named `a`");
        refuses("[[task]]\nname = 'a'", 1, "missing field `run`");
        refuses("\nversion = 2", 2, "version 1, not 2");
        refuses("cache = ['.']", 1, "whole checkout");
        refuses("[container]\nimage = 'a'\ndockerfile = 'b'", 1, "either");
        refuses("[container]\nprivileged = true", 2, "unknown key `privileged`");
        refuses(
            &task("serve = { ready = 'http://localhost/', route_from.preset = 'mkdoc' }"),
            4,
            "did you mean `mkdocs`?",
        );
        refuses(
            &task("serve = { ready = 'http://localhost/', open.a = 'https://example.com' }"),
            4,
            "a path on the server",
        );
        refuses(&task("needs = ['bd']\n[[service]]\nname = 'db'\nimage = 'i'"), 4, "db");
        refuses(&task("[[service]]\nname = 'a'\nimage = 'i'"), 5, "named `a` too");
        refuses("[[service]]\nname = 'a b'\nimage = 'i'", 2, "host name");
        refuses("a = = 1", 1, "");
    }

    #[test]
    fn a_bom_and_crlf_change_nothing() {
        let clean = "[[task]]\nname = 'a'\nrun = '''\none\ntwo\n'''\n";
        let saved = recipe(&format!("\u{feff}{}", clean.replace('\n', "\r\n")));
        assert_eq!(saved.tasks[0].run, "one\ntwo\n");
        assert_eq!(saved.digest, recipe(clean).digest);
    }

    #[test]
    fn another_encoding_is_refused_rather_than_misread() {
        let error = Recipe::parse("recipe", b"\n# caf\xe9").unwrap_err().to_string();
        assert!(error.contains("recipe:2:") && error.contains("UTF-8"), "{error}");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_damaged_recipe_parses_or_is_a_usage_error(at in 0..PROJECT.len(), cut in 0..20usize, junk in ".{0,6}") {
            let damaged = [&PROJECT[..at], &junk, PROJECT.get(at + cut..).unwrap_or("")].concat();
            if let Err(error) = Recipe::parse("recipe", damaged.as_bytes()) {
                prop_assert_eq!(error.kind, ErrorKind::Usage);
            }
        }
    }
}
