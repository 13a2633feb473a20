//! The settings of a bundle. Each comes from a flag, else from an earlier flag, else from the settings file.

use std::fmt;
use std::path::PathBuf;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum ConfigProfile {
    /// A private copy of your config, without its secrets
    #[default]
    Copy,
    /// An empty config
    Blank,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Cache {
    /// Keep build output from head to head
    #[default]
    Shared,
    /// Build every head from nothing
    Fresh,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Network {
    /// The internet, and for a trusted PR also the host and its private networks
    #[default]
    Default,
    /// Only the container's own loopback
    None,
}

macro_rules! display_as_its_flag_value {
    ($($choice:ty),*) => {$(
        impl fmt::Display for $choice {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(self.to_possible_value().ok_or(fmt::Error)?.get_name())
            }
        }
    )*};
}
display_as_its_flag_value!(ConfigProfile, Cache, Network);

/// One layer of settings. An empty text takes back what a lower layer said.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Choices {
    pub config: Option<ConfigProfile>,
    pub cache: Option<Cache>,
    pub network: Option<Network>,
    pub role: Option<String>,
    pub role_branch: Option<String>,
    pub image: Option<String>,
    pub recipe: Option<PathBuf>,
    pub base: Option<String>,
}

impl Choices {
    /// These choices, and `lower`'s where these are silent.
    pub fn over(self, lower: &Self) -> Self {
        let lower = lower.clone();
        // A branch belongs to the role that it was named with.
        let same_role = self.role.is_none() || lower.role.is_none() || self.role == lower.role;
        Self {
            config: self.config.or(lower.config),
            cache: self.cache.or(lower.cache),
            network: self.network.or(lower.network),
            role_branch: self.role_branch.or(lower.role_branch.filter(|_| same_role)),
            role: self.role.or(lower.role),
            image: self.image.or(lower.image),
            recipe: self.recipe.or(lower.recipe),
            base: self.base.or(lower.base),
        }
    }

    pub fn without_empty(self) -> Self {
        let said = |text: Option<String>| text.filter(|text| !text.is_empty());
        Self {
            role: said(self.role),
            role_branch: said(self.role_branch),
            image: said(self.image),
            recipe: self.recipe.filter(|path| !path.as_os_str().is_empty()),
            base: said(self.base),
            ..self
        }
    }
}
