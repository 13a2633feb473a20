//! What jverify prints, and what it keeps of a run.

use std::io::Read;
use std::process::Stdio;
use std::time::Duration;

use crate::running::world_with;
use crate::support::{BUSYBOX, Outcome, World, recipe, write};

fn run_id(outcome: Outcome) -> String {
    outcome.json()["run_id"].as_str().unwrap().into()
}

#[test]
fn binary_output_passes_through_byte_for_byte_on_its_own_stream() {
    let world = world_with("task = [{ name = 'dump', run = 'cat out.bin; cat err.bin >&2' }]");
    let mut random = fastrand::Rng::with_seed(7);
    let [out, err] = [(); 2].map(|()| std::iter::repeat_with(|| random.u8(..)).take(200_000).collect::<Vec<_>>());
    let change = world.pull(7);
    std::fs::write(world.path("author/out.bin"), &out).unwrap();
    std::fs::write(world.path("author/err.bin"), &err).unwrap();
    change.push();

    for arguments in [&["run", "7"][..], &["shell", "7", "--", "sh", "-c", "cat out.bin; cat err.bin >&2"]] {
        let output = world.command(arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(0));
        assert!(output.stdout == out, "stdout differs, with {} bytes", output.stdout.len());
        assert!(output.stderr.windows(err.len()).any(|part| part == err), "stderr differs");
    }
}

