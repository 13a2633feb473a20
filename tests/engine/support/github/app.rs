//! The fake's App: its key, its tokens, who may write, and the deliveries that it records.

use std::collections::HashMap;
use std::process::Command;
use std::sync::LazyLock;
use std::time::SystemTime;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use ring::signature::{RSA_PKCS1_2048_8192_SHA256, RsaKeyPair, UnparsedPublicKey};
use rustls::pki_types::PrivatePkcs1KeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};

use super::{Answer, Outcome, Request, State, description, lay_over};

pub const ID: &str = "4711";
pub const LOGIN: &str = "shop-bot[bot]";

/// In the form in which GitHub hands one out.
pub static KEY: LazyLock<String> =
    LazyLock::new(|| Outcome::of(Command::new("openssl").args(["genrsa", "-traditional", "2048"])).exits(0).stdout);

#[derive(Default)]
pub struct App {
    /// The permissions of each token that was handed out.
    tokens: HashMap<String, Value>,
    /// Oldest first, each with the status that the bot gave it.
    pub deliveries: Vec<Value>,
    pub refuses_drafts: bool,
}

impl App {
    pub(super) fn grant(&self, token: &str, permission: &str) -> &str {
        self.tokens.get(token).and_then(|permissions| permissions[permission].as_str()).unwrap_or_default()
    }
}

fn is_signed_by_the_app(token: &str) -> Option<bool> {
    let (signed, signature) = token.rsplit_once('.')?;
    let pair =
        RsaKeyPair::from_der(PrivatePkcs1KeyDer::from_pem_slice(KEY.as_bytes()).ok()?.secret_pkcs1_der()).ok()?;
    let key = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, pair.public().as_ref());
    key.verify(signed.as_bytes(), &BASE64.decode(signature).ok()?).ok()?;
    let claims: Value = serde_json::from_slice(&BASE64.decode(signed.split_once('.')?.1).ok()?).ok()?;
    let now = SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs();
    Some(claims["iss"] == ID && claims["iat"].as_u64()? <= now && (now..=now + 600).contains(&claims["exp"].as_u64()?))
}

impl State {
    pub(super) fn answer_app(&mut self, request: &Request, token: &str) -> Answer {
        let (status, body) = match request.url.path().split('/').skip(1).collect::<Vec<_>>()[..] {
            _ if is_signed_by_the_app(token) != Some(true) => (401, json!({ "message": "Bad credentials" })),
            ["app"] => (200, json!({ "slug": "shop-bot" })),
            ["repos", "acme", "shop", "installation"] => (200, json!({ "id": 5 })),
            ["app", "installations", "5", "access_tokens"] => {
                let asked = request.body.as_ref().unwrap();
                if asked["repository_ids"] != json!([1]) && asked["repositories"] != json!(["shop"]) {
                    self.violations.push(format!("a token for more than one repository: {asked}"));
                }
                let token = format!("ghs_{ID}_token.number-{}", self.app.tokens.len());
                self.app.tokens.insert(token.clone(), asked["permissions"].clone());
                (201, json!({ "token": token }))
            }
            ["app", "hook", "deliveries"] => (200, self.app.deliveries.iter().rev().cloned().collect()),
            ["app", "hook", "deliveries", id] => (200, self.app.deliveries[id.parse::<usize>().unwrap()].clone()),
            _ => (404, json!({ "message": "Not Found" })),
        };
        (status, String::new(), body)
    }

    pub(super) fn repository(&self) -> Value {
        json!({ "id": 1, "full_name": "acme/shop", "clone_url": format!("{}{}", self.address, super::git::PATH) })
    }

    /// As on a public repository, a stranger may read.
    pub(super) fn permission(&self, login: &str) -> Answer {
        let (status, permission) = match login {
            "ada" => (200, "admin"),
            "grace" | "helper[bot]" => (200, "write"),
            "ghost" => (404, ""),
            "unlucky" => (502, ""),
            _ => (200, "read"),
        };
        (status, String::new(), json!({ "permission": permission }))
    }

    /// A delivery as GitHub records it before it has any answer.
    pub fn delivery(&self, event: &str, action: &str, sender: &str, own: Value) -> Value {
        let mut payload = description::example(event, action).unwrap_or_default();
        let common = json!({ "action": action, "repository": self.repository(), "installation": { "id": 5 }, "sender": account(sender) });
        [common, own].into_iter().for_each(|changes| lay_over(&mut payload, changes));
        let at = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        json!({ "guid": format!("guid-{}", fastrand::u64(..)), "event": event, "delivered_at": at, "request": { "payload": payload } })
    }
}

pub fn account(login: &str) -> Value {
    json!({ "login": login, "type": if login.ends_with("[bot]") { "Bot" } else { "User" } })
}
