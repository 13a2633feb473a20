//! Python projects, in a virtual environment that is kept from head to head.

use super::project::{folder_of, join};
use super::{Entry, Part, Project, Tool};

const TEST: [&str; 4] = ["test", "tests", "testing", "dev"];

/// The part with its environment on PATH.
pub(super) fn in_environment(project: &Project, label: &str, source: &str, tasks: Vec<Entry>) -> Part {
    let image = format!("python:{}", project.pin(&[".python-version"], "python").unwrap_or("3".into()));
    let part = Part::new(label, source, Tool::Python, image, tasks);
    Part { path: vec![join(&part.cwd, ".venv/bin")], cache: vec![join(&part.cwd, ".venv")], ..part }
}

/// Installs the project in `folder`, if there is one, with the extras, groups and requirements that have one of
/// `names`. `tools` come too, at the project's own version where it has one.
pub(super) fn install(project: &Project, folder: &str, names: &[&str], tools: &[&str]) -> Entry {
    let has = |name: &str| project.has(&join(folder, name));
    let manifest = project.data(&join(folder, "pyproject.toml"));
    let among =
        |table: &serde_json::Value| names.iter().copied().filter(|name| !table[name].is_null()).collect::<Vec<_>>();
    let (extras, groups) =
        (among(&manifest["project"]["optional-dependencies"]), among(&manifest["dependency-groups"]));
    let flags =
        |flag: &str, values: &[&str]| values.iter().map(|value| format!(" --{flag} {value}")).collect::<String>();
    let manager =
        |name: &str| format!("python3 -m venv ~/{name} && ~/{name}/bin/pip install -q {name} && ~/{name}/bin/{name}");

    let (mut steps, mut wanted) = (vec!["python3 -m venv .venv".to_owned()], String::new());
    if has("uv.lock") {
        steps.push(format!(
            "{} sync --frozen --inexact{}{}",
            manager("uv"),
            flags("extra", &extras),
            flags("group", &groups)
        ));
    } else if has("poetry.lock") {
        steps.push(format!(". .venv/bin/activate && {} install", manager("poetry")));
    } else {
        if has("setup.py") || manifest["project"].is_object() || manifest["build-system"].is_object() {
            wanted += &if extras.is_empty() { " -e .".into() } else { format!(" -e '.[{}]'", extras.join(",")) };
        }
        // An older pip knows no groups.
        steps.extend((!groups.is_empty()).then(|| ".venv/bin/pip install -q 'pip>=25.1'".into()));
        wanted += &flags("group", &groups);
        let lists = names.iter().flat_map(|name| {
            [
                "requirements-?.txt",
                "requirements_?.txt",
                "?-requirements.txt",
                "requirements/?.txt",
                "?/requirements.txt",
            ]
            .map(|it| it.replace('?', name))
        });
        wanted.extend(
            ["requirements.txt".into()]
                .into_iter()
                .chain(lists)
                .filter(|file| has(file))
                .map(|file| format!(" -r {file}")),
        );
    }
    wanted.extend(tools.iter().map(|tool| format!(" {tool}")));
    steps.extend((!wanted.is_empty()).then(|| format!(".venv/bin/pip install -q{wanted}")));
    Entry::install(steps.join(" && "))
}

pub(super) fn parts(project: &Project) -> Vec<Part> {
    let manifests =
        ["pyproject.toml", "setup.py", "requirements.txt"].into_iter().flat_map(|name| project.manifests(name));
    let Some(manifest) = manifests.filter(|file| !file.starts_with("doc")).min_by_key(|file| file.contains('/')) else {
        return Vec::new();
    };
    let (folder, has) = (folder_of(manifest), |name: &str| project.has(&join(folder_of(manifest), name)));
    let paths = &project.paths(
        folder,
        Tool::Python,
        &["pyproject.toml", "setup.*", "requirements*", "uv.lock", "poetry.lock", "pytest.ini", "tox.ini"],
    );
    let is_test = |file: &str| {
        let name = file.rsplit('/').next().unwrap_or(file);
        name.starts_with("test") && name.ends_with(".py") || name.ends_with("_test.py")
    };
    let runner = match () {
        _ if has("tests/runtests.py") => Some("python tests/runtests.py"),
        _ if has("manage.py") && !project.text(manifest).contains("pytest") => Some("python manage.py test"),
        _ => project.under(folder).any(is_test).then_some("pytest"),
    };
    let mut tasks = vec![install(project, folder, &TEST, &Vec::from_iter(runner.filter(|runner| *runner == "pytest")))];
    tasks.extend(runner.map(|runner| Entry::new("test", runner, paths, &["install"])));
    // A linter of any other version than the project's own would object to what the project accepts.
    let data = project.data(manifest);
    let installs = |table: &serde_json::Value| TEST.iter().any(|name| table[name].to_string().contains("\"ruff"));
    if installs(&data["dependency-groups"]) || installs(&data["project"]["optional-dependencies"]) {
        tasks.push(Entry::new("lint", "ruff check --no-fix", paths, &["install"]).fixed_by("ruff check --fix"));
    }
    vec![in_environment(project, "python", manifest, tasks)]
}
