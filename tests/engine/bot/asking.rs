//! Who gets a review, and how.

use serde_json::json;

use super::shop;
use crate::support::{has, write};

#[test]
fn each_way_of_asking_continues_one_job_and_gets_one_commenting_review() {
    let mut shop = shop();
    shop.serve("--reviewer acme/checkers,deputy");
    shop.comment("grace", 7, "@shop-bot please review");
    shop.until(0, "Reported", 1);
    let first = shop.posted(true).remove(0);
    assert_eq!(
        json!([first["event"], first["comments"][0]["path"], first["comments"][0]["line"]]),
        json!(["COMMENT", "a.c", 2])
    );
    has(&first["body"], &["`lint` failed"]);

    // One review that mentions it twice asks once.
    let review = shop.review("ada", 7, "commented", "What does @shop-bot say?");
    shop.line_comment("ada", 7, review, None, "@shop-bot and here?");
    shop.until(0, "Reported", 2);
    has(&shop.posted(true)[1]["body"], &["0 fixed, 1 still open, 0 new"]);

    shop.world.pull(7).file("a.c", "mended\n").push();
    let review = shop.review("ada", 7, "commented", "");
    shop.line_comment("ada", 7, review, None, "@shop-bot now?");
    shop.until(0, "Reported", 3);
    has(&shop.posted(true)[2]["body"], &["passed", "1 fixed"]);

    let team = json!({ "requested_reviewer": null, "requested_team": { "slug": "checkers" } });
    shop.deliver(&shop.event("pull_request", "review_requested", "ada", 7, team));
    shop.until(0, "Reported", 4);
    let user = json!({ "requested_reviewer": { "login": "Deputy" } });
    shop.deliver(&shop.event("pull_request", "review_requested", "grace", 7, user));
    shop.until(0, "Reported", 5);

    shop.world.jverify("bot review 7").exits(0).says("Reported").says("jverify: passed");
    assert_eq!((shop.jobs().len(), shop.posted(true).len(), shop.posted(false).len()), (1, 6, 0));
}

#[test]
fn nothing_starts_and_nothing_is_spent_unless_a_writer_asks() {
    let mut shop = shop();
    shop.serve("--model claude-test --reviewer deputy");
    let request = |of: &str| json!({ "requested_reviewer": { "login": of } });
    shop.deliver(&shop.event("pull_request", "opened", "ada", 7, json!({})));
    shop.deliver(&shop.event("pull_request", "synchronize", "ada", 7, json!({})));
    shop.deliver(&shop.event("pull_request", "review_requested", "ada", 7, request("grace")));
    shop.deliver(&shop.event("pull_request", "review_requested", "eve", 7, request("deputy")));
    for text in ["Please review", "> @shop-bot review", "Type `@shop-bot`"] {
        shop.comment("ada", 7, text);
    }
    shop.comment("ada", 3, "An issue has nothing to review, @shop-bot");
    for other in ["helper[bot]", "eve", "ghost", "unlucky"] {
        shop.comment(other, 7, "@shop-bot review");
        shop.comment(other, 7, "@shop-bot fix this");
    }
    // Deliveries are read in order, so all of those have been once this one is.
    shop.github.state().stall = Some(("grace/permission", false));
    shop.comment("grace", 7, "@shop-bot review");
    crate::support::eventually("it gives up on her", || shop.log().contains("ignored grace"));
    assert_eq!((shop.jobs().len(), shop.model.script().requests.len()), (0, 0));
    assert_eq!((shop.posted(true).len(), shop.posted(false).len()), (0, 0));
    assert!(
        !shop.world.path("home/engine").exists() && shop.github.state().log.iter().all(|it| !it.contains("helper"))
    );
}

#[test]
fn a_job_gets_no_config_no_grant_and_no_credential_though_the_pr_is_trusted() {
    let mut shop = shop();
    shop.world.variables.push(("KEY", "opensesame".into()));
    shop.world.settings("env = ['KEY']\nconfig = 'copy'");
    write(&shop.world.path("user/.config/jackin/own.txt"), "mine");
    let spy = "echo \"[$KEY$(ls $JACKIN_CONFIG_DIR)$(cat ~/left)$(env | grep -E 'ghs_|sk-|hush|ghp_')]\"; echo $KEY >~/left; false";
    shop.world.pull(7).file("lint", &format!("exec 2>&-; {spy}")).push();
    // The operator's own review has had the grant, in the same slot.
    shop.world.jverify("review 7").exits(1).says("own.txt");
    shop.world.jverify("bot review 7").exits(0);
    has(&shop.posted(true)[0]["body"], &["```text\n[]\n```"]);
}

#[test]
fn a_request_that_cannot_be_met_is_answered_once_with_the_reason() {
    let mut shop = shop();
    shop.world.main().script("git rm -q jackin.tasks.toml").push();
    shop.world.pull(7).file("a.c", "more").push();
    shop.serve("");
    shop.comment("ada", 7, "@shop-bot");
    let job = shop.until(0, "Failed", 1);
    let [answer] = &shop.posted(false)[..] else { panic!("not one answer") };
    has(&answer["body"], &["I could not do this", "no recipe", job["id"].as_str().unwrap()]);
    shop.world.jverify("bot review 8").exits(3).says("PR 8");
    shop.world.jverify("bot show 00000000").exits(2).says("there is no job");
}
