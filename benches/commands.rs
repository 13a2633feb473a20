//! Every command that needs no build, on a small repository and on a large one with many bundles.

mod support;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use support::console::Console;
use support::figures::{Samples, milliseconds, print_table};
use support::generated::Generated;
use support::home::{Background, Home};
use support::process::{docker, git, succeed};
use support::scratch::Scratch;
use support::{Result, machine};

const LINES: [&str; 14] = [
    "--help",
    "completions bash",
    "init --print",
    "doctor",
    "tasks 1",
    "diff 1",
    "diff 1 --edits",
    "status",
    "status --remote",
    "logs 1",
    "path 1",
    "bot jobs",
    "clean --dry-run",
    "run 1",
];

/// Times each command and the console. The large case takes some 12 GB of disk
#[derive(clap::Parser)]
struct Options {
    #[arg(long, default_value = "50000")]
    files: usize,
    #[arg(long, default_value = "5000")]
    pull_refs: usize,
    #[arg(long, default_value = "50")]
    bundles: usize,
    /// Samples of each figure
    #[arg(long, default_value = "5")]
    samples: std::num::NonZeroUsize,
    /// A local image with sh
    #[arg(long, default_value = support::DEFAULT_IMAGE)]
    image: String,
}

fn main() -> ExitCode {
    support::main(benchmark)
}

fn benchmark(Options { files, pull_refs, bundles, samples, image }: Options) -> Result<()> {
    let (scratch, samples) = (Scratch::new(&image)?, samples.get());
    let recipe = toml::toml! { container = { image = image } task = [{ name = "empty", run = "true" }] }.to_string();
    let mut columns = Vec::new();
    for (files, pull_refs, bundles) in [(100, 4 * samples + 1, 1), (files, pull_refs, bundles)] {
        let remote = Generated::new(&scratch, files, &[(jverify::recipe::FILE_NAME, &recipe)], 1)?;
        remote.add_pulls(2..=pull_refs)?;
        let home = Home::new(&scratch, &remote.address(), Background::Off)?;
        eprintln!("{bundles} bundles of {files} files took {:.0} s to make", fill(&home, bundles)?);
        columns.push(measure(&home, &remote, bundles, samples)?);
    }
    let cell = |times: &Samples| format!("{} ({})", milliseconds(times.median()), milliseconds(times.highest()));
    let rows = columns[0]
        .iter()
        .zip(&columns[1])
        .map(|((name, small), (_, large))| vec![name.clone(), cell(small), cell(large)]);
    let large = format!("{files} files, {pull_refs} pull refs, {bundles} bundles");
    print_table(&[&format!("Median (worst) of {samples}"), "100 files, 1 bundle", &large], &rows.collect::<Vec<_>>());
    println!("{}", machine::describe(scratch.root()));
    Ok(())
}

/// Gives each bundle a checkout and a container.
fn fill(home: &Home, bundles: usize) -> Result<f64> {
    let numbers: Vec<_> = (1..=bundles).map(|number| number.to_string()).collect();
    home.time(&[vec!["queue", "--cache", "fresh"], numbers.iter().map(String::as_str).collect()].concat())
}

/// The least that a look for edits can cost.
fn git_status(home: &Home, number: usize) -> Result<f64> {
    let arguments = ["--git-dir=../git", "--work-tree=.", "status", "--porcelain"];
    Ok(succeed(&mut git(&home.checkout(number)?, arguments))?.seconds)
}

/// A bare `clean`, beside the two things that it cannot do without. Each is sampled once.
fn clean_all(home: &Home, bundles: usize) -> Result<[(String, Samples); 3]> {
    fill(home, bundles).and(home.settle())?;
    let looks = (1..=bundles).map(|number| git_status(home, number)).sum::<Result<f64>>()?;
    let removal = succeed(docker(["rm", "--force"]).args(home.containers()?))?.seconds;
    fill(home, bundles).and(home.settle())?;
    let rows = [
        ("`clean` of every bundle, with its container", home.time(&["clean"])?),
        ("For scale: `git status` alone, in each checkout in turn", looks),
        ("For scale: one `docker rm --force` of the containers", removal),
    ];
    Ok(rows.map(|(name, seconds)| (name.into(), [seconds].into_iter().collect())))
}

