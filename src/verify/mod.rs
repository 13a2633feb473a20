//! What jverify does, for any front end: runs, shells and their upkeep. No stdio or signals are here.

mod clean;
mod context;
mod execute;
mod header;
mod image;
mod inspect;
mod mask;
mod recipe_source;
mod record;
mod report;
mod revision;
mod run;
mod session;
mod shell;
mod status;
mod workspace;

pub use clean::{CleanReport, CleanRequest, clean};
pub use context::{Context, Target};
pub use header::Header;
pub use inspect::{Request, TaskList, tasks};
pub use record::find_record;
pub use report::Report;
pub use run::run;
pub use session::{Event, Input, Output, Session, Terminal};
pub use shell::shell;
pub use status::{BundleStatus, StatusReport, checkout_path, status};
pub use workspace::refresh;
