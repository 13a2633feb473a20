use std::io::{self, IsTerminal};

use clap::Args;

use crate::base::{Error, Result};
use crate::cli::arguments::Global;
use crate::cli::exit::{self, Exit};
use crate::verify::{self, Context};

/// Print a run's full record
#[derive(Args)]
pub struct Logs {
    /// A run id, or a pull request for its latest run
    #[arg(value_name = "RUN_ID|PR")]
    which: String,
}

impl Logs {
    pub async fn execute(self, context: &Context, global: &Global) -> Result<Exit> {
        let record = match self.which.parse() {
            Ok(pull) => verify::find_record(
                &context.home,
                None,
                Some(&context.target(&pull, global.repository()).await?.bundle),
            )?,
            Err(_) => verify::find_record(&context.home, Some(&self.which), None)?,
        };
        let path = record.ok_or_else(|| {
            Error::usage(format!("there is no run record for {}", self.which))
                .hint("`jverify status` shows each bundle's last run")
        })?;
        if global.json {
            exit::print_json(&serde_json::json!({ "path": path }), None);
            return Ok(Exit::SUCCESS);
        }
        let mut record = fs_err::File::open(path)?;
        // Played back, a full-screen program's codes would wreck the screen.
        let copied = match io::stdout().is_terminal() {
            true => io::copy(&mut record, &mut anstream::StripStream::new(io::stdout())),
            false => io::copy(&mut record, &mut io::stdout()),
        };
        match copied {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(Exit::SUCCESS),
        }
    }
}
