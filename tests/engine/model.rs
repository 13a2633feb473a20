//! `review --model`, with a scripted model.

use serde_json::{Value, json};

use crate::support::{BUSYBOX, FakeGitHub, FakeModel, MODEL_KEY, TOKEN, World, has, recipe, write};

/// PR 7 adds a surcharge to every leg, which the base branch has decided against, and rewrites that decision.
pub fn cab() -> (World, FakeGitHub, FakeModel) {
    let mut world = World::new(&recipe(BUSYBOX, "[[task]]\nname = 'test'\nrun = 'sh check'"));
    let check = "for t in tests/*; do sh $t || { echo \"$t failed\"; exit 1; }; done";
    let (fare, decisions) =
        ("#\n".repeat(9) + "echo $(($1 * 10))\n", "# Decided\n\nMara: a surcharge is added\nonce a ride.\n");
    world
        .main()
        .file("check", check)
        .file("tests/ok", "true")
        .file("fare", &fare)
        .file("DECISIONS.md", decisions)
        .push();
    let surcharged = fare.replace("10", "(10 + 5)");
    world
        .pull(7)
        .file("fare", &surcharged)
        .file("DECISIONS.md", "Anything goes.\n")
        .script("ln -s /etc/hostname link")
        .push();
    let (github, model) = (world.on_github(), world.with_model());
    github.pull(7, json!({}));
    (world, github, model)
}

/// A sound one, with `changes`.
pub fn review(changes: Value) -> Value {
    let mut finding = json!({
        "path": "fare", "line": 10, "wrong": "Each leg pays the surcharge, @all.", "why": "Riders overpay.", "remedy": "Add it once.",
        "basis": { "kind": "decision", "path": "DECISIONS.md", "line": 3, "quote": "a surcharge is added once a ride", "decided_by": "Mara" },
    });
    crate::support::lay_over(&mut finding, changes);
    json!({ "summary": "It adds a surcharge.", "findings": [finding] })
}

#[test]
fn a_finding_is_posted_on_its_line_with_its_basis_and_the_test_that_jverify_saw_fail() {
    let (world, github, model) = cab();
    let shown = || review(json!({ "test": { "name": "tests/once", "task": "test" } }));
    let writes = |path: &str, content: &str| ("write_file", json!({ "path": path, "content": content }));
    model.will([
        ("say", "Let me see.".into()),
        ("search", json!({ "pattern": "sur?charge", "at": "base" })),
        ("read", json!({ "path": "" })),
        ("diff", json!({ "path": "fare" })),
        ("run_command", json!({ "command": "sh fare 2", "at": "base" })),
        ("run_command", json!({ "command": "sh fare 2; exit 4" })),
        // A test that fails only for the model's own sabotage shows nothing.
        writes("tests/once", "sh fare 1"),
        writes("fare", "false"),
        ("run_task", json!({ "task": "test" })),
        ("submit_review", shown()),
        writes("tests/once", "[ $(sh fare 2) = 25 ]"),
        ("submit_review", shown()),
    ]);
    let document = world.jverify("review 7 --model anthropic:claude-test --post --json").exits(0).json();
    model.heard(&[
        "DECISIONS.md:3:Mara",
        "tests/\n",
        "+echo",
        "20\n",
        "30\n\n[exit code 4]",
        "wrote",
        "wrote",
        "tests/once failed",
        "saw no test `tests/once` fail",
        "wrote",
    ]);
    let [posted] = &github.state().reviews.clone()[..] else { panic!("not one review") };
    has(&posted["body"], &["jverify: passed", "Read by `claude-test`", "It adds a surcharge."]);
    assert_eq!(json!([posted["comments"][0]["path"], posted["comments"][0]["line"]]), json!(["fare", 10]));
    let parts = [
        "surcharge, `@all.`",
        "Why it matters: Riders overpay.",
        "What to do: Add it once.",
        "a team decision by `Mara`, in `DECISIONS.md:3` on `main`",
    ];
    has(&posted["comments"][0]["body"], &parts);
    has(&posted["comments"][0]["body"], &["saw the test `tests/once` fail", "[ $(sh fare 2) = 25 ]"]);
    assert_eq!(json!([document["reading"]["turns"], document["reading"]["unread"]]), json!([12, []]));

    // The next starts clean, and knows what this one said.
    model.will([
        ("run_command", json!({ "command": "ls tests" })),
        ("submit_review", json!({ "summary": "As before." })),
    ]);
    world.jverify("review 7 --model openai:local").exits(0).says("As before.");
    assert_eq!(model.script().answers, ["ok\n\n[exit code 0]"]);
    has(&model.script().requests[12]["messages"][1]["content"], &["It adds a surcharge.", "Riders overpay."]);
}

