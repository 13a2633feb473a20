//! The console on a pseudo-terminal: its first frame, a key under a flood of output, its memory, and idling.

mod support;

use std::net::TcpListener;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use support::console::Console;
use support::figures::{Samples, milliseconds, print_table};
use support::generated::Generated;
use support::home::{Background, Home};
use support::scratch::Scratch;
use support::{Result, machine};

const INSTANCES: usize = 200;
const IDLE: Duration = Duration::from_secs(10);

/// Prints lines of 100 bytes at 50 MB/s, if it is let, for ten seconds.
const FLOOD: &str = r#"
import os, time, tty
tty.setraw(1)
block, sent, start = (b"\x1b[32m" + b"x" * 89 + b"\x1b[0m\r\n") * 5000, 0, time.time()
while time.time() - start < 10:
    sent += os.write(1, block)
    time.sleep(max(0, start + sent / 50e6 - time.time()))
print(f"total: {sent // 100} lines at {sent / 1e6 / (time.time() - start):.0f} MB/s")
"#;

/// Times the console, on Linux
#[derive(clap::Parser)]
struct Options {
    /// A local image with python3
    #[arg(long, default_value = support::DEFAULT_IMAGE)]
    image: String,
}

fn main() -> ExitCode {
    support::main(benchmark)
}

fn benchmark(Options { image }: Options) -> Result<()> {
    let scratch = Scratch::new(&image)?;
    let recipe = format!("container.image = '{image}'\ntask = [{{ name = 'flood', run = 'python3 flood.py' }}]");
    let remote = Generated::new(&scratch, 100, &[(jverify::recipe::FILE_NAME, &recipe), ("flood.py", FLOOD)], 1)?;
    let first_frames = first_frames(&scratch)?;

    let home = Home::new(&scratch, &remote.address(), Background::Off)?;
    let mut console = Console::start(&home.command(&["console", "1"]))?;
    console.until(|screen| screen.contains("flood · "))?;
    console.press("\r", |screen| screen.contains("xxxx"))?;
    let (mut keys, started) = (Samples::default(), Instant::now());
    while started.elapsed() < Duration::from_secs(8) {
        keys.push(console.press("?", |screen| screen.contains("follow the newest"))?);
        keys.push(console.press("?", |screen| !screen.contains("follow the newest"))?);
        std::thread::sleep(Duration::from_millis(fastrand::u64(20..60)));
    }
    let screen = console.until(|screen| screen.contains("1 passed"))?;
    let total =
        screen.split("total: ").nth(1).and_then(|rest| rest.split("  ").next()).ok_or("the flood has no total")?;
    let peak = machine::kibibytes(&format!("/proc/{}/status", console.jverify.id()), "VmHWM").unwrap_or_default();
    let busy = console.processor_seconds()?;
    std::thread::sleep(IDLE);
    let idle = console.processor_seconds()? - busy;

    let row = |name: &str, samples: Samples| {
        vec![name.into(), milliseconds(samples.median()), milliseconds(samples.highest())]
    };
    let rows = [
        row("First frame, 200 instances, GitHub silent", first_frames),
        row("From a key to its frame, during the flood", keys),
    ];
    print_table(&["Measure", "Median", "Worst"], &rows);
    println!("The flood: {total}. Peak resident memory: {:.1} MB.", peak as f64 * 1024.0 / 1e6);
    println!("Processor time in {IDLE:?} of idling in review mode, children included: {idle:.2} s.\n");
    println!("{}", machine::describe(scratch.root()));
    Ok(())
}

fn first_frames(scratch: &Scratch) -> Result<Samples> {
    let (state, silent) = (scratch.folder("jackin-state")?, TcpListener::bind("127.0.0.1:0")?);
    let instance = |number| {
        let (name, workspace) = (format!("instance-{number}"), format!("workspace-{}", number % 20));
        serde_json::json!({ "container_base": name, "workspace_name": workspace, "role_key": "smith", "status": "running" })
    };
    fs_err::create_dir(state.join("data"))?;
    let instances: Vec<_> = (0..INSTANCES).map(instance).collect();
    fs_err::write(state.join("data/instances.json"), serde_json::json!({ "instances": instances }).to_string())?;

    let home = Home::new(scratch, "github.com/acme/shop", Background::Off)?;
    let mut command = home.command(&["console"]);
    command
        .env("JACKIN_HOME_DIR", state)
        .env("GH_TOKEN", "none")
        .env("GITHUB_API_URL", format!("http://{}", silent.local_addr()?));
    let mut samples = Samples::default();
    for _ in 0..20 {
        let started = Instant::now();
        let mut console = Console::start(&command)?;
        console.until(|screen| screen.contains("smith") && screen.contains("q quit"))?;
        samples.push(started.elapsed().as_secs_f64());
    }
    Ok(samples)
}
