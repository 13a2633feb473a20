//! The relay: how soon pages open, how fast a page with many assets loads, and how much it carries.

mod support;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ExitCode, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Instant, SystemTime};

use support::figures::{Samples, milliseconds, print_table};
use support::generated::Generated;
use support::home::{Background, Home};
use support::scratch::Scratch;
use support::{Result, machine};

const ASSETS: usize = 60;
/// As many as a browser opens to one server.
const CONNECTIONS: usize = 6;
const FLOOD_BYTES: u64 = 1_000_000_000;

/// Answers `/N` with N bytes, and prints the time at which it began to listen.
const SERVER: &str = r#"
import http.server, sys, time
class Bytes(http.server.BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = sys.argv[1], True
    def log_message(self, *_): pass
    def do_GET(self):
        left = int(self.path[1:] or 1)
        self.send_response(200)
        self.send_header("Content-Length", str(left))
        self.end_headers()
        while left:
            left -= self.wfile.write(bytes(min(left, 1 << 20)))
http.server.ThreadingHTTPServer.request_queue_size = 64
time.sleep(1)
server = http.server.ThreadingHTTPServer(("127.0.0.1", 8000), Bytes)
print(time.time(), flush=True)
server.serve_forever()
"#;

/// Times a docs server through jverify's relay
#[derive(clap::Parser)]
struct Options {
    /// Starts of each server
    #[arg(long, default_value = "5")]
    samples: std::num::NonZeroUsize,
    /// A local image with python3
    #[arg(long, default_value = support::DEFAULT_IMAGE)]
    image: String,
}

fn main() -> ExitCode {
    support::main(benchmark)
}

fn benchmark(Options { samples, image }: Options) -> Result<()> {
    let scratch = Scratch::new(&image)?;
    let recipe = format!(
        "container.image = '{image}'\ntask = [{{ name = 'docs', run = 'python3 server.py', serve.ready = 'http://localhost:8000/' }}]"
    );
    let remote = Generated::new(&scratch, 100, &[(jverify::recipe::FILE_NAME, &recipe), ("server.py", SERVER)], 1)?;
    let home = Home::new(&scratch, &remote.address(), Background::Off)?;

    let mut rows = Vec::new();
    for (protocol, title) in [("HTTP/1.1", "keep-alive"), ("HTTP/1.0", "HTTP/1.0")] {
        let (mut opening, mut loading) = (Samples::default(), Samples::default());
        for _ in 0..samples.get() {
            let server = Server::start(&home, protocol)?;
            opening.push(server.seconds_to_open);
            loading.push(load_page(server.port, protocol == "HTTP/1.1")?);
        }
        for (what, samples) in
            [("From the server's listening to its page opening", opening), ("A page with 60 assets", loading)]
        {
            rows.push(vec![
                format!("{what}, {title}"),
                milliseconds(samples.median()),
                milliseconds(samples.highest()),
            ]);
        }
    }
    print_table(&["Measure", "Median", "Worst"], &rows);

    let (server, started) = (Server::start(&home, "HTTP/1.1")?, Instant::now());
    get(&mut connect(server.port)?, FLOOD_BYTES)?;
    let rate = FLOOD_BYTES as f64 / 1e6 / started.elapsed().as_secs_f64();
    let peak = machine::kibibytes(&format!("/proc/{}/status", server.jverify.id()), "VmHWM").unwrap_or_default();
    println!(
        "1 GB in one answer: {rate:.0} MB/s, with jverify's peak resident memory at {:.1} MB.\n",
        peak as f64 * 1024.0 / 1e6
    );
    println!("{}", machine::describe(scratch.root()));
    Ok(())
}

struct Server {
    jverify: Child,
    port: u16,
    seconds_to_open: f64,
}

impl Server {
    /// jverify prints a page's line as it hands the page to the browser.
    fn start(home: &Home, protocol: &str) -> Result<Self> {
        let mut command = home.command(&["run", "1", "docs", "--json", "--no-open", "--", protocol]);
        let mut server = Self {
            jverify: command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?,
            port: 0,
            seconds_to_open: 0.0,
        };
        let mut listening_since = 0.0;
        for line in BufReader::new(server.jverify.stderr.take().ok_or("no pipe from jverify")?).lines() {
            let line = line?;
            listening_since = line.parse().unwrap_or(listening_since);
            if let Some((_, port)) = line.trim_end_matches('/').split_once(" http://localhost:") {
                server.port = port.parse()?;
                server.seconds_to_open = SystemTime::UNIX_EPOCH.elapsed()?.as_secs_f64() - listening_since;
                return Ok(server);
            }
        }
        Err("jverify opened no page".into())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = rustix::process::kill_process(
            rustix::process::Pid::from_child(&self.jverify),
            rustix::process::Signal::INT,
        );
        let _ = self.jverify.wait();
    }
}

/// The page, and then its assets of 20 kB each, as a browser would ask for them.
fn load_page(port: u16, keeps_alive: bool) -> Result<f64> {
    let (started, asked) = (Instant::now(), AtomicUsize::new(0));
    get(&mut connect(port)?, 50_000)?;
    let assets = || {
        let mut kept = None;
        while asked.fetch_add(1, Ordering::Relaxed) < ASSETS {
            let mut connection = kept.take().map_or_else(|| connect(port), Ok)?;
            get(&mut connection, 20_000)?;
            kept = keeps_alive.then_some(connection);
        }
        Ok::<_, std::io::Error>(())
    };
    std::thread::scope(|threads| {
        let loaders: Vec<_> = (0..CONNECTIONS).map(|_| threads.spawn(assets)).collect();
        loaders.into_iter().try_for_each(|loader| loader.join().expect("a loader does not panic"))
    })?;
    Ok(started.elapsed().as_secs_f64())
}

fn connect(port: u16) -> std::io::Result<BufReader<TcpStream>> {
    Ok(BufReader::with_capacity(1 << 20, TcpStream::connect(("localhost", port))?))
}

fn get(connection: &mut BufReader<TcpStream>, bytes: u64) -> std::io::Result<()> {
    connection.get_mut().write_all(format!("GET /{bytes} HTTP/1.1\r\nHost: localhost\r\n\r\n").as_bytes())?;
    while connection.skip_until(b'\n')? > "\r\n".len() {}
    match std::io::copy(&mut connection.take(bytes), &mut std::io::sink())? {
        received if received == bytes => Ok(()),
        received => Err(std::io::Error::other(format!("{received} of {bytes} bytes arrived"))),
    }
}
