//! A jverify that is serving, with a browser that only notes what it is asked to open.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;

use rustix::process::Signal;

use super::{Outcome, Running, World, eventually, write};

pub struct Serving {
    pub running: Running,
    /// All of its narration up to the time that it was ready.
    pub said: String,
    /// The relay's, on the host.
    pub port: u16,
    opened: PathBuf,
}

impl World {
    /// Waits until jverify says that it serves.
    #[track_caller]
    pub fn serve(&self, line: &str) -> Serving {
        let opened = self.path(&format!("opened-{}", line.replace(' ', "-")));
        let browser = opened.with_extension("sh");
        write(&browser, &format!("#!/bin/sh\necho \"$1\" >>'{}'", opened.display()));
        let mut running = Running::start(self.command(&line.split(' ').collect::<Vec<_>>()).env("BROWSER", browser));
        eventually("it serves", || {
            let Outcome { code, stdout, stderr } = running.so_far();
            assert_eq!(code, None, "{stdout}\n{stderr}");
            stderr.contains("serving until") || stderr.contains("leads to port")
        });
        let said = running.so_far().stderr;
        let last_url = said.rsplit("http://localhost:").next().unwrap();
        Serving { port: last_url[..last_url.find('/').unwrap()].parse().unwrap(), running, said, opened }
    }
}

impl Serving {
    /// Waits until the browser has been given just these routes, in any order.
    #[track_caller]
    pub fn opens(&self, routes: &[&str]) {
        let opened =
            || std::fs::read_to_string(&self.opened).unwrap_or_default().lines().map(String::from).collect::<Vec<_>>();
        eventually("the pages open", || opened().len() >= routes.len());
        let (mut opened, mut expected) = (opened(), routes.iter().map(|route| self.url(route)).collect::<Vec<_>>());
        opened.sort();
        expected.sort();
        assert_eq!(opened, expected, "{}", self.said);
    }

    /// A line of the list of pages.
    #[track_caller]
    pub fn lists(&self, change: &str, rest: &str) {
        let line = format!("  {change:<8} {}\n", self.url(rest));
        assert!(self.said.contains(&line), "no {line:?} in\n{}", self.said);
    }

    pub fn url(&self, route: &str) -> String {
        format!("http://localhost:{}{route}", self.port)
    }

    pub fn quit(self) -> Outcome {
        self.running.signal(Signal::INT).finish()
    }
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub fn is_listening(port: u16) -> bool {
    TcpStream::connect(("localhost", port)).is_ok()
}

/// The body of a page that must be a 200, read until the server closes.
#[track_caller]
pub fn get(port: u16, route: &str) -> Vec<u8> {
    let mut connection = TcpStream::connect(("localhost", port)).unwrap();
    connection.set_read_timeout(Some(std::time::Duration::from_secs(90))).unwrap();
    connection.write_all(format!("GET {route} HTTP/1.0\r\nHost: localhost:{port}\r\n\r\n").as_bytes()).unwrap();
    let mut answer = Vec::new();
    connection.read_to_end(&mut answer).unwrap();
    assert_eq!(answer.get(9..12), Some(&b"200"[..]), "{route}: {}", String::from_utf8_lossy(&answer));
    answer.split_off(answer.windows(4).position(|gap| gap == b"\r\n\r\n").unwrap() + 4)
}
