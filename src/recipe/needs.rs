//! What each task needs: as written, or else the build set above it.

use super::TaskId;
use super::parse::WrittenTask;
use super::service::WrittenService;
use crate::base::document::Document;
use crate::base::{Result, text};

pub(super) fn resolve(
    document: &Document,
    tasks: &[WrittenTask],
    services: &[WrittenService],
) -> Result<Vec<Vec<TaskId>>> {
    let mut needs = tasks.iter().map(|task| written(document, tasks, services, task)).collect::<Result<Vec<_>>>()?;
    for (id, task) in tasks.iter().enumerate() {
        for (need, name) in needs[id].iter().zip(task.needs.iter().flatten()) {
            if let Some(chain) = chain(&needs, *need, id) {
                let names: Vec<_> = [id].iter().chain(&chain).map(|id| tasks[*id].name.get_ref().as_str()).collect();
                let message = format!("tasks need each other in a circle: {}", names.join(" -> "));
                return Err(document.error(name.span(), message).hint("remove one of these needs"));
            }
        }
    }
    for (id, task) in tasks.iter().enumerate() {
        if task.needs.is_some() || task.build || task.once || task.serve.is_some() {
            continue;
        }
        for (build, above) in tasks.iter().enumerate().filter(|(_, other)| other.build) {
            if task.cwd.as_path().starts_with(above.cwd.as_path()) && chain(&needs, build, id).is_none() {
                needs[id].push(build);
            }
        }
    }
    Ok(needs)
}

fn written(
    document: &Document,
    tasks: &[WrittenTask],
    services: &[WrittenService],
    task: &WrittenTask,
) -> Result<Vec<TaskId>> {
    let names = || tasks.iter().map(|task| &task.name).chain(services.iter().map(|service| &service.name));
    let find = |need: &toml::Spanned<String>| {
        let said = format!("task `{}` needs `{need}`", task.name);
        match tasks.iter().position(|other| other.name == *need) {
            None => Err(document
                .error(need.span(), format!("{said}, which is not defined"))
                .hint(text::suggest(need.get_ref(), names().map(|name| name.get_ref().as_str())))),
            Some(id) if tasks[id].serve.is_some() => Err(document
                .error(need.span(), format!("{said}, which is a server and starts last"))
                .hint("start the server inside the task that uses it")),
            Some(id) => Ok(id),
        }
    };
    task.needs.iter().flatten().map(find).collect()
}

/// The tasks through which `from` needs `to`, both included.
fn chain(needs: &[Vec<TaskId>], from: TaskId, to: TaskId) -> Option<Vec<TaskId>> {
    let mut reached_from = vec![None; needs.len()];
    let mut pending = vec![from];
    while let Some(id) = pending.pop() {
        if id == to {
            let mut chain: Vec<_> = std::iter::successors(Some(to), |id| reached_from[*id]).collect();
            chain.reverse();
            return Some(chain);
        }
        for &need in &needs[id] {
            if need != from && reached_from[need].is_none() {
                reached_from[need] = Some(id);
                pending.push(need);
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::super::samples::{PROJECT, recipe};

    fn needs(text: &str) -> Vec<Vec<usize>> {
        recipe(text).tasks.into_iter().map(|task| task.needs).collect()
    }

    #[test]
    fn a_plain_task_needs_the_builds_at_or_above_its_folder() {
        let links = "[[task]]\nname = 'links'\nrun = 'x'\ncwd = 'docs/site'\n";
        let alone = "[[task]]\nname = 'alone'\nrun = 'x'\nneeds = []\n";
        let expected: [&[usize]; 7] = [&[], &[], &[0], &[0], &[], &[0, 1], &[]];
        assert_eq!(needs(&format!("{PROJECT}{links}{alone}")), expected);
    }

    #[test]
    fn a_task_does_not_need_the_build_that_needs_it() {
        let text = "task = [{name='generate', run='x'}, {name='build', run='x', build=true, needs=['generate']}]";
        assert_eq!(needs(text), [vec![], vec![0]]);
    }
}
