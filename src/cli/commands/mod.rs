//! One file for each command: its arguments, its help, and how its outcome is shown.

pub mod bot;
pub mod clean;
pub mod console;
pub mod diff;
pub mod doctor;
pub mod init;
pub mod logs;
pub mod manual;
pub mod mcp;
pub mod path;
pub mod prove;
pub mod queue;
pub mod refresh;
pub mod review;
pub mod run;
pub mod shell;
pub mod status;
pub mod tasks;
pub mod warm;
