//! The fake's files and reviews. As on GitHub, one comment outside the diff refuses a whole review.

use serde_json::{Value, json};

use super::State;

pub const LOGIN: &str = "reviewer";

impl State {
    pub(super) fn files(&self, number: &str) -> Vec<Value> {
        let range = format!("main...refs/pull/{number}/head");
        let file = |name: &str| {
            let diff = self.git(&["diff", &range, "--", name]);
            json!({ "filename": name, "patch": diff.find("\n@@").map(|at| diff[at + 1..].trim_end()) })
        };
        self.git(&["diff", "--name-only", "-z", &range]).split_terminator('\0').map(file).collect()
    }

    pub(super) fn take_review(&mut self, number: &str, mut review: Value, login: &str) -> super::Answer {
        let files = self.files(number);
        let is_shown = |comment: &Value| {
            let patch =
                files.iter().find(|file| file["filename"] == comment["path"]).and_then(|file| file["patch"].as_str());
            let lines = [&comment["line"], comment.get("start_line").unwrap_or(&comment["line"])];
            hunks(patch.unwrap_or_default())
                .iter()
                .any(|hunk| lines.iter().all(|line| hunk.contains(&line.as_u64().unwrap())))
        };
        if !review["comments"].as_array().unwrap().iter().all(is_shown)
            || review["body"].as_str().unwrap().len() > 65_536
        {
            self.violations.push(format!("GitHub would refuse {review}"));
            return (422, String::new(), json!({ "message": "Unprocessable Entity" }));
        }
        (review["user"], review["state"], review["pr"]) =
            (json!({ "login": login }), "COMMENTED".into(), number.into());
        let (status, is_made) = self.post_failures.pop_front().unwrap_or((200, true));
        self.reviews.extend(is_made.then(|| review.clone()));
        (status, String::new(), if status == 200 { review } else { json!({ "message": "No", "errors": ["Too much"] }) })
    }
}

/// The numbers of the new side's lines in each hunk, counted one by one.
fn hunks(patch: &str) -> Vec<Vec<u64>> {
    let (mut hunks, mut next) = (Vec::<Vec<u64>>::new(), 0);
    for line in patch.lines() {
        if line.starts_with("@@") {
            next = line.split(['+', ' ']).nth(3).unwrap().split(',').next().unwrap().parse().unwrap();
            hunks.push(Vec::new());
        } else if !line.starts_with(['-', '\\']) {
            hunks.last_mut().unwrap().push(next);
            next += 1;
        }
    }
    hunks
}
