//! The network fence. Every listener is in a container that the test starts, and other ranges are read from the rules.

use std::process::Command;

use crate::support::{BUSYBOX, DEBIAN, FENCE, Outcome, World, docker, eventually, free_port, recipe, write};

/// A web server in a container.
struct Listener {
    name: String,
    address: String,
    port: u16,
}

impl Listener {
    /// On a network of its own, whose first three numbers are `start`.
    fn start(start: &str) -> Self {
        let (name, from) = (format!("jverify-test-{}", fastrand::u32(..)), fastrand::u8(..32) * 8);
        docker(&["network", "create", "--subnet", &format!("{start}.{from}/29"), &name]);
        Self { name: name.clone(), address: format!("{start}.{}", from + 2), port: 8080 }.listen(&name)
    }

    /// On the host's network, where a sandbox finds it at its gateway.
    fn on_the_host() -> Self {
        Self { name: format!("jverify-test-{}", fastrand::u32(..)), address: String::new(), port: free_port() }
            .listen("host")
    }

    fn listen(self, network: &str) -> Self {
        let script = format!("mkdir /site; echo reached >/site/index.html; exec httpd -f -h /site -p {}", self.port);
        docker(&[
            "run",
            "-d",
            "--name",
            &self.name,
            "--network",
            network,
            "--entrypoint",
            "sh",
            BUSYBOX,
            "-c",
            &script,
        ]);
        eventually("it listens", || {
            docker(&["exec", &self.name, "netstat", "-ltn"]).contains(&format!(":{} ", self.port))
        });
        self
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        for line in [["rm", "-f", &self.name], ["network", "rm", &self.name]] {
            let _ = Command::new("docker").args(line).output();
        }
    }
}

fn world(tasks: &str) -> World {
    let world = World::new(&recipe(BUSYBOX, tasks));
    world.pull(1).push();
    world.fork(2).file("other", "").push();
    world
}

fn reaches(world: &World, pull: u32, address: &str) -> bool {
    let fetch = format!("printf 'GET / HTTP/1.0\\r\\n\\r\\n' | nc -w 5 {}", address.replace(':', " "));
    // A new container would lack the routes that the test gave this one.
    world.inside(pull, &fetch).never_says("removed").stdout.ends_with("reached\n")
}

fn sandbox(world: &World, pull: u32) -> String {
    let is_it = |id: &String| {
        let said = docker(&["inspect", "-f", "{{.Config.Hostname}} {{.Config.Cmd}}", id]);
        said.starts_with(&format!("pr-{pull} [jverify-idle"))
    };
    world.labelled("container").into_iter().find(is_it).unwrap()
}

fn rules(world: &World, pull: u32) -> String {
    let network = format!("container:{}", sandbox(world, pull));
    docker(&["run", "--rm", "--network", &network, "--cap-add", "NET_ADMIN", FENCE, "nft", "list", "ruleset"])
}

#[test]
fn a_fork_reaches_public_addresses_but_not_the_host_or_a_private_range_unless_that_is_allowed() {
    let (public, private) = (Listener::start("203.0.113"), Listener::start(&format!("10.213.{}", fastrand::u8(..))));
    let (world, on_the_host) = (world(""), Listener::on_the_host());
    let gateway = world.inside(1, "ip route | awk '/default/ { print $3 }'").exits(0).stdout;
    let host = format!("{}:{}", gateway.trim(), on_the_host.port);
    let (outside, inside) = (format!("{}:8080", public.address), format!("{}:8080", private.address));
    let reached = |pull| {
        world.inside(pull, "true").exits(0);
        let from_its_own_network = reaches(&world, pull, &host);
        // This gives it a route to each, so that only the rules stand in the way.
        [&public, &private]
            .iter()
            .for_each(|it| drop(docker(&["network", "connect", &it.name, &sandbox(&world, pull)])));
        [reaches(&world, pull, &outside), from_its_own_network, reaches(&world, pull, &inside)]
    };
    assert_eq!(reached(1), [true, true, true]);
    assert_eq!(reached(2), [true, false, false]);
    world.settings(&format!("allow_hosts = ['{}', '{}:1', 'localhost']", private.address, gateway.trim()));
    assert_eq!(reached(2), [true, false, true]);
    world.settings(&format!("allow_hosts = ['{host}']"));
    assert_eq!(reached(2), [true, true, false]);
}

