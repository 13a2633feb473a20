//! The bot's jobs: which deliveries ask for one, where each stands, and how it is carried through a crash.
//!
//! A request is stored before any work on it. Work ends in a [`plan::Plan`], which is stored before any of it is
//! done, and each of whose deeds can be done again without being done twice.

mod change;
mod job;
mod mention;
mod plan;
mod store;
mod triage;
mod upkeep;
mod work;

use std::sync::Arc;

pub use job::{Ask, Job, Kind, Request, Source, State};
pub use mention::{Mention, mention};
pub use store::{Addressee, Delivery, Store};

use crate::base::{Narrator, Result};
use crate::bundle::Repository;
use crate::git::Remote;
use crate::github::{App, Installed};
use crate::model::Model;
use crate::verify::Context;

pub struct Bot {
    pub context: Context,
    pub app: Arc<App>,
    pub store: Store,
    pub model: Option<Model>,
    /// Logins, and teams as `org/team`, a request for whose review is meant for the bot.
    pub stand_ins: Vec<String>,
    /// Hears of each decision that no job's report holds.
    pub log: Narrator,
}

impl Bot {
    pub fn new(context: &Context, app: Arc<App>, model: Option<Model>, log: Narrator) -> Result<Self> {
        let (store, context) = (Store::open(&context.home)?, context.confining());
        Ok(Self { context, app, store, model, stand_ins: Vec::new(), log })
    }

    fn repository(&self, installed: &Installed) -> Result<Repository> {
        Ok(self.context.home.repository(Remote::of_app(self.app.on(installed.clone()))?))
    }
}
