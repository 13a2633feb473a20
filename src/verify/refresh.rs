//! Fetches a pull request, and hard-resets its checkout.

use std::time::Instant;

use super::placing::Placing;
use super::revision::Ask;
use super::sides::inspect;
use super::{Request, Session, Target, budget};
use crate::base::Result;
use crate::bundle::Attached;

/// Gives the head. It ends a server, and with `force` a shell too.
pub async fn refresh(session: &Session<'_>, target: &Target, request: &Request, force: bool) -> Result<String> {
    let (bundle, started) = (&target.bundle, Instant::now());
    let command = format!("refresh {}", bundle.slot.number().unwrap_or_default());
    let (_in_use, hold) = (bundle.repository.enter().await?, bundle.hold(&command).await?);
    let work = async || {
        let before = bundle.metadata()?;
        let inspection = inspect(
            session,
            target,
            request,
            before.as_ref(),
            if request.no_refresh { Ask::Never } else { Ask::Insist },
        );
        let (inspection, engine) = tokio::join!(inspection, session.engine());
        let (inspection, sparing) = (inspection?, if force { &[][..] } else { &[Attached::Shell] });
        let placing = Placing::new(session, target, engine?, inspection);
        let placed = placing.reset(&session.gate(target).await?, &hold, sparing).await?;
        if placed.may_have_grown(started) {
            budget::enforce(session, bundle).await;
        }
        Ok(placed.inspection.metadata.revision.head)
    };
    session.recorded(target, &command, session.mending(bundle, work)).await
}
