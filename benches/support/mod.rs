//! What the benchmarks share.

#![allow(dead_code, reason = "each benchmark compiles all of this and uses a part")]

pub mod console;
pub mod figures;
pub mod generated;
pub mod home;
pub mod machine;
pub mod peers;
pub mod process;
pub mod scratch;

use std::process::ExitCode;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The image for generated repositories. `scripts/images debian` makes it.
pub const DEFAULT_IMAGE: &str = "jverify-test/debian";

/// Runs a benchmark under `cargo bench`, which passes `--bench`. Under `cargo test` it does nothing.
pub fn main<Options: clap::Parser>(benchmark: fn(Options) -> Result<()>) -> ExitCode {
    if !std::env::args().any(|word| word == "--bench") {
        return ExitCode::SUCCESS;
    }
    let options = match Options::try_parse_from(std::env::args().filter(|word| word != "--bench")) {
        Ok(options) => options,
        // A bare `cargo bench` goes on past a benchmark that needs arguments.
        Err(error) if std::env::args().len() == 2 => {
            eprintln!("Not run without arguments.\n\n{error}");
            return ExitCode::SUCCESS;
        }
        Err(error) => error.exit(),
    };
    match process::catch_interrupts().and_then(|()| benchmark(options)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
