//! The console on a pseudo-terminal: its first frame, a key under a flood of output, its memory, and idling.

mod support;

use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::num::NonZeroU16;
use std::process::{Child, Command, ExitCode};
use std::time::{Duration, Instant};

use rustix::{pty, termios};
use support::figures::{Samples, milliseconds, print_table};
use support::generated::Generated;
use support::home::{Background, Home};
use support::scratch::Scratch;
use support::{Result, machine};

const SIZE: (u16, u16) = (50, 200);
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

struct Console {
    jverify: Child,
    terminal: File,
    screen: vt100::Parser,
}

impl Console {
    fn start(jverify: &Command) -> Result<Self> {
        let terminal = pty::openpt(pty::OpenptFlags::RDWR | pty::OpenptFlags::NOCTTY)?;
        pty::grantpt(&terminal).and_then(|()| pty::unlockpt(&terminal))?;
        termios::tcsetwinsize(
            &terminal,
            termios::Winsize { ws_row: SIZE.0, ws_col: SIZE.1, ws_xpixel: 0, ws_ypixel: 0 },
        )?;
        let flags = rustix::fs::OFlags::RDWR | rustix::fs::OFlags::NOCTTY;
        let other_end = rustix::fs::open(pty::ptsname(&terminal, Vec::new())?, flags, rustix::fs::Mode::empty())?;

        // This makes it the controlling terminal, in place of the one that the benchmark runs in.
        let mut command = Command::new("setsid");
        command
            .arg("--ctty")
            .arg(jverify.get_program())
            .args(jverify.get_args())
            .current_dir(jverify.get_current_dir().ok_or("no folder")?);
        command.envs(jverify.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let jverify = command.stdin(other_end.try_clone()?).stdout(other_end.try_clone()?).stderr(other_end).spawn()?;
        let (rows, columns) = (NonZeroU16::try_from(SIZE.0)?, NonZeroU16::try_from(SIZE.1)?);
        Ok(Self { jverify, terminal: terminal.into(), screen: vt100::Parser::new(rows, columns, 0) })
    }

    fn until(&mut self, shows: impl Fn(&str) -> bool) -> Result<String> {
        let mut buffer = vec![0; 64 << 10];
        loop {
            let contents = self.screen.screen().contents();
            if shows(&contents) {
                return Ok(contents);
            }
            let read = self
                .terminal
                .read(&mut buffer)
                .map_err(|error| format!("{error}, with this on the screen:\n{contents}"))?;
            self.screen.process(&buffer[..read]);
        }
    }

    /// The seconds until the screen shows the key's effect.
    fn press(&mut self, key: &str, shows: impl Fn(&str) -> bool) -> Result<f64> {
        let started = Instant::now();
        self.terminal.write_all(key.as_bytes())?;
        self.until(shows).map(|_| started.elapsed().as_secs_f64())
    }

    /// The kernel counts in hundredths of a second.
    fn processor_seconds(&self) -> Result<f64> {
        let stat = fs_err::read_to_string(format!("/proc/{}/stat", self.jverify.id()))?;
        let fields = stat.rsplit(") ").next().unwrap_or_default().split(' ');
        Ok(fields.skip(11).take(4).filter_map(|ticks| ticks.parse::<f64>().ok()).sum::<f64>() / 100.0)
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        let _ = self.terminal.write_all(b"q");
        let _ = (std::io::copy(&mut self.terminal, &mut std::io::sink()), self.jverify.wait());
    }
}
