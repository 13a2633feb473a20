//! How jverify's own time grows with the number of tracked files and with the size of the cache folder.

mod support;

use std::process::ExitCode;
use std::str::FromStr;

use bytesize::ByteSize;
use support::figures::{Samples, print_table, seconds};
use support::generated::Generated;
use support::home::{Background, Home};
use support::scratch::Scratch;
use support::{Result, machine};

/// One part of the cache folder, as counts and sizes of files. As in a cargo build folder, most of the files are
/// tiny, and most of the bytes are in a few large ones.
const PART: [(u64, u64); 4] = [(300, 2_000), (85, 64_000), (24, 1_000_000), (5, 10_000_000)];

/// What the build prints where it finds no cache folder.
const COLD: &str = "filling the cache folder";

/// Times a new bundle, a repeat run, status and clean, on generated repositories with a warm base
#[derive(clap::Parser)]
struct Options {
    /// Tracked files and size of the cache folder. Each case needs five times that size on disk
    #[arg(value_name = "FILES:SIZE", default_values = ["5000:400MB", "50000:400MB", "5000:4GB"])]
    cases: Vec<Case>,
    /// Samples of each figure
    #[arg(long, default_value = "3")]
    samples: std::num::NonZeroUsize,
    /// A local image with sh, head and split
    #[arg(long, default_value = support::DEFAULT_IMAGE)]
    image: String,
}

#[derive(Clone, Copy)]
struct Case {
    files: usize,
    parts: u64,
}

impl FromStr for Case {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let (files, size) = text.split_once(':').ok_or("write it as in 5000:400MB")?;
        let files = files.parse::<std::num::NonZeroUsize>().map_err(|error| error.to_string())?.get();
        Ok(Self { files, parts: size.parse::<ByteSize>()?.0.div_ceil(part_bytes()) })
    }
}

impl Case {
    fn title(self) -> String {
        format!("{} files, {:.1} GB", self.files, (self.parts * part_bytes()) as f64 / 1e9)
    }

    /// Fills the cache folder with random bytes, unless it is there.
    fn build_script(self) -> String {
        let mut script = format!("[ ! -e target/done ] || exit 0\necho {COLD}\n");
        for part in 0..self.parts {
            for (count, size) in PART {
                let (folder, bytes) = (format!("target/{part}/{size}"), count * size);
                script += &format!("mkdir -p {folder}\nhead -c {bytes} /dev/urandom | split -b {size} - {folder}/\n");
            }
        }
        script + "touch target/done\n"
    }
}

fn part_bytes() -> u64 {
    PART.iter().map(|(count, size)| count * size).sum()
}

#[derive(Default)]
struct Times {
    new_bundle: Samples,
    repeat: Samples,
    status: Samples,
    clean: Samples,
}

fn main() -> ExitCode {
    support::main(benchmark)
}

fn benchmark(Options { cases, samples, image }: Options) -> Result<()> {
    let scratch = Scratch::new(&image)?;
    let recipe = toml::toml! {
        version = 1
        container = { image = image }
        task = [{ name = "build", run = "sh -e build.sh", build = true }]
    }
    .to_string();

    let mut rows = Vec::new();
    for case in cases {
        eprintln!("{}", case.title());
        let script = case.build_script();
        let files = [(jverify::recipe::FILE_NAME, recipe.as_str()), ("build.sh", &script), (".gitignore", "/target\n")];
        let remote = Generated::new(&scratch, case.files, &files, samples.get() + 1)?;
        let with_spare = measure(&Home::new(&scratch, &remote.address(), Background::On)?, samples.get())?;
        let without = measure(&Home::new(&scratch, &remote.address(), Background::Off)?, samples.get())?;
        scratch.remove(&remote.folder);

        let Times { new_bundle, repeat, status, clean } = with_spare;
        let figures = [new_bundle, without.new_bundle, repeat, status, clean];
        let cells = figures.map(|times| format!("{} ({})", seconds(times.median()), seconds(times.highest())));
        rows.push([case.title()].into_iter().chain(cells).collect());
    }

    println!(
        "Median (worst) of {samples} samples, with a warm base. Runs count jverify's own share: all but the task.\n"
    );
    let headings = [
        "Tracked files, cache",
        "New bundle, spare ready",
        "New bundle, no spare",
        "Repeat run",
        "`status`",
        "`clean`",
    ];
    print_table(&headings, &rows);
    println!("{}", machine::describe(scratch.root()));
    Ok(())
}

fn measure(home: &Home, samples: usize) -> Result<Times> {
    home.time(&["warm"])?;
    home.settle()?;
    // This bundle stays, so that no sample makes or removes the network as the only bundle would.
    own_share(home, "1")?;

    let mut times = Times::default();
    for pull in (2..).take(samples).map(|number: usize| number.to_string()) {
        home.settle()?;
        times.new_bundle.push(own_share(home, &pull)?);
        home.settle()?;
        times.repeat.push(own_share(home, &pull)?);
        times.status.push(home.time(&["status"])?);
        times.clean.push(home.time(&["clean", &pull])?);
    }
    Ok(times)
}

fn own_share(home: &Home, pull: &str) -> Result<f64> {
    let run = home.run(&[pull, "build"])?;
    if !run.passed || run.output.contains(COLD) {
        return Err(format!("PR {pull} did not pass from the warm base:\n{}", run.output).into());
    }
    Ok(run.own_share)
}
