//! The tables.

use std::collections::BTreeMap;

use crate::options::Peer;
use crate::subject::Sample;
use crate::support::figures::{Samples, print_table, ratio, seconds};

/// All that was measured on one pull request.
pub struct Row {
    pub pull: u64,
    pub jverify: Sample,
    pub own_share: f64,
    pub peers: BTreeMap<Peer, Sample>,
}

impl Row {
    /// The peers whose verdict is not that of jverify with a warm base.
    pub fn dissenters(&self) -> impl Iterator<Item = Peer> {
        self.peers.iter().filter(|(_, sample)| sample.passed != self.jverify.passed).map(|(peer, _)| *peer)
    }

    fn time(&self, peer: Peer) -> Option<f64> {
        self.peers.get(&peer).map(|sample| sample.seconds)
    }

    fn speed_up(&self) -> Option<f64> {
        let cold = self.peers.iter().filter(|(peer, _)| peer.is_cold()).map(|(_, sample)| sample.seconds);
        Some(cold.reduce(f64::min)? / self.jverify.seconds)
    }
}

pub fn print_pulls(rows: &[Row], peers: &[Peer]) {
    let times = |row: &Row| -> Vec<Option<f64>> {
        [Some(row.jverify.seconds), Some(row.own_share)]
            .into_iter()
            .chain(peers.iter().map(|it| row.time(*it)))
            .collect()
    };
    let line = |name: String, times: Vec<Option<f64>>, speed_up| -> Vec<String> {
        [name].into_iter().chain(times.into_iter().map(seconds)).chain([ratio(speed_up)]).collect()
    };
    let name = |row: &Row| format!("{}{}", row.pull, if row.jverify.passed { "" } else { " (failed)" });
    let mut lines: Vec<_> = rows.iter().map(|row| line(name(row), times(row), row.speed_up())).collect();

    let column = |index: usize| rows.iter().filter_map(|row| times(row)[index]).collect();
    let columns: Vec<Samples> = (0..peers.len() + 2).map(column).collect();
    let speed_ups: Samples = rows.iter().filter_map(Row::speed_up).collect();
    lines.push(line("**Median**".into(), columns.iter().map(Samples::median).collect(), speed_ups.median()));
    lines.push(line("**Worst**".into(), columns.iter().map(Samples::highest).collect(), speed_ups.lowest()));

    let headings = ["PR", "jverify", "its own share"].into_iter().chain(peers.iter().map(|peer| peer.title()));
    print_table(&headings.chain(["Speed-up"]).collect::<Vec<_>>(), &lines);
    println!("The speed-up is the time of that PR's fastest cold peer over jverify's. A dash was not measured.\n");
}

pub fn print_verdicts(rows: &[Row]) {
    let verdict = |passed| if passed { "passed" } else { "failed" };
    for row in rows {
        let (own, other) = (verdict(row.jverify.passed), verdict(!row.jverify.passed));
        for peer in row.dissenters() {
            println!("**PR {} {own} under jverify with a warm base, but {other} under {}.**\n", row.pull, peer.title());
        }
    }
    if rows.iter().all(|row| row.dissenters().next().is_none()) {
        println!("On each PR, all that were measured gave the same verdict.\n");
    }
}

pub fn print_first(pull: u64, jverify: &Samples, docker: &Samples) {
    let line = |name: &str, times: &Samples| {
        vec![name.to_owned(), seconds(times.median()), seconds(times.highest()), ratio(times.over(docker))]
    };
    let headings = [&format!("The very first PR ({pull}), with nothing on disk"), "Median", "Worst", "Ratio"];
    print_table(&headings, &[line("jverify", jverify), line(Peer::Docker.title(), docker)]);
}
