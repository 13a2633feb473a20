//! People and bots, and who among them may write to a repository.

use serde::Deserialize;

use super::Client;

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Account {
    pub login: String,
    #[serde(rename = "type")]
    kind: Option<String>,
}

impl Account {
    pub fn is_bot(&self) -> bool {
        self.kind.as_deref() == Some("Bot") || self.login.ends_with("[bot]")
    }
}

#[derive(Deserialize)]
struct Permission {
    permission: String,
}

impl Client {
    /// True only where GitHub says so now. Anybody has `read` on a public repository, and no answer is a no.
    pub async fn is_writer(&self, login: &str) -> bool {
        let answer = self.get::<Permission>(&["collaborators", login, "permission"]).await;
        answer.is_ok_and(|answer| matches!(answer.permission.as_str(), "admin" | "write"))
    }
}
