//! GitHub's own record of what it tried to deliver to an App. It keeps three days, and never tries again by itself.

use std::collections::HashSet;
use std::time::SystemTime;

use serde::Deserialize;

use super::webhook::EVENTS;
use super::{App, Trouble};

#[derive(Deserialize)]
pub struct Attempt {
    id: u64,
    /// The same for every attempt at one delivery.
    pub guid: String,
    pub event: String,
    #[serde(with = "humantime_serde")]
    delivered_at: SystemTime,
    status_code: u16,
}

impl App {
    /// The deliveries of use to the bot that no attempt got through, oldest first, back to `since` at least.
    pub async fn missed_deliveries(&self, since: SystemTime) -> Result<Vec<Attempt>, Trouble> {
        let is_recent = |page: &Vec<Attempt>| page.last().is_some_and(|last| last.delivered_at >= since);
        let attempts = self.api.pages(&["app", "hook", "deliveries"], &[], is_recent).await?.into_iter().flatten();
        let (arrived, mut failed): (Vec<_>, Vec<_>) = attempts.partition(|it| (200..300).contains(&it.status_code));
        let mut seen: HashSet<_> = arrived.into_iter().map(|it| it.guid).collect();
        failed.retain(|it| EVENTS.contains(&it.event.as_str()) && seen.insert(it.guid.clone()));
        failed.reverse();
        Ok(failed)
    }

    pub async fn payload(&self, attempt: &Attempt) -> Result<Vec<u8>, Trouble> {
        let delivery: serde_json::Value = self.api.get(&["app", "hook", "deliveries", &attempt.id.to_string()]).await?;
        Ok(delivery["request"]["payload"].to_string().into())
    }
}
