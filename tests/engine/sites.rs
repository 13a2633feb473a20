//! Real docs generators, served in the sandbox, and a real browser.

use std::process::Command;

use crate::support::{DOCS, Running, Serving, World, eventually, free_port, get, recipe, write};

/// Serves a PR that adds `pages`: each a file, its text and its route. `@` in the text becomes the route.
fn shows_each_page(run: &str, preset: &str, site: &[(&str, &str)], pages: &[(&str, &str, &str)]) -> (World, Serving) {
    let port = free_port().to_string();
    let serve = format!("serve = {{ ready = 'http://localhost:PORT/', route_from.preset = '{preset}' }}");
    let world =
        World::new(&recipe(DOCS, &format!("[[task]]\nname = 'docs'\nrun = '{run}'\n{serve}").replace("PORT", &port)));
    site.iter().fold(world.main(), |change, (file, text)| change.file(file, text)).push();
    let mark = |number| format!("Fresh text {number}");
    pages
        .iter()
        .enumerate()
        .fold(world.pull(1), |change, (at, (file, text, _))| change.file(file, &text.replace('@', &mark(at))))
        .push();

    let serving = world.serve("run 1 docs");
    serving.opens(&pages.iter().map(|(.., route)| *route).collect::<Vec<_>>());
    for (at, (.., route)) in pages.iter().enumerate() {
        assert!(String::from_utf8_lossy(&get(serving.port, route)).contains(&mark(at)), "{route}");
    }
    (world, serving)
}

#[test]
fn mkdocs() {
    let site = [("mkdocs.yml", "site_name: Shop"), ("docs/index.md", "Old")];
    let pages = [
        ("docs/index.md", "@", "/"),
        ("docs/guide/README.md", "@", "/guide/"),
        ("docs/guide/café b.md", "@", "/guide/caf%C3%A9%20b/"),
    ];
    shows_each_page("mkdocs serve -a 127.0.0.1:PORT", "mkdocs", &site, &pages).1.quit().exits(0);
}

#[test]
fn sphinx() {
    let site = [("docs/conf.py", "project = 'Shop'"), ("docs/index.rst", "Old")];
    let pages = [("docs/index.rst", "@", "/index.html"), ("docs/guide/a.rst", "@", "/guide/a.html")];
    let run = "sphinx-build -q docs /tmp/site && python3 -m http.server -d /tmp/site PORT";
    shows_each_page(run, "sphinx", &site, &pages).1.quit().exits(0);
}

#[test]
fn hugo_reloads_a_page_in_chromium_after_an_edit() {
    let layout =
        "<html><head></head><body>{{ .Content }}<script>console.log(document.body.innerText)</script></body></html>";
    let site = [
        ("config.toml", "title = 'Shop'"),
        ("layouts/_default/single.html", layout),
        ("layouts/_default/list.html", layout),
    ];
    let pages = [
        ("content/Guide/My Page.md", "---\ntitle: A\n---\n@", "/guide/my-page/"),
        ("content/posts/_index.md", "---\ntitle: B\n---\n@", "/posts/"),
        ("content/posts/one/index.md", "+++\nslug = 'first'\n+++\n@", "/posts/first/"),
        ("content/moved.md", "---\nurl: /else/where\n---\n@", "/else/where/"),
    ];
    let (world, serving) = shows_each_page("hugo server --port PORT", "hugo", &site, &pages);

    // It carries the world's label, so that it goes with the world whatever happens here.
    let label = format!("jverify.home={}", world.path("home").display());
    let mut chromium = Command::new("docker");
    chromium.args([
        "run",
        "--rm",
        "--network",
        "host",
        "--label",
        &label,
        DOCS,
        "chromium",
        "--headless",
        "--no-sandbox",
    ]);
    chromium.args(["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost"]);
    let mut chromium = Running::start(chromium.args([
        "--enable-logging=stderr",
        "--remote-debugging-port=0",
        &serving.url(pages[0].2),
    ]));
    eventually("the page loads", || chromium.so_far().stderr.contains("Fresh text 0"));

    // An edit that comes before the page's WebSocket is up reaches nobody, so it is made until one does.
    let (file, mut edits) = (world.checkout(1).join(pages[0].0), 0);
    eventually("the page reloads", || {
        edits += 1;
        write(&file, &format!("---\ntitle: A\n---\nEdited {edits}"));
        std::thread::sleep(std::time::Duration::from_millis(700));
        chromium.so_far().stderr.contains("Edited")
    });
    serving.quit().exits(0);
}
