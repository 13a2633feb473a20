//! A server's life: readiness, failure, quitting, and what other commands may do meanwhile.

use rustix::process::Signal;

use crate::running::world_with;
use crate::support::{BUSYBOX, World, docker, eventually, free_port, get, is_listening, recipe};
use crate::terminal::tmux::Tmux;

/// Serves the folder `docs` as it is. The server has a child in its process group, and one that left it.
pub fn site(image: &str, port: u16) -> World {
    let server = if image == BUSYBOX { "httpd -f -p" } else { "python3 -m http.server" };
    let tasks = format!(
        "[[task]]\nname = 'docs'\ncwd = 'docs'\nrun = 'sleep 601 & setsid sleep 602 & {server} {port}'
        serve = {{ ready = 'http://localhost:{port}/', route_from.dir = 'docs' }}
        [[task]]\nname = 'bad'\nrun = 'false'\npaths = []"
    );
    let world = World::new(&recipe(image, &tasks));
    world.main().file("docs/index.html", "home").push();
    world
}

/// The command lines in the world's one container.
pub fn processes(world: &World) -> String {
    let list = r"for process in /proc/[0-9]*; do tr '\0' ' ' <$process/cmdline; echo; done 2>/dev/null";
    docker(&["exec", &world.labelled("container")[0], "sh", "-c", list])
}

fn has_server(world: &World) -> bool {
    let processes = processes(world);
    ["httpd", "sleep 601", "sleep 602", "nc -l", "jverify-relay"].iter().any(|name| processes.contains(name))
}

#[test]
fn quitting_ends_every_process_and_the_port_and_gives_the_other_tasks_code() {
    let world = site(BUSYBOX, free_port());
    world.pull(1).push();
    for (line, code, verdict) in [("run 1 docs --json", 0, "none"), ("run 1 docs bad --json", 1, "failed")] {
        let serving = world.serve(line);
        let (port, url) = (serving.port, serving.url("/"));
        assert!(has_server(&world));
        let report = serving.quit().exits(code).json();
        assert_eq!((&report["verdict"], &report["servers"][0]["url"]), (&verdict.into(), &url.into()));
        assert!(!is_listening(port) && !has_server(&world), "{}", processes(&world));
    }
}

#[test]
fn at_a_terminal_a_relevant_server_starts_unasked_and_ctrl_c_quits_it() {
    let world = site(BUSYBOX, 3000);
    world.pull(1).file("docs/new.html", "").push();
    world.jverify("run 1").exits(5).says("no terminal");
    let tmux = Tmux::start(&world, 100, 30);
    tmux.enter("jverify run 1").until("/new.html").until("serving until").press("C-c");
    eventually("the prompt is back", || tmux.screen().trim_end().ends_with("host>"));
    tmux.enter("echo code $?").until("code 0");
    assert!(!has_server(&world));
}

#[test]
fn other_runs_go_on_beside_a_server_and_clean_or_refresh_ends_it() {
    let world = site(BUSYBOX, free_port());
    world.pull(1).push();
    let serving = world.serve("run 1 docs");
    world.jverify("run 1 bad").exits(1);
    world.jverify("run 1 docs").exits(4).says("already listens on port");
    assert_eq!(get(serving.port, "/"), b"home");

    world.pull(1).file("docs/index.html", "moved").push();
    world.jverify("run 1 bad").exits(4).says("has a server attached");
    world.jverify("refresh 1").exits(0);
    serving.running.finish().exits(0).says("ended with its container");

    let serving = world.serve("run 1 docs");
    assert_eq!(get(serving.port, "/"), b"moved");
    world.jverify("clean").exits(0);
    serving.running.finish().exits(0);
    assert!(!is_listening(serving.port) && world.labelled("container").is_empty());
}

#[test]
fn the_next_run_ends_a_server_whose_jverify_was_killed() {
    let world = site(BUSYBOX, 3000);
    world.pull(1).push();
    world.serve("run 1 docs").running.signal(Signal::KILL).finish();
    world.jverify("run 1 bad").exits(1);
    assert!(!has_server(&world), "{}", processes(&world));
}

#[test]
fn a_server_that_exits_fails_at_once_with_its_last_output() {
    let world = world_with(
        "task = [{ name = 'docs', run = 'echo no theme >&2; exit 9', serve.ready = 'http://localhost:3000' }]",
    );
    world.jverify("run 7 docs").exits(1).says("exited with code 9 before it answered; it last said: no theme");
}

#[test]
fn an_open_port_is_no_answer_and_a_silent_server_fails_at_its_timeout() {
    let task =
        "{ name = 'docs', run = 'sleep 601 | nc -l -p 3000', timeout = '1s', serve.ready = 'http://localhost:3000' }";
    let world = world_with(&format!("task = [{task}]"));
    world.jverify("run 7 docs").exits(1).says("no answer on port 3000 within 1s");
    assert!(!has_server(&world), "{}", processes(&world));
}

#[test]
fn ctrl_c_before_a_server_is_ready_is_an_interruption() {
    let world =
        world_with("task = [{ name = 'docs', run = 'echo slow; sleep 601', serve.ready = 'http://localhost:3000' }]");
    world.start("run 7 docs").until("slow").signal(Signal::INT).finish().exits(130);
    assert!(!has_server(&world));
}

#[test]
fn a_failed_build_keeps_the_server_from_starting_and_a_redirect_is_an_answer() {
    let world = world_with(
        "task = [{ name = 'build', run = 'test -e src/new.c', build = true },
                 { name = 'docs', run = 'httpd -f -p 3000', needs = ['build'], serve.ready = 'http://localhost:3000/src' }]",
    );
    world.serve("run 7 docs").quit().exits(0);
    world.pull(8).push();
    world.jverify("run 8 docs").exits(1).says("the build is incomplete").never_says("http://");
}
