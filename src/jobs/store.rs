//! Deliveries and jobs, in SQLite. Each call is one transaction, and is on the disk when it returns.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, OptionalExtension, Params, TransactionBehavior, params};

use super::{Job, Kind, Request};
use crate::base::disk::{self, Lock};
use crate::base::{Error, Result};
use crate::bundle::Home;
use crate::github::{Installed, JobId};

const VERSION: u32 = 1;
/// A delivery's body is dropped once it has been read. A job is JSON, with columns beside it to find it by.
const SCHEMA: &str = "
    CREATE TABLE deliveries (guid TEXT PRIMARY KEY, event TEXT NOT NULL, body BLOB, due_at INTEGER NOT NULL);
    CREATE INDEX unread ON deliveries (due_at) WHERE body IS NOT NULL;
    CREATE TABLE requests (repository INTEGER, key TEXT, PRIMARY KEY (repository, key));
    CREATE TABLE jobs (id TEXT PRIMARY KEY, repository INTEGER NOT NULL, pull INTEGER, is_review INTEGER NOT NULL,
        due_at INTEGER, job TEXT NOT NULL);
    CREATE INDEX by_pull ON jobs (repository, pull);
    CREATE INDEX due ON jobs (due_at) WHERE due_at IS NOT NULL;";
/// GitHub delivers nothing again after this long.
const REMEMBERED: Duration = Duration::from_hours(8 * 24);

#[derive(Clone)]
pub struct Store {
    connection: Arc<Mutex<Connection>>,
    folder: PathBuf,
}

pub struct Delivery {
    pub guid: String,
    pub event: String,
    /// `None` where there is no use for it.
    pub body: Option<Vec<u8>>,
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::no_verdict(format!("the bot's database failed: {error}")).hint("check that jverify's home has room")
    }
}

impl FromSql for Job {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map_err(FromSqlError::other)
    }
}

fn millis(time: SystemTime) -> i64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis() as i64
}

fn select(connection: &Connection, condition: &str, parameters: impl Params) -> Result<Vec<Job>> {
    let mut statement = connection.prepare_cached(&format!("SELECT job FROM jobs WHERE {condition} ORDER BY rowid"))?;
    Ok(statement.query_map(parameters, |row| row.get(0))?.collect::<Result<_, _>>()?)
}

fn save(connection: &Connection, job: &Job) -> Result<()> {
    let (id, repository, pull) = (job.id.to_string(), job.repository.id as i64, job.pull.map(|it| it as i64));
    connection.execute(
        "INSERT INTO jobs VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE SET pull = ?3, due_at = ?5, job = ?6",
        params![
            id,
            repository,
            pull,
            job.kind == Kind::Review,
            job.due_at().map(millis),
            serde_json::json!(job).to_string()
        ],
    )?;
    Ok(())
}

fn by_id(connection: &Connection, id: JobId) -> Result<Job> {
    let unknown = || Error::usage(format!("there is no job {id}")).hint("`jverify bot jobs` lists them");
    select(connection, "id = ?", [id.to_string()])?.pop().ok_or_else(unknown)
}

/// Which job a request goes to.
pub enum Addressee {
    /// The one that reviews this pull request, made if there is none.
    Reviewer(u64),
    New(Kind),
    Existing(JobId),
}

