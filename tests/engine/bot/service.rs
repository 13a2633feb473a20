//! Starting the service, its signatures, and what it does between jobs.

use serde_json::json;

use super::shop;
use crate::support::{Outcome, eventually, http, write};

#[test]
fn it_refuses_to_start_without_its_credentials_and_takes_only_signed_deliveries() {
    let mut shop = shop();
    let start = |name: &str, value: &str| {
        Outcome::of(shop.world.command(&["bot", "serve", "--listen", "127.0.0.1:0"]).env(name, value))
    };
    for name in ["JVERIFY_APP_ID", "JVERIFY_APP_KEY_FILE", "JVERIFY_WEBHOOK_SECRET"] {
        start(name, "").exits(2).says(&format!("the bot needs {name}\n"));
    }
    write(&shop.world.path("clone/not.pem"), "hello");
    start("JVERIFY_APP_KEY_FILE", "not.pem").exits(2).says("no RSA private key");
    start("JVERIFY_APP_KEY_FILE", "none.pem").exits(2).says("cannot read the key file");
    start("JVERIFY_APP_ID", "1").exits(2).says("GitHub does not know this App");

    let key = std::fs::read_to_string(shop.world.path("app.pem")).unwrap();
    write(&shop.world.path("app.pem"), &format!("\u{feff}{}", key.replace('\n', "\r\n")));
    shop.serve("");
    shop.world.jverify("bot serve --listen 127.0.0.1:0").exits(4).says("another bot");
    let payload =
        shop.event("issue_comment", "created", "ada", 7, json!({ "comment": { "id": 1, "body": "@shop-bot" } }));
    for signature in
        ["", "x-hub-signature-256: sha256=\r\n", &format!("x-hub-signature-256: sha256={}\r\n", "0".repeat(64))]
    {
        let headers = format!("x-github-event: issue_comment\r\nx-github-delivery: 1\r\n{signature}");
        assert_eq!(http::post(shop.port, "/webhook", &headers, &payload["request"]["payload"].to_string()), 401);
    }
    for (event, payload) in [("ping", json!({})), ("news", json!([1])), ("issue_comment", json!("no payload"))] {
        assert_eq!(shop.deliver(&json!({ "guid": event, "event": event, "request": { "payload": payload } })), 202);
    }
    assert!(shop.jobs().is_empty());
    shop.stop();
}

#[test]
fn it_runs_no_more_jobs_at_once_than_it_may_and_a_stop_loses_none() {
    let mut shop = shop();
    for number in [7, 8] {
        shop.world.pull(number).file("lint", "[ -e ~/go ] || { touch ~/go; sleep 600; }").push();
        shop.github.pull(number, json!({}));
    }
    let bundles = |shop: &crate::support::Shop| {
        shop.world.jverify("status --all --json").json()["bundles"].as_array().unwrap().clone()
    };
    shop.serve("--jobs 1");
    [7, 8].iter().for_each(|number| drop(shop.comment("ada", *number, "@shop-bot")));
    for begun in [1, 2] {
        let has_begun = |it: &&serde_json::Value| {
            it["path"].as_str().is_some_and(|path| std::fs::exists(format!("{path}/../home/go")).unwrap())
        };
        eventually("a task runs", || bundles(&shop).iter().filter(has_begun).count() == begun);
        assert_eq!((bundles(&shop).len(), shop.jobs().len()), (begun, 2));
        shop.stop();
        shop.serve("--jobs 1");
    }
    shop.until(1, "Reported", 1);
    assert_eq!(shop.posted(true).len(), 2);
}

#[test]
fn when_idle_it_warms_the_base_and_after_a_closing_it_removes_its_own_bundles() {
    let mut shop = shop();
    shop.world.variables.push(("CI", String::new()));
    shop.serve("");
    shop.comment("ada", 7, "@shop-bot");
    shop.until(0, "Reported", 1);
    let status = |shop: &crate::support::Shop| shop.world.jverify("status --all --json").exits(0).json();
    let is_warm_at = |shop: &crate::support::Shop, tip: &str| {
        status(shop)["repositories"][0]["warm_bases"].to_string().contains(tip)
    };
    eventually("the base is warm", || is_warm_at(&shop, &shop.origin("rev-parse main")));
    let tip = shop.world.main().file("b.c", "new").push();
    shop.stop();
    shop.serve("");
    eventually("the new base is warm", || is_warm_at(&shop, &tip));

    assert_ne!(status(&shop)["bundles"], json!([]));
    shop.deliver(&shop.set_state("ada", 7, "merged"));
    eventually("nothing is left", || {
        status(&shop)["bundles"] == json!([]) && shop.world.labelled("container").is_empty()
    });
    assert!(shop.posted(false).is_empty());
}
