//! The console, in a real terminal.

mod pane;
mod resilience;
mod walk;

use serde_json::json;

use crate::support::{BUSYBOX, FakeGitHub, Outcome, World, eventually, free_port, recipe, write};
use crate::terminal::tmux::Tmux;

/// acme/shop with PR 480, whose test fails. One of jackin's instances is on its branch, and one on main.
fn world() -> (World, FakeGitHub) {
    let tasks = "[[task]]\nname = 'cli'\nrun = 'echo built'\nbuild = true\npaths = ['src/**']
        [[task]]\nname = 'test'\nrun = 'sh src/test.sh'
        [[task]]\nname = 'lint'\nrun = 'printf \"[%s]\"'\npaths = ['*.c']
        [[task]]\nname = 'docs'\nrun = 'sh docs/serve.sh'\nserve = { ready = 'http://localhost:PORT/', route_from.dir = 'docs' }";
    let port = free_port().to_string();
    let mut world = World::new(&recipe(BUSYBOX, &tasks.replace("PORT", &port)));
    world.main().file("docs/serve.sh", &format!("httpd -f -p {port} -h docs")).file("docs/index.html", "home").push();
    world.pull(480).file("src/test.sh", "echo 'totals: expected 7, got 8'; exit 1").push();
    world.fork(481).file("README.md", "other").push();
    let github = world.on_github();
    github
        .pull(480, json!({ "title": "Add the surcharge once" }))
        .pull(481, json!({ "draft": true, "title": "Reword the README" }));
    github.state().check_runs = vec![json!({ "conclusion": "success" })];

    let script = "git clone -q https://github.com/acme/shop shop; git -C shop worktree add -q ../agent pr-480";
    Outcome::of(world.program("sh").args(["-ec", script])).exits(0);
    let mounts =
        format!("workdir = '/srv/shop'\nmounts = [{{ src = '{}', dst = '/srv/shop' }}]", world.path("shop").display());
    write(&world.path("user/.config/jackin/workspaces/shop.toml"), &mounts);
    let instance = |name, role, status| json!({ "container_base": name, "workspace_name": "shop", "workdir": "/srv/shop", "role_key": role, "status": status });
    let instances = [instance("jk-1", "agent-smith", "clean_exited"), instance("jk-2", "the-architect", "running")];
    write(
        &world.path("user/.jackin/data/instances.json"),
        &json!({ "version": 1, "instances": instances }).to_string(),
    );
    let records =
        json!({ "version": 1, "records": [{ "mount_dst": "/srv/shop", "worktree_path": world.path("agent") }] });
    write(&world.path("user/.jackin/data/jk-2/.jackin/isolation.json"), &records.to_string());
    (world, github)
}

/// The console reviewing PR 7 of a local repository with these tasks.
fn reviewing<'a>(world: &'a World, first_task: &str) -> Tmux<'a> {
    let tmux = Tmux::start(world, 100, 30);
    tmux.enter("jverify console 7; echo code $?").until(&format!("{first_task} · "));
    tmux
}

impl Tmux<'_> {
    /// Waits for a line that has both, such as a task and its badge.
    #[track_caller]
    fn until_row(&self, name: &str, badge: &str) -> &Self {
        let fits =
            |line: &str| line.split('│').nth(1).is_some_and(|row| row.trim().starts_with(name) && row.contains(badge));
        eventually(&format!("{name} shows {badge}"), || self.screen().lines().any(fits));
        self
    }

    #[track_caller]
    fn until_gone(&self, words: &str) -> &Self {
        eventually(&format!("{words:?} is gone"), || !self.screen().contains(words));
        self
    }

    /// Types `text`, with no Enter.
    fn keys(&self, text: &str) -> &Self {
        self.ask(&["send-keys", "-l", "--", text]);
        self
    }
}
