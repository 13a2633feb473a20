//! `--merge` and `--at base`.

use crate::running::world_with;
use crate::support::{eventually, free_port, get};

#[test]
fn the_merge_result_can_fail_where_the_head_passes() {
    let world = world_with("task = [{ name = 'test', run = 'test ! -e ours -o ! -e theirs' }]");
    let (head, tip) = (world.pull(7).file("ours", "1").push(), world.main().file("theirs", "2").push());
    world.jverify("run 7").exits(0);
    let named = format!("for {} merged into main at {}", &head[..9], &tip[..9]);
    world.jverify("run 7 --merge").exits(1).says(&named);
    let report = world.jverify("run 7 --merge --compare --json").exits(1).json();
    assert_eq!([&report["head"], &report["merged_with"], &report["tasks"][0]["comparison"]], [&head, &tip, "new"]);

    world.settings(&format!("[repo.'{}']\nmerge = true", world.path("origin.git").display()));
    world.jverify("run 7").exits(1);
    world.jverify("run 7 --at head").exits(0);
    world.main().script("rm theirs").push();
    world.jverify("run 7").exits(0);

    world.main().file("ours", "3").push();
    world.jverify("run 7").exits(3).says("conflicts with main").says("  ours");
}

#[test]
fn a_forks_merge_and_base_get_no_grant() {
    let mut world = world_with("task = [{ name = 'show', run = 'echo ${#KEY}' }]");
    world.variables.push(("KEY", "12345678".into()));
    world.settings(&format!("[repo.'{}']\nenv = ['KEY']", world.path("origin.git").display()));
    world.fork(8).file("other", "").push();
    for side in ["merge", "base"] {
        world.jverify(&format!("run 7 show --at {side}")).exits(0).prints("8\n");
        world.jverify(&format!("run 8 show --at {side}")).exits(0).prints("0\n");
    }
}

#[test]
fn a_task_a_shell_and_a_server_run_on_the_base_beside_the_head() {
    let port = free_port();
    let serve = format!("serve = {{ ready = 'http://localhost:{port}/', route_from.dir = 'docs' }}");
    let world = world_with(&format!(
        "task = [{{ name = 'show', run = 'cat docs/a.html' }}, {{ name = 'docs', run = 'httpd -f -p {port} -h docs', {serve} }}]"
    ));
    world.main().file("docs/a.html", "before\n").file("docs/index.html", "").push();
    world.pull(7).file("docs/a.html", "after\n").push();
    world.jverify("run 7 show --at base").exits(0).prints("before\n");
    world.jverify("run 7 show").exits(0).prints("after\n");
    world.jverify("shell 7 --at base -- cat docs/a.html").exits(0).prints("before\n");

    let mut server = world.start("run 7 docs --at base --no-open");
    eventually("it names the page", || server.so_far().stderr.contains(&format!("localhost:{port}/a.html")));
    assert_eq!(get(port, "/a.html"), b"before\n");
    server.signal(rustix::process::Signal::INT).finish();
}
