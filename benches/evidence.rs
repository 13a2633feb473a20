//! What evidence costs: reading findings from a long log, and comparing a failure with the base.

mod support;

use std::process::ExitCode;

use support::figures::{Samples, print_table, seconds};
use support::generated::Generated;
use support::home::{Background, Home};
use support::scratch::Scratch;
use support::{Result, machine};

const LOG_BYTES: u64 = 100_000_000;
/// Lines such as build tools and test runners print, of which none is a finding.
const LOG: &str = "   Compiling serde v1.0.200 (/workspace/vendor/serde)
test parser::tests::reads_a_header ... ok
\x1b[32mINFO\x1b[0m 2027-01-02T10:00:00Z shop.orders: order 17 is paid (in 3 ms)";

/// Times the reading of a 100 MB log, and what `--compare` adds to a failing run
#[derive(clap::Parser)]
struct Options {
    /// Samples of each figure
    #[arg(long, default_value = "5")]
    samples: std::num::NonZeroUsize,
    /// A local image with sh, yes and head
    #[arg(long, default_value = support::DEFAULT_IMAGE)]
    image: String,
}

fn main() -> ExitCode {
    support::main(benchmark)
}

fn benchmark(Options { samples, image }: Options) -> Result<()> {
    let (scratch, samples) = (Scratch::new(&image)?, samples.get());
    let log = format!("yes '{LOG}' | head -c {LOG_BYTES}");
    let recipe = toml::toml! {
        container = { image = image }
        task = [
            { name = "build", run = "mkdir -p target; head -c 50000000 /dev/zero >target/built", build = true },
            { name = "fail", run = "sleep 1; false" },
            { name = "log", run = log },
        ]
    };
    let remote = Generated::new(&scratch, 1_000, &[(jverify::recipe::FILE_NAME, &recipe.to_string())], samples)?;
    let home = Home::new(&scratch, &remote.address(), Background::Off)?;
    home.time(&["warm"])?;

    let [mut plain, mut compared, mut passed_on, mut read] = std::array::from_fn(|_| Samples::default());
    let mut peak = None;
    for pull in (1..=samples).map(|number| number.to_string()) {
        home.time(&["run", &pull, "build"])?;
        home.settle()?;
        plain.push(home.run(&[&pull, "fail"])?.seconds);
        compared.push(home.run(&[&pull, "fail", "--compare"])?.seconds);
        passed_on.push(home.flood(&["run", &pull, "log"], LOG_BYTES)?.seconds);
        let flood = home.flood(&["run", &pull, "log", "--markdown", "results.md"], LOG_BYTES)?;
        read.push(flood.seconds);
        peak = peak.max(flood.peak_bytes);
    }
    let rows = [
        ("A task that fails after 1 s", plain),
        ("The same with `--compare`, in a new bundle for the base", compared),
        ("A task that prints 100 MB", passed_on),
        ("The same, read for findings", read),
    ];
    let rows = rows.map(|(name, times)| vec![name.into(), seconds(times.median()), seconds(times.highest())]);
    print_table(&["Whole command", "Median", "Worst"], &rows);
    println!("jverify's peak resident memory while it reads the log: {}.\n", machine::megabytes(peak));
    println!("{}", machine::describe(scratch.root()));
    Ok(())
}
