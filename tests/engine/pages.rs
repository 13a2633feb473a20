//! Which pages are listed, and which of them open.

use crate::servers::site;
use crate::support::{BUSYBOX, World, recipe};

/// A site that has a page for `one`, `two`, `café x` and `reference`, and whose `away` redirects elsewhere.
fn world() -> World {
    let serve = "[task.serve]
        ready = 'http://localhost:3000/'
        route_from = { dir = 'content', strip_suffix = '.mdx', index = 'index', base = '/' }
        open = { 'src/cli/**' = '/reference/' }";
    let build = "mkdir -p out/one out/two out/reference \"out/café x\"; for page in out out/*/; do echo >\"$page/index.html\"; done";
    let world = World::new(&recipe(
        BUSYBOX,
        &format!("[[task]]\nname = 'docs'\nrun = '{build}; httpd -f -p 3000 -h out'\n{serve}"),
    ));
    world
        .main()
        .file("content/one/index.mdx", "")
        .file("content/(old)/two.mdx", "")
        .file("content/gone.mdx", "")
        .push();
    world
}

#[test]
fn every_page_is_listed_and_only_those_that_answer_open() {
    let world = world();
    let change = world.pull(1).file("content/one/index.mdx", "new").file("content/(a)/(b)/café x.mdx", "");
    let change = change.file("content/unbuilt.mdx", "").file("content/meta.json", "").file("src/cli/a.rs", "");
    change.script("rm content/gone.mdx; mv 'content/(old)' 'content/(new)'").push();

    let serving = world.serve("run 1 docs");
    serving.opens(&["/caf%C3%A9%20x", "/one", "/two", "/reference/"]);
    serving.lists("added", "/caf%C3%A9%20x");
    serving.lists("changed", "/one");
    serving.lists("changed", "/two");
    serving.lists("removed", "/gone");
    serving.lists("added", "/unbuilt  (404, not opened)");
    serving.quit().exits(0).says("changed, but no page: content/meta.json");
}

#[test]
fn with_no_page_the_root_opens_and_with_no_open_nothing_does() {
    let world = world();
    world.pull(1).script("rm content/gone.mdx").push();
    let serving = world.serve("run 1 docs");
    serving.opens(&["/"]);
    serving.quit().exits(0);

    let serving = world.serve("run 1 docs --no-open");
    serving.lists("root", "/");
    serving.opens(&[]);
}

#[test]
fn ten_pages_open_and_the_rest_are_listed() {
    let world = site(BUSYBOX, 3000);
    let routes: Vec<_> = (10..23).map(|number| format!("/{number}.html")).collect();
    routes.iter().fold(world.pull(1), |change, route| change.file(&format!("docs{route}"), "")).push();
    let serving = world.serve("run 1 docs");
    serving.opens(&routes[..10].iter().map(String::as_str).collect::<Vec<_>>());
    serving.lists("added", "/22.html  (not opened: past the first 10)");
}

#[test]
fn a_redirect_to_another_port_of_the_host_is_neither_followed_nor_opened() {
    let other = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    other.set_nonblocking(true).unwrap();
    let away = format!("http://localhost:{}/", other.local_addr().unwrap().port());
    let world = site(BUSYBOX, 3000);
    world
        .pull(1)
        .file("docs/cgi-bin/away", &format!("#!/bin/sh\nprintf 'Status: 302 Found\\r\\nLocation: {away}\\r\\n\\r\\n'"))
        .push();

    let mut running = world.start("run 1 docs --json");
    crate::support::eventually("it serves", || running.so_far().stderr.contains("serving until"));
    let report = running.signal(rustix::process::Signal::INT).finish().exits(0).json();
    let page = &report["servers"][0]["pages"][0];
    assert_eq!((&page["open"], &page["remark"]), (&false.into(), &format!("redirects away, to {away}").into()));
    assert!(other.accept().is_err());
}
