//! Each thing that can be wrong is one clear message, with the next step and the promised exit code.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;

use crate::confinement::user::OrdinaryUser;
use crate::running::world_with;
use crate::support::{BUSYBOX, Outcome, World};

const ANY_TASK: &str = "task = [{ name = 'lint', run = 'echo ran' }]";

#[track_caller]
pub fn is_one_message(outcome: Outcome, code: i32) -> Outcome {
    let outcome = outcome.exits(code).prints("").never_says("panicked");
    let count = |start| outcome.stderr.lines().filter(|line| line.starts_with(start)).count();
    assert_eq!((count("error: "), count("hint: ")), (1, 1), "{}", outcome.stderr);
    outcome
}

#[test]
fn a_bad_recipe_points_at_its_line() {
    let world = world_with(ANY_TASK);
    for (fourth_line, words) in [
        ("tiemout = '1m'", "`timeout`"),
        ("needs = ['lnit']", "`lint`"),
        ("cwd = '../outside'", ".."),
        ("timeout = 'soon'", "soon"),
        ("paths = 'src/**'", "src/**"),
        ("description = 'unclosed", "unclosed"),
    ] {
        let recipe = format!(
            "[[task]]\nname = 'unit'\nrun = 'true'\n{fourth_line}\n[[task]]\nname = 'lint'\nrun = 'true'\n\
             [container]\nimage = '{BUSYBOX}'\n"
        );
        world.pull(7).file("jackin.tasks.toml", &recipe).push();
        is_one_message(world.jverify("run 7"), 2).says("jackin.tasks.toml:4:").says(fourth_line).says(words);
    }
    assert!(world.labelled("container").is_empty());
}

#[test]
fn bad_settings_point_at_their_line() {
    let world = world_with(ANY_TASK);
    world.settings("cache = 'fresh'\nnetwrok = 'none'\n");
    is_one_message(world.jverify("run 7"), 2).says("settings.toml:3:").says("3 | netwrok").says("`network`");
}

#[test]
fn with_no_recipe_a_run_says_how_to_give_one_and_a_shell_still_opens() {
    let world = World::without_recipe();
    world.pull(7).file("new", "hello\n").push();
    for line in ["run 7", "build 7", "tasks 7"] {
        is_one_message(world.jverify(line), 2).says("jackin.tasks.toml").says("--recipe");
    }
    is_one_message(world.jverify("run 7 --recipe absent.toml"), 2).says("absent.toml");
    world.jverify(&format!("shell 7 --image {BUSYBOX} -- cat new")).exits(0).prints("hello\n");
}

#[test]
fn an_unknown_pull_request_gives_no_verdict_and_leaves_no_bundle() {
    let world = world_with(ANY_TASK);
    for line in ["run 999", "shell 999", "tasks 999", "refresh 999"] {
        is_one_message(world.jverify(line), 3).says("999");
    }
    assert_eq!(world.jverify("run 999 --json").exits(3).json()["verdict"], "none");
    world.jverify("status").exits(0).says("No bundles");
}

#[test]
fn an_unknown_task_is_answered_with_the_nearest_one() {
    let world = world_with(ANY_TASK);
    is_one_message(world.jverify("run 7 lnit"), 2).says("`lnit`").says("lint");
}

#[test]
fn outside_a_clone_it_asks_for_a_repository() {
    let world = world_with(ANY_TASK);
    is_one_message(Outcome::of(world.command(&["run", "7"]).current_dir(world.path("user"))), 2).says("-R");
}

#[test]
fn with_no_engine_there_is_no_verdict_but_tasks_are_still_listed() {
    let world = world_with(ANY_TASK);
    let endpoint = format!("unix://{}", world.path("absent.sock").display());
    let without_engine = |command| Outcome::of(world.command(&[command, "7"]).env("DOCKER_HOST", &endpoint));
    for command in ["run", "shell"] {
        is_one_message(without_engine(command), 3).says(&endpoint).says("start Docker");
    }
    without_engine("tasks").exits(0).says("lint");
}

#[test]
fn a_socket_that_is_closed_to_the_user_is_told_from_a_missing_engine() {
    let world = world_with(ANY_TASK);
    let socket = world.path("closed.sock");
    let _listener = UnixListener::bind(&socket).unwrap();
    std::fs::set_permissions(&socket, std::fs::Permissions::from_mode(0o000)).unwrap();

    let endpoint = format!("unix://{}", socket.display());
    let refused = Outcome::of(OrdinaryUser::of(&world).jverify("run 7").env("DOCKER_HOST", &endpoint));
    is_one_message(refused, 3).says("no permission").says(&endpoint).says("group");
}
