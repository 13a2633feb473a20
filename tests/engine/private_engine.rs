//! The private engine, which only a grant gives. These tests start no privileged container.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::mpsc::{self, Receiver, Sender};

use serde_json::Value;

use crate::support::{BUSYBOX, World, docker, recipe};

fn world() -> World {
    let world = World::new(&recipe(BUSYBOX, "[[task]]\nname = 'nested'\nrun = 'true'"));
    world.pull(1).push();
    world.fork(2).file("other", "").push();
    world
}

fn grant(world: &World) {
    world.settings(&format!("[repo.'{}']\nprivate_engine = '{BUSYBOX}'", world.path("origin.git").display()));
}

/// Puts a rule against privileged containers before the real engine. Gives the requests that it refuses.
fn refuse_privileges(world: &mut World) -> Receiver<Value> {
    let address = docker(&["context", "inspect", "--format", "{{.Endpoints.docker.Host}}"]);
    let engine = address.trim().strip_prefix("unix://").unwrap().to_owned();
    let listener = UnixListener::bind(world.path("engine.sock")).unwrap();
    world.variables.push(("DOCKER_HOST", format!("unix://{}", world.path("engine.sock").display())));
    let (refused, requests) = mpsc::channel();
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let (engine, refused) = (UnixStream::connect(&engine).unwrap(), refused.clone());
            let (mut answers, mut asker) = (engine.try_clone().unwrap(), client.try_clone().unwrap());
            std::thread::spawn(move || (std::io::copy(&mut answers, &mut asker), asker.shutdown(Shutdown::Write)));
            std::thread::spawn(move || pass_on(client, engine, &refused));
        }
    });
    requests
}

fn pass_on(mut client: UnixStream, mut engine: UnixStream, refused: &Sender<Value>) {
    let mut buffer = vec![0; 1 << 20];
    while let Ok(length @ 1..) = client.read(&mut buffer) {
        let text = String::from_utf8_lossy(&buffer[..length]);
        if text.contains(r#""Privileged":true"#) {
            refused.send(serde_json::from_str(&text[text.find('{').unwrap()..]).unwrap()).unwrap();
            let body = r#"{"message":"no privileges here"}"#;
            write!(client, "HTTP/1.1 403 Forbidden\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
            break;
        }
        if engine.write_all(&buffer[..length]).is_err() {
            break;
        }
    }
    let _ = engine.shutdown(Shutdown::Write);
}

#[test]
fn the_grant_asks_for_a_sidecar_on_the_bundle_alone_and_a_refusal_is_explained() {
    let mut world = world();
    let requests = refuse_privileges(&mut world);
    grant(&world);
    world
        .jverify("run 1")
        .exits(3)
        .says("no privileges here")
        .says("a privileged container, which some engines refuse");

    let request = &requests.try_recv().unwrap()["HostConfig"];
    assert!(
        request["NetworkMode"].as_str().unwrap().starts_with("container:") && request["Binds"] == serde_json::json!([])
    );
    let (mounts, checkout) = (request["Mounts"].as_array().unwrap(), world.checkout(1));
    assert!(
        mounts.iter().any(|mount| mount["Source"] == checkout.to_str().unwrap() && mount["Target"] == "/workspace")
    );
    for source in mounts.iter().filter_map(|mount| mount["Source"].as_str()) {
        assert!(source.starts_with(world.path("").to_str().unwrap()) && !source.ends_with(".sock"), "{source}");
    }

    world.jverify("clean").exits(0);
    assert!(["container", "network", "volume"].iter().all(|kind| world.labelled(kind).is_empty()));
}

#[test]
fn without_the_grant_and_for_a_fork_there_is_no_engine() {
    let (world, none) = (world(), "test -z \"$DOCKER_HOST\" && test ! -e /var/run/docker.sock");
    world.inside(1, none).exits(0);
    grant(&world);
    world.inside(2, none).exits(0);
    assert_eq!(world.labelled("container").len(), 2);

    world.settings(&format!("private_engine = '{BUSYBOX}'"));
    world.jverify("run 1").exits(2).says("one repository at a time");
}
