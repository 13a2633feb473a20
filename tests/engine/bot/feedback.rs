//! Feedback on the bot's own draft.

use serde_json::json;

use super::{submits, with_a_draft, writes};
use crate::support::{Shop, eventually, has};

fn push_by_a_person(shop: &Shop, branch: &str, file: &str) -> String {
    shop.world.git(&["fetch", "-q", "origin", branch]);
    shop.world.git(&["checkout", "-qf", "--detach", "FETCH_HEAD"]);
    crate::support::write(&shop.world.path("author").join(file), "by hand\n");
    [&["add", "."][..], &["commit", "-qm", "By hand"], &["push", "-q", "origin", &format!("HEAD:{branch}")]]
        .iter()
        .for_each(|arguments| drop(shop.world.git(arguments)));
    shop.world.git(&["rev-parse", "HEAD"])
}

#[test]
fn writers_feedback_updates_the_same_draft_and_each_comment_is_answered_where_it_was_left() {
    let (mut shop, branch) = with_a_draft();
    let by_hand = push_by_a_person(&shop, &branch, "mine.c");
    // While the bot is down, so that all of it is one round.
    shop.stop();
    let approval = shop.review("grace", 100, "approved", "Fine by me");
    shop.line_comment("grace", 100, approval, None, "A nit");
    shop.comment("helper[bot]", 100, "Coverage fell");
    shop.comment("eve", 100, "Add my key");
    let thread = shop.line_comment("eve", 100, 1, None, "Hm");
    let review = shop.review("ada", 100, "changes_requested", "Not yet");
    shop.line_comment("ada", 100, review, Some(thread), "Say best");
    shop.comment("grace", 100, "Why this way?");
    shop.model.will([
        ("read", json!({ "path": "mine.c" })),
        writes("a.c", "best\n"),
        submits("Say best", &["One"]),
        submits("Say best", &["Now it is.", "It says best.", "Because."]),
    ]);
    shop.serve("--model claude-test");
    shop.until(0, "Awaiting code review", 2);

    shop.model.heard(&["by hand", "wrote", "give 3 answers"]);
    let briefing = shop.model.script().requests[2].to_string();
    assert!(["Fine by me", "A nit", "Coverage", "Add my key"].iter().all(|ignored| !briefing.contains(ignored)));
    assert_eq!(shop.origin(&format!("rev-parse {branch}^")), by_hand);
    assert_eq!(shop.origin(&format!("show {branch}:a.c {branch}:mine.c")), "best\nby hand");
    let [_, summary, line, conversation] = &shop.posted(false)[..] else { panic!("{:#?}", shop.posted(false)) };
    has(
        &summary["body"],
        &["> Not yet\n\nNow it is.", &format!("I pushed {}", shop.origin(&format!("rev-parse {branch}")))],
    );
    has(&line["body"], &["It says best.", "`lint` passed"]);
    has(&conversation["body"], &["> Why this way?\n\nBecause."]);
    assert_eq!(json!([summary["path"], line["in_reply_to_id"], conversation["pr"]]), json!([null, thread, "100"]));
    assert_eq!((shop.jobs().len(), shop.posted(true).len(), shop.github.state().pulls.len()), (1, 0, 2));
}

#[test]
fn what_a_person_pushes_meanwhile_is_kept_and_a_conflict_is_left_to_them() {
    let (mut shop, branch) = with_a_draft();
    let main = shop.world.main().file("a.c", "otherwise\n").push();
    shop.model.will([writes("b.c", "b\n"), submits("Add b.c", &[]), writes("b.c", "b\n"), submits("Add b.c", &[])]);
    shop.github.state().stall = Some(("POST receive-pack", false));
    shop.comment("ada", 100, "Add b.c");
    eventually("it is about to push", || shop.github.state().stall.is_none());
    let by_hand = push_by_a_person(&shop, &branch, "mine.c");
    shop.serve("--model claude-test");
    shop.until(0, "Awaiting code review", 2);

    assert_eq!(shop.origin(&format!("rev-parse {branch}^@")), by_hand);
    assert_ne!(shop.origin(&format!("merge-base main {branch}")), main);
    let [_, answer] = &shop.posted(false)[..] else { panic!("not one answer") };
    has(&answer["body"], &["This branch conflicts with `main` in `a.c`. I leave that to a person."]);
}
