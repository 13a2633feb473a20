//! A shell, or one command, in the tasks' own container and environment.

use super::execute::{Command, Ending, Role};
use super::guard::Guard;
use super::placing::Placing;
use super::revision::Ask;
use super::sides::inspect;
use super::{Request, Session, Target, budget, preview};
use crate::base::{Error, Result, digest, disk};
use crate::bundle::{Attached, WORKSPACE};
use crate::recipe::Route;
use crate::sandbox::Relay;

/// `$1` is the prompt's name and `$2` the file that bash reads first. Neither shell is a login shell,
/// whose profile would replace PATH.
const INTERACTIVE: &str = r#"
command -v bash >/dev/null && exec bash --rcfile "$2"
PS1="$1 "'$PWD $ ' exec /bin/sh
"#;

/// Gives the command's exit code. With no `words`, the command is a shell. Each port in `forward` is relayed meanwhile.
pub async fn shell(
    session: &Session<'_>,
    target: &Target,
    request: &Request,
    words: &[String],
    forward: &[u16],
) -> Result<i64> {
    let bundle = &target.bundle;
    let _in_use = bundle.repository.enter().await?;
    let work = async || {
        let (started, gate) = (std::time::Instant::now(), session.gate(target).await?);
        let before = bundle.metadata()?;
        let placement = before.as_ref().and_then(|before| before.placement.as_ref());
        let ask = if placement.is_some() { Ask::Never } else { request.ask(None) };
        let (inspection, engine) =
            tokio::join!(inspect(session, target, request, before.as_ref(), ask), session.engine());
        let (inspection, engine) = (inspection?, engine?);
        match &inspection.recipe_error {
            Some(error) if request.choices.recipe.is_some() => return Err(error.clone()),
            Some(error) if error.detail.is_some() => {
                session.narrator.warn(format!("going on without the recipe: {}", error.message))
            }
            _ => {}
        }
        let keeps_image = request.choices.image.is_none() && request.choices.recipe.is_none();
        let workspace = Placing::new(session, target, engine, inspection)
            .keeping_image(keeps_image)
            .await?
            .open(&gate, None)
            .await?;
        let lease = bundle.lease(Attached::Shell, &workspace.container).await?;
        drop(gate);
        let (mut relays, relay_mark) = (Vec::new(), digest::random(16));
        for &port in forward {
            let relay = Relay::open(&workspace.container, port, &relay_mark).await?;
            session.narrator.note(format!("{} leads to port {port} inside", preview::url(relay.port, &Route::root())));
            relays.push(relay);
        }

        let words = if words.is_empty() { interactive(target)? } else { words.to_vec() };
        let command = Command {
            task: None,
            words,
            folder: WORKSPACE.into(),
            env: workspace.environment(None),
            interactive: true,
            timeout: None,
            guard: match (target.is_confined, workspace.placed.inspection.trusted) {
                (true, _) => Guard::Whole,
                (false, false) => Guard::Disk,
                (false, true) => Guard::None,
            },
            role: Role::Foreground,
        };
        let ending = workspace.execute(lease, command).await;
        if !relays.is_empty() {
            // They would end a moment later, and until then pass for leftovers.
            drop(relays);
            workspace.container.end(&relay_mark, None).await?;
        }
        workspace.end_leftovers(None, "shell").await;
        let ending = ending?;
        if workspace.placed.may_have_grown(started) {
            budget::enforce(session, bundle).await;
        }
        match ending {
            Ending::Exited { code, .. } => Ok(code),
            Ending::Breached(breach) => Err(Error::no_verdict(breach.into_reason()?)),
            Ending::TimedOut => unreachable!("a shell has no timeout"),
        }
    };
    let number = bundle.slot.number().unwrap_or_default();
    session
        .recorded(target, format!("shell {number} {}", words.join(" ")).trim_end(), session.mending(bundle, work))
        .await
}

fn interactive(target: &Target) -> Result<Vec<String>> {
    let name = format!("PR#{}", target.bundle.slot.number().unwrap_or_default());
    let (outside, inside) = target.bundle.control_file("bashrc");
    disk::write(&outside, format!(r"PS1='\[\e[1;35m\]{name}\[\e[0m\] \w \$ '{}", "\n"))?;
    Ok(["/bin/sh", "-c", INTERACTIVE, "jverify", &name, &inside].map(Into::into).into())
}
