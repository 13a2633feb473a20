//! What every contender is given: one repository, base, image and command.

use jverify::recipe::{Changes, Container, Recipe, Selection, Task};

use crate::options::Options;
use crate::support::Result;
use crate::support::process::{Finished, docker, git, succeed};

/// The script prints this before its exit code, which tells a failed task from a peer that broke.
const MARK: &str = "task-exit-code=";

pub struct Subject {
    pub repository: String,
    pub base: String,
    pub image: String,
    pub task: String,
    recipe_file: String,
    recipe: Recipe,
}

#[derive(Clone, Copy)]
pub struct Sample {
    pub seconds: f64,
    pub passed: bool,
}

impl Subject {
    pub fn new(options: &Options) -> Result<Self> {
        let repository = fs_err::canonicalize(&options.repo)?;
        let recipe_file = fs_err::canonicalize(&options.recipe)?.display().to_string();
        let recipe = Recipe::parse(&recipe_file, &fs_err::read(&recipe_file)?).map_err(|error| error.to_string())?;
        let image = match (&options.image, &recipe.container) {
            (Some(image), _) | (None, Some(Container::Image(image))) => image.clone(),
            _ => return Err("the recipe names no image; give --image, so that all use the same one".into()),
        };
        let base = match &options.base {
            Some(base) => base.clone(),
            None => succeed(&mut git(&repository, ["symbolic-ref", "--short", "HEAD"]))?.stdout(),
        };
        for (index, &pull) in options.pulls.iter().enumerate() {
            succeed(&mut git(&repository, ["show-ref", "--verify", &pull_ref(pull)]))?;
            if options.pulls[..index].contains(&pull) {
                return Err(format!("PR {pull} is listed twice, but is new only once").into());
            }
        }
        let repository = repository.display().to_string();
        Ok(Self { repository, base, image, task: options.task.clone(), recipe_file, recipe })
    }

    /// The arguments that `jverify run`, `warm` and `tasks` share.
    pub fn settings(&self) -> [&str; 6] {
        ["--recipe", &self.recipe_file, "--image", &self.image, "--base", &self.base]
    }

    /// The task and its needs as one script for the peers, to start at the checkout's root.
    pub fn script(&self) -> Result<String> {
        let selection = Selection::Named { tasks: vec![self.task.clone()], arguments: Vec::new() };
        let relevance = self.recipe.relevance(&Changes { files: Vec::new(), select_all: None });
        let plan = self.recipe.plan(&selection, &relevance, false).map_err(|error| error.to_string())?;
        let steps: Vec<_> = plan.steps.iter().map(|step| self.step(&self.recipe.tasks[step.task])).collect();

        // toast goes through `su`, which may reset PATH.
        let variables = succeed(&mut docker(["image", "inspect", "--format={{json .Config.Env}}", &self.image]))?;
        let variables: Option<Vec<String>> = serde_json::from_str(&variables.stdout())?;
        let of_image = variables.iter().flatten().find_map(|variable| variable.strip_prefix("PATH="));
        let ahead =
            self.recipe.bin.iter().chain(&self.recipe.path).map(|it| format!("\"$PWD\"/{}:", quote(it.as_str())));
        let path = ahead.collect::<String>() + &of_image.map_or("\"$PATH\"".into(), quote);

        Ok(format!(
            "export PATH={path} LANG=\"${{LANG:-C.UTF-8}}\"\n\
             export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=safe.directory GIT_CONFIG_VALUE_0='*'\n\
             code=0\n{} || code=$?\necho\necho {MARK}$code\n",
            steps.join(" && ")
        ))
    }

    fn step(&self, task: &Task) -> String {
        let variables = self.recipe.env.iter().chain(task.env.iter());
        let exports: String = variables.map(|(name, value)| format!("export {name}={} && ", quote(value))).collect();
        format!("(cd ./{} && {exports}sh -c {})", quote(task.cwd.as_str()), quote(&task.run))
    }
}

impl Sample {
    /// `finished` ran the script, after `fetching` seconds spent on getting the code.
    pub fn of(fetching: f64, finished: &Finished) -> Result<Self> {
        let text = finished.text();
        let (_, code) = text.rsplit_once(MARK).ok_or_else(|| finished.complaint("gave no verdict"))?;
        Ok(Self { seconds: fetching + finished.seconds, passed: code.starts_with('0') })
    }
}

pub fn pull_ref(pull: u64) -> String {
    format!("refs/pull/{pull}/head")
}

fn quote(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}
