//! One conversation with a model that calls tools, and what it has cost.

use std::time::Duration;

use genai::adapter::AdapterKind;
use genai::chat::{self, CacheControl, ChatMessage, ChatOptions, ChatRequest, ChatResponse, ToolResponse};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Model;
use crate::base::http;

const LONGEST_REPLY: u64 = 8_192;
/// Before each further try, where the server is busy or away.
const PAUSES: [Duration; 3] = [Duration::from_secs(1), Duration::from_secs(5), Duration::from_secs(20)];

#[derive(Clone)]
pub struct Tool {
    pub name: &'static str,
    pub description: String,
    pub schema: serde_json::Map<String, Value>,
}

pub struct Call {
    id: String,
    pub tool: String,
    pub arguments: Value,
}

/// It is stored with the bot's jobs, and part of `review`'s JSON.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spent {
    pub turns: u64,
    pub tokens: u64,
}

impl std::ops::AddAssign for Spent {
    fn add_assign(&mut self, more: Self) {
        *self = Self { turns: self.turns + more.turns, tokens: self.tokens + more.tokens };
    }
}

pub struct Conversation<'a> {
    model: &'a Model,
    request: ChatRequest,
    pub spent: Spent,
    /// What the last turn cost. The next sends it all again, and so costs more.
    last_turn: u64,
}

impl Tool {
    /// The type's own documentation describes the tool and its arguments.
    pub fn of<T: schemars::JsonSchema>(name: &'static str) -> Self {
        let settings = schemars::generate::SchemaSettings::draft07().with(|it| it.inline_subschemas = true);
        let schema = settings.into_generator().into_root_schema_for::<T>();
        let mut schema = schema.as_object().cloned().unwrap_or_default();
        let [description, ..] = ["description", "title", "$schema"].map(|key| schema.remove(key));
        Self { name, description: description.as_ref().and_then(Value::as_str).unwrap_or_default().into(), schema }
    }
}

impl<'a> Conversation<'a> {
    pub fn new(model: &'a Model, role: &str, briefing: &str, tools: Vec<Tool>) -> Self {
        let tools = tools.into_iter().map(|Tool { name, description, schema }| {
            chat::Tool::new(name).with_description(description).with_schema(schema.into())
        });
        let request = ChatRequest::from_user(briefing).with_system(role).with_tools(tools);
        Self { model, request, spent: Spent::default(), last_turn: 0 }
    }

    /// The limit that leaves no room for `turns` more turns, if one does.
    pub fn limit_within(&self, turns: u64) -> Option<String> {
        let allowance = self.model.allowance;
        if self.spent.turns + turns > allowance.turns {
            return Some(format!("the limit of {} turns", allowance.turns));
        }
        (self.spent.tokens + turns * self.last_turn >= allowance.tokens)
            .then(|| format!("the limit of {} tokens", allowance.tokens))
    }

    pub fn say(&mut self, text: &str) {
        self.request.messages.push(ChatMessage::user(text));
    }

    /// One for each call of the last turn, in one message.
    pub fn answer(&mut self, answers: Vec<(Call, String)>) {
        let answers: Vec<_> = answers.into_iter().map(|(call, text)| ToolResponse::new(call.id, text)).collect();
        self.request.messages.push(answers.into());
    }

    /// The model's next calls, and what the turn cost. The error says why there is no reply.
    pub async fn turn(&mut self) -> Result<(Vec<Call>, Spent), String> {
        let reply = self.ask().await?;
        let stated = reply.usage.prompt_tokens.zip(reply.usage.completion_tokens);
        let calls = reply.tool_calls().into_iter().map(|call| Call {
            id: call.call_id.clone(),
            tool: call.fn_name.clone(),
            arguments: call.fn_arguments.clone(),
        });
        let calls = calls.collect();
        if !reply.content.is_empty() {
            self.request.messages.push(ChatMessage::assistant(reply.content));
        }
        // A server that does not count must not escape the limit.
        let guess = || self.request.messages.iter().map(ChatMessage::size).sum::<usize>() as u64 / 4;
        self.last_turn = stated.map_or_else(guess, |(read, written)| (read + written).unsigned_abs().into());
        let cost = Spent { turns: 1, tokens: self.last_turn };
        self.spent += cost;
        Ok((calls, cost))
    }

    async fn ask(&self) -> Result<ChatResponse, String> {
        let Model { client, target, allowance, key, .. } = self.model;
        let room = allowance.tokens.saturating_sub(self.spent.tokens + self.last_turn).clamp(1, LONGEST_REPLY);
        let mut options = ChatOptions::default().with_max_tokens(room as u32);
        if target.model.adapter_kind == AdapterKind::Anthropic {
            options = options.with_cache_control(CacheControl::Ephemeral);
        }
        let mut pauses = PAUSES.iter();
        loop {
            let error = match client.exec_chat(target.clone(), self.request.clone(), Some(&options)).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let may_pass = error.status().is_none_or(|status| status == 429 || status.is_server_error());
            match pauses.next().filter(|_| may_pass) {
                Some(pause) => tokio::time::sleep(*pause).await,
                None => return Err(complaint(error).replace(key, "***")),
            }
        }
    }
}

/// The library's own words would quote the whole request.
fn complaint(error: genai::Error) -> String {
    match error {
        genai::Error::WebModelCall {
            webc_error: genai::webc::Error::ResponseFailedStatus { status, body, .. },
            ..
        } => {
            let said = serde_json::from_str::<Value>(&body).unwrap_or_default();
            format!("its server answered {status}: {}", said["error"]["message"].as_str().unwrap_or("no reason given"))
        }
        genai::Error::WebModelCall { webc_error: genai::webc::Error::Reqwest(error), .. } => {
            format!("its server did not answer: {}", http::cause(&error))
        }
        _ => "its server's answer cannot be read".into(),
    }
}
