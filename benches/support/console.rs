//! jverify's console on a pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::process::{Child, Command};
use std::time::Instant;

use rustix::{pty, termios};

use super::Result;

const SIZE: (u16, u16) = (50, 200);

pub struct Console {
    pub jverify: Child,
    terminal: File,
    screen: vt100::Parser,
}

impl Console {
    pub fn start(jverify: &Command) -> Result<Self> {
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

    pub fn until(&mut self, shows: impl Fn(&str) -> bool) -> Result<String> {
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
    pub fn press(&mut self, key: &str, shows: impl Fn(&str) -> bool) -> Result<f64> {
        let started = Instant::now();
        self.terminal.write_all(key.as_bytes())?;
        self.until(shows).map(|_| started.elapsed().as_secs_f64())
    }

    /// The kernel counts in hundredths of a second.
    pub fn processor_seconds(&self) -> Result<f64> {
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
