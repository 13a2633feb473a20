//! What tools download outside HOME in the official images is downloaded once, and hides nothing.

use crate::support::{RUST, World, recipe};

/// A registry on the sandbox's own loopback, which names each download on stdout, and a build that uses it.
const REGISTRY: &str = r#"#!/usr/bin/env python3
import hashlib, http.server, io, json, subprocess, sys, tarfile, threading
crate = io.BytesIO()
with tarfile.open(fileobj=crate, mode="w") as tar:
    for name, text in [("Cargo.toml", b"[package]\nname='part'\nversion='1.0.0'\n"), ("src/lib.rs", b"")]:
        entry = tarfile.TarInfo("part-1.0.0/" + name)
        entry.size = len(text)
        tar.addfile(entry, io.BytesIO(text))
crate = __import__("gzip").compress(crate.getvalue(), mtime=0)
release = {"name": "part", "vers": "1.0.0", "deps": [], "features": {}, "cksum": hashlib.sha256(crate).hexdigest()}
files = {
    "/config.json": b'{"dl": "http://127.0.0.1:8000/get"}',
    "/pa/rt/part": json.dumps(release).encode(),
    "/get/part/1.0.0/download": crate,
}
class Registry(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path.endswith("download"):
            print("downloaded", flush=True)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(files[self.path])
server = http.server.HTTPServer(("127.0.0.1", 8000), Registry)
threading.Thread(target=server.serve_forever, daemon=True).start()
sys.exit(subprocess.call(sys.argv[1:]))
"#;
const MANIFEST: &str =
    "[package]\nname = 'shop'\nversion = '0.1.0'\n[dependencies]\npart = { version = '1', registry = 'own' }";
const CARGO_CONFIG: &str = "registries.own.index = 'sparse+http://127.0.0.1:8000/'";

#[test]
fn a_crate_is_downloaded_and_compiled_once() {
    let world = World::new(&recipe(RUST, "task = [{ name = 'build', run = './registry cargo build', build = true }]"));
    let project =
        world.main().file("registry", REGISTRY).file("Cargo.toml", MANIFEST).file("src/main.rs", "fn main() {}");
    project.file(".cargo/config.toml", CARGO_CONFIG).push();
    world.jverify("warm").exits(0).prints("downloaded\n");

    for body in ["let _ = 1;", "let _ = 2;"] {
        world.pull(1).file("src/main.rs", &format!("fn main() {{ {body} }}")).push();
        world.jverify("run 1").exits(0).prints("").says("Compiling shop").never_says("Compiling part");
    }
}

#[test]
fn toolchains_and_modules_are_kept_beside_the_images_own() {
    let fetch = "mkdir -p $RUSTUP_HOME/toolchains/extra $GOPATH/pkg/mod/module; chmod a-w $GOPATH/pkg/mod/module";
    let world = World::new(&recipe(RUST, &format!("task = [{{ name = 'fetch', run = '{fetch}', build = true }}]")));
    world.pull(1).push();
    world.jverify("warm").exits(0);
    world
        .inside(1, "ls -d $GOPATH/pkg/mod/module; rustup toolchain list; cargo -V")
        .exits(0)
        .says("extra")
        .says("(active, default)");
}

#[test]
fn the_images_own_crates_programs_and_configuration_stay_in_reach() {
    let dockerfile = format!(
        "FROM {RUST}\nCOPY registry Cargo.toml /shop/\nRUN echo \"{CARGO_CONFIG}\" >$CARGO_HOME/config.toml && cd /shop && mkdir src \\
         && touch src/lib.rs && ./registry cargo fetch && cp /bin/echo /go/bin/tool && cp /bin/echo $CARGO_HOME/bin/cargo-tool"
    );
    let tasks = "task = [{ name = 'build', run = 'cargo build --offline && tool one && cargo tool two' }]";
    let world = World::new(&format!("container.dockerfile = 'Dockerfile'\n{tasks}"));
    world
        .pull(1)
        .file("Dockerfile", &dockerfile)
        .file("registry", REGISTRY)
        .file("Cargo.toml", MANIFEST)
        .file("src/lib.rs", "")
        .push();
    world.jverify("run 1").exits(0).prints("one\ntool two\n").says("Compiling part");
}