#[test]
fn the_rules_close_every_inner_range_and_leave_lookups_and_its_own_services_open() {
    let service = "command = ['httpd', '-f', '-p', '80', '-h', '/etc']";
    let image = format!("jverify-test/plain-{}", fastrand::u32(..));
    let world = world(&format!(
        "[[service]]\nname = 'web'\nimage = '{image}'\n{service}\nready = 'netstat -ltn | grep -q :80'
        [[task]]\nname = 'fetch'\nrun = 'wget -qO- http://web/group'\nneeds = ['web']"
    ));
    write(&world.path("image/Dockerfile"), &format!("FROM {BUSYBOX}\nENTRYPOINT []"));
    docker(&["build", "--force-rm", "--tag", &image, world.path("image").to_str().unwrap()]);
    let (fetched, rules) = (world.jverify("run 2 fetch"), rules(&world, 2));
    docker(&["rmi", "--force", &image]);
    fetched.exits(0).says("nogroup").says("fenced");
    let ranges = [
        "10.0.0.0/8",
        "100.64.0.0/10",
        "169.254.0.0/16",
        "172.16.0.0/12",
        "192.168.0.0/16",
        "meta nfproto ipv6 goto refuse",
    ];
    ranges
        .iter()
        .chain(&["policy accept", "dport 53 accept"])
        .for_each(|rule| assert!(rules.contains(rule), "no {rule} in {rules}"));
    // The engine's bridges come and go, and are in the ranges.
    let is_bridge = |name: &str| name.starts_with("br-") || name.starts_with("podman");
    let own = if_addrs::get_if_addrs().unwrap().into_iter().filter(|it| it.ip().is_ipv4() && !is_bridge(&it.name));
    own.for_each(|it| assert!(rules.contains(&format!("ip daddr {} goto refuse", it.ip())), "{rules}"));
    // The engine's resolver answers for the container's own name without asking any other.
    let name = docker(&["inspect", "-f", "{{.Name}}", &sandbox(&world, 2)]);
    world.inside(2, &format!("nslookup -type=a {}.", name.trim_start_matches('/'))).exits(0);
}

#[test]
fn the_fence_is_up_before_the_first_process_has_a_network_and_again_after_each_start() {
    let world = World::new("container.dockerfile = 'Dockerfile'");
    world.main().file("Dockerfile", &format!("FROM {DEBIAN}\nENV PATH=/workspace/bin:$PATH")).push();
    // The container's own idle loop finds the fork's `sleep`.
    world
        .fork(2)
        .file(
            "bin/sleep",
            "#!/bin/sh\nls /sys/class/net | grep eth >>/tmp/first; touch /tmp/first; exec /bin/sleep \"$@\"",
        )
        .push();
    world.inside(2, "cat /tmp/first; ls /sys/class/net | grep eth").exits(0).prints("eth0\n");
    for change in ["stop", "restart"] {
        docker(&[change, "-t", "0", &sandbox(&world, 2)]);
        world.inside(2, "true").exits(0);
        assert!(rules(&world, 2).contains("goto refuse"), "after a {change}");
    }
    let (before, head) = (sandbox(&world, 2), world.git(&["rev-parse", "HEAD"]));
    world.inside(2, "true").exits(0);
    assert_eq!(world.labelled("container"), [before]);
    world.jverify(&format!("shell 2 --trust {head} -- true")).exits(0);
    assert!(!rules(&world, 2).contains("jverify"));
}

#[test]
fn where_the_fence_cannot_be_put_up_there_is_no_network_and_a_failure_for_that_is_no_verdict() {
    let listener = Listener::start(&format!("10.215.{}", fastrand::u8(..)));
    let wants = format!("{{ name = 'wants', run = 'wget http://{}:8080/' }}", listener.address);
    let world = world(&format!("task = [{{ name = 'links', run = 'ls /sys/class/net | grep eth' }}, {wants}]"));
    // This image has no nft.
    write(&world.path("settings.toml"), &format!("fence_image = '{BUSYBOX}'"));
    world
        .jverify("run 2 links")
        .exits(1)
        .prints("")
        .says("no network, since its fence could not be put up")
        .says("nft: not found");
    world.jverify("run 2 wants").exits(3).says("after trying the network");
    world.jverify("run 2 wants --network none").exits(1).never_says("fence");
    assert_eq!(world.labelled("container").len(), 1);

    write(&world.path("settings.toml"), &format!("build_args.FENCE_BASE = '{BUSYBOX}'"));
    world.jverify("run 2 links --network default").exits(1).says("images/fence could not be built");
    world.settings("");
    world.jverify("run 2 links").exits(0).prints("eth0\n");
}

#[test]
fn the_bots_jobs_are_fenced_though_the_pr_is_trusted() {
    let (listener, shop) = (Listener::on_the_host(), crate::bot::shop());
    let probe = format!("timeout 5 wget -qO- http://$(ip route | awk '/default/ {{ print $3 }}'):{}/", listener.port);
    shop.world.pull(7).file("lint", &probe).push();
    shop.world.jverify("run 7").exits(0).prints("reached\n");
    Outcome::of(&mut shop.world.command(&["bot", "review", "7"])).exits(0).says("Connection refused");
}
