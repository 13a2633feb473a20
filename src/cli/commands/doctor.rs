use clap::Args;
use console::style;

use crate::base::text::{printable, printable_lines};
use crate::base::{ErrorKind, Narration, Narrator};
use crate::cli::arguments::Global;
use crate::cli::exit::{self, Exit};
use crate::verify::{self, Check, Health};

/// Check the engine, mounts, git, credentials, disk, settings and recipe, and say how to mend each fault
#[derive(Args)]
pub struct Doctor {}

impl Doctor {
    pub async fn execute(self, global: &Global) -> Exit {
        let narrator = Narrator::new(|narration| {
            if let Narration::StepStarted(step) = narration {
                exit::narrate(&format!("{} ...", printable(&step)))
            }
        });
        let checks = verify::doctor(global.repository(), &narrator).await;
        match global.json {
            true => exit::print_json(&serde_json::json!({ "checks": checks }), None),
            false => checks.iter().for_each(print),
        }
        match checks.iter().find(|check| check.status == Health::Fault).map(|check| check.name) {
            None => Exit::SUCCESS,
            Some("settings" | "recipe") => ErrorKind::Usage.into(),
            Some(_) => ErrorKind::NoVerdict.into(),
        }
    }
}

fn print(Check { name, status, message, detail, hint }: &Check) {
    let status = match status {
        Health::Ok => style("ok").green(),
        Health::Warning => style("warning").yellow(),
        Health::Fault => style("fault").red().bold(),
        Health::Skipped => style("skipped").dim(),
    };
    exit::print(&format!("{status:<8} {name:<9} {}", printable(message)));
    let more = detail.iter().cloned().chain(hint.iter().map(|hint| format!("hint: {hint}")));
    more.for_each(|text| printable_lines(&text).lines().for_each(|line| exit::print(&format!("{:19}{line}", ""))));
}
