use std::io::{self, BufRead, BufReader, IsTerminal, Write};

use clap::Args;
use console::Style;

use crate::base::{Error, Result, text};
use crate::cli::arguments::{Checkout, Following, Global};
use crate::cli::exit::{self, Exit};
use crate::cli::front::in_session;
use crate::verify::{self, Context, Difference};

/// Print a pull request's change as a patch
#[derive(Args)]
pub struct Diff {
    #[command(flatten)]
    pull: Checkout,
    /// Only what has changed since the last verdict, leaving out what a rebase brought
    #[arg(long)]
    since_last: bool,
    /// Your own edits to the checkout instead, for `git apply`
    #[arg(long, conflicts_with = "since_last")]
    edits: bool,
    #[command(flatten)]
    following: Following,
}

impl Diff {
    pub async fn execute(self, context: &Context, global: &Global) -> Result<Exit> {
        if global.json {
            return Err(
                Error::usage("a patch has no JSON form").hint("`jverify tasks PR --json` lists the changed files")
            );
        }
        let which = match (self.since_last, self.edits) {
            (true, _) => Difference::SinceLastVerdict,
            (_, true) => Difference::Edits,
            _ => Difference::Whole,
        };
        let (target, request) = (self.pull.target(context, global).await?, self.following.request());
        // Each side has edits of its own, but the change is the pull request's.
        let target = if self.edits { target } else { target.at(None) };
        let conclude = |patch: tempfile::NamedTempFile| match patch.reopen().and_then(print) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => exit::print_error(&error.into()),
            _ => Exit::SUCCESS,
        };
        in_session(context, global, async |session| verify::diff(session, &target, &request, which).await, conclude)
            .await
    }
}

/// Byte for byte into a pipe. A terminal gets colour, and no escape code that a file holds.
fn print(mut patch: std::fs::File) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    if !stdout.is_terminal() {
        return io::copy(&mut patch, &mut stdout).map(drop);
    }
    for line in BufReader::new(patch).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).replace('\t', "    ");
        let style = match line.as_bytes().first() {
            Some(b'+') => Style::new().green(),
            Some(b'-') => Style::new().red(),
            Some(b'@') => Style::new().cyan(),
            Some(b'd') => Style::new().bold(),
            _ => Style::new(),
        };
        writeln!(stdout, "{}", style.apply_to(text::printable(&line)))?;
    }
    Ok(())
}
