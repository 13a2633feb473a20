//! A first recipe for a project, from the files that it has. Each ecosystem's file says what it looks for.

mod cargo;
mod docs;
mod go;
mod make;
mod node;
mod project;
mod python;
mod render;
#[cfg(test)]
mod tests;

pub use project::Project;

/// What must be in the image. Every image that is chosen here also has make and a C compiler, but for bun's.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Tool {
    Rust,
    Go,
    Python,
    Node,
    Bun,
    Ruby,
    Make,
}

/// The tasks of one ecosystem in one folder.
struct Part {
    /// It starts the tasks' names, in all parts but the first.
    label: String,
    /// The file that it was made from.
    source: String,
    tool: Tool,
    image: String,
    cwd: String,
    path: Vec<String>,
    cache: Vec<String>,
    tasks: Vec<Entry>,
    /// Whether it is written commented out, since another part does the same.
    is_spare: bool,
}

#[derive(Clone, Default)]
struct Entry {
    name: &'static str,
    run: String,
    build: bool,
    once: bool,
    paths: Vec<String>,
    /// Of the same part. One that the part lacks is left out.
    needs: Vec<&'static str>,
    fix: Option<String>,
    /// Further lines, as TOML.
    rest: Vec<String>,
}

impl Entry {
    fn new(name: &'static str, run: impl Into<String>, paths: &[String], needs: &[&'static str]) -> Self {
        Self { name, run: run.into(), paths: paths.into(), needs: needs.into(), ..Self::default() }
    }

    fn build(run: impl Into<String>, paths: &[String]) -> Self {
        Self { build: true, ..Self::new("build", run, paths, &["install"]) }
    }

    fn install(run: impl Into<String>) -> Self {
        Self { once: true, ..Self::new("install", run, &[], &[]) }
    }

    fn fixed_by(self, fix: &str) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }
}

impl Part {
    fn new(label: &str, source: &str, tool: Tool, image: String, tasks: impl IntoIterator<Item = Entry>) -> Self {
        let (cwd, tasks) = (project::folder_of(source).to_owned(), tasks.into_iter().collect());
        let label = cwd.rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or(label).into();
        Self {
            label,
            source: source.into(),
            tool,
            image,
            cwd,
            path: Vec::new(),
            cache: Vec::new(),
            tasks,
            is_spare: false,
        }
    }
}

/// The text of the recipe. Where nothing says how the project is checked, it has no task.
pub fn starter(project: &Project) -> String {
    let mut parts = [cargo::parts, go::parts, python::parts, node::parts]
        .iter()
        .flat_map(|parts| parts(project))
        .collect::<Vec<_>>();
    let checks = |part: &Part| part.tasks.iter().any(|task| !task.once);
    parts.retain(checks);
    // The project's own language is the one at its root that has the most files.
    parts.sort_by_cached_key(|part| (!part.cwd.is_empty(), std::cmp::Reverse(project.weight(part.tool))));
    let has_language = parts
        .first()
        .is_some_and(|part| part.cwd.is_empty() && project.weight(part.tool) >= project.weight(Tool::Make));
    match make::part(project) {
        Some(part) if has_language => parts.push(Part { is_spare: true, ..part }),
        Some(part) => parts.insert(0, part),
        None => {}
    }
    parts.extend(docs::part(project));
    parts.retain(checks);
    render::recipe(project, parts)
}
