//! How the bot takes a steady stream of deliveries, and its memory when there is none.

#[path = "../tests/engine/support/http.rs"]
#[expect(dead_code, reason = "the tests read more of a request")]
mod http;
mod support;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;
use support::figures::{milliseconds, print_table};
use support::process::succeed;
use support::{Result, machine};

const SECRET: &str = "hush";

/// Sends the bot signed deliveries at a fixed rate, whether or not earlier ones have been answered
#[derive(clap::Parser)]
struct Options {
    /// Deliveries a second
    #[arg(long, default_value = "200")]
    rate: u32,
    #[arg(long, default_value = "30")]
    seconds: u32,
}

fn main() -> ExitCode {
    support::main(benchmark)
}

struct Service(Child);

impl Drop for Service {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

/// A comment in a payload of GitHub's usual size. One in ten mentions the bot, which then asks about its author.
fn deliver(port: u16, number: u32) -> u16 {
    let text = if number.is_multiple_of(10) { "@shop-bot review" } else { "Looks right to me." };
    let body = json!({
        "action": "created", "installation": { "id": 1 }, "sender": { "login": "eve" },
        "repository": { "id": 1, "full_name": "acme/shop", "clone_url": "", "rest": "x".repeat(12_000) },
        "issue": { "number": 7, "pull_request": {} }, "comment": { "id": number, "body": text },
    })
    .to_string();
    let tag = ring::hmac::sign(&ring::hmac::Key::new(ring::hmac::HMAC_SHA256, SECRET.as_bytes()), body.as_bytes());
    let signature = format!("x-hub-signature-256: sha256={}\r\n", hex::encode(tag));
    http::post(
        port,
        "/webhook",
        &format!("x-github-event: issue_comment\r\nx-github-delivery: {number}\r\n{signature}"),
        &body,
    )
}

fn benchmark(Options { rate, seconds }: Options) -> Result<()> {
    let home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let key = home.path().join("app.pem");
    succeed(Command::new("openssl").args(["genrsa", "-out"]).arg(&key))?;
    let github = http::serve(|request| {
        let about = json!({ "slug": "shop-bot", "token": "ghs_1", "permission": "read" });
        let body = if request.url.path().ends_with("deliveries") { json!([]) } else { about };
        Some((if request.method == "POST" { 201 } else { 200 }, String::new(), body.to_string().into()))
    });
    let mut command = Command::new(env!("CARGO_BIN_EXE_jverify"));
    command.args(["bot", "serve", "--listen", "127.0.0.1:0"]).stderr(Stdio::piped()).env_remove("JVERIFY_MODEL");
    command.envs([("JVERIFY_APP_ID", "1"), ("JVERIFY_WEBHOOK_SECRET", SECRET), ("GITHUB_API_URL", &github)]);
    let mut service = Service(command.env("JVERIFY_HOME", home.path()).env("JVERIFY_APP_KEY_FILE", key).spawn()?);
    let mut log = BufReader::new(service.0.stderr.take().ok_or("no pipe from jverify")?).lines();
    let greeting = log.next().ok_or("the bot said nothing")??;
    let port = greeting.rsplit(':').next().and_then(|rest| rest.split('/').next()?.parse().ok()).ok_or(greeting)?;
    std::thread::spawn(move || log.count());
    let status = format!("/proc/{}/status", service.0.id());
    let memory = |field| machine::megabytes(machine::kibibytes(&status, field).map(|size| size * 1024));
    let at_first = memory("VmRSS");

    let started = Instant::now();
    let senders = (0..rate * seconds).map(|number| {
        // Timed from when it was due, so that a stall counts against every delivery behind it.
        let due = started + Duration::from_secs(1) * number / rate;
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
        std::thread::spawn(move || (deliver(port, number) == 202).then(|| due.elapsed().as_secs_f64()))
    });
    let mut times: Vec<_> = senders.collect::<Vec<_>>().into_iter().filter_map(|sender| sender.join().ok()?).collect();
    times.sort_by(f64::total_cmp);
    std::thread::sleep(Duration::from_secs(2));
    let (afterwards, peak) = (memory("VmRSS"), memory("VmHWM"));

    drop(service);
    let store = rusqlite::Connection::open(home.path().join("bot/jobs.sqlite"))?;
    let (stored, unread): (u32, u32) =
        store.query_row("SELECT count(*), count(body) FROM deliveries", [], |row| row.try_into())?;
    let at = |percent: usize| milliseconds(times.get((times.len() * percent).div_ceil(100).saturating_sub(1)).copied());
    let counts = [rate * seconds, times.len() as u32, stored, unread].map(|count| count.to_string());
    let headings = ["Sent", "Answered", "Stored after `kill -9`", "Still unread", "Median", "99%", "Worst"];
    print_table(&headings, &[counts.into_iter().chain([50, 99, 100].map(at)).collect()]);
    println!("Resident memory: {at_first} idle at first, {peak} at most, {afterwards} idle afterwards.\n");
    println!("{}", machine::describe(home.path()));
    Ok(())
}
