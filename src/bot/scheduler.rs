//! Starts due jobs, a bounded number at once, and warms bases when there is none.

use std::collections::HashMap;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::base::{ErrorKind, Narration, Result};
use crate::github::JobId;
use crate::jobs::Bot;
use crate::verify::Session;

/// Other processes store requests too, so the store is asked and not waited on.
const POLL: Duration = Duration::from_millis(200);
const WARM_EVERY: Duration = Duration::from_hours(1);
/// A job holds several runs, each with a large state.
const STACK: usize = 16 << 20;

struct Scheduler<'a> {
    bot: &'a Arc<Bot>,
    stop: &'a CancellationToken,
    working: HashMap<JobId, JoinHandle<()>>,
    warming: Option<JoinHandle<()>>,
    /// When each repository was last warmed, and when that was last looked into.
    warmed: HashMap<u64, Instant>,
    surveyed: Option<Instant>,
}

pub(super) async fn run(bot: &Arc<Bot>, most: usize, stop: &CancellationToken) {
    let mut scheduler =
        Scheduler { bot, stop, working: HashMap::new(), warming: None, warmed: HashMap::new(), surveyed: None };
    while !stop.is_cancelled() || !scheduler.working.is_empty() || scheduler.warming.is_some() {
        scheduler.working.retain(|_, thread| !thread.is_finished());
        scheduler.warming.take_if(|thread| thread.is_finished());
        if let Some(Err(error)) = (!stop.is_cancelled()).then(|| scheduler.start(most)) {
            bot.log.warn(error.message);
            tokio::time::sleep(super::AFTER_A_FAILURE).await;
        }
        tokio::time::sleep(POLL).await;
    }
}

impl Scheduler<'_> {
    fn start(&mut self, most: usize) -> Result<()> {
        for id in self.bot.store.due()? {
            if self.working.len() < most && !self.working.contains_key(&id) {
                let work = async move |bot: &Bot, session: &Session<'_>| {
                    if bot.work(session, id).await? {
                        bot.log.note(format!("job {id}: {}", bot.store.job(id)?.state()));
                    }
                    Ok(())
                };
                self.working.insert(id, self.spawn(work)?);
                self.surveyed = None;
            }
        }
        let is_idle = self.working.is_empty() && self.warming.is_none();
        if !is_idle || self.surveyed.is_some_and(|then| then.elapsed() < WARM_EVERY / 6) {
            return Ok(());
        }
        let is_stale = |id| self.warmed.get(&id).is_none_or(|then: &Instant| then.elapsed() > WARM_EVERY);
        match self.bot.worth_warming()?.into_iter().find(|(repository, _)| is_stale(repository.id)) {
            Some((repository, tasks)) => {
                self.warmed.insert(repository.id, Instant::now());
                self.warming = Some(self.spawn(async move |bot, session| bot.warm(session, &repository, tasks).await)?);
            }
            None => self.surveyed = Some(Instant::now()),
        }
        Ok(())
    }

    fn spawn(
        &self,
        work: impl AsyncFnOnce(&Bot, &Session<'_>) -> Result<()> + Send + 'static,
    ) -> Result<JoinHandle<()>> {
        let (bot, stop, runtime) = (self.bot.clone(), self.stop.clone(), Handle::current());
        let work = move || {
            let log = bot.log.clone();
            let mut session = Session::unattended(&bot.context, move |narration| match narration {
                Narration::Note(note) => log.note(note),
                Narration::Warning(warning) => log.warn(warning),
                _ => {}
            });
            session.cancel = stop.child_token();
            let outcome =
                runtime.block_on(async { work(&bot, &session).await.and(bot.context.home.empty_trash().await) });
            outcome
                .err()
                .filter(|error| error.kind != ErrorKind::Interrupted)
                .inspect(|error| bot.log.warn(&error.message));
        };
        Ok(std::thread::Builder::new().stack_size(STACK).spawn(work)?)
    }
}
