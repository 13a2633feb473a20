//! Services beside a sandbox.

use crate::running::world_with;
use crate::support::{BUSYBOX, POSTGRES, World, docker, eventually, recipe};

fn web(rest: &str) -> String {
    format!(
        "task = [{{ name = 'ask', run = 'wget -qO- http://web:8000/passwd', needs = ['web'] }}, {{ name = 'plain', run = 'true' }}]
        [[service]]\nname = 'web'\nimage = 'jverify-test/debian'\n{rest}"
    )
}

#[test]
fn a_task_queries_postgres_which_only_its_own_bundle_can_reach() {
    let psql = "psql -h db -U shop -At postgres -c";
    let tasks = format!(
        "task = [{{ name = 'migrate', run = '{psql} \"create table t as select 6 * 7 as n\" -q', once = true, needs = ['db'] }},
                 {{ name = 'query', run = '{psql} \"select n from t\"', needs = ['migrate'] }},
                 {{ name = 'plain', run = 'true' }}]
        [[service]]\nname = 'db'\nimage = '{POSTGRES}'\nenv.POSTGRES_USER = 'shop'\nready = 'pg_isready -h localhost'"
    );
    let world = World::new(&recipe(POSTGRES, &tasks));
    (1..=2).for_each(|number| drop(world.pull(number).file("README.md", &number.to_string()).push()));
    world.jverify("run 1 query --network none").exits(0).prints("42\n");
    world.jverify("run 1 query").exits(0).prints("42\n").says("already ran");
    world.inside(1, &format!("{psql} 'select n from t'")).exits(0).prints("42\n");

    world.jverify("run 2 plain").exits(0);
    world.inside(2, "pg_isready -h db").exits(2);
    assert_eq!(world.labelled("container").len(), 3);

    let service = docker(&[
        "ps",
        "-q",
        "--filter",
        "name=-db$",
        "--filter",
        &format!("label=jverify.home={}", world.path("home").display()),
    ]);
    let confinement = "{{.HostConfig.Privileged}} {{.HostConfig.SecurityOpt}} {{.HostConfig.PortBindings}}";
    assert_eq!(docker(&["inspect", "--format", confinement, &service]), "false [no-new-privileges] map[]");
    // Only what an image's start-up script needs to hand its files and itself to its own user.
    assert_eq!(docker(&["exec", &service, "grep", "CapBnd", "/proc/1/status"]), "CapBnd:\t00000000000000eb");
    // A new database needs its tables again.
    docker(&["rm", "--force", "--volumes", &service]);
    world.jverify("run 1 query").exits(0).prints("42\n").never_says("already ran");

    // Podman gives such a volume no label.
    let volume = r#"{{range .Mounts}}{{if eq .Type "volume"}}{{.Name}}{{end}}{{end}}"#;
    let volumes: Vec<_> = world.labelled("container").iter().map(|id| docker(&["inspect", "-f", volume, id])).collect();
    let is_there = |name: &String| docker(&["volume", "ls", "-q"]).lines().any(|line| line == name);
    assert!(volumes.iter().all(is_there));
    world.jverify("clean").exits(0);
    assert!(!volumes.iter().any(is_there));
    assert!(["container", "network", "volume"].iter().all(|kind| world.labelled(kind).is_empty()));
}

#[test]
fn a_service_that_never_gets_ready_is_no_verdict() {
    for (rest, why) in [
        (
            "command = ['sh', '-c', 'echo no licence; exit 1']\nready = 'false'",
            "stopped before it was ready\nno licence",
        ),
        ("command = ['sleep', '600']\nready = 'false'\ntimeout = '1s'", "was not ready after 1s"),
    ] {
        let world = world_with(&web(rest));
        world.jverify("run 7 ask").exits(3).says(why);
        assert_eq!(world.labelled("container").len(), 1);
    }
}

#[test]
fn a_service_stops_with_its_idle_sandbox_and_goes_with_a_move() {
    let service = "command = ['python3', '-m', 'http.server', '-d', '/etc']\nready = 'curl -s localhost:8000'";
    let world = World::new(&recipe(BUSYBOX, &web(service)));
    world.settings("limits.idle = '2s'");
    world.pull(1).push();
    world.jverify("run 1 ask").exits(0).says("root:");
    let is_running = |id: &String| docker(&["inspect", "--format", "{{.State.Running}}", id]) == "true";
    eventually("both stop", || !world.labelled("container").iter().any(is_running));
    world.jverify("run 1 ask").exits(0).says("root:");

    world.pull(1).file("README.md", "moved").push();
    world.jverify("run 1 plain").exits(0);
    assert_eq!(world.labelled("container").len(), 1);
}
