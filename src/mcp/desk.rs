//! What an agent has open: for each pull request a workbench, and the evidence on its head.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::base::{Error, Result};
use crate::model::Tool;
use crate::recipe::Selection;
use crate::review::model::{self, SubmitReview, Workbench};
use crate::review::{self, Evidence};
use crate::verify::{Request, Session};

/// Fetch a pull request, run the repository's relevant checks on its head, and say what it broke. The other tools then work on that head.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Verify {
    /// Run every task, relevant or not.
    #[serde(default)]
    all: bool,
}

pub(super) fn tools(may_post: bool) -> Vec<Tool> {
    let mut submit = Tool::of::<SubmitReview>(SubmitReview::NAME);
    submit.description += if may_post { " It is posted on GitHub." } else { " Posting is off, so you get its text." };
    let mut tools = [vec![Tool::of::<Verify>("verify")], model::tools(), vec![submit]].concat();
    for Tool { schema, .. } in &mut tools {
        schema["properties"]["pr"] =
            json!({ "type": ["integer", "string"], "description": "480, owner/repo#480 or a URL." });
        schema.entry("required").or_insert(json!([])).as_array_mut().into_iter().for_each(|it| it.push("pr".into()));
    }
    tools
}

pub(super) struct Desk<'a> {
    repository: Option<&'a str>,
    may_post: bool,
    /// By the folder of the pull request's bundle.
    open: HashMap<PathBuf, (Workbench, Option<Evidence>)>,
}

impl<'a> Desk<'a> {
    pub fn new(repository: Option<&'a str>, may_post: bool) -> Self {
        Self { repository, may_post, open: HashMap::new() }
    }

    pub async fn call(
        &mut self,
        session: &Session<'_>,
        agent: &str,
        tool: &str,
        mut arguments: Map<String, Value>,
    ) -> Result<String> {
        let pull = arguments.remove("pr").map(|pr| pr.as_str().map_or(pr.to_string(), Into::into)).unwrap_or_default();
        let target = session.context.target(&pull.parse().map_err(Error::usage)?, self.repository).await?;
        let (key, arguments) = (target.bundle.dir.clone(), Value::from(arguments));
        if tool == "verify" {
            let selection =
                if model::arguments::<Verify>(arguments)?.all { Selection::All } else { Selection::Relevant };
            let evidence = review::gather(session, &target, &Request::default(), &selection).await?;
            let bench = match self.open.remove(&key).filter(|(bench, _)| bench.head() == evidence.report.head) {
                Some((bench, _)) => bench,
                None => Workbench::open(session, &target, &evidence.report.again()).await?,
            };
            let text = review::markdown(&evidence);
            self.open.insert(key, (bench, Some(evidence)));
            return Ok(text);
        }
        let (bench, evidence) = match self.open.entry(key) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(new) => new.insert((Workbench::open(session, &target, &Request::default()).await?, None)),
        };
        if tool != SubmitReview::NAME {
            return bench.call(session, tool, arguments).await;
        }
        let evidence =
            evidence.as_ref().ok_or_else(|| Error::usage("nothing was posted").hint("call `verify` first"))?;
        let reading = async { bench.accept(session, agent, model::arguments(arguments)?).await };
        let reading = reading.await.map_err(|refusal| refusal.context("nothing was posted"))?;
        let review = review::publish(session, &target, evidence, Some(&reading), self.may_post).await?;
        let fate =
            if review.posted { "Posted, as a comment" } else { "Not posted: `jverify mcp --post` turns that on" };
        review.failure.map_or(Ok(format!("{fate}.\n\n{}", review.text)), Err)
    }
}