impl Store {
    pub fn open(home: &Home) -> Result<Self> {
        let folder = home.root().join("bot");
        disk::create_private(&folder)?;
        let connection = Connection::open(folder.join("jobs.sqlite"))?;
        connection.busy_timeout(Duration::from_secs(8))?;
        connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")?;
        let store = Self { connection: Arc::new(Mutex::new(connection)), folder };
        store.write(|connection| match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
            0 => Ok(connection.execute_batch(&format!("{SCHEMA} PRAGMA user_version = {VERSION}"))?),
            VERSION => Ok(()),
            _ => Err(Error::no_verdict("the bot's jobs were written by a newer jverify").hint("upgrade jverify")),
        })?;
        Ok(store)
    }

    fn read<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        work(&self.connection.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn write<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let mut connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let outcome = work(&transaction)?;
        transaction.commit()?;
        Ok(outcome)
    }

    /// The right to work on the job, or to be the service, called `name`, unless another process has it.
    pub fn claim(&self, name: &str) -> Result<Option<Lock>> {
        Ok(Lock::try_exclusive(&self.folder.join("locks").join(name))?)
    }

    /// A delivery that has been received before is left as it is.
    pub fn receive<'a>(&self, deliveries: impl IntoIterator<Item = &'a Delivery>) -> Result<()> {
        self.write(|connection| {
            let mut insert = connection.prepare_cached("INSERT OR IGNORE INTO deliveries VALUES (?, ?, ?, ?)")?;
            for Delivery { guid, event, body } in deliveries {
                insert.execute(params![guid, event, body, millis(SystemTime::now())])?;
            }
            Ok(())
        })
    }

    pub(super) fn has_received(&self, guid: &str) -> Result<bool> {
        let query = "SELECT 1 FROM deliveries WHERE guid = ?";
        self.read(|connection| Ok(connection.query_row(query, [guid], |_| Ok(())).optional()?.is_some()))
    }

    /// The oldest few that are due to be read.
    pub(super) fn unread(&self) -> Result<Vec<Delivery>> {
        let query =
            "SELECT guid, event, body FROM deliveries WHERE body IS NOT NULL AND due_at <= ? ORDER BY due_at LIMIT 50";
        self.read(|connection| {
            let delivery =
                |row: &rusqlite::Row| Ok(Delivery { guid: row.get(0)?, event: row.get(1)?, body: row.get(2)? });
            let mut statement = connection.prepare_cached(query)?;
            Ok(statement.query_map([millis(SystemTime::now())], delivery)?.collect::<Result<_, _>>()?)
        })
    }

    /// Each is a delivery's guid, and how long from now to read it again, if at all.
    pub(super) fn mark(&self, read: &[(&str, Option<Duration>)]) -> Result<()> {
        self.write(|connection| {
            for (guid, later) in read {
                let due_at = millis(SystemTime::now() + later.unwrap_or_default());
                let change = "UPDATE deliveries SET body = iif(?, body, NULL), due_at = ? WHERE guid = ?";
                connection.prepare_cached(change)?.execute(params![later.is_some(), due_at, guid])?;
            }
            Ok(())
        })
    }

    pub(super) fn forget_old_deliveries(&self) -> Result<()> {
        let before = millis(SystemTime::now() - REMEMBERED);
        self.write(|it| {
            Ok(it.execute("DELETE FROM deliveries WHERE body IS NULL AND due_at < ?", [before]).map(drop)?)
        })
    }

    /// Gives `request` to a job, unless one with its key has come before.
    pub(super) fn ask(
        &self,
        repository: &Installed,
        addressee: Addressee,
        request: Request,
        patience: Duration,
    ) -> Result<Option<JobId>> {
        let id = repository.id as i64;
        self.write(|connection| {
            if connection.execute("INSERT OR IGNORE INTO requests VALUES (?, ?)", params![id, request.key])? == 0 {
                return Ok(None);
            }
            let mut job = match addressee {
                Addressee::Reviewer(pull) => {
                    select(connection, "repository = ? AND pull = ? AND is_review", [id, pull as i64])?
                        .pop()
                        .unwrap_or_else(|| Job::new(Kind::Review, repository.clone(), Some(pull)))
                }
                Addressee::New(kind) => Job::new(kind, repository.clone(), None),
                Addressee::Existing(job) => by_id(connection, job)?,
            };
            // A repository can be renamed, and the App installed anew.
            job.repository = repository.clone();
            job.asked(request, patience);
            save(connection, &job).map(|()| Some(job.id))
        })
    }

    pub(super) fn update<T>(&self, id: JobId, change: impl FnOnce(&mut Job) -> T) -> Result<T> {
        self.write(|connection| {
            let mut job = by_id(connection, id)?;
            let outcome = change(&mut job);
            save(connection, &job).map(|()| outcome)
        })
    }

    pub fn job(&self, id: JobId) -> Result<Job> {
        self.read(|connection| by_id(connection, id))
    }

    /// Oldest first.
    pub fn jobs(&self) -> Result<Vec<Job>> {
        self.read(|connection| select(connection, "TRUE", []))
    }

    pub(super) fn jobs_on(&self, repository: u64, pull: u64) -> Result<Vec<Job>> {
        self.read(|connection| select(connection, "repository = ? AND pull = ?", [repository as i64, pull as i64]))
    }

    /// Those that have work to do now, the longest waiting first.
    pub fn due(&self) -> Result<Vec<JobId>> {
        self.read(|connection| {
            let mut statement = connection.prepare_cached("SELECT id FROM jobs WHERE due_at <= ? ORDER BY due_at")?;
            let ids = statement.query_map([millis(SystemTime::now())], |row| row.get::<_, String>(0))?;
            Ok(ids.collect::<Result<Vec<_>, _>>()?.iter().filter_map(|id| id.parse().ok()).collect())
        })
    }
}
