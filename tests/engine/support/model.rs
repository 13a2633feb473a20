//! A scripted model behind a strict stand-in for Anthropic's API and OpenAI's, on loopback.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use super::World;
use super::http::{self, Request};

pub const MODEL_KEY: &str = "sk-test-0123456789";
/// What each turn costs.
pub const TURN: u64 = 1_100;

pub struct FakeModel(Arc<Mutex<Script>>);

#[derive(Default)]
pub struct Script {
    /// A tool and its arguments, or `say` for plain words, `fail` with a status, and `stall` for no answer.
    pub steps: VecDeque<(&'static str, Value)>,
    pub requests: Vec<Value>,
    /// The answer to each call, in order.
    pub answers: Vec<String>,
    violations: Vec<String>,
}

impl World {
    pub fn with_model(&mut self) -> FakeModel {
        let script = Arc::new(Mutex::new(Script::default()));
        let shared = script.clone();
        let address = http::serve(move |request| shared.lock().unwrap().serve(request));
        self.variables.extend([("ANTHROPIC_BASE_URL", address.clone()), ("OPENAI_BASE_URL", format!("{address}/v1"))]);
        self.variables.extend(["ANTHROPIC_API_KEY", "OPENAI_API_KEY"].map(|name| (name, MODEL_KEY.into())));
        FakeModel(script)
    }
}

impl FakeModel {
    pub fn script(&self) -> MutexGuard<'_, Script> {
        self.0.lock().unwrap()
    }

    pub fn will(&self, steps: impl IntoIterator<Item = (&'static str, Value)>) {
        self.script().steps.extend(steps);
    }

    /// Each answer so far has the words that stand at its place.
    #[track_caller]
    pub fn heard(&self, expected: &[&str]) {
        let answers = std::mem::take(&mut self.script().answers);
        let fits = answers.iter().zip(expected).all(|(answer, words)| answer.contains(words));
        assert!(fits && answers.len() == expected.len(), "{answers:#?}");
    }
}

impl Drop for FakeModel {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let script = self.script();
            assert_eq!((script.violations.as_slice(), script.steps.len()), (&[][..], 0));
        }
    }
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

impl Script {
    fn serve(&mut self, request: Request) -> http::Answer {
        let (body, header) = (request.body.clone().unwrap(), |name| request.headers.get(name).map(String::as_str));
        let is_anthropic = request.url.path() == "/v1/messages";
        let is_sound = match request.url.path() {
            "/v1/messages" => {
                header("x-api-key") == Some(MODEL_KEY)
                    && header("anthropic-version").is_some()
                    && body["max_tokens"].is_u64()
            }
            "/v1/chat/completions" => header("authorization") == Some(&format!("Bearer {MODEL_KEY}")),
            _ => false,
        };
        // Both APIs refuse a conversation in which a call has no answer.
        let parts: Vec<_> = items(&body["messages"])
            .flat_map(|it| items(&it["content"]).chain(items(&it["tool_calls"])).chain([it]))
            .collect();
        let calls: Vec<_> = parts.iter().filter(|part| part["id"].is_string()).map(|call| &call["id"]).collect();
        let answers: Vec<_> = parts.iter().filter(|it| it["role"] == "tool" || it["type"] == "tool_result").collect();
        let answered: Vec<_> = answers.iter().map(|it| it.get("tool_use_id").unwrap_or(&it["tool_call_id"])).collect();
        if !is_sound || calls != answered || self.steps.is_empty() {
            self.violations.push(format!("{} with {body}", request.url));
        }
        let id = format!("call_{}", self.requests.len());
        if answered.last().is_some_and(|last| **last == format!("call_{}", self.requests.len() - 1)) {
            let content = &answers[answers.len() - 1]["content"];
            self.answers.push(content.as_str().map_or(content.to_string(), Into::into));
        }
        self.requests.push(body);

        let (name, given) = self.steps.pop_front().unwrap_or(("fail", 400.into()));
        let (status, reply) = match name {
            "stall" => return None,
            "fail" => (given.as_u64().unwrap() as u16, json!({ "error": { "message": format!("No, {MODEL_KEY}") } })),
            _ if is_anthropic => {
                let call = json!({ "type": "tool_use", "id": id, "name": name, "input": given });
                let part = if name == "say" { json!({ "type": "text", "text": given }) } else { call };
                (
                    200,
                    json!({ "role": "assistant", "content": [part], "usage": { "input_tokens": 1000, "output_tokens": 100 } }),
                )
            }
            _ => {
                let call = json!({ "id": id, "type": "function", "function": { "name": name, "arguments": given.to_string() } });
                let message = if name == "say" {
                    json!({ "content": given })
                } else {
                    json!({ "content": null, "tool_calls": [call] })
                };
                (
                    200,
                    json!({ "choices": [{ "message": message }], "usage": { "prompt_tokens": 1000, "completion_tokens": 100 } }),
                )
            }
        };
        Some((status, "content-type: application/json\r\n".into(), reply.to_string().into()))
    }
}
