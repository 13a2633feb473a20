//! `kill -9` at each step of a job, and deliveries that come twice or never.

use serde_json::json;

use super::{shop, submits, writes};
use crate::support::{Shop, eventually};

const MODEL: &str = "--model claude-test";

/// Kills the bot as it makes each request, which GitHub has or has not carried out by then.
fn kill_at(shop: &mut Shop, steps: &[(&'static str, bool)], flags: &str) {
    for step in steps {
        shop.github.state().stall = Some(*step);
        shop.serve(flags);
        eventually(step.0, || shop.github.state().stall.is_none());
        shop.kill();
    }
    shop.serve(flags);
}

#[test]
fn a_review_is_posted_once_however_often_it_is_delivered_and_the_bot_is_killed() {
    let mut shop = shop();
    shop.world.pull(7).file("lint", "touch ~/began; [ -e ~/again ] || { touch ~/again; sleep 600; }").push();
    let delivery = shop.comment("ada", 7, "@shop-bot review");
    kill_at(&mut shop, &[("deliveries/0", true), ("permission", true), ("POST upload-pack", false)], "");
    let began = || {
        Some(
            std::fs::read_dir(shop.world.path("home/repos"))
                .ok()?
                .next()?
                .ok()?
                .path()
                .join("bundles/pr-7-review/home/again"),
        )
    };
    eventually("its task runs", || began().is_some_and(|file| file.exists()));
    shop.kill();
    kill_at(&mut shop, &[("files", true), ("POST reviews", false), ("POST reviews", true)], "");
    shop.until(0, "Reported", 1);

    shop.deliver(&delivery);
    shop.deliver(&json!({ "guid": "replayed", "event": delivery["event"], "request": delivery["request"] }));
    shop.comment("eve", 7, "@shop-bot");
    eventually("those are read", || shop.log().contains("ignored eve"));
    shop.until(0, "Reported", 1);
    assert_eq!(shop.posted(true).len(), 1);
}

#[test]
fn a_change_and_its_feedback_are_each_done_once_and_the_model_is_asked_again_only_if_it_had_not_ended() {
    let mut shop = shop();
    shop.model.will([
        writes("lost.c", "x"),
        ("stall", json!(null)),
        writes("a.c", "better\n"),
        submits("Improve", &[]),
    ]);
    shop.serve(MODEL);
    shop.comment("ada", 3, "@shop-bot change a.c");
    eventually("the model is at work", || shop.model.script().requests.len() == 2);
    shop.kill();
    let steps = ["POST receive-pack", "POST pulls", "POST comments"].map(|step| [(step, false), (step, true)]).concat();
    kill_at(&mut shop, &steps, MODEL);
    let branch = shop.until(0, "Awaiting code review", 1)["branch"].as_str().unwrap().to_owned();

    shop.kill();
    shop.model.will([writes("a.c", "best\n"), submits("Improve more", &["Yes.", "Also yes."])]);
    let review = shop.review("ada", 100, "commented", "More");
    shop.line_comment("ada", 100, review, None, "Here");
    kill_at(
        &mut shop,
        &[("POST receive-pack", true), ("POST issues", true), ("replies", false), ("replies", true)],
        MODEL,
    );
    shop.until(0, "Awaiting code review", 2);
    assert_eq!(
        shop.origin(&format!("log --format=%s --name-only main..{branch}")),
        "Improve more\n\na.c\nImprove\n\na.c"
    );
    assert_eq!((shop.posted(false).len(), shop.github.state().pulls.len()), (3, 2));
}

#[test]
fn a_head_that_moves_before_the_post_is_reviewed_anew() {
    let mut shop = shop();
    shop.comment("ada", 7, "@shop-bot");
    shop.github.state().stall = Some(("POST reviews", false));
    shop.serve("");
    eventually("it posts", || shop.github.state().stall.is_none());
    let head = shop.world.pull(7).file("a.c", "mended").push();
    shop.serve("");
    shop.until(0, "Reported", 1);
    assert_eq!(shop.posted(true).iter().map(|review| &review["commit_id"]).collect::<Vec<_>>(), [&json!(head)]);
}
