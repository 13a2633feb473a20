//! The time to the first verdict on a new pull request, for jverify and its peers, on any repository.
//!
//! All get the same image and command, and each one's time includes getting the pull request's code.

mod checkout;
mod cold;
mod limit;
mod options;
mod replay;
mod report;
mod subject;
#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeMap;
use std::process::ExitCode;

use cold::ColdPeers;
use limit::Limit;
use options::{Options, Peer};
use replay::Replay;
use report::Row;
use subject::{Sample, Subject};
use support::figures::Samples;
use support::home::{Background, Home, Run};
use support::scratch::Scratch;
use support::{Result, machine, peers};

fn main() -> ExitCode {
    support::main(benchmark)
}

fn benchmark(options: Options) -> Result<()> {
    let mut subject = Subject::new(&options)?;
    let scratch = Scratch::new(&subject.image)?;
    let replay = options.replay.then(|| Replay::of(&scratch, &mut subject)).transpose()?;
    let cold = ColdPeers::new(&scratch, &subject)?;
    let (peers, notes) = installed(options.peers());

    let rows = measure_pulls(&options, &peers, &scratch, &subject, &cold, replay.as_ref())?;
    println!("The first verdict of task `{}` on each new PR into `{}`.\n", subject.task, subject.base);
    report::print_pulls(&rows, &peers);
    report::print_verdicts(&rows);
    if options.first_samples > 0 {
        let (jverify, docker) = measure_first(&options, &scratch, &subject, &cold)?;
        report::print_first(options.pulls[0], &jverify, &docker);
    }
    notes.iter().for_each(|note| println!("{note}"));
    println!("{}", machine::describe(scratch.root()));

    if rows.iter().flat_map(Row::dissenters).any(|peer| peer == Peer::Fresh) {
        return Err("`--cache shared` and `--cache fresh` gave different verdicts".into());
    }
    Ok(())
}

/// Those of `wanted` that can run here, and a sentence on each program that they need.
fn installed(mut wanted: Vec<Peer>) -> (Vec<Peer>, Vec<String>) {
    let mut notes = Vec::new();
    wanted.retain(|peer| {
        let Some(program) = peer.runner() else { return true };
        let version = peers::version(program);
        notes.push(match &version {
            Some(version) => format!("Measured with {version}."),
            None => format!("{program} was not measured: it is not on PATH."),
        });
        version.is_some()
    });
    (wanted, notes)
}

fn measure_pulls(
    options: &Options,
    peers: &[Peer],
    scratch: &Scratch,
    subject: &Subject,
    cold: &ColdPeers,
    replay: Option<&Replay>,
) -> Result<Vec<Row>> {
    let home = Home::new(scratch, &subject.repository, Background::On)?;
    let fresh_home = Home::new(scratch, &subject.repository, Background::Off)?;
    if peers.contains(&Peer::Fresh) {
        // Fills its mirror, as `warm` does for the other.
        fresh_home.time(&[&["tasks", &options.pulls[0].to_string()], &subject.settings()[..]].concat())?;
    }
    let limit = peers.contains(&Peer::Limit).then(|| Limit::new(scratch, subject)).transpose()?;

    let mut rows = Vec::new();
    for (index, &pull) in options.pulls.iter().enumerate() {
        let base = replay.map_or(Ok(format!("refs/heads/{}", subject.base)), |replay| replay.wind_to(pull))?;
        if index == 0 || replay.is_some() {
            eprintln!("warming {base}");
            home.time(&[&["warm", subject.task.as_str()], &subject.settings()[..]].concat())?;
        }
        home.settle()?;
        let warm = run(&home, subject, pull, "shared")?;
        if !warm.output.contains("from the warm base") {
            return Err(format!("PR {pull} started cold:\n{}", warm.output).into());
        }
        eprintln!("PR {pull}: jverify: {:.2} s", warm.seconds);
        let mut row = Row { pull, jverify: sample(&warm), own_share: warm.own_share, peers: BTreeMap::new() };
        let with_runners = options.runner_prs.is_none_or(|count| index < count);
        for &peer in peers.iter().filter(|peer| with_runners || peer.runner().is_none()) {
            home.settle()?;
            let sample = match (peer, &limit) {
                (Peer::Fresh, _) => sample(&run(&fresh_home, subject, pull, "fresh")?),
                (Peer::Limit, Some(limit)) => limit.measure(&base, pull)?,
                _ => cold.measure(peer, pull)?,
            };
            eprintln!("PR {pull}: {}: {:.2} s", peer.title(), sample.seconds);
            row.peers.insert(peer, sample);
        }
        rows.push(row);
    }
    Ok(rows)
}

/// jverify with an empty home, and a clone with `docker run`, in turns.
fn measure_first(
    options: &Options,
    scratch: &Scratch,
    subject: &Subject,
    cold: &ColdPeers,
) -> Result<(Samples, Samples)> {
    let pull = options.pulls[0];
    let (mut jverify, mut docker) = (Samples::default(), Samples::default());
    for _ in 0..options.first_samples {
        eprintln!("PR {pull} as the very first");
        rustix::fs::sync();
        docker.push(cold.measure_first(pull)?.seconds);
        rustix::fs::sync();
        // Dropping the home ends the warm that this run starts.
        let home = Home::new(scratch, &subject.repository, Background::On)?;
        jverify.push(run(&home, subject, pull, "shared")?.seconds);
    }
    Ok((jverify, docker))
}

fn run(home: &Home, subject: &Subject, pull: u64, cache: &str) -> Result<Run> {
    home.run(&[&[&pull.to_string(), &subject.task, "--cache", cache], &subject.settings()[..]].concat())
}

fn sample(run: &Run) -> Sample {
    Sample { seconds: run.seconds, passed: run.passed }
}
