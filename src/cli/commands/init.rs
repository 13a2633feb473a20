use clap::Args;

use crate::base::{Result, text};
use crate::cli::arguments::Global;
use crate::cli::exit::{self, Exit};
use crate::recipe::{self, FILE_NAME};
use crate::verify::{self, Context, Started};

/// Write a first recipe, from what the current clone has
#[derive(Args)]
#[group(multiple = false)]
pub struct Init {
    /// Keep it with your settings and leave the clone alone, for a repository that is not yours
    #[arg(long)]
    private: bool,
    /// Only print it
    #[arg(long)]
    print: bool,
    /// Only print the JSON Schema of recipes, for your editor
    #[arg(long)]
    schema: bool,
}

impl Init {
    pub async fn execute(self, context: &Context, global: &Global) -> Result<Exit> {
        if self.schema || self.print {
            exit::print(if self.schema { recipe::schema() } else { verify::starter(context).await?.0 }.trim_end());
            return Ok(Exit::SUCCESS);
        }
        let repository = if self.private { Some(context.repository(global.repository()).await?) } else { None };
        let Started { path, recipe } = verify::init(context, repository.as_ref()).await?;
        let tasks: Vec<_> = recipe.tasks.iter().map(|task| task.name.as_str()).collect();
        if global.json {
            exit::print_json(&serde_json::json!({ "path": path, "tasks": tasks }), None);
        }
        let held = if tasks.is_empty() { "no task yet".into() } else { text::list(&tasks) };
        exit::narrate(&text::printable(&format!("wrote {}, with {held}", path.display())));
        exit::print_hint(&match self.private {
            _ if tasks.is_empty() => "nothing here says how the project is checked, so add a [[task]] to it".into(),
            true => "`jverify run PR` uses it from now on".into(),
            false => format!(
                "try it with `jverify run PR --recipe {FILE_NAME}`; once it is on the base branch, PRs need no flag"
            ),
        });
        Ok(Exit::SUCCESS)
    }
}
