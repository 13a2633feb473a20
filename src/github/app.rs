//! A GitHub App: its key, and the short-lived tokens that it gets for one repository at a time.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::OnceCell;

use super::api::{Api, Caller};
use super::{Client, Trouble, hosts};
use crate::base::{Error, Result};

/// GitHub's last an hour.
const TOKEN_LIFE: Duration = Duration::from_mins(50);

pub(super) struct Key {
    issuer: String,
    pair: RsaKeyPair,
}

pub struct App {
    pub(super) api: Api,
    slug: OnceCell<String>,
    tokens: Mutex<Tokens>,
}

type Tokens = HashMap<(u64, Scope), (String, Instant)>;

/// A repository on which the App is installed. It is stored with the bot's jobs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Installed {
    pub id: u64,
    pub full_name: String,
    pub clone_url: String,
    #[serde(default)]
    pub installation: u64,
}

#[derive(Clone)]
pub struct Installation {
    pub(super) app: Arc<App>,
    pub repository: Installed,
}

/// A token that can write contents can also merge, so only a push gets one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Scope {
    Comment,
    Push,
}

impl Key {
    /// A JSON web token, dated a minute back for a clock that runs ahead of GitHub's.
    pub fn token(&self) -> String {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let parts =
            [json!({ "alg": "RS256", "typ": "JWT" }), json!({ "iss": self.issuer, "iat": now - 60, "exp": now + 480 })];
        let signed = parts.map(|part| BASE64.encode(part.to_string())).join(".");
        let mut signature = vec![0; self.pair.public().modulus_len()];
        self.pair
            .sign(&RSA_PKCS1_SHA256, &ring::rand::SystemRandom::new(), signed.as_bytes(), &mut signature)
            .expect("the signature has the key's length");
        format!("{signed}.{}", BASE64.encode(signature))
    }
}

impl App {
    /// `pem` is the private key that GitHub made for the App `id`.
    pub fn new(id: &str, pem: &str) -> Result<Arc<Self>> {
        let pair = match PrivateKeyDer::from_pem_slice(pem.as_bytes()) {
            Ok(PrivateKeyDer::Pkcs1(key)) => RsaKeyPair::from_der(key.secret_pkcs1_der()).ok(),
            Ok(key) => RsaKeyPair::from_pkcs8(key.secret_der()).ok(),
            Err(_) => None,
        };
        let pair = pair.ok_or_else(|| {
            Error::usage("the App's key file holds no RSA private key")
                .hint("generate a private key on the App's settings page, and give the .pem file as it is")
        })?;
        let api = Api::of(&hosts::default(), Caller::App(Arc::new(Key { issuer: id.trim().into(), pair })));
        let api = api.ok_or_else(|| Error::usage("GITHUB_API_URL is not an http URL").hint("correct or unset it"))?;
        Ok(Arc::new(Self { api, slug: OnceCell::new(), tokens: Mutex::default() }))
    }

    /// The name by which it is mentioned.
    pub async fn slug(&self) -> Result<&str, Trouble> {
        #[derive(Deserialize)]
        struct About {
            slug: String,
        }
        Ok(self.slug.get_or_try_init(async || Ok::<_, Trouble>(self.api.get::<About>(&["app"]).await?.slug)).await?)
    }

    pub async fn login(&self) -> Result<String, Trouble> {
        Ok(format!("{}[bot]", self.slug().await?))
    }

    pub fn on(self: &Arc<Self>, repository: Installed) -> Installation {
        Installation { app: self.clone(), repository }
    }

    /// `full_name` is `owner/repo`.
    pub async fn find(self: &Arc<Self>, full_name: &str) -> Result<Installation, Trouble> {
        #[derive(Deserialize)]
        struct Found {
            id: u64,
        }
        let (owner, name) = full_name.split_once('/').unwrap_or_default();
        let installation = self.api.get::<Found>(&["repos", owner, name, "installation"]).await?.id;
        let unknown = Installed { id: 0, full_name: full_name.into(), clone_url: String::new(), installation };
        let repository = self.on(unknown).client().get(&[]).await?;
        Ok(self.on(Installed { installation, ..repository }))
    }
}

impl Installation {
    pub fn client(&self) -> Client {
        let (owner, name) = self.repository.full_name.split_once('/').unwrap_or_default();
        let api = self.app.api.called_by(Caller::Installation(self.clone()));
        Client { api, owner: owner.into(), name: name.into() }
    }

    fn tokens(&self) -> MutexGuard<'_, Tokens> {
        self.app.tokens.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn forget_tokens(&self) {
        self.tokens().retain(|(repository, _), _| *repository != self.repository.id);
    }

    /// It reaches this repository alone, and never its workflows.
    pub async fn token(&self, scope: Scope) -> Result<String, Trouble> {
        let Installed { id, full_name, installation, .. } = &self.repository;
        if let Some((token, _)) = self.tokens().get(&(*id, scope)).filter(|(_, made)| made.elapsed() < TOKEN_LIFE) {
            return Ok(token.clone());
        }
        let mut request = match scope {
            Scope::Comment => json!({ "permissions": { "contents": "read", "pull_requests": "write" } }),
            Scope::Push => json!({ "permissions": { "contents": "write" } }),
        };
        match id {
            0 => request["repositories"] = json!([full_name.rsplit('/').next()]),
            id => request["repository_ids"] = json!([id]),
        }
        let path = ["app", "installations", &installation.to_string(), "access_tokens"];
        let token = match self.app.api.post(&path, &request).await? {
            (201, answer) => answer["token"].as_str().unwrap_or_default().to_owned(),
            (status @ 400..500, _) => return Err(Trouble::Refused(status)),
            (status, _) => return Err(Trouble::Unreachable(status.to_string())),
        };
        if *id != 0 {
            self.tokens().insert((*id, scope), (token.clone(), Instant::now()));
        }
        Ok(token)
    }
}
