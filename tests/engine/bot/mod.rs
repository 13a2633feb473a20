//! The bot, against the fake GitHub and the real engine.

mod asking;
mod changes;
mod compose;
mod crashes;
mod feedback;
mod service;

use serde_json::{Value, json};

use crate::support::{BUSYBOX, Shop, World, recipe};

/// Task `lint` objects to each line with `BAD` in a C file, and its fix makes that `good`. PR 7 adds such a line.
pub fn shop() -> Shop {
    let world =
        World::new(&recipe(BUSYBOX, "[[task]]\nname = 'lint'\nrun = 'sh lint'\nfix = 'sed -i s/BAD/good/ *.c'"));
    let lint = "! grep -Hn BAD *.c | sed -E 's/^([^:]*:[0-9]*):/\\1:1: error: /' | grep .";
    world.main().file("lint", lint).file("a.c", "fine\n").push();
    world.pull(7).file("a.c", "fine\nBAD one\n").push();
    let shop = Shop::new(world);
    shop.github.pull(7, json!({}));
    shop
}

fn writes(path: &str, content: &str) -> (&'static str, Value) {
    ("write_file", json!({ "path": path, "content": content }))
}

fn submits(title: &str, answers: &[&str]) -> (&'static str, Value) {
    ("submit_change", json!({ "title": title, "summary": "It is done.", "answers": answers }))
}

/// The bot serves with a model, and its first job waits with draft 100. Gives that job's branch too.
fn with_a_draft() -> (Shop, String) {
    let mut shop = shop();
    shop.serve("--model claude-test");
    shop.model.will([writes("a.c", "better\n"), submits("Improve a.c", &[])]);
    shop.comment("ada", 3, "@shop-bot change a.c for the better");
    let branch = shop.until(0, "Awaiting code review", 1)["branch"].as_str().unwrap().to_owned();
    shop.model.heard(&["wrote a.c"]);
    (shop, branch)
}
