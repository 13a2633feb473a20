//! The bot as a service: it listens for webhooks, and gives each due job a thread. The rules are in `jobs/`.

mod intake;
mod scheduler;

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use tokio::net::TcpListener;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::base::{Error, Result};
use crate::github::Trouble;
use crate::jobs::Bot;

const CATCH_UP_EVERY: Duration = Duration::from_mins(5);
const RECONCILE_EVERY: Duration = Duration::from_hours(1);
/// GitHub lists a delivery only once it is over, which can be long after it began.
const OVERLAP: Duration = Duration::from_hours(1);
const AFTER_A_FAILURE: Duration = Duration::from_secs(5);

pub struct Service {
    pub address: String,
    pub secret: String,
    /// How many jobs may work at once.
    pub jobs: usize,
}

/// Serves until `stop`, and then lets each job end its sandbox's work. Its request stays stored.
pub async fn serve(bot: Bot, service: Service, stop: CancellationToken) -> Result<()> {
    let busy = || Error::busy("another bot is serving from this home").hint("end it, or set another JVERIFY_HOME");
    let _only_one = bot.store.claim("service")?.ok_or_else(busy)?;
    let listener = TcpListener::bind(&service.address).await.map_err(|error| {
        Error::usage(format!("cannot listen on {}: {error}", service.address)).hint("give --listen a free HOST:PORT")
    })?;
    let (bot, arrived) = (Arc::new(bot), Arc::new(Notify::new()));
    let (address, routes) =
        (listener.local_addr()?, intake::routes(bot.store.clone(), service.secret, arrived.clone()));
    let server = tokio::spawn(axum::serve(listener, routes).into_future());
    match bot.app.slug().await {
        Ok(slug) => bot.log.note(format!("@{slug} is listening on http://{address}/webhook")),
        Err(Trouble::Refused(status)) => {
            return Err(Error::usage(format!("GitHub does not know this App by this key ({status})"))
                .hint("check JVERIFY_APP_ID, JVERIFY_APP_KEY_FILE and this machine's clock"));
        }
        Err(trouble) => bot.log.warn(format!("{trouble}; listening on http://{address}/webhook all the same")),
    }
    let reading = stop.run_until_cancelled(async { tokio::join!(triage(&bot, &arrived), catch_up(&bot, &arrived)) });
    tokio::join!(reading, scheduler::run(&bot, service.jobs, &stop));
    server.abort();
    Ok(())
}

async fn triage(bot: &Bot, arrived: &Notify) {
    let mut reconciled: Option<Instant> = None;
    loop {
        let outcome = match bot.triage().await {
            Ok(true) => continue,
            Ok(false) if reconciled.is_none_or(|then| then.elapsed() > RECONCILE_EVERY) => {
                reconciled = Some(Instant::now());
                bot.reconcile().await
            }
            outcome => outcome.map(drop),
        };
        if let Err(error) = outcome {
            bot.log.warn(error.message);
            tokio::time::sleep(AFTER_A_FAILURE).await;
        }
        // A delivery that was put off comes due with no new arrival.
        let _ = tokio::time::timeout(AFTER_A_FAILURE, arrived.notified()).await;
    }
}

async fn catch_up(bot: &Bot, arrived: &Notify) {
    let mut since = SystemTime::UNIX_EPOCH;
    loop {
        let (began, outcome) = (SystemTime::now(), bot.catch_up(since).await);
        arrived.notify_one();
        match &outcome {
            Ok(()) => since = began - OVERLAP,
            Err(error) => bot.log.warn(format!("cannot look for missed deliveries: {}", error.message)),
        }
        tokio::time::sleep(if outcome.is_ok() { CATCH_UP_EVERY } else { CATCH_UP_EVERY / 10 }).await;
    }
}
