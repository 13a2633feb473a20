//! Work that outlives a command, in a detached copy of jverify: warming, readying a new checkout's index, and
//! freeing the disk of what was removed.

use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use clap::Args;

use super::arguments::Global;
use super::exit::Exit;
use super::front::in_session;
use crate::base::disk::Lock;
use crate::base::{Error, Result};
use crate::bundle::{Bundle, Home};
use crate::verify::{self, Context, Upkeep};

/// A small bundle is gone by the time its command returns. A large one is not waited for.
const PATIENCE: Duration = Duration::from_millis(30);
/// So many cannot be removed in that time.
const MANY_FILES: usize = 3_000;

#[derive(Args)]
pub struct Background {
    /// An `Upkeep` as JSON. Stdin is then the repository's warming lock.
    upkeep: Option<String>,
    /// The owner's name of a bundle whose checkout is new.
    #[arg(long)]
    vouch_for: Option<String>,
}

impl Background {
    pub async fn execute(self, context: &Context, global: &Global) -> Result<Exit> {
        // Commands wait for this at the bundle's gate, so it keeps its priority.
        if let Some((key, slot)) = self.vouch_for.as_deref().and_then(Bundle::parse_owner) {
            let bundle = context.home.stored_repository(key)?.bundle(slot);
            return bundle.vouch_for_new_files().await.map(|()| Exit::SUCCESS);
        }
        // Best effort: the work is worth doing at any priority.
        let _ = rustix::process::setpriority_process(None, 19);
        if let Some(upkeep) = self.upkeep {
            let upkeep: Upkeep = serde_json::from_str(&upkeep).map_err(|error| Error::usage(error.to_string()))?;
            let warming = Lock::inherited(std::io::stdin().as_fd().try_clone_to_owned()?.into());
            in_session(
                context,
                global,
                async |session| verify::keep_up(session, &upkeep, &warming).await,
                |()| Exit::SUCCESS,
            )
            .await?;
        }
        context.home.empty_trash().await.map(|()| Exit::SUCCESS)
    }
}

/// Starts `upkeep`, unless another process is already at it, and gives what to tell the operator.
pub fn start(context: &Context, upkeep: &Upkeep) -> Option<String> {
    let spawn = || {
        // Taken here and handed over, so that from this command's end on nobody can miss the work.
        let Some(warming) = upkeep.claim(context)? else { return Ok(None) };
        let upkeep_json = serde_json::to_string(upkeep).map_err(std::io::Error::from)?;
        detach(&context.home, &[&upkeep_json], warming.hand_over()?)?;
        Ok::<_, Error>(upkeep.branch())
    };
    match spawn() {
        Ok(branch) => {
            Some(format!("warming {} in the background, so that the next PR builds only its own changes", branch?))
        }
        Err(error) => Some(format!("could not start warming in the background: {}", error.message)),
    }
}

/// Where this fails, the next command that looks for edits does the work.
pub fn vouch_for(bundle: &Bundle) {
    let _ = detach(&bundle.repository.home, &["--vouch-for", &bundle.owner()], Stdio::null());
}

pub async fn empty_trash(context: &Context) -> Result<()> {
    let home = &context.home;
    match home.trash_count(MANY_FILES) {
        0 => {}
        ..MANY_FILES if tokio::time::timeout(PATIENCE, home.empty_trash()).await.is_ok() => {}
        _ => detach(home, &[], Stdio::null())?,
    }
    Ok(())
}

/// In a process group of its own, Ctrl-C and a closing terminal pass it by.
fn detach(home: &Home, arguments: &[&str], stdin: impl Into<Stdio>) -> Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg("background").args(arguments).env("JVERIFY_HOME", home.root()).process_group(0);
    let mut child = command.stdin(stdin).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    std::thread::spawn(move || child.wait());
    Ok(())
}
