//! The way from the host's loopback to a server on the container's.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use crate::servers::{processes, site};
use crate::support::{BUSYBOX, DEBIAN, World, eventually, free_port, get, is_listening, recipe};

/// Answers one HTTP request with an upgrade, and from then on sends back what it gets, as a WebSocket might.
const ECHO: &str = r#"#!/usr/bin/env python3
import socketserver
class Echo(socketserver.BaseRequestHandler):
    def handle(self):
        self.request.recv(4096)
        self.request.sendall(b"HTTP/1.1 101 Switching Protocols\r\n\r\n")
        while data := self.request.recv(65536):
            self.request.sendall(data)
        print("closed", flush=True)
socketserver.ThreadingTCPServer(("127.0.0.1", 3000), Echo).serve_forever()
"#;

#[test]
fn a_server_is_reached_on_every_loopback_address_in_both_images_with_and_without_a_network() {
    let servers = [(BUSYBOX, "httpd -f -p ADDRESS:3000"), (DEBIAN, "python3 -m http.server -b BARE 3000")];
    for (image, server) in servers {
        let task = |(name, address): (&str, &str)| {
            let run = server.replace("ADDRESS", address).replace("BARE", address.trim_matches(['[', ']']));
            format!("[[task]]\nname = '{name}'\nrun = '{run}'\nserve.ready = 'http://localhost:3000/'\n")
        };
        let world = World::new(&recipe(
            image,
            &[("four", "127.0.0.1"), ("six", "[::1]"), ("any", "0.0.0.0")].map(task).concat(),
        ));
        world.pull(1).file("index.html", "here").push();
        for line in ["four --network default", "six", "any --network none", "six"] {
            let serving = world.serve(&format!("run 1 {line}"));
            assert_eq!(get(serving.port, "/"), b"here", "{image} {line}");
            serving.quit().exits(0);
        }
    }
}

#[test]
fn many_connections_at_once_each_get_their_own_bytes() {
    for image in [BUSYBOX, DEBIAN] {
        let world = site(image, 3000);
        world.pull(1).push();
        let serving = world.serve("run 1 docs");
        let mut random = fastrand::Rng::with_seed(480);
        // An end that looks like the start of the relay's own marker must arrive too.
        let file = |size: usize| std::iter::repeat_with(|| random.u8(..)).take(size).chain([255]).collect::<Vec<_>>();
        let files = [0, 1, 100, 32_767, 65_536, 3_000_000].map(file);
        for (number, bytes) in files.iter().enumerate() {
            std::fs::write(world.checkout(1).join(format!("docs/{number}.bin")), bytes).unwrap();
        }
        std::thread::scope(|threads| {
            for (number, bytes) in files.iter().enumerate() {
                threads.spawn(move || {
                    (0..8).for_each(|_| assert!(get(serving.port, &format!("/{number}.bin")) == *bytes, "{image}"))
                });
            }
        });
    }
}

#[test]
fn a_connection_stays_open_both_ways_and_the_server_sees_it_close() {
    let world = World::new(&recipe(
        DEBIAN,
        "task = [{ name = 'echo', run = './echo', serve.ready = 'http://localhost:3000/' }]",
    ));
    world.pull(1).file("echo", ECHO).push();
    let serving = world.serve("run 1 echo");
    let mut connection = TcpStream::connect(("localhost", serving.port)).unwrap();
    let mut exchange = |sent: &[u8], expected: &[u8]| {
        connection.write_all(sent).unwrap();
        let mut received = vec![0; expected.len()];
        connection.read_exact(&mut received).unwrap();
        assert_eq!(received, expected);
    };
    exchange(b"GET / HTTP/1.1\r\n\r\n", b"HTTP/1.1 101 Switching Protocols\r\n\r\n");
    for message in [&b"\x00\x10\x11\x1e"[..], b"no line end", b"\xff"] {
        exchange(message, message);
    }
    drop(connection);
    // One for the readiness check, one for the root page, and this one.
    serving.running.until("closed\nclosed\nclosed\n");
}

#[test]
fn a_busybox_image_carries_a_conversation_in_which_each_side_waits_for_the_other() {
    let world = World::without_recipe();
    world.pull(1).file("serve", "#!/bin/sh\nnc -ll -p 4000 -e dd bs=100 & echo up; read _").push();
    let serving = world.serve(&format!("shell 1 --image {BUSYBOX} --forward 4000 -- ./serve"));
    let (port, _shell) = (serving.port, serving.running.until("up"));
    eventually("it listens", || world.inside(1, "nc 127.0.0.1 4000 </dev/null").code == Some(0));
    let mut connection = BufReader::new(TcpStream::connect(("localhost", port)).unwrap());
    connection.get_ref().set_read_timeout(Some(std::time::Duration::from_secs(30))).unwrap();
    for turn in 0..200 {
        connection.get_mut().write_all(format!("{turn}\n").as_bytes()).unwrap();
        assert_eq!(connection.by_ref().lines().next().unwrap().unwrap(), turn.to_string());
    }
}

#[test]
fn it_takes_the_servers_own_port_on_loopback_only_and_another_where_that_is_taken() {
    let port = free_port();
    let world = site(BUSYBOX, port);
    for (number, text) in [(1, "one"), (2, "two")] {
        world.pull(number).file("docs/a.html", text).push();
    }
    let (first, second) = (world.serve("run 1 docs"), world.serve("run 2 docs"));
    assert!(first.port == port && second.port != port && second.said.contains("is taken"), "{}", second.said);
    assert_eq!([get(first.port, "/a.html"), get(second.port, "/a.html")], [b"one", b"two"]);
    second.opens(&["/a.html"]);
    // A listener on every address would stand in the way of this one.
    if cfg!(target_os = "linux") {
        TcpListener::bind(("127.0.0.2", port)).unwrap();
    }
    assert_eq!(crate::support::docker(&["port", &world.labelled("container")[0]]), "");
}

#[test]
fn a_shell_forwards_a_port_to_a_server_that_was_started_by_hand() {
    let world = World::without_recipe();
    world.pull(1).file("serve", "#!/bin/sh\nhttpd -f -p 127.0.0.1:4000 & echo up; cat; kill $!").push();
    let serving = world.serve(&format!("shell 1 --image {BUSYBOX} --forward 4000 -- ./serve"));
    let (port, shell) = (serving.port, serving.running.until("up"));
    eventually("it listens", || world.inside(1, "nc 127.0.0.1 4000 </dev/null").code == Some(0));
    assert_eq!(get(port, "/README.md"), b"hello\n");
    shell.finish().exits(0);
    assert!(!is_listening(port));
    eventually("the relay's processes end", || !processes(&world).contains("jverify-relay"));
}
