//! Which tasks run, in what order, and what a failure skips.

use super::{Recipe, Relevance, Task, TaskId, TaskResult, arguments};
use crate::base::{Error, Result, text};

#[derive(Clone, Debug)]
pub enum Selection {
    Relevant,
    All,
    BuildSet,
    Named { tasks: Vec<String>, arguments: Vec<String> },
}

#[derive(Clone, Debug)]
pub struct Step {
    pub task: TaskId,
    /// The task's `run`, made to take `arguments`.
    pub script: String,
    pub arguments: Vec<String>,
    /// Chosen for itself, and not only as a need.
    pub chosen: bool,
    /// In the build set, or needed by it.
    builds: bool,
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// Tasks that the selection covered but that will not run.
    pub left_out: Vec<TaskResult>,
    /// Tasks that the selection did not cover.
    pub not_asked: Vec<String>,
}

impl Recipe {
    pub fn plan(&self, selection: &Selection, relevance: &Relevance, at_terminal: bool) -> Result<Plan> {
        let all = 0..self.tasks.len();
        let mut left_out: Vec<Option<String>> = vec![None; self.tasks.len()];
        let mut chosen: Vec<TaskId> = match selection {
            Selection::Named { tasks, .. } => tasks.iter().map(|name| self.find(name)).collect::<Result<_>>()?,
            Selection::BuildSet => all.clone().filter(|id| self.tasks[*id].build).collect(),
            Selection::All | Selection::Relevant => {
                left_out = relevance.tasks.iter().map(|judged| Some(judged.reason.clone())).collect();
                let everything = matches!(selection, Selection::All);
                all.clone().filter(|id| relevance.tasks[*id].relevant || everything && !self.tasks[*id].once).collect()
            }
        };
        if !at_terminal && !matches!(selection, Selection::Named { .. }) {
            chosen.retain(|&id| {
                let waiting = self.waiter(id);
                if let Some(waiting) = waiting {
                    let who = if waiting == id {
                        "it".into()
                    } else {
                        format!("it needs {}, which", self.tasks[waiting].name)
                    };
                    left_out[id] = Some(format!("no terminal: {who} then runs only when named"));
                }
                waiting.is_none()
            });
        }

        let wanted = self.with_needs(chosen.clone());
        let builds = all.clone().filter(|id| self.tasks[*id].build && wanted.contains(id));
        let (servers, others): (Vec<_>, Vec<_>) = chosen.iter().partition(|id| self.tasks[**id].serve.is_some());
        let server_needs = servers.iter().flat_map(|id: &TaskId| self.tasks[*id].needs.clone());
        let build_phase = self.with_needs(builds);
        let order =
            self.with_needs(build_phase.iter().copied().chain(others).chain(server_needs).chain(servers.clone()));

        let step = |&task: &TaskId| Step {
            task,
            script: self.tasks[task].run.clone(),
            arguments: Vec::new(),
            chosen: chosen.contains(&task),
            builds: build_phase.contains(&task),
        };
        let mut plan = Plan { steps: order.iter().map(step).collect(), left_out: Vec::new(), not_asked: Vec::new() };
        for id in all.filter(|id| !order.contains(id)) {
            match left_out[id].take() {
                Some(reason) => plan.left_out.push(TaskResult::skipped(&self.tasks[id].name, reason)),
                None => plan.not_asked.push(self.tasks[id].name.clone()),
            }
        }
        if let Selection::Named { arguments, .. } = selection {
            self.pass_arguments(&mut plan, arguments)?;
        }
        Ok(plan)
    }

    fn find(&self, name: &str) -> Result<TaskId> {
        self.tasks.iter().position(|task| task.name == name).ok_or_else(|| {
            let hint = match self.tasks.is_empty() {
                true => "add a [[task]] to the recipe".into(),
                false => text::suggest(name, self.tasks.iter().map(|task| task.name.as_str())),
            };
            Error::usage(format!("the recipe has no task `{name}`")).hint(hint)
        })
    }

    /// The task that waits for a person, among this one and all that it needs.
    pub fn waiter(&self, id: TaskId) -> Option<TaskId> {
        self.with_needs([id]).into_iter().find(|id| self.tasks[*id].interactive || self.tasks[*id].serve.is_some())
    }

    /// `tasks` in their order, each once and after all that it needs.
    fn with_needs(&self, tasks: impl IntoIterator<Item = TaskId>) -> Vec<TaskId> {
        fn visit(recipe: &Recipe, id: TaskId, seen: &mut [bool], order: &mut Vec<TaskId>) {
            if !std::mem::replace(&mut seen[id], true) {
                recipe.tasks[id].needs.iter().for_each(|need| visit(recipe, *need, seen, order));
                order.push(id);
            }
        }
        let (mut seen, mut order) = (vec![false; self.tasks.len()], Vec::new());
        tasks.into_iter().for_each(|id| visit(self, id, &mut seen, &mut order));
        order
    }

    fn pass_arguments(&self, plan: &mut Plan, arguments: &[String]) -> Result<()> {
        if arguments.is_empty() {
            return Ok(());
        }
        let mut chosen = plan.steps.iter_mut().filter(|step| step.chosen);
        let (Some(step), None) = (chosen.next(), chosen.next()) else {
            return Err(Error::usage("the arguments after `--` go to exactly one task")
                .hint("name one task, as in `jverify run 480 test -- ARGS`"));
        };
        step.script = arguments::script_taking(&step.script, arguments.len()).map_err(|why| {
            Error::usage(format!("task `{}` would drop arguments: {why}", self.tasks[step.task].name))
                .hint("write \"$@\" in its `run`, where the arguments belong")
        })?;
        step.arguments = arguments.to_vec();
        Ok(())
    }
}