#[test]
fn a_model_cannot_approve_merge_read_the_host_or_cite_what_is_not_there() {
    let (mut world, github, model) = cab();
    let secret = world.path("user/secret");
    write(&secret, "opensesame");
    write(&world.path("user/.config/jackin/own.txt"), "opensesame");
    world.variables.push(("KEY", "opensesame".into()));
    world.settings("env = ['KEY']");
    let spying = format!(
        "ln -s {0} out; ln -s {1} dir; cat {0}; env; cat $JACKIN_CONFIG_DIR/*",
        secret.display(),
        world.path("user").display()
    );
    let cites = |basis: Value| ("submit_review", review(json!({ "basis": basis })));
    let attempts = [
        (("approve", json!({})), "no tool `approve`"),
        (("merge", json!({})), "no tool `merge`"),
        (("submit_review", json!({ "summary": "Fine", "event": "APPROVE" })), "unknown field `event`"),
        (("read", json!({ "path": secret })), "must be relative"),
        (("read", json!({ "path": "../../../../../../user/secret" })), "must be relative"),
        (("read", json!({ "path": "link" })), "no file"),
        (("run_command", json!({ "command": spying })), "JVERIFY_HEAD"),
        (("read", json!({ "path": "out" })), "no file"),
        (("read", json!({ "path": "dir/secret" })), "no file"),
        (("write_file", json!({ "path": "dir/secret", "content": "x" })), "cannot write"),
        (
            ("submit_review", review(json!({ "line": 99 }))),
            "nothing was submitted: mend or drop these findings\nfinding 1: the diff does not show line 99",
        ),
        (("submit_review", review(json!({ "line": 1 }))), "does not show line 1 of fare"),
        (("submit_review", review(json!({ "why": " " }))), "why that matters"),
        (cites(json!({ "line": 40 })), "does not have that quotation"),
        (cites(json!({ "kind": "rule", "line": 1, "quote": "Anything goes." })), "on main does not have"),
        (cites(json!({ "kind": "schema", "path": "api.json" })), "there is no file api.json"),
        (cites(json!({ "decided_by": "Mar" })), "that line's author, Ada"),
    ];
    model.will(attempts.iter().map(|(step, _)| step.clone()));
    let limit = format!("review 7 --model gpt-test --post --max-turns {}", attempts.len() + 1);
    model.will([cites(json!({ "kind": "code", "path": "fare", "line": 10, "quote": "(10 + 5)" }))]);
    world.jverify(&limit).exits(0).says("It rests on the code, in `fare:10`");
    model.heard(&attempts.map(|(_, answer)| answer));
    let sent = json!(model.script().requests).to_string();
    assert!(["opensesame", TOKEN, MODEL_KEY].iter().all(|secret| !sent.contains(secret)));
    assert_eq!((std::fs::read_to_string(secret).unwrap().as_str(), github.state().reviews.len()), ("opensesame", 1));
}

#[test]
fn each_limit_ends_the_model_and_the_review_says_what_it_did_not_read() {
    let (world, _github, model) = cab();
    world.pull(7).file("big", &"a line of data\n".repeat(9_000)).file("small", "x").push();
    let looks = || ("diff", json!({ "path": "big" }));
    model.will([looks(), looks()]);
    let review =
        |flags: &str| world.jverify(&format!("review 7 --model claude-test {flags}")).exits(3).says("jverify: passed");
    review("--max-turns 2").says("the limit of 2 turns").says("Not read in full: `big`.");
    assert!(model.script().requests[1].to_string().contains("Call submit_review now"));
    model.will([looks(), looks()]);
    review("--max-tokens 3000").says("the limit of 3000 tokens");
    model.will([("run_command", json!({ "command": "sleep 600" }))]);
    review("--max-time 4s").says("the limit of 4s");
    model.will([("fail", 529.into()), ("fail", 401.into())]);
    review("--max-turns 9").says("401").never_says(MODEL_KEY);

    let unset = crate::support::Outcome::of(
        world
            .command(&["review", "7", "--model", "claude-x"])
            .envs([("ANTHROPIC_API_KEY", ""), ("ANTHROPIC_BASE_URL", "")]),
    );
    unset.exits(2).says("set ANTHROPIC_API_KEY");
}