#[test]
fn a_reader_that_stalls_near_the_end_still_gets_every_byte() {
    let world = world_with("task = [{ name = 'flood', run = 'seq 1 1500000' }]");
    let expected: String = (1..=1_500_000).map(|number| format!("{number}\n")).collect();
    let mut run = world.command(&["run", "7"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut stdout = run.stdout.take().unwrap();

    // At the first stall a little more is left than jverify will buffer, and at the second much less.
    let mut received = Vec::new();
    for left in [8_700_000, 600_000] {
        let wanted = expected.len() - left - received.len();
        stdout.by_ref().take(wanted as u64).read_to_end(&mut received).unwrap();
        std::thread::sleep(Duration::from_secs(3));
    }
    stdout.read_to_end(&mut received).unwrap();

    assert_eq!((run.wait().unwrap().code(), received.len()), (Some(0), expected.len()));
    assert!(received == expected.as_bytes());
}

#[test]
fn a_reader_that_leaves_does_not_change_the_verdict() {
    let world = world_with("task = [{ name = 'flood', run = 'seq 1 200000' }]");
    let mut run = world.command(&["run", "7"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    run.stdout.take().unwrap().read_exact(&mut [0; 2]).unwrap();
    assert_eq!(run.wait().unwrap().code(), Some(0));
    world.jverify("logs 7").exits(0).says("\n200000\n");
}

#[test]
fn narration_goes_to_stderr_without_colour_and_json_has_stdout_to_itself() {
    let world =
        World::new(&recipe(BUSYBOX, "task = [{ name = 'greet', run = 'echo out-$((1+1)); echo err-$((1+1)) >&2' }]"));
    let head = world.pull(7).file("new", "").push();

    let plain = Outcome::of(world.command(&["run", "7"]).env("TERM", "xterm-256color"));
    let narration = plain.exits(0).prints("out-2\n").never_says("\x1b").never_says("\r").stderr;
    for words in ["PR 7", &head[..7], "copy", "shared", BUSYBOX, "err-2\n", "greet", "passed"] {
        assert!(narration.contains(words), "no {words:?} in\n{narration}");
    }

    let json = world.jverify("run 7 --json").exits(0);
    assert_eq!(json.json()["verdict"], "passed");
    assert!(json.stderr.contains("out-2\n") && json.stderr.contains("err-2\n"), "{}", json.stderr);
}

#[test]
fn escape_codes_in_a_file_name_or_a_commit_subject_stay_text() {
    let world = world_with("task = [{ name = 'unit', run = 'true', paths = ['src/**'] }]");
    let change = world.pull(7).file("src/in\x1b[31m.c", "").file("out\x1b[2J\rside", "");
    change.script(
        "git add .; git commit -qm 'Retitle \x1b]0;title\x07 it'; git push -qf origin HEAD:refs/pull/7/head HEAD:pr-7",
    );

    let show = |line| world.jverify(line).exits(0).never_says("\x1b").never_says("\x07").never_says("\r");
    show("run 7").says("Retitle").says("[2J");
    show("tasks 7").says("[31m");
    show("status 7").says("Retitle");
    show("logs 7").says("Retitle");
}

#[test]
fn a_record_has_the_commands_and_their_output_and_outlives_clean() {
    let world = world_with(
        "task = [
            { name = 'first', run = 'echo out-$((1+1)); echo err-$((1+2)) >&2' },
            { name = 'second', run = 'echo late-$((2+2)); false' },
        ]",
    );
    let first = run_id(world.jverify("run 7 first --json").exits(0));
    let second = run_id(world.jverify("run 7 second --json").exits(1));
    world.jverify("clean 7").exits(0);

    let record = world.jverify(&format!("logs {first}")).exits(0);
    record.says("echo out-$((1+1))").says("out-2\n").says("err-3\n").says("passed").never_says("late-4");
    world.jverify("logs 7").exits(0).says(&second).says("late-4\n").says("failed").never_says("out-2");
    world.jverify("logs 8").exits(2).says("no run record");
}

#[test]
fn records_keep_within_their_budget_by_losing_the_oldest_and_the_middle() {
    let world = world_with("task = [{ name = 'flood', run = 'seq 1 100000' }]");
    world.settings("logs = '200 KB'");
    let ids: Vec<_> = (0..6).map(|_| run_id(world.jverify("run 7 --json").exits(0).says("\n50000\n"))).collect();

    let kept: usize = ids.iter().map(|id| world.jverify(&format!("logs {id}")).stdout.len()).sum();
    assert!(kept <= 200_000, "the records take {kept} bytes");
    world.jverify(&format!("logs {}", ids[0])).exits(2);
    let newest = world.jverify(&format!("logs {}", ids[5])).exits(0);
    newest.says("\n1\n2\n").says("left out").says("\n100000\n").says("passed");
}

#[test]
fn granted_secrets_reach_the_task_and_are_masked_in_the_record() {
    let world = world_with(
        r#"[[task]]
        name = 'leak'
        run = 'echo "token: $DEPLOY_TOKEN."; echo $DEPLOY_TOKEN >&2; cat $JACKIN_CONFIG_DIR/config.toml'"#,
    );
    world.settings("env = ['DEPLOY_TOKEN']\nsecrets = true");
    write(&world.path("user/.config/jackin/config.toml"), "[env]\nAPI_KEY = 'made-up-config-secret'\n");

    let run = Outcome::of(world.command(&["run", "7"]).env("DEPLOY_TOKEN", "made-up-host-secret"));
    run.exits(0).says("token: made-up-host-secret.").says("made-up-config-secret");
    world.jverify("logs 7").exits(0).says("\ntoken: ").says("API_KEY").never_says("made-up");
}

#[test]
fn status_shows_each_bundle_and_asks_the_remote_only_when_told() {
    let world = World::new(&recipe(BUSYBOX, "task = [{ name = 'unit', run = 'false' }]"));
    let head = world.pull(7).file("new", "seven").push();
    world.pull(8).file("new", "eight").push();
    world.jverify("status").exits(0).says("No bundles");
    let id = run_id(world.jverify("run 7 --config blank --json").exits(1));
    world.inside(8, "true").exits(0);

    let checkout = world.checkout(7);
    assert!(checkout.starts_with(world.path("home")));
    assert_eq!(std::fs::read_to_string(checkout.join("new")).unwrap(), "seven");
    world.jverify("status").exits(0).says("PR 7").says("PR 8");

    let moved = world.pull(7).file("new", "moved").push();
    let status = world.jverify("status 7").exits(0).never_says("PR 8").never_says("stale");
    status.says(&head[..7]).says("blank").says("unit failed").says(&id).says("disk").says(checkout.to_str().unwrap());
    world.jverify("status 7 --remote").exits(0).says("stale").says(&moved[..7]);
    assert_eq!(world.jverify("status --json").exits(0).json()["bundles"].as_array().unwrap().len(), 2);
}

#[test]
fn a_granted_value_on_the_command_line_is_masked_in_the_record_too() {
    let mut world = crate::running::world_with("");
    world.variables.push(("TOKEN", "hush-hush".into()));
    world.settings("env = ['TOKEN']");
    world.jverify("shell 7 -- echo hush-hush").exits(0).prints("hush-hush\n");
    world.jverify("logs 7").exits(0).says("echo ***").never_says("hush");
}
