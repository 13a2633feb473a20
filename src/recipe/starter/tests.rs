use proptest::prelude::*;

use super::*;
use crate::recipe::samples::{changes, recipe};
use crate::recipe::{Container, Recipe};

fn text(files: &[(&str, &str)]) -> String {
    let read = |name: &str| files.iter().find(|(own, _)| *own == name).map(|(_, text)| text.to_string());
    starter(&Project::new(files.iter().map(|(name, _)| name.to_string()).collect(), &read))
}

/// `tasks` has each task's name and a part of its command, in order.
#[track_caller]
fn check(files: &[(&str, &str)], image: Option<&str>, tasks: &[(&str, &str)]) -> Recipe {
    let (text, recipe) = (text(files), recipe(&text(files)));
    assert_eq!(recipe.container, image.map(|image| Container::Image(image.into())), "{text}");
    let fits = recipe.tasks.iter().zip(tasks).all(|(task, (name, run))| task.name == *name && task.run.contains(run));
    assert!(fits && recipe.tasks.len() == tasks.len(), "{text}");
    recipe
}

fn relevant(recipe: &Recipe, file: &str) -> String {
    let judged = recipe.tasks.iter().zip(recipe.relevance(&changes(&[file])).tasks);
    judged.filter(|(_, it)| it.relevant).map(|(task, _)| task.name.as_str()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_cargo_workspace_with_a_pin_and_the_checks_of_its_ci() {
    let files = [
        ("Cargo.toml", "[workspace]\nmembers = ['crates/*']"),
        ("Cargo.lock", ""),
        ("crates/a/src/lib.rs", ""),
        ("rust-toolchain.toml", "[toolchain]\r\nchannel = '1.83.0'"),
        (".github/workflows/ci.yml", "cargo clippy -- -D warnings\ncargo fmt --check"),
        ("Makefile", "test:\n\tcargo test"),
        ("book/book.toml", ""),
    ];
    let tasks = [
        ("build", "cargo build --workspace --locked"),
        ("test", "cargo test --workspace"),
        ("install", "rustup component add"),
        ("clippy", "-D warnings"),
        ("fmt", "--check"),
        ("docs-install", "mdbook"),
        ("docs-build", "mdbook build"),
        ("docs", "mdbook serve"),
    ];
    let recipe = check(&files, Some("rust:1.83.0"), &tasks);
    assert_eq!(relevant(&recipe, "crates/a/data.json"), "build test clippy fmt");
    assert_eq!(relevant(&recipe, "book/src/intro.md"), "docs-build docs");
    assert_eq!(relevant(&recipe, "README.md"), "");
    assert!(text(&files).contains("# run = \"make test\""));
}

#[test]
fn rust_with_a_bun_site_takes_the_default_image() {
    let site = r#"{ "scripts": { "build": "vite build", "dev": "vite --port 4000" }, "dependencies": { "fumadocs-core": "1" } }"#;
    let files = [
        ("Cargo.toml", ""),
        ("src/main.rs", ""),
        ("docs/package.json", site),
        ("docs/bun.lock", ""),
        ("docs/content/docs/a.mdx", ""),
    ];
    let tasks = [
        ("build", "cargo"),
        ("test", "cargo"),
        ("docs-install", "bun install --frozen-lockfile"),
        ("docs-build", "bun run build"),
        ("docs", "bun run dev"),
    ];
    let recipe = check(&files, None, &tasks);
    assert_eq!((recipe.tasks[4].serve.as_ref().unwrap().ready.port, recipe.tasks[4].cwd.as_str()), (4000, "docs"));
    assert_eq!(relevant(&recipe, "docs/content/docs/a.mdx"), "docs-build docs");
}

#[test]
fn each_package_manager_installs_from_its_own_lock() {
    let package = r#"{ "scripts": { "test": "vitest", "lint": "eslint" } }"#;
    for (lock, image, install, test) in [
        ("package-lock.json", "node:20", "npm ci", "npm run test"),
        ("pnpm-lock.yaml", "node:20", "corepack && pnpm install --frozen-lockfile", "pnpm run test"),
        ("yarn.lock", "node:20", "yarn install --frozen-lockfile", "yarn run test"),
        ("bun.lock", "oven/bun:1", "bun install --frozen-lockfile", "bun run test"),
        ("README.md", "node:20", "npm install", "npm run test"),
    ] {
        let files = [("package.json", package), (lock, ""), (".nvmrc", "v20\n"), ("src/a.ts", "")];
        let recipe = check(&files, Some(image), &[("install", install), ("test", test), ("lint", "lint")]);
        assert_eq!(relevant(&recipe, "src/style.css"), "test lint");
    }
}

#[test]
fn python_with_extras_or_uv_and_its_docs() {
    let manifest =
        "[project]\nname = 'a'\noptional-dependencies.tests = ['pytest', 'ruff']\n[dependency-groups]\ndocs = ['x']";
    let mut files = vec![
        ("pyproject.toml", manifest),
        ("tests/test_a.py", ""),
        (".python-version", "3.12"),
        ("mkdocs.yml", "site_url: https://a.example/a/"),
    ];
    let tasks = |install, docs| {
        [
            ("install", install),
            ("test", "pytest"),
            ("lint", "ruff"),
            ("docs-install", docs),
            ("docs-build", "mkdocs build"),
            ("docs", "mkdocs serve"),
        ]
    };
    let recipe = check(&files, Some("python:3.12"), &tasks("-e '.[tests]' pytest", "-e . --group docs mkdocs"));
    assert_eq!(
        recipe.tasks[5].serve.as_ref().unwrap().route_from.as_ref().unwrap().base.as_ref().unwrap().as_str(),
        "/a/"
    );
    files.push(("uv.lock", ""));
    check(&files, Some("python:3.12"), &tasks("uv sync --frozen --inexact --extra tests", "--group docs"));
}

#[test]
fn of_two_sphinx_sites_the_larger_counts_and_reads_the_changelog() {
    let files = ["doc/api/conf.py", "doc/src/conf.py", "doc/src/index.rst", "CHANGES.rst"].map(|name| (name, ""));
    let tasks = [("docs-install", "sphinx"), ("docs-build", "html doc/src"), ("docs", "http.server")];
    assert!(relevant(&check(&files, Some("python:3"), &tasks), "CHANGES.rst").contains("docs-build"));
}

#[test]
fn sphinx_runs_where_its_makefile_lies() {
    for (conf, makefile, run, cwd) in [
        ("doc/src/conf.py", "doc/Makefile", "html src /", "/workspace/doc"),
        ("docs/conf.py", "docs/Makefile", "html . /", "/workspace/docs"),
        ("docs/conf.py", "docs/other/Makefile", "html docs /", "/workspace"),
    ] {
        let tasks = [("docs-install", "sphinx"), ("docs-build", run), ("docs", "http.server")];
        let recipe = check(&[(conf, ""), (makefile, "")], Some("python:3"), &tasks);
        assert_eq!(recipe.task("docs-build").unwrap().cwd.under("/workspace"), cwd);
    }
}

#[test]
fn go_make_just_and_cmake() {
    let go = [("build", "go build"), ("test", "go test"), ("vet", "go vet")];
    check(&[("go.mod", "go 1.12"), ("a.go", "")], Some("golang:1"), &go);
    check(&[("go.mod", "go 1.22\ntoolchain go1.23.4"), ("a.go", ""), ("mkdocs.yml", "")], Some("golang:1.23.4"), &go);
    let makefile = "test := 1\n.PHONY: lint\nall check: a.c\n\ttest: x";
    check(
        &[("Makefile", makefile), ("a.c", ""), ("setup.py", "")],
        Some("gcc:latest"),
        &[("build", "make"), ("test", "make check")],
    );
    check(&[("justfile", "@test lint='x':\n  true")], Some("python:3"), &[("install", "just"), ("test", "just test")]);
    check(
        &[("CMakeLists.txt", "")],
        Some("python:3"),
        &[("install", "cmake"), ("build", "cmake --build"), ("test", "ctest")],
    );
    check(&[("README.md", "")], None, &[]);
}

#[test]
fn a_dev_container_gives_the_image() {
    let with = |json| recipe(&text(&[("go.mod", ""), (".devcontainer/devcontainer.json", json)])).container.unwrap();
    assert_eq!(with("// Ours.\n{ \"image\": \"acme/dev:2\", }"), Container::Image("acme/dev:2".into()));
    let Container::Dockerfile { file, context } =
        with(r#"{ "build": { "dockerfile": "Dockerfile", "context": ".." } }"#)
    else {
        panic!()
    };
    assert_eq!((file.as_str(), context.unwrap().as_str()), (".devcontainer/Dockerfile", ""));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_mixture_gives_a_sound_recipe(chosen in proptest::collection::vec(("(|docs/|a b/|web/docs/|-x/|\\[y/|build/)", 0..12usize), 0..8)) {
        let package = r#"{ "scripts": { "build": "b", "test": "t", "dev": "d", "docs:build": "e" }, "dependencies": { "vitepress": "1" } }"#;
        let known = [
            ("Cargo.toml", ""), ("go.mod", "toolchain x"), ("pyproject.toml", "["), ("package.json", package), ("bun.lock", ""),
            ("Makefile", "test:"), ("mkdocs.yml", "docs_dir: ../x"), ("conf.py", ""), ("book.toml", ""), ("hugo.toml", ""),
            ("test_a.py", ""), (".devcontainer.json", "{ image: 'a' }"),
        ];
        let names: Vec<_> = chosen.iter().map(|(folder, at)| format!("{folder}{}", known[*at].0)).collect();
        recipe(&text(&names.iter().zip(&chosen).map(|(name, (_, at))| (name.as_str(), known[*at].1)).collect::<Vec<_>>()));
    }
}
