//! Chooses the one image, and writes the parts as a commented recipe.

use std::collections::{BTreeSet, HashSet};

use super::project::{folder_of, join};
use super::{Entry, Part, Project, Tool};

const OPENING: &str = "\
# How this repository's pull requests are verified: `jverify run PR` runs the tasks whose `paths` the PR touches,
# each after its `needs`, in a disposable container. `jverify tasks PR` shows which, and why.
version = 1";

const EXAMPLE: &str = r#"# Nothing here says how the project is built, so write its checks yourself:
# [[task]]
# name = "test"
# run = "./run-tests.sh"
# paths = ["src/**", "tests/**"]"#;

pub(super) fn quoted(text: &str) -> String {
    toml_edit::Value::from(text).to_string()
}

fn list<T: AsRef<str>>(key: &str, items: impl IntoIterator<Item = T>) -> String {
    format!("{key} = [{}]", items.into_iter().map(|item| quoted(item.as_ref())).collect::<Vec<_>>().join(", "))
}

/// The `[container]` table, and the tools that it has. `None` for those means all.
fn container(project: &Project, parts: &[Part]) -> (String, Option<Vec<Tool>>) {
    for file in [".devcontainer/devcontainer.json", ".devcontainer.json"] {
        let own = project.data(file);
        let beside = |path: &serde_json::Value| Some(join(folder_of(file), path.as_str()?));
        let context =
            beside(&own["build"]["context"]).map(|it| format!("\ncontext = {}", quoted(&it))).unwrap_or_default();
        let built = beside(&own["build"]["dockerfile"]).map(|it| format!("dockerfile = {}{context}", quoted(&it)));
        // Its features would add tools that the image alone lacks.
        let is_whole = own["features"].as_object().is_none_or(|features| features.is_empty()) || parts.is_empty();
        if let Some(keys) =
            own["image"].as_str().map(|image| format!("image = {}", quoted(image))).or(built).filter(|_| is_whole)
        {
            return (format!("# From {file}.\n[container]\n{keys}"), None);
        }
    }
    let uses = |tool| parts.iter().any(|part| part.tool == tool && !part.is_spare);
    match parts.first() {
        Some(first) if !(uses(Tool::Rust) && uses(Tool::Bun)) => {
            let tools = [first.tool].into_iter().chain((first.tool != Tool::Bun).then_some(Tool::Make));
            (format!("[container]\nimage = {}", quoted(&first.image)), Some(tools.collect()))
        }
        _ => {
            let note =
                "# With no [container] table, tasks get jverify's own image, which has Rust, bun, make and python3.";
            (note.into(), Some(vec![Tool::Rust, Tool::Bun, Tool::Make]))
        }
    }
}

fn task(entry: &Entry, part: &Part, name_of: &dyn Fn(&str) -> String) -> String {
    let mut lines = vec![
        "[[task]]".into(),
        format!("name = {}", quoted(&name_of(entry.name))),
        format!("run = {}", quoted(&entry.run)),
    ];
    lines.extend((!part.cwd.is_empty()).then(|| format!("cwd = {}", quoted(&part.cwd))));
    lines.extend(entry.build.then(|| "build = true # runs first, and its output is reused from PR to PR".into()));
    lines.extend(entry.once.then(|| "once = true # runs once in a container, for the tasks that need it".into()));
    lines.extend((!entry.paths.is_empty()).then(|| list("paths", &entry.paths)));
    let needs: Vec<_> = entry.needs.iter().filter(|need| part.tasks.iter().any(|it| it.name == **need)).collect();
    // With no `needs` at all, a plain task would need every build.
    let says_needs = !needs.is_empty() || !entry.build && !entry.once;
    lines.extend(says_needs.then(|| list("needs", needs.iter().map(|need| name_of(need)))));
    lines.extend(entry.fix.iter().map(|fix| format!("fix = {}", quoted(fix))));
    [lines, entry.rest.clone()].concat().join("\n")
}

pub(super) fn recipe(project: &Project, parts: Vec<Part>) -> String {
    let (container, tools) = container(project, &parts);
    let is_on = |part: &&Part| !part.is_spare && tools.as_ref().is_none_or(|tools| tools.contains(&part.tool));
    let mut opening = vec![OPENING.to_owned()];
    for (key, folders) in [("path", (|part| &part.path) as fn(&Part) -> &Vec<String>), ("cache", |part| &part.cache)] {
        let folders: BTreeSet<_> = parts.iter().filter(is_on).flat_map(folders).collect();
        opening.extend((!folders.is_empty()).then(|| list(key, folders)));
    }
    let (mut blocks, mut taken) = (vec![opening.join("\n"), container], HashSet::new());
    for (at, part) in parts.iter().enumerate() {
        let mut label = part.label.replace(|c: char| !c.is_alphanumeric(), "-").trim_start_matches('-').to_owned();
        let is_first = at == 0 && label != "docs";
        let named = |label: &str, name: &str| match name {
            "serve" if is_first => "docs".into(),
            "serve" => label.into(),
            _ if is_first => name.into(),
            _ => format!("{label}-{name}"),
        };
        while label.is_empty() || part.tasks.iter().any(|entry| taken.contains(&named(&label, entry.name))) {
            label += &at.to_string();
        }
        let name_of = |name: &str| -> String { named(&label, name) };
        taken.extend(part.tasks.iter().map(|entry| name_of(entry.name)));
        let tasks = part.tasks.iter().map(|entry| task(entry, part, &name_of)).collect::<Vec<_>>().join("\n\n");
        let (source, off) = (crate::base::text::printable(&part.source), || {
            format!("# {}", tasks.replace('\n', "\n# ").replace("# \n", "#\n"))
        });
        blocks.push(match part.is_spare {
            _ if is_on(&part) => format!("# From {source}.\n{tasks}"),
            true => format!("# {source} has these too. Use them if they are the project's own way.\n{}", off()),
            false => format!("# From {source}. Use these once the image also has what {} has.\n{}", part.image, off()),
        });
    }
    blocks.extend(parts.is_empty().then(|| EXAMPLE.into()));
    blocks.join("\n\n") + "\n"
}
