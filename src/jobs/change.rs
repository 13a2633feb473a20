//! A change, from the request for it to a draft, and from feedback to the next commit.

use super::plan::{DRAFT_NOTICE, Deed, Plan};
use super::{Bot, Job, Kind, Request, Source};
use crate::base::{Error, Result, text};
use crate::bundle::{Revision, Slot};
use crate::github::Client;
use crate::review::model::{Assistant, Made, Wish, make_change};
use crate::review::{code, prose};
use crate::verify::{self, Session, Target};

impl Bot {
    pub(super) async fn change(
        &self,
        session: &Session<'_>,
        client: &Client,
        job: &Job,
        requests: &[Request],
        assistant: Option<Assistant<'_>>,
    ) -> Result<Plan> {
        let repository = self.repository(&job.repository)?;
        let (_in_use, target) = (repository.enter().await?, self.context.target_in(&repository, Slot::Job(job.id)));
        let start = starting_point(session, client, job, &target).await?;
        let wishes = requests.iter().map(|it| Wish { by: &it.by, text: &it.text, subject: it.subject.as_deref() });
        let (wishes, author) = (wishes.collect::<Vec<_>>(), self.app.login().await?);
        let made = make_change(session, &target, start.clone(), &wishes, assistant, &author).await?;
        if job.pull.is_none() {
            return Ok(first_draft(job, requests, start.base, made));
        }

        let head = made.commit.as_ref().unwrap_or(&start.head);
        let conflicts = repository.mirror.merge(&start.base_tip, head).await?.conflicts;
        let conflict = (!conflicts.is_empty()).then(|| {
            let files: Vec<_> = conflicts.iter().map(|file| code(&file.to_string_lossy())).collect();
            format!(
                "This branch conflicts with {} in {}. I leave that to a person.",
                code(&start.base),
                text::list(&files)
            )
        });
        let outcome = match &made.commit {
            Some(commit) => format!("I pushed {commit}.\n\n{}", made.verification),
            None => format!("I pushed nothing.\n\n{}", made.verification),
        };
        let ending = [outcome.trim_end().to_owned()].into_iter().chain(conflict).collect::<Vec<_>>().join("\n\n");
        let answers = requests.iter().zip(&made.answers).filter_map(|(request, answer)| {
            // Outside a thread, an answer must say what it answers.
            let is_threaded = request.place.is_some_and(|place| place.thread.is_some());
            let about = if is_threaded { String::new() } else { format!("> {}\n\n", quotation(request)) };
            Deed::answer(request, format!("{about}{answer}\n\n{ending}"))
        });
        let push = made.commit.clone().map(|commit| Deed::Push { expected: Some(start.head.clone()), commit });
        Ok(Plan::new(requests, Some(format!("{}\n\n{ending}", made.summary)), push.into_iter().chain(answers)))
    }
}

fn quotation(request: &Request) -> String {
    prose(&request.text.split_whitespace().take(40).collect::<Vec<_>>().join(" "))
}

/// The job's own branch with all that people have pushed there, or before that exists, what it starts from.
async fn starting_point(session: &Session<'_>, client: &Client, job: &Job, target: &Target) -> Result<Revision> {
    let (repository, narrator) = (&target.bundle.repository, &session.narrator);
    if let Some(number) = job.pull {
        let pull = client.pull(number).await?;
        if !pull.is_open() {
            return Err(Error::no_verdict("its pull request is no longer open"));
        }
        let base = verify::of_branch(repository, Some(&pull.base), narrator).await?;
        let own = verify::of_branch(repository, Some(&job.id.branch()), narrator).await?;
        return base.with_head(&repository.mirror, &own.head).await;
    }
    let branch = match &job.kind {
        Kind::Change(Source::Branch(branch)) => Some(branch.clone()),
        Kind::Change(Source::Pull(number)) => match client.pull(*number).await? {
            pull if !pull.is_open() => Some(pull.base),
            pull if !pull.fork => Some(pull.head_branch),
            _ => {
                return Err(Error::usage(
                    "a draft cannot go into a fork's branch; ask on an issue, to change the base",
                ));
            }
        },
        _ => target.settings.defaults.base.clone(),
    };
    verify::of_branch(repository, branch.as_deref(), narrator).await
}

fn first_draft(job: &Job, requests: &[Request], base: String, made: Made) -> Plan {
    let (request, Made { commit, title, summary, verification, .. }) = (&requests[0], made);
    let Some(commit) = commit else {
        let text =
            format!("{summary}\n\nNothing changed, so there is no draft.\n\n{verification}").trim_end().to_owned();
        return Plan::new(requests, Some(text.clone()), Deed::answer(request, text));
    };
    let asker = match request.place {
        Some(place) => format!("@{} asked in #{}", request.by, place.number),
        None => "The bot's operator asked".into(),
    };
    let body = format!(
        "{DRAFT_NOTICE}\n\n{summary}\n\n{asker}:\n\n> {}\n\n{verification}\n\nComments here continue job `{}`.",
        quotation(request),
        job.id
    );
    let deeds = [Deed::Push { expected: None, commit }, Deed::Draft { base, title, body: body.clone() }];
    let announcement = request.place.map(|place| Deed::Announce { place, key: request.key.clone() });
    Plan::new(requests, Some(body), deeds.into_iter().chain(announcement))
}
