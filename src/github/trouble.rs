//! The ways in which a request to GitHub comes to nothing.

use std::fmt;
use std::time::SystemTime;

use crate::base::Error;

/// Why GitHub said nothing. Most commands work without it, and so do not make this an [`Error`].
#[derive(Clone, Debug, PartialEq)]
pub enum Trouble {
    NoToken,
    /// With the status. GitHub answers 404 for what a token may not see.
    Refused(u16),
    RateLimited(SystemTime),
    Unreachable(String),
}

impl Trouble {
    /// Whether the same request may well succeed later.
    pub fn is_passing(&self) -> bool {
        matches!(self, Self::RateLimited(_) | Self::Unreachable(_))
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoToken => formatter.write_str("branch only: for PR details, run `gh auth login` or set GH_TOKEN"),
            Self::Refused(status) => {
                write!(formatter, "branch only: GitHub refused the token ({status}); run `gh auth login`")
            }
            Self::RateLimited(until) => {
                let minutes = until.duration_since(SystemTime::now()).unwrap_or_default().as_secs().div_ceil(60);
                write!(formatter, "GitHub's rate limit is reached, for {minutes} min more")
            }
            Self::Unreachable(why) => write!(formatter, "GitHub did not answer: {why}"),
        }
    }
}

/// Why a write is not known to have happened.
#[derive(Debug, PartialEq)]
pub enum NotPosted {
    /// It is certain that nothing was made.
    Refused(String),
    /// The same, by GitHub's own answer: its status and its reasons.
    Rejected(u16, String),
    /// The same, since the pull request has another head now.
    Moved { from: String, to: String },
    /// Something may have been.
    Unknown(String),
}

impl fmt::Display for NotPosted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(why) => write!(formatter, "nothing was posted: {why}"),
            Self::Rejected(status, why) => write!(formatter, "nothing was posted: GitHub answered {status}: {why}"),
            Self::Moved { from, to } => write!(formatter, "nothing was posted: the head moved from {from} to {to}"),
            Self::Unknown(why) => write!(formatter, "it is unknown whether it was posted: {why}"),
        }
    }
}

impl NotPosted {
    /// Whether the same request would only be refused again.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Rejected(422, why) if !why.contains("too quickly"))
    }
}

impl Trouble {
    fn cause(&self) -> String {
        self.to_string().trim_start_matches("branch only: ").into()
    }
}

impl From<Trouble> for NotPosted {
    fn from(trouble: Trouble) -> Self {
        Self::Refused(trouble.cause())
    }
}

impl From<Trouble> for Error {
    fn from(trouble: Trouble) -> Self {
        match trouble {
            Trouble::Refused(status) => Self::no_verdict(format!("GitHub refused the request ({status})"))
                .hint("check the name, and that the token or the App may see that repository"),
            trouble => Self::no_verdict(trouble.cause()),
        }
    }
}

impl From<NotPosted> for Error {
    fn from(why: NotPosted) -> Self {
        Self::no_verdict(why.to_string())
    }
}
