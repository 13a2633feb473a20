use clap::Args;
use console::{Alignment, measure_text_width, pad_str, style};

use crate::base::Result;
use crate::base::text::{self, printable};
use crate::cli::arguments::{Checkout, Following, Global};
use crate::cli::exit::{self, Exit};
use crate::cli::front::in_session;
use crate::verify::{self, Context, TaskList};

/// List the recipe's tasks, relevant ones first, each with its reason
#[derive(Args)]
pub struct Tasks {
    #[command(flatten)]
    pull: Checkout,
    #[command(flatten)]
    following: Following,
}

impl Tasks {
    pub async fn execute(self, context: &Context, global: &Global) -> Result<Exit> {
        let (target, request) = (self.pull.target(context, global).await?, self.following.request());
        let conclude = |list| {
            if global.json {
                exit::print_json(&list, None)
            } else {
                print(&list)
            }
            Exit::SUCCESS
        };
        in_session(context, global, async |session| verify::tasks(session, &target, &request).await, conclude).await
    }
}

fn print(list: &TaskList) {
    let width = list.tasks.iter().map(|task| measure_text_width(&printable(&task.name))).max().unwrap_or(0);
    for group in list.tasks.chunk_by(|one, next| one.relevant == next.relevant) {
        exit::print(&style(if group[0].relevant { "Relevant to this PR" } else { "Other tasks" }).bold().to_string());
        for task in group {
            let kind = [(task.build, "build"), (task.serve, "serve")]
                .into_iter()
                .find(|(is, _)| *is)
                .map_or("", |(_, kind)| kind);
            let name = pad_str(&printable(&task.name), width, Alignment::Left, None).into_owned();
            exit::print(&format!("  {}  {kind:<5}  {}", style(name).cyan(), printable(&task.reason)));
            if let Some(description) = &task.description {
                exit::print(&format!("  {:width$}         {}", "", style(printable(description)).dim()));
            }
        }
    }
    if list.tasks.is_empty() {
        exit::print("The recipe has no tasks.");
    }
    if !list.unclaimed.is_empty() {
        exit::print(&format!("Changed, but claimed by no task: {}", printable(&text::list(&list.unclaimed))));
    }
}
