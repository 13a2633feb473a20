//! `jverify mcp`, spoken to as a client would.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::model::{cab, review};
use crate::support::{World, has};

struct Client(Child, Lines<BufReader<ChildStdout>>);

impl Client {
    fn start(world: &World, arguments: &[&str]) -> Self {
        let mut child = world.command(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut client = Self(child, lines);
        let about = json!({ "name": "some-agent", "version": "1" });
        client.ask("initialize", json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about }));
        client.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        client
    }

    fn send(&mut self, message: Value) {
        writeln!(self.0.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({ "jsonrpc": "2.0", "id": fastrand::u32(..), "method": method, "params": params }));
        serde_json::from_str::<Value>(&self.1.next().unwrap().unwrap()).unwrap()["result"].take()
    }

    #[track_caller]
    fn call(&mut self, name: &str, mut arguments: Value, is_error: bool, words: &[&str]) {
        arguments["pr"] = 7.into();
        let result = self.ask("tools/call", json!({ "name": name, "arguments": arguments }));
        has(&result["content"][0]["text"], words);
        assert_eq!(result["isError"], is_error);
    }

    fn leave(mut self) {
        drop(self.0.stdin.take());
        assert!(self.0.wait().unwrap().success());
    }
}

#[test]
fn an_agent_verifies_and_reviews_and_posts_only_where_the_operator_allows_it() {
    let (mut world, github, _model) = cab();
    world.variables.push(("KEY", "opensesame".into()));
    world.settings("env = ['KEY']");
    let mut client = Client::start(&world, &["mcp"]);
    let tools = client.ask("tools/list", json!({}))["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| tool["name"].clone())
        .collect::<Value>();
    assert_eq!(
        tools,
        json!(["verify", "read", "search", "diff", "run_task", "run_command", "write_file", "submit_review"])
    );
    client.call("run_command", json!({ "command": "echo [$KEY]" }), false, &["[]"]);
    client.call("submit_review", review(json!({})), true, &["call `verify` first"]);
    client.call("verify", json!({}), false, &["jverify: passed"]);
    client.call("submit_review", review(json!({})), false, &["Not posted", "Riders overpay."]);
    client.leave();
    assert!(github.state().reviews.is_empty());

    let mut client = Client::start(&world, &["mcp", "--post"]);
    client.call("verify", json!({}), false, &["jverify: passed"]);
    client.call(
        "submit_review",
        json!({ "summary": "Fine", "event": "APPROVE" }),
        true,
        &["nothing was posted", "`event`"],
    );
    client.call("submit_review", review(json!({ "line": 2 })), true, &["nothing was posted", "does not show line 2"]);
    client.call("submit_review", review(json!({})), false, &["Posted, as a comment"]);
    client.leave();
    let [posted] = &github.state().reviews.clone()[..] else { panic!("not one review") };
    has(&posted["body"], &["Read by `some-agent`", "Not read in full: `DECISIONS.md`, `fare`, `link`"]);
}
