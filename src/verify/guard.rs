//! The limits of a running task: watching for them, and naming the one that it failed at.

use std::cell::Cell;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use super::placing::Placed;
use super::workspace::Workspace;
use crate::base::{Error, Result, disk, text};
use crate::bundle::{History, Hold};

/// A fast disk takes some 200 MB in this time.
const TICK: Duration = Duration::from_millis(100);
const TICKS_TO_A_COUNT: u32 = 10;
/// With no setting, a task must leave this much, or half of what it found if that is less.
const USUAL_RESERVE: u64 = 2_000_000_000;
/// With less than this left, a task that failed may have failed for that.
const FULL_DISK: u64 = 4 << 20;

/// The limits at which a process is ended.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Guard {
    /// Those on output, disk and processes.
    Whole,
    /// For a person's shell among a stranger's code.
    Disk,
    None,
}

#[derive(Clone, Debug)]
pub(super) enum Breach {
    Processes(u32),
    Memory,
    Output(u64),
    Disk(PathBuf, u64),
}

impl Breach {
    /// Whether only removing the container is sure to end it.
    pub fn takes_the_sandbox(&self) -> bool {
        matches!(self, Self::Processes(_) | Self::Disk(..))
    }

    /// Anything on the machine may have filled the disk, so that one says nothing of the pull request.
    pub fn into_reason(self) -> Result<String> {
        match self {
            Self::Disk(..) => {
                Err(Error::no_verdict(self.to_string()).hint("free some disk, for instance with `jverify clean`"))
            }
            _ => Ok(self.to_string()),
        }
    }
}

impl fmt::Display for Breach {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Processes(most) => write!(formatter, "reached the limit of {most} processes (limits.processes)"),
            Self::Memory => formatter.write_str("killed at the memory limit (limits.memory)"),
            Self::Output(most) => {
                write!(formatter, "stopped at the limit of {} of output (limits.output)", text::size(*most))
            }
            Self::Disk(path, reserve) => {
                let (path, reserve) = (path.display(), text::size(*reserve));
                write!(formatter, "stopped with under {reserve} of disk left for {path} (limits.free_disk)")
            }
        }
    }
}

impl Workspace<'_> {
    /// Ends when a limit is reached. `printed` counts the output.
    pub async fn watch(&self, guard: Guard, printed: &Cell<u64>) -> Breach {
        let limits = &self.placed.target.settings.limits;
        let reserve = |path: PathBuf| {
            Some((limits.free_disk.unwrap_or(USUAL_RESERVE.min(disk::free_space(&path).ok()? / 2)), path))
        };
        let mut disks = Vec::from_iter(reserve(self.placed.target.bundle.dir.clone()));
        // A task that is over within a tick costs the engine no question.
        tokio::time::sleep(TICK).await;
        disks.extend(self.placed.engine.storage().await.and_then(reserve));
        let outside = async {
            loop {
                if guard == Guard::Whole && printed.get() > limits.output {
                    return Breach::Output(limits.output);
                }
                if let Some((reserve, path)) =
                    disks.iter().find(|(reserve, path)| disk::free_space(path).is_ok_and(|free| free < *reserve))
                {
                    return Breach::Disk(path.clone(), *reserve);
                }
                tokio::time::sleep(TICK).await;
            }
        };
        let inside = async {
            loop {
                tokio::time::sleep(TICK * TICKS_TO_A_COUNT).await;
                if let Some(breach) = self.lack_of_processes().await {
                    return breach;
                }
            }
        };
        tokio::select! {
            breach = outside => breach,
            breach = inside, if guard == Guard::Whole => breach,
        }
    }

    /// Under a fork bomb that tries again, the count hovers just below the limit.
    pub async fn lack_of_processes(&self) -> Option<Breach> {
        let most = self.placed.target.settings.limits.processes;
        (self.container.processes().await? >= u64::from(most - most / 20)).then_some(Breach::Processes(most))
    }

    /// The limit that a task has just failed at, if any. An error says that the failure may be jverify's own.
    pub async fn inquest(&self, history: &mut History) -> Result<Option<Breach>> {
        if disk::free_space(&self.placed.target.bundle.dir)? < FULL_DISK {
            return Err(std::io::Error::new(std::io::ErrorKind::StorageFull, "the disk is full").into());
        }
        let Some(now) = self.container.counters().await else { return Ok(self.lack_of_processes().await) };
        let (life, before) = std::mem::replace(&mut history.counters, (self.container.life.clone(), now));
        let before = if life == self.container.life { before } else { Default::default() };
        if let Some(why) = self.container.cut_off.as_ref().filter(|_| now.unroutable > 0) {
            let hint =
                "`jverify doctor` says how to mend that, and `jverify refresh` tries again; --network none accepts it";
            return Err(Error::no_verdict("a task failed after trying the network, which had no fence and so was off")
                .detail(why)
                .hint(hint));
        }
        Ok(if now.refused_forks > before.refused_forks {
            Some(Breach::Processes(self.placed.target.settings.limits.processes))
        } else {
            (now.killed_for_memory > before.killed_for_memory).then_some(Breach::Memory)
        })
    }

    /// Between runs nothing watches the disk, so an untrusted PR keeps no process. The whole container goes, because
    /// a `once` task may have started that process, and must then run again. With no `hold`, `command` takes one.
    pub async fn end_leftovers(&self, hold: Option<&Hold>, command: &str) {
        let Placed { session, target, inspection, engine, .. } = &self.placed;
        let is_unattended = || target.bundle.attached().is_empty();
        if inspection.trusted || !is_unattended() || engine.is_busy(&self.container.id).await != Some(true) {
            return;
        }
        // Whoever has the hold looks for leftovers in their turn.
        let Ok(_hold) = target.bundle.hold_unless(hold, command).await else { return };
        let remove = async {
            let _gate = target.bundle.gate().await?;
            if is_unattended() {
                self.container.remove().await?;
                session.narrator.note("removed the container, since an untrusted PR may leave nothing running");
            }
            Ok::<_, Error>(())
        };
        if let Err(error) = remove.await {
            session.narrator.warn(format!("a task left something running: {}", error.message));
        }
    }
}
