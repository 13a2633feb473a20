//! Who is using a bundle.
//!
//! One `run`, `build`, `refresh` or `clean` has the [`Hold`], and a second is refused. Whoever changes
//! the checkout or the container, or attaches to them, first waits for the [`Gate`]. Each process in the
//! container has a [`Lease`], which outlives a jverify that dies and so tells the next what to end.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::Bundle;
use crate::base::disk::stored::{self, Stored};
use crate::base::disk::{self, Lock};
use crate::base::{Error, Result, digest, text};
use crate::sandbox::Container;

pub struct Hold {
    _lock: Lock,
}

pub struct Gate {
    _lock: Lock,
}

#[derive(Serialize, Deserialize)]
struct Holder {
    command: String,
    pid: u32,
    #[serde(with = "humantime_serde")]
    since: SystemTime,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Attached {
    Task,
    Shell,
    Server,
}

#[derive(Serialize, Deserialize)]
struct Terms {
    kind: Attached,
    pid: u32,
    /// The [`Container::life`] in which `leader` means something.
    life: String,
    leader: Option<u32>,
}

impl Stored for Holder {
    const VERSION: u32 = 1;
}

impl Stored for Terms {
    const VERSION: u32 = 1;
}

pub struct Lease {
    pub mark: String,
    path: PathBuf,
    terms: Terms,
    lock: Lock,
}

impl Lease {
    pub fn record_leader(&mut self, leader: u32) -> Result<()> {
        self.terms.leader = Some(leader);
        Ok(self.lock.describe(&stored::encode(&self.terms)?)?)
    }

    /// Says that the process is over. A lease that is only dropped leaves it for the next holder to end.
    pub fn release(self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

impl Bundle {
    fn hold_file(&self) -> PathBuf {
        self.repository.lock_file(&format!("{}.hold", self.slot))
    }

    fn leases(&self) -> PathBuf {
        self.dir.join("leases")
    }

    /// `command` is what a refused second comer is told.
    pub async fn hold(&self, command: &str) -> Result<Hold> {
        // Asking who holds a lock takes it for an instant, so one refusal proves nothing.
        for _ in 0..5 {
            if let Some(lock) = Lock::try_exclusive(&self.hold_file())? {
                let holder = Holder { command: command.into(), pid: std::process::id(), since: SystemTime::now() };
                // `clean` must work on a full disk.
                let _ = lock.describe(&stored::encode(&holder)?);
                return Ok(Hold { _lock: lock });
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        let holder = self.holder().unwrap_or_else(|| "another jverify".into());
        Err(Error::busy(format!("{} is busy with {holder}", self.slot.title()))
            .hint("wait for it or end it; `jverify shell` attaches beside it"))
    }

    /// A hold for a caller that has none, such as a shell that must change its container.
    pub async fn hold_unless(&self, held: Option<&Hold>, command: &str) -> Result<Option<Hold>> {
        if held.is_some() { Ok(None) } else { self.hold(command).await.map(Some) }
    }

    pub fn holder(&self) -> Option<String> {
        let Holder { command, pid, since } =
            stored::read(Some(&self.hold_file()).filter(|file| Lock::is_held(file))?).ok()??;
        Some(format!("`jverify {command}` (pid {pid}, started {})", text::age(since)))
    }

    pub async fn gate(&self) -> Result<Gate> {
        let lock = Lock::exclusive(&self.repository.lock_file(&format!("{}.gate", self.slot))).await?;
        // A git that outlives a killed jverify goes on writing the checkout.
        Ok(Gate { _lock: lock.shared_with_children()? })
    }

    /// To be taken under the gate or the hold, so that no move can begin unaware of it.
    pub async fn lease(&self, kind: Attached, container: &Container) -> Result<Lease> {
        let mark = digest::random(16);
        let path = self.leases().join(&mark);
        let lock = Lock::exclusive(&path).await?;
        let terms = Terms { kind, pid: std::process::id(), life: container.life.clone(), leader: None };
        lock.describe(&stored::encode(&terms)?)?;
        Ok(Lease { mark, path, terms, lock })
    }

    /// What living jverifys have running in the bundle, each with that jverify's pid.
    pub fn attached(&self) -> Vec<(Attached, u32)> {
        let held = disk::children(&self.leases()).unwrap_or_default().into_iter().filter(|path| Lock::is_held(path));
        held.filter_map(|path| stored::read::<Terms>(&path).ok()?).map(|terms| (terms.kind, terms.pid)).collect()
    }

    pub fn has_shell(&self) -> bool {
        self.attached().iter().any(|(kind, _)| *kind == Attached::Shell)
    }

    /// Refuses to go on while one of `kinds` is attached. `why` is what it stands in the way of.
    pub fn refuse_if_attached(&self, kinds: &[Attached], why: &str) -> Result<()> {
        let Some((kind, pid)) = self.attached().into_iter().find(|(kind, _)| kinds.contains(kind)) else {
            return Ok(());
        };
        let kind = if kind == Attached::Server { "server" } else { "shell" };
        Err(Error::busy(format!("{} has a {kind} attached (pid {pid}), and {why}", self.slot.title())))
    }

    /// Ends each task, server and shell whose jverify died, and says whether there was any.
    pub async fn end_orphans(&self, _hold: &Hold, _gate: &Gate, container: Option<&Container>) -> Result<bool> {
        let mut found = false;
        for path in disk::children(&self.leases())?.iter().filter(|path| !Lock::is_held(path)) {
            let terms = stored::read::<Terms>(path)?;
            if let Some((container, terms)) =
                container.zip(terms).filter(|(container, terms)| container.life == terms.life)
            {
                container.end(&path.file_name().unwrap_or_default().to_string_lossy(), terms.leader).await?;
                found = true;
            }
            disk::remove(path)?;
        }
        Ok(found)
    }
}
