//! What a run is about to verify, and against what.

use std::fmt;

use crate::base::text;
use crate::bundle::{Bundle, Origin, Placement, Revision};
use crate::settings::{Choices, Network};

#[derive(Clone, Debug)]
pub struct Header {
    pub title: String,
    pub facts: Vec<(&'static str, String)>,
}

impl Header {
    pub(super) fn new(
        bundle: &Bundle,
        revision: &Revision,
        trusted: bool,
        choices: &Choices,
        placement: Option<&Placement>,
    ) -> Self {
        let Revision { head, summary, base, .. } = revision;
        let relation = if bundle.slot.number().is_some() { "into" } else { "on" };
        let trust = if trusted { "" } else { ", untrusted" };
        let mut facts = vec![(
            "head",
            format!("{}, {}, {relation} {base}{trust}", text::short(head), text::age(summary.committed_at)),
        )];
        let details = bundle.slot.number().and_then(|number| bundle.repository.details(number));
        facts.extend(details.as_ref().map(|details| ("github", details.summary().join(", "))));
        if let Some(placement) = placement {
            let withheld = match placement.withheld.as_slice() {
                [] => String::new(),
                names => format!(", without {}", text::list(names)),
            };
            facts.push(("config", format!("{}{withheld}", placement.config)));
            let origin = match &placement.origin {
                Origin::Cold => "started cold".into(),
                Origin::Kept => "kept from before the last move".into(),
                Origin::Warm { commit, differing_files } => format!(
                    "from the warm base at {}, {} away",
                    text::short(commit),
                    text::count(*differing_files, "file")
                ),
            };
            facts.push(("cache", format!("{}, {origin}", placement.cache)));
            facts.push(("image", placement.image_name.clone()));
        }
        match choices.network.unwrap_or_default() {
            Network::None => facts.push(("network", Network::None.to_string())),
            _ if placement.is_some_and(|it| !it.trusted || it.confined) => facts.push(("network", "fenced".into())),
            _ => {}
        }
        facts.extend(choices.recipe.as_ref().map(|path| ("recipe", path.display().to_string())));
        let branch = choices.role_branch.as_ref().map(|branch| format!(" at {branch}")).unwrap_or_default();
        facts.extend(choices.role.as_ref().map(|role| ("role", format!("{role}{branch}"))));
        Self {
            title: format!(
                "{} of {}: {}",
                bundle.slot.title(),
                bundle.repository.name(),
                details.as_ref().map_or(&summary.subject, |details| &details.pull.title)
            ),
            facts,
        }
    }
}

impl fmt::Display for Header {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.title)?;
        self.facts.iter().try_for_each(|(name, value)| write!(formatter, "\n  {name:<8}{value}"))
    }
}
