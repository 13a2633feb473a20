//! The line that says what a measurement ran on.

use std::path::Path;
use std::process::Command;

use super::process::{docker, succeed};

pub fn describe(folder: &Path) -> String {
    let ask = |command: &mut Command| succeed(command).ok().map(|finished| finished.stdout());
    let sysctl = |name| ask(Command::new("sysctl").args(["-n", name]));

    let cores = std::thread::available_parallelism().ok().map(|cores| format!("{cores} cores"));
    let processor = field("/proc/cpuinfo", "model name").or_else(|| sysctl("machdep.cpu.brand_string"));
    let memory = kibibytes("/proc/meminfo", "MemTotal").map(|size| size * 1024);
    let memory = memory.or_else(|| sysctl("hw.memsize")?.parse().ok());
    let memory = memory.map(|bytes| format!("{:.0} GiB", bytes as f64 / f64::from(1 << 30)));
    let file_system = ask(Command::new("findmnt").args(["--noheadings", "--output=FSTYPE", "--target"]).arg(folder));
    let system = ask(Command::new("uname").arg("-srm"));
    let engine = ask(&mut docker(["info", "--format", "Docker {{.ServerVersion}} ({{.Driver}})"]));

    let facts = [cores, processor, memory, file_system, system, engine];
    format!("Hardware: {}.", facts.into_iter().flatten().collect::<Vec<_>>().join(", "))
}

/// The value of a `name: 123 kB` line in one of Linux's `/proc` files.
pub fn kibibytes(file: &str, name: &str) -> Option<u64> {
    field(file, name)?.strip_suffix(" kB")?.parse().ok()
}

fn field(file: &str, name: &str) -> Option<String> {
    let text = std::fs::read_to_string(file).ok()?;
    let (_, value) = text.lines().filter_map(|line| line.split_once(':')).find(|(key, _)| key.trim() == name)?;
    Some(value.trim().to_owned())
}

pub fn megabytes(bytes: Option<u64>) -> String {
    bytes.map_or("not measured, for want of `/proc`".into(), |bytes| format!("{:.1} MB", bytes as f64 / 1e6))
}
