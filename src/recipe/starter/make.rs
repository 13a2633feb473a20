//! A Makefile, a justfile, or else CMake's files, at the root.

use super::{Entry, Part, Project, Tool, python};

/// Each task, and the targets that usually do it.
const TARGETS: [(&str, &[&str]); 3] = [
    ("test", &["test", "tests", "check"]),
    ("lint", &["lint"]),
    ("fmt", &["fmt-check", "format-check", "check-format"]),
];

pub(super) fn part(project: &Project) -> Option<Part> {
    let names = ["Makefile", "GNUmakefile", "makefile", "justfile", "Justfile", ".justfile", "CMakeLists.txt"];
    let file = names.into_iter().find(|name| project.has(name))?;
    // Nothing says which files a target reads, so all count but prose.
    let paths = &["**", "!**/*.md", "!docs/**"].map(String::from);
    // These tools come from Python's packages, since a sandbox cannot install the system's.
    let with = |tool| {
        vec![Entry::install(format!(
            "command -v {tool} || {{ python3 -m venv .venv && .venv/bin/pip install -q {}; }}",
            if tool == "just" { "rust-just" } else { tool }
        ))]
    };
    if file == "CMakeLists.txt" {
        let mut tasks = with("cmake");
        tasks.push(Entry::build("cmake -S . -B build && cmake --build build -j \"$(nproc)\"", paths));
        tasks.push(Entry::new("test", "ctest --test-dir build --output-on-failure", paths, &["build"]));
        let part = python::in_environment(project, "cmake", file, tasks);
        return Some(Part { cache: [part.cache.clone(), vec!["build".into()]].concat(), ..part });
    }

    let (text, is_just) = (project.text(file), file.to_lowercase().contains("just"));
    let rules =
        text.lines().filter(|line| !line.starts_with(['\t', ' ', '#', '.'])).filter_map(|line| line.split_once(':'));
    let rules = rules.filter(|(names, rest)| !rest.starts_with('=') && (is_just || !names.contains('=')));
    // A justfile's name is followed by its parameters, and a Makefile's by further names.
    let most = if is_just { 1 } else { usize::MAX };
    let targets: Vec<_> =
        rules.flat_map(|(names, _)| names.trim_start_matches('@').split_whitespace().take(most)).collect();
    let (program, mut tasks) = if is_just { ("just", with("just")) } else { ("make", Vec::new()) };
    if targets.contains(&"build") {
        tasks.push(Entry::build(format!("{program} build"), paths));
    } else if !is_just && (targets.contains(&"all") || project.weight(Tool::Make) > 0) {
        tasks.push(Entry::build("make -j \"$(nproc)\"", paths));
    }
    for (name, usual) in TARGETS {
        let target = usual.iter().find(|target| targets.contains(target));
        tasks
            .extend(target.map(|target| Entry::new(name, format!("{program} {target}"), paths, &["install", "build"])));
    }
    Some(match is_just {
        true => python::in_environment(project, "just", file, tasks),
        false => Part::new("make", file, Tool::Make, "gcc:latest".into(), tasks),
    })
}
