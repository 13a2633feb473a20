//! Which tasks a change concerns, and why.

use std::path::{Path, PathBuf};

use super::{Recipe, Task, TaskId};
use crate::base::text;

#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// Empty where the change is empty or unknown.
    pub files: Vec<PathBuf>,
    /// A reason, beyond the files, for which every task is relevant.
    pub select_all: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TaskRelevance {
    pub relevant: bool,
    pub reason: String,
}

#[derive(Clone, Debug)]
pub struct Relevance {
    /// One for each task, in the recipe's order.
    pub tasks: Vec<TaskRelevance>,
    /// The changed files that no task's `paths` or pages match.
    pub unclaimed: Vec<String>,
}

impl Task {
    /// Whether the task says which files concern it.
    pub fn has_filter(&self) -> bool {
        self.paths.is_some() || self.serve.as_ref().is_some_and(|serve| serve.route_from.is_some())
    }

    fn claims(&self, file: &Path) -> bool {
        self.paths.as_ref().is_some_and(|paths| paths.matches(file))
            || self.serve.as_ref().is_some_and(|serve| serve.claims(file))
    }
}

impl Recipe {
    pub fn relevance(&self, changes: &Changes) -> Relevance {
        let unknown = changes.files.is_empty().then_some("the change is empty or unknown");
        let mut judged = vec![None; self.tasks.len()];
        let tasks = self.tasks.iter().enumerate().map(|(id, task)| match changes.select_all.as_deref().or(unknown) {
            _ if task.once => TaskRelevance { relevant: false, reason: "runs only as a need, or by name".into() },
            Some(reason) => TaskRelevance { relevant: true, reason: reason.into() },
            None => self.judge(id, &changes.files, &mut judged),
        });
        let unclaimed = changes.files.iter().filter(|file| !self.tasks.iter().any(|task| task.claims(file)));
        Relevance { tasks: tasks.collect(), unclaimed: unclaimed.map(|file| file.to_string_lossy().into()).collect() }
    }

    fn judge(&self, id: TaskId, files: &[PathBuf], judged: &mut [Option<TaskRelevance>]) -> TaskRelevance {
        if let Some(known) = &judged[id] {
            return known.clone();
        }
        let task = &self.tasks[id];
        let (relevant, reason) =
            if task.has_filter() { by_files(task, files) } else { self.by_needs(task, files, judged) };
        judged[id].insert(TaskRelevance { relevant, reason }).clone()
    }

    /// A `once` task prepares the container. It can make what needs it relevant, through its
    /// `paths`, but never irrelevant: else a task that only needs an install would never run.
    fn by_needs(&self, task: &Task, files: &[PathBuf], judged: &mut [Option<TaskRelevance>]) -> (bool, String) {
        let mut irrelevant = Vec::new();
        for &id in &task.needs {
            let need = &self.tasks[id];
            if (need.has_filter() || !need.once) && self.judge(id, files, judged).relevant {
                return (true, format!("needs {}, which is relevant", need.name));
            } else if !need.once {
                irrelevant.push(need.name.as_str());
            }
        }
        match irrelevant.as_slice() {
            [] => (true, "has no paths, so any change concerns it".into()),
            names => (false, format!("nothing that it needs is relevant ({})", text::list(names))),
        }
    }
}

fn by_files(task: &Task, files: &[PathBuf]) -> (bool, String) {
    let mut claimed = files.iter().filter(|file| task.claims(file));
    match (claimed.next(), claimed.count()) {
        (Some(file), 0) => (true, format!("{} changed", file.display())),
        (Some(file), more) => (true, format!("{} and {more} more changed", file.display())),
        (None, _) => {
            let pages =
                task.serve.iter().flat_map(|serve| &serve.route_from).map(|routes| format!("{}/**", routes.dir));
            let filters: Vec<_> = task.paths.iter().flat_map(|paths| paths.written().to_vec()).chain(pages).collect();
            (false, format!("no changed file matches [{}]", text::list(&filters)))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::samples::{PROJECT, changes, recipe};

    fn relevant(text: &str, files: &[&str]) -> String {
        let recipe = recipe(text);
        let judged = recipe.tasks.iter().zip(recipe.relevance(&changes(files)).tasks);
        judged.filter(|(_, judged)| judged.relevant).map(|(task, _)| task.name.as_str()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn follows_paths_pages_and_needs() {
        assert_eq!(relevant(PROJECT, &["docs/content/docs/a.mdx"]), "docs-build docs");
        assert_eq!(relevant(PROJECT, &["docs/package.json"]), "docs-build");
        assert_eq!(relevant(PROJECT, &["Cargo.lock"]), "cli console test");
        assert_eq!(relevant(PROJECT, &["README.md"]), "");
        assert_eq!(relevant(PROJECT, &[]), "cli docs-build console test docs");
    }

    #[test]
    fn names_the_files_that_nothing_claims() {
        let relevance = recipe(PROJECT).relevance(&changes(&["README.md", "src/a.rs", "docs/content/docs/a.mdx"]));
        assert_eq!(relevance.unclaimed, ["README.md"]);
    }

    #[test]
    fn an_install_is_never_relevant_and_hides_nothing() {
        let text = "task = [
            {name='install', run='x', once=true},
            {name='cli', run='x', build=true, paths=['src/**']},
            {name='lint', run='x', needs=['install']},
            {name='test', run='x', needs=['install', 'cli']}]";
        assert_eq!(relevant(text, &["README.md"]), "lint");
        assert_eq!(relevant(text, &["src/a"]), "cli lint test");
        assert_eq!(relevant(text, &[]), "cli lint test");
    }
}