impl Step {
    /// The command, as a person would have typed it.
    pub fn shown(&self, task: &Task) -> String {
        [&[task.run.trim().to_owned()], &self.arguments[..]].concat().join(" ")
    }
}

impl Plan {
    /// Why `step` must be skipped, given the tasks that failed or were skipped before it.
    pub fn obstacle(&self, recipe: &Recipe, step: &Step, unmet: &[TaskId]) -> Option<String> {
        let name = |id: TaskId| &recipe.tasks[id].name;
        if let Some(build) = self.steps.iter().find(|step| step.builds && unmet.contains(&step.task)) {
            return Some(format!("{} failed, so the build is incomplete", name(build.task)));
        }
        let need = recipe.tasks[step.task].needs.iter().find(|need| unmet.contains(need))?;
        Some(format!("needs {}, which did not pass", name(*need)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::samples::{PROJECT, changes, recipe};
    use super::*;

    fn named(tasks: &[&str], arguments: &[&str]) -> Selection {
        let owned = |words: &[&str]| words.iter().map(ToString::to_string).collect();
        Selection::Named { tasks: owned(tasks), arguments: owned(arguments) }
    }

    fn plan(recipe: &Recipe, selection: Selection, files: &[&str], at_terminal: bool) -> Result<Plan> {
        recipe.plan(&selection, &recipe.relevance(&changes(files)), at_terminal)
    }

    fn order(selection: Selection, files: &[&str], at_terminal: bool) -> String {
        let recipe = recipe(PROJECT);
        let steps = plan(&recipe, selection, files, at_terminal).unwrap().steps;
        steps.iter().map(|step| recipe.tasks[step.task].name.as_str()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn builds_come_first_and_servers_last() {
        assert_eq!(order(named(&["docs", "test", "docs-build"], &[]), &[], false), "cli docs-build test docs");
        assert_eq!(order(Selection::All, &["README.md"], true), "cli docs-build console test docs");
        assert_eq!(order(Selection::BuildSet, &["README.md"], true), "cli docs-build");
    }

    #[test]
    fn without_a_terminal_a_server_runs_only_when_named() {
        let files = ["docs/content/docs/a.mdx"];
        assert_eq!(order(Selection::Relevant, &files, true), "docs-build docs");
        assert_eq!(order(Selection::Relevant, &files, false), "docs-build");
        let left_out = plan(&recipe(PROJECT), Selection::Relevant, &files, false).unwrap().left_out;
        assert!(left_out[3].reason.as_ref().unwrap().starts_with("no terminal"));
    }

    #[test]
    fn arguments_reach_only_the_one_named_task() {
        let recipe = recipe(PROJECT);
        let steps = plan(&recipe, named(&["test"], &["a b"]), &[], false).unwrap().steps;
        assert!(steps[0].arguments.is_empty());
        assert_eq!(
            (steps[1].script.as_str(), &steps[1].arguments[..]),
            ("cargo nextest run \"$@\"", &["a b".into()][..])
        );
        assert!(plan(&recipe, named(&["test", "cli"], &["a"]), &[], false).is_err());
        assert!(plan(&recipe, named(&[], &["a"]), &[], false).is_err());
    }

    #[test]
    fn a_build_failure_skips_all_and_another_only_what_needs_it() {
        let recipe = recipe(
            "task = [{name='build', run='x', build=true}, {name='a', run='x', needs=[]},
                     {name='b', run='x', needs=['a']}, {name='c', run='x', needs=[]}]",
        );
        let plan = plan(&recipe, Selection::All, &[], false).unwrap();
        let blocked = |step: usize, unmet: TaskId| plan.obstacle(&recipe, &plan.steps[step], &[unmet]).is_some();
        assert_eq!([blocked(3, 0), blocked(2, 1), blocked(3, 1)], [true, true, false]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_task_is_accounted_for_once_and_runs_after_its_needs(
            tasks in prop::collection::vec((0..5u8, prop::option::of(prop::collection::vec(0..6usize, 0..3))), 6),
            at_terminal: bool,
        ) {
            let kinds = ["", "build = true", "once = true", "interactive = true", "paths = ['other']"];
            let written = tasks.iter().enumerate().map(|(id, (kind, needs))| {
                let later = |needs: &Vec<usize>| needs.iter().filter(|n| **n > id).map(|n| format!("t{n}")).collect::<Vec<_>>();
                let needs = needs.as_ref().map(|needs| format!("needs = {:?}", later(needs))).unwrap_or_default();
                format!("[[task]]\nname = 't{id}'\nrun = 'x'\n{}\n{needs}\n", kinds[usize::from(*kind)])
            });
            let recipe = recipe(&written.collect::<String>());
            let plan = plan(&recipe, Selection::Relevant, &["file"], at_terminal).unwrap();
            prop_assert_eq!(plan.steps.len() + plan.left_out.len(), recipe.tasks.len());
            for (at, step) in plan.steps.iter().enumerate() {
                prop_assert!(at_terminal || !recipe.tasks[step.task].interactive);
                for need in &recipe.tasks[step.task].needs {
                    prop_assert!(plan.steps[..at].iter().any(|earlier| earlier.task == *need));
                }
            }
        }
    }
}
