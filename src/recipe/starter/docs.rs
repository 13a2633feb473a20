//! Docs sites that no `package.json` builds: MkDocs, Sphinx, mdBook, Hugo and Jekyll.

use super::project::{folder_of, join};
use super::render::quoted;
use super::{Entry, Part, Project, Tool, cargo, python};

const DOCS: [&str; 3] = ["docs", "doc", "documentation"];

/// `dir` holds the pages. `is_at_root` says that they lie at `/`, where the preset has them further down.
pub(super) fn server(run: impl Into<String>, port: u16, preset: &str, dir: &str, is_at_root: bool) -> Entry {
    let base = if is_at_root { r#", base = "/""# } else { "" };
    let routes = format!(r#"{{ preset = "{preset}", dir = {}{base} }}"#, quoted(dir));
    let rest = vec![format!(r#"serve = {{ ready = "http://localhost:{port}/", route_from = {routes} }}"#)];
    Entry { rest, ..Entry::new("serve", run, &[], &["install"]) }
}

fn builder(run: impl Into<String>, paths: &[&str]) -> Entry {
    let paths: Vec<_> =
        paths.iter().map(|path| if path.is_empty() { "**".into() } else { globset::escape(path) }).collect();
    Entry::new("build", run, &paths, &["install"])
}

pub(super) fn part(project: &Project) -> Option<Part> {
    let part = [mkdocs, sphinx, mdbook, hugo, jekyll].iter().find_map(|part| part(project))?;
    Some(Part { label: "docs".into(), ..part })
}

/// The files at the root with this ending, such as a changelog, which pages often include.
fn included<'a>(project: &'a Project, ending: &str) -> Vec<&'a str> {
    project.under("").filter(|file| file.ends_with(ending) && !file.contains('/')).collect()
}

fn first<'a>(project: &'a Project, names: &[&str]) -> Option<&'a str> {
    names.iter().find_map(|name| project.find(name, 2).into_iter().next())
}

/// The value of a key at the start of a line, in YAML whose tags a parser would refuse.
fn setting(text: &str, key: &str) -> Option<String> {
    Some(text.lines().find_map(|line| line.strip_prefix(key))?.trim().trim_matches(['"', '\'']).into())
}

fn mkdocs(project: &Project) -> Option<Part> {
    let file = first(project, &["mkdocs.yml", "mkdocs.yaml"])?;
    let (text, config) = (project.text(file), shlex::try_quote(file).ok()?);
    let dir = join(folder_of(file), &setting(&text, "docs_dir:").unwrap_or("docs".into()));
    let tool = if text.contains("name: material") { "mkdocs-material" } else { "mkdocs" };
    let mut serve = server(format!("mkdocs serve -f {config}"), 8000, "mkdocs", &dir, false);
    // It serves the pages under the path of the site's real address.
    let site = setting(&text, "site_url:").and_then(|url| url::Url::parse(&url).ok());
    if let Some(site) = site.filter(|site| site.path() != "/") {
        serve.rest[0] = serve.rest[0].replace(" } }", &format!(", base = {} }} }}", quoted(site.path())));
    }
    let read = [vec![dir.as_str(), file], included(project, ".md")].concat();
    let build = builder(format!("mkdocs build -f {config} -d /tmp/site"), &read);
    let part =
        python::in_environment(project, "docs", "", vec![python::install(project, "", &DOCS, &[tool]), build, serve]);
    Some(Part { source: file.into(), ..part })
}

fn sphinx(project: &Project) -> Option<Part> {
    let sites = project.find("conf.py", 2).into_iter().filter(|file| file.starts_with("doc"));
    let file = sites.max_by_key(|file| project.under(folder_of(file)).count())?;
    let (dir, install) = (folder_of(file), python::install(project, "", &DOCS, &["sphinx"]));
    let read = [vec![dir], included(project, ".rst")].concat();
    // Relative paths in `conf.py` hold only from where the project's own Makefile runs it.
    let cwd = [dir, folder_of(dir)].into_iter().find(|it| !it.is_empty() && project.has(&join(it, "Makefile")));
    let source = cwd.map_or(dir, |cwd| dir[cwd.len()..].strip_prefix('/').unwrap_or("."));
    let build = Entry {
        rest: Vec::from_iter(cwd.map(|cwd| format!("cwd = {}", quoted(cwd)))),
        ..builder(format!("sphinx-build -b html {} /tmp/site", shlex::try_quote(source).ok()?), &read)
    };
    let serve =
        Entry { needs: vec!["build"], ..server("python -m http.server -d /tmp/site 8000", 8000, "sphinx", dir, false) };
    Some(Part { source: file.into(), ..python::in_environment(project, "docs", "", vec![install, build, serve]) })
}

fn mdbook(project: &Project) -> Option<Part> {
    let file = first(project, &["book.toml"])?;
    let dir = join(folder_of(file), project.data(file)["book"]["src"].as_str().unwrap_or("src"));
    let install = Entry::install("command -v mdbook || cargo install --locked mdbook");
    let tasks = [
        install,
        builder("mdbook build -d /tmp/site", &[&dir, file]),
        server("mdbook serve -d /tmp/site", 3000, "mdbook", &dir, false),
    ];
    Some(Part::new("docs", file, Tool::Rust, cargo::image(project), tasks))
}

fn hugo(project: &Project) -> Option<Part> {
    let file = first(project, &["hugo.toml", "hugo.yaml"]).filter(|file| !file.contains("config/"))?;
    let install = Entry::install("command -v hugo || go install -tags extended github.com/gohugoio/hugo@latest");
    let serve =
        server("hugo server --renderToMemory --baseURL /", 1313, "hugo", &join(folder_of(file), "content"), false);
    Some(Part::new(
        "docs",
        file,
        Tool::Go,
        "golang:1".into(),
        [install, builder("hugo -d /tmp/site", &[folder_of(file)]), serve],
    ))
}

fn jekyll(project: &Project) -> Option<Part> {
    let file = first(project, &["_config.yml"]).filter(|file| project.has(&join(folder_of(file), "Gemfile")))?;
    let install = Entry::install("bundle config set --global path ~/gems && bundle install");
    let serve = server("bundle exec jekyll serve -d /tmp/site --baseurl ''", 4000, "jekyll", folder_of(file), false);
    let build = builder("bundle exec jekyll build -d /tmp/site", &[folder_of(file)]);
    Some(Part::new("docs", file, Tool::Ruby, "ruby:3".into(), [install, build, serve]))
}
