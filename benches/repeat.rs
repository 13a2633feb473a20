//! What jverify adds to a command on a pull request that it already has: time and memory.

mod support;

use std::process::{Command, ExitCode};

use support::figures::{Samples, milliseconds, print_table, ratio};
use support::generated::Generated;
use support::home::{Background, Home};
use support::peers::{self, Act, Toast};
use support::process::{docker, succeed};
use support::scratch::Scratch;
use support::{Result, machine};

const FLOOD_BYTES: u64 = 1_000_000_000;

/// Times a repeat run of an empty task beside its peers, and measures memory under a flood of output
#[derive(clap::Parser)]
struct Options {
    /// Samples of each command
    #[arg(long, default_value = "30")]
    samples: std::num::NonZeroUsize,
    /// A local image with sh, su, yes and head
    #[arg(long, default_value = support::DEFAULT_IMAGE)]
    image: String,
}

fn main() -> ExitCode {
    support::main(benchmark)
}

fn benchmark(Options { samples, image }: Options) -> Result<()> {
    let scratch = Scratch::new(&image)?;
    let remote = Generated::new(&scratch, 100, &[(jverify::recipe::FILE_NAME, &recipe(&image))], 1)?;
    let home = Home::new(&scratch, &remote.address(), Background::On)?;
    home.time(&["run", "1", "empty"])?;
    home.settle()?;

    let mut commands = vec![
        (
            "`docker exec … true`".to_owned(),
            docker(["exec", home.containers()?.first().ok_or("no container runs")?, "true"]),
        ),
        ("`jverify run`".to_owned(), home.command(&["run", "1", "empty"])),
        ("`jverify tasks`".to_owned(), home.command(&["tasks", "1"])),
    ];
    let mut missing = Vec::new();
    match peers::version("toast") {
        Some(version) => commands.push((version, Toast::new(&scratch, &image, "true")?.command(&remote.folder)?)),
        None => missing.push("toast"),
    }
    let act = Act::new(&scratch, &image, "true")?;
    match peers::version("act") {
        Some(version) => {
            let mut command = act.command(&remote.folder);
            command.arg("--reuse");
            commands.push((format!("{version}, `--reuse --bind`"), command));
        }
        None => missing.push("act"),
    }

    let times = interleave(&mut commands, samples.get())?;
    let row = |((name, _), own): (&(String, Command), &Samples)| {
        vec![name.clone(), milliseconds(own.median()), milliseconds(own.highest()), ratio(own.over(&times[0]))]
    };
    let rows: Vec<_> = commands.iter().zip(&times).map(row).collect();
    println!("An empty task on a pull request that has run before, with a local remote; {samples} samples each.\n");
    print_table(&["Command", "Median", "Worst", "Median over `docker exec`"], &rows);
    missing.iter().for_each(|peer| println!("{peer} was not measured: it is not on PATH."));

    remote.add_fork(2)?;
    print_table(&["A trusted PR, and a fenced one", "Median", "Worst"], &fence(&home, samples.get())?);

    let peak = machine::megabytes(home.flood(&["run", "1", "flood"], FLOOD_BYTES)?.peak_bytes);
    println!("jverify's peak resident memory while a task prints 1 GB: {peak}.\n");
    println!("{}", machine::describe(scratch.root()));
    Ok(())
}

/// Runs in a container that is there, and in a new one, which a change of `--network` and back brings about.
fn fence(home: &Home, samples: usize) -> Result<Vec<Vec<String>>> {
    let mut rows = Vec::new();
    for (pull, kind) in [("1", "open"), ("2", "fenced")] {
        let run = |network| home.time(&["run", pull, "empty", "--network", network]);
        let started =
            (0..samples.min(10)).map(|_| run("none").and_then(|_| run("default"))).collect::<Result<Samples>>()?;
        let repeated = (0..samples).map(|_| run("default")).collect::<Result<Samples>>()?;
        for (name, times) in [("A new container", started), ("A repeat run", repeated)] {
            rows.push(vec![format!("{name}, {kind}"), milliseconds(times.median()), milliseconds(times.highest())]);
        }
    }
    Ok(rows)
}

fn recipe(image: &str) -> String {
    let flood =
        format!("yes a line of output, about as long as those that a build tool prints | head -c {FLOOD_BYTES}");
    toml::toml! {
        version = 1
        container = { image = image }
        task = [{ name = "empty", run = "true" }, { name = "flood", run = flood }]
    }
    .to_string()
}

/// Takes the samples in rounds, each in a new order, so that neither drift nor a neighbour favours one command.
fn interleave(commands: &mut [(String, Command)], rounds: usize) -> Result<Vec<Samples>> {
    for (_, command) in commands.iter_mut() {
        succeed(command)?;
    }
    let mut times = vec![Samples::default(); commands.len()];
    let mut order: Vec<_> = (0..commands.len()).collect();
    let mut random = fastrand::Rng::with_seed(480);
    for _ in 0..rounds {
        random.shuffle(&mut order);
        for &index in &order {
            times[index].push(succeed(&mut commands[index].1)?.seconds);
        }
    }
    Ok(times)
}
