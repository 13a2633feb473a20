//! `docker-compose.yml` and `images/bot`, with the program under test in place of a build of its own.

use std::process::Command;

use super::shop;
use crate::support::{DEBIAN, Outcome, SECRET, Shop, docker, eventually, has, write};

struct Project<'a>(&'a Shop, String);

impl Project<'_> {
    fn compose(&self, line: &str) -> Outcome {
        let Self(Shop { world, port, .. }, name) = self;
        let has_plugin = Outcome::of(Command::new("docker").args(["compose", "version"])).code == Some(0);
        let mut command = world.program(if has_plugin { "docker" } else { "docker-compose" });
        command.args(has_plugin.then_some("compose")).args(["--project-name", name]).args(line.split(' '));
        command.current_dir(env!("CARGO_MANIFEST_DIR")).envs(std::env::var_os("HOME").map(|home| ("HOME", home)));
        let socket = bollard::context::resolve_host("unix:///var/run/docker.sock").unwrap().replace("unix://", "");
        let group = std::os::unix::fs::MetadataExt::gid(&std::fs::metadata(&socket).unwrap());
        command
            .envs(["BUILDER", "DOCKER_CLI", "BASE"].map(|input| (format!("JVERIFY_{input}"), format!("{name}-base"))));
        command
            .env("JVERIFY_USER", format!("{}:{group}", rustix::process::geteuid().as_raw()))
            .env("DOCKER_SOCKET", socket);
        Outcome::of(command.env("JVERIFY_LISTEN", format!("127.0.0.1:{port}")).env("JVERIFY_WEBHOOK_SECRET", SECRET))
    }
}

impl Drop for Project<'_> {
    fn drop(&mut self) {
        self.compose("down --rmi local");
        let _ = Command::new("docker").args(["rmi", &format!("{}-base", self.1)]).output();
    }
}

#[test]
fn the_compose_file_starts_a_healthy_bot_that_reviews_a_pr() {
    let (shop, name) = (shop(), format!("jverify-test-{}", fastrand::u32(..)));
    let context = shop.world.path("image");
    write(
        &context.join("Dockerfile"),
        &format!("FROM {DEBIAN}\nCOPY jverify docker /usr/local/bin/\nRUN ln -s /bin/true /usr/bin/git-lfs"),
    );
    std::fs::copy(env!("CARGO_BIN_EXE_jverify"), context.join("jverify")).unwrap();
    std::fs::copy(which::which("docker").unwrap(), context.join("docker")).unwrap();
    write(&shop.world.path("home/config.toml"), &std::fs::read_to_string(shop.world.path("settings.toml")).unwrap());
    let project = Project(&shop, name.clone());
    docker(&["build", "--force-rm", "--tag", &format!("{name}-base"), context.to_str().unwrap()]);

    project.compose("up --detach --build").exits(0);
    let container = project.compose("ps -q").exits(0).stdout;
    // An engine with no timers of its own, as Podman without systemd, never runs the check.
    let check = docker(&["inspect", "-f", "{{index .Config.Healthcheck.Test 1}}", container.trim()]);
    eventually("its health check passes", || {
        let exec = Command::new("docker").args(["exec", container.trim(), "sh", "-c", &check]).output();
        exec.unwrap().status.success()
    });
    shop.comment("ada", 7, "@shop-bot review");
    eventually("it reviews", || !shop.posted(true).is_empty());
    has(&shop.posted(true)[0]["comments"][0]["body"], &["BAD one"]);
    project.compose("exec -T bot jverify bot jobs").exits(0).says("acme/shop#7");
}
