//! `doctor`.

use crate::support::{BUSYBOX, Outcome, World, recipe, write};

fn world() -> World {
    World::new(&recipe(BUSYBOX, "[[task]]\nname = 'a'\nrun = 'true'"))
}

/// Each check that is not ok, with its status. Every fault and warning must say what to do.
fn troubles(outcome: Outcome) -> String {
    let checks = outcome.json()["checks"].as_array().unwrap().clone();
    assert!(
        checks.iter().all(|it| it["hint"].is_string() || it["status"] == "ok" || it["status"] == "skipped"),
        "{checks:#?}"
    );
    let troubles = checks.iter().filter(|check| check["status"] != "ok");
    troubles
        .map(|check| format!("{} {}", check["name"], check["status"]).replace('"', ""))
        .collect::<Vec<_>>()
        .join(", ")
}

#[test]
fn a_sound_machine_passes_and_nothing_is_left() {
    let mut world = world();
    let _github = world.on_github();
    assert_eq!(troubles(world.jverify("doctor --json").exits(0)), "");
    world.jverify("doctor").exits(0).says("ok       recipe    the one on main has 1 task").says("containers see");
    let outside = Outcome::of(world.command(&["doctor", "--json"]).current_dir(world.path("user")));
    assert_eq!(troubles(outside.exits(0)), "remote skipped, token skipped, recipe skipped");
    assert!(world.labelled("container").is_empty());
}

#[test]
fn each_fault_is_found_beside_the_others() {
    let mut world = world();
    let _github = world.on_github();
    let with = |name: &str, value: &str| {
        Outcome::of(world.command(&["doctor", "--json"]).env(name, value).env("GH_PATH", "false"))
    };
    assert_eq!(troubles(with("GH_TOKEN", "").exits(0)), "token warning");
    assert_eq!(troubles(with("GH_TOKEN", "stale").exits(3)), "token fault");
    assert_eq!(troubles(with("JVERIFY_HOME", "/dev/null/home").exits(3)), "disk fault");
    write(
        &world.path("old/git"),
        &format!(
            "#!/bin/sh\ncase $* in *version) echo git version 2.25.1 ;; *) exec {} \"$@\" ;; esac",
            which::which("git").unwrap().display()
        ),
    );
    assert_eq!(troubles(with("PATH", &format!("{}:/usr/bin:/bin", world.path("old").display())).exits(3)), "git fault");

    world.settings("worm = true");
    write(&world.path("clone/jackin.tasks.toml"), "[[task]]\nname = 'a'");
    std::fs::rename(world.path("origin.git"), world.path("gone.git")).unwrap();
    let all = with("DOCKER_HOST", &format!("unix://{}", world.path("none.sock").display()))
        .exits(2)
        .says("did you mean `warm`");
    assert_eq!(
        troubles(all),
        "settings fault, engine fault, fence skipped, mounts skipped, remote fault, recipe fault"
    );
}