fn measure(home: &Home, remote: &Generated, bundles: usize, samples: usize) -> Result<Vec<(String, Samples)>> {
    let time = |line: &str| {
        let mut command = home.command(&line.split(' ').collect::<Vec<_>>());
        Ok(succeed(command.current_dir(&remote.folder))?.seconds)
    };
    let mut rows = Vec::new();
    let mut row = |name: &str, sample: &dyn Fn(usize) -> Result<f64>| {
        home.settle()?;
        (0..samples).map(sample).collect::<Result<_>>().map(|times| rows.push((name.to_owned(), times)))
    };
    // The oldest bundles, whose files the system is least likely to have cached. The two rows take turns.
    let unused = |turn: usize| 1 + turn % bundles;
    row("`diff --edits`, in a bundle that has lain unused", &|sample| {
        time(&format!("diff {} --edits", unused(2 * sample)))
    })?;
    row("For scale: `git status` alone, in such a bundle", &|sample| git_status(home, unused(2 * sample + 1)))?;
    for line in LINES {
        row(&format!("`{line}`"), &|_| time(line))?;
    }
    let edited = home.checkout(1)?.join("src/0/0.txt");
    row("`diff 1 --edits`, with an edit", &|sample| {
        std::fs::write(&edited, sample.to_string())?;
        time("diff 1 --edits")
    })?;
    row("`status`, just after a run", &|_| time("run 1").and(time("status")))?;
    row("`tasks`, on a new PR", &|sample| time(&format!("tasks {}", bundles + 1 + sample)))?;
    for (name, line, shown) in [
        ("The console, until it lists a bundle", "console", "#1 "),
        ("`console 1`, until it lists tasks", "console 1", "empty"),
    ] {
        row(name, &|_| {
            let (started, mut console) =
                (Instant::now(), Console::start(&home.command(&line.split(' ').collect::<Vec<_>>()))?);
            console.until(|screen| screen.contains(shown)).map(|_| started.elapsed().as_secs_f64())
        })?;
    }
    time("refresh 1 --cache shared")?;
    row("`refresh 1`", &|_| time("refresh 1"))?;
    row("`refresh 1`, with an edit to save", &|sample| {
        std::fs::write(&edited, sample.to_string())?;
        time("refresh 1")
    })?;
    row("`refresh 1` after a push, with its container", &|sample| {
        time("run 1").and(remote.push_to(1, sample)).and(home.settle())?;
        time("refresh 1")
    })?;
    row("`refresh 1 --cache fresh`, which writes a new checkout", &|_| time("refresh 1 --cache fresh"))?;
    row("`diff 1 --edits`, first in such a checkout", &|_| {
        time("refresh 1 --cache fresh").and(home.settle())?;
        std::thread::sleep(Duration::from_secs(2));
        time("diff 1 --edits")
    })?;
    time("refresh 1 --cache shared")?;
    // With this container there, none of the next is the last, whose network goes too.
    time("run 1")?;
    row("`clean` of one PR, with its container", &|sample| {
        time(&format!("run {}", 2 + sample)).and(home.settle())?;
        time(&format!("clean {}", 2 + sample))
    })?;
    row("`refresh 1`, while a checkout is being deleted", &|sample| {
        time(&format!("run {}", 2 + sample)).and(time("refresh 1")).and(home.settle())?;
        time(&format!("clean {}", 2 + sample)).and(time("refresh 1"))
    })?;
    let all = clean_all(home, bundles)?;
    row("`clean` of the last PR, with its container and the network", &|_| {
        time("run 1").and(home.settle())?;
        time("clean 1")
    })?;
    rows.extend(all);
    Ok(rows)
}
