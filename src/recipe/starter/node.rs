//! Packages with a `package.json`, by their own package manager and scripts, and the docs sites among them.

use serde_json::Value;

use super::docs::server;
use super::project::{folder_of, join};
use super::{Entry, Part, Project, Tool};

const LOCKS: [(&str, &str); 5] = [
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("package-lock.json", "npm"),
];
/// A package that marks a site, its preset, and its dev server's port.
const SITES: [(&str, &str, u16); 4] = [
    ("fumadocs-core", "fumadocs", 3000),
    ("@docusaurus/core", "docusaurus", 3000),
    ("@astrojs/starlight", "starlight", 4321),
    ("vitepress", "vitepress", 5173),
];
/// Where pnpm and yarn are put, since the image's own folders cannot be written.
const TOOLS: &str = ".tools";

fn site(package: &Value) -> Option<(&'static str, u16)> {
    let depends = |name| ["dependencies", "devDependencies"].iter().any(|table| !package[table][name].is_null());
    SITES.into_iter().find(|(name, ..)| depends(*name)).map(|(_, preset, port)| (preset, port))
}

fn locked_by(project: &Project, folder: &str) -> Option<&'static str> {
    LOCKS.into_iter().find(|(lock, _)| project.has(&join(folder, lock))).map(|(_, manager)| manager)
}

/// The root's package, and each that stands by itself or is a site.
pub(super) fn parts(project: &Project) -> Vec<Part> {
    let stands = |file: &&str| {
        *file == "package.json" || locked_by(project, folder_of(file)).is_some() || site(&project.data(file)).is_some()
    };
    project.find("package.json", 2).into_iter().filter(stands).take(4).map(|file| part(project, file)).collect()
}

fn part(project: &Project, manifest: &str) -> Part {
    let (folder, package) = (folder_of(manifest), project.data(manifest));
    let lock = locked_by(project, folder).or(locked_by(project, ""));
    let named = [&package, &project.data("package.json")]
        .map(|it| it["packageManager"].as_str().unwrap_or_default().to_owned());
    let is_named = |manager: &&str| named.iter().any(|name| name.starts_with(&format!("{manager}@")));
    let manager = LOCKS.map(|(_, manager)| manager).into_iter().find(is_named).or(lock).unwrap_or("npm");
    let install = match (manager, lock) {
        (_, None) => "install",
        ("npm", _) => "ci",
        ("yarn", _) if project.has(&join(folder, ".yarnrc.yml")) => "install --immutable",
        _ => "install --frozen-lockfile",
    };
    let needs_corepack = matches!(manager, "pnpm" | "yarn");
    let corepack =
        if needs_corepack { format!("npm install --no-save --prefix {TOOLS} corepack && ") } else { String::new() };
    let mut tasks = vec![Entry::install(format!("{corepack}{manager} {install}"))];

    let paths = &match folder {
        "" => {
            project.paths("", Tool::Node, &["package*", "tsconfig*", "bun.lock*", "pnpm-*", "yarn.lock", "public/**"])
        }
        folder => vec![format!("{}/**", globset::escape(folder))],
    };
    let script = |names: &[&str]| {
        let own = |name: &&str| Some((format!("{manager} run {name}"), package["scripts"][name].as_str()?));
        names.iter().filter_map(own).find(|(_, text)| !text.contains("no test specified"))
    };
    let pages = site(&package).map(|(preset, _)| pages(project, folder, preset));
    let with_pages =
        &[paths.clone(), pages.iter().filter(|_| folder.is_empty()).map(|dir| format!("{dir}/**")).collect()].concat();
    // Only the root's build is one that the other tasks stand on.
    tasks
        .extend(script(&["build"]).map(|(run, _)| Entry { build: folder.is_empty(), ..Entry::build(run, with_pages) }));
    // At a terminal, many test runners would otherwise wait for changes.
    let in_ci = vec![r#"env = { CI = "true" }"#.to_owned()];
    tasks.extend(
        script(&["test"])
            .map(|(run, _)| Entry { rest: in_ci, ..Entry::new("test", run, paths, &["install", "build"]) }),
    );
    tasks.extend(script(&["lint"]).map(|(run, _)| Entry::new("lint", run, paths, &["install"])));
    tasks.extend(
        script(&["typecheck", "type-check", "types:check"])
            .map(|(run, _)| Entry::new("types", run, paths, &["install"])),
    );
    tasks.extend(script(&["docs:build"]).map(|(run, _)| Entry::new("docs-build", run, with_pages, &["install"])));
    if let Some((((preset, usual), dir), (run, text))) =
        site(&package).zip(pages).zip(script(&["docs:dev", "dev", "start"]))
    {
        let mut words = text.split([' ', '=']).skip_while(|word| !matches!(*word, "--port" | "-p"));
        let port = words.nth(1).and_then(|port| port.parse().ok()).unwrap_or(usual);
        let has_docs_route =
            project.under(folder).any(|file| file.contains("app/docs/") || file.contains("routes/docs"));
        tasks.push(server(run, port, preset, &dir, preset == "fumadocs" && !has_docs_route));
    }

    let (tool, image) = match manager {
        "bun" => (Tool::Bun, format!("oven/bun:{}", project.pin(&[".bun-version"], "bun").unwrap_or("1".into()))),
        _ => (
            Tool::Node,
            format!("node:{}", project.pin(&[".nvmrc", ".node-version"], "nodejs").unwrap_or("lts".into())),
        ),
    };
    let tools = Vec::from_iter(needs_corepack.then(|| join(folder, TOOLS)));
    let path = tools.iter().map(|tools| format!("{tools}/node_modules/.bin")).collect();
    Part { path, cache: tools, ..Part::new("js", manifest, tool, image, tasks) }
}

/// The folder of a site's pages.
fn pages(project: &Project, folder: &str, preset: &str) -> String {
    let vitepress = || project.under(folder).find_map(|file| Some(file.split_once(".vitepress/")?.0));
    let usual = match preset {
        "fumadocs" if project.under(&join(folder, "content/docs")).next().is_none() => "content",
        "fumadocs" => "content/docs",
        "starlight" => "src/content/docs",
        "vitepress" => vitepress().unwrap_or("docs"),
        _ => "docs",
    };
    join(folder, usual)
}
