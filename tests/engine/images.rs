//! Which image a bundle runs in, and where it comes from.

mod registry;

use serde_json::json;

use self::registry::{PASSWORD, Registry, USER};
use crate::running::world_with;
use crate::support::{BUSYBOX, DEBIAN, Outcome, World, write};

const BUILDING: &str = "building the image";

/// A world whose recipe builds `ci/Dockerfile`: the busybox image, and then `steps`.
pub fn world_building(steps: &str, tasks: &str) -> World {
    let world = World::new(&format!("container.dockerfile = 'ci/Dockerfile'\n{tasks}"));
    world.settings(&format!("build_args.BASE = '{BUSYBOX}'"));
    // Built images are shared by content, so the comment makes this one the test's own.
    let dockerfile = format!("# {}\nARG BASE\nFROM $BASE\n{steps}\n", world.path("").display());
    world.main().file("ci/Dockerfile", &dockerfile).push();
    world
}

/// jverify for an operator whose credential helper knows the registry's password.
fn logged_in(world: &World, registry: &Registry, arguments: &[&str]) -> Outcome {
    let (address, credentials) = (registry.address.to_string(), json!({ "Username": USER, "Secret": PASSWORD }));
    let helper = format!("#!/bin/sh\n[ \"$1 $(cat)\" = 'get {address}' ] && echo '{credentials}'\n");
    write(&world.path("helpers/docker-credential-test"), &helper);
    write(&world.path("docker/config.json"), &json!({ "credHelpers": { address: "test" } }).to_string());
    let path = format!("{}:{}", world.path("helpers").display(), std::env::var("PATH").unwrap());
    Outcome::of(world.command(arguments).env("PATH", path).env("DOCKER_CONFIG", world.path("docker")))
}

#[test]
fn a_local_image_is_used_as_it_is_and_the_operators_choice_beats_the_recipes() {
    let world = world_with("task = [{ name = 'which', run = 'test -e /etc/debian_version && echo debian || app' }]");
    world.jverify("run 7").exits(0).prints("the image's app\n").never_says("pulling");
    world.jverify(&format!("run 7 --image {DEBIAN}")).exits(0).prints("debian\n").says(DEBIAN);
    world.jverify("run 7").exits(0).prints("debian\n").says(DEBIAN);
    Outcome::of(&mut world.command(&["run", "7", "--image", ""])).exits(0).prints("the image's app\n");
}

#[test]
fn a_dockerfile_is_built_once_per_content_and_from_git_objects() {
    let world = world_building("COPY tool.txt /tool.txt", "task = [{ name = 'show', run = 'cat /tool.txt' }]");
    world.main().file("ci/tool.txt", "first\n").push();
    world.pull(7).file("new", "").push();
    world.jverify("run 7").exits(0).prints("first\n").says(BUILDING);

    write(&world.checkout(7).join("ci/tool.txt"), "edited\n");
    write(&world.checkout(7).join("ci/Dockerfile"), "broken\n");
    world.jverify("run 7").exits(0).prints("first\n").never_says(BUILDING);

    world.pull(8).file("ci/not-copied.txt", "").push();
    world.jverify("run 8").exits(0).prints("first\n").never_says(BUILDING);
    world.pull(8).file("ci/tool.txt", "second\n").push();
    world.jverify("run 8").exits(0).prints("second\n").says(BUILDING);
}

#[test]
fn a_dockerfile_that_does_not_build_gives_no_verdict_and_shows_why() {
    let world = world_building("COPY absent.txt /", "task = [{ name = 'unit', run = 'echo ran' }]");
    world.pull(7).file("new", "").push();
    world.jverify("run 7").exits(3).prints("").says("ci/Dockerfile").says("absent.txt").says("hint:");
}

#[test]
fn a_private_image_is_pulled_once_through_the_credential_helper() {
    let registry = Registry::start();
    let world = world_with("task = [{ name = 'show', run = 'echo $ORIGIN' }]");
    let run = ["run", "7", "--image", &registry.image()];
    Outcome::of(&mut world.command(&run)).exits(3).says(&registry.image()).says("docker login");

    let origin = format!("{}\n", registry.address);
    logged_in(&world, &registry, &run).exits(0).prints(&origin).says("pulling").never_says(PASSWORD);
    world.jverify("logs 7").exits(0).never_says(PASSWORD);
    world.jverify("run 7").exits(0).prints(&origin).never_says("pulling");
}

#[test]
fn an_image_that_does_not_exist_gives_no_verdict_and_is_not_remembered() {
    let registry = Registry::start();
    let world = world_with("task = [{ name = 'unit', run = 'echo ran' }]");
    let absent = format!("{}/absent:1", registry.address);
    let refused = logged_in(&world, &registry, &["run", "7", "--image", &absent]);
    crate::errors::is_one_message(refused, 3).says(&absent).says("--image");
    world.jverify("run 7").exits(0).prints("ran\n");
}
