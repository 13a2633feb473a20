//! The fake's git server, which is git's own. It takes only the App's tokens, and a push only to a job's branch.

use std::io::Write;
use std::process::{Command, Stdio};

use base64::Engine;

use super::{Request, State};

pub(super) const PATH: &str = "/acme/shop.git";

impl State {
    pub(super) fn serve_git(&mut self, request: &Request) -> (u16, String, Vec<u8>) {
        let header = |name: &str| request.headers.get(name).cloned().unwrap_or_default();
        let login = base64::prelude::BASE64_STANDARD.decode(header("authorization").trim_start_matches("Basic "));
        let login = String::from_utf8(login.unwrap_or_default()).unwrap();
        let is_push = request.url.as_str().contains("receive-pack");
        match self.app.grant(login.strip_prefix("x-access-token:").unwrap_or_default(), "contents") {
            "write" if is_push => {}
            "read" if !is_push => {}
            _ => self.violations.push(format!("{} with the wrong token", request.url)),
        }
        let commands = String::from_utf8_lossy(request.bytes.split(|byte| *byte == 0).next().unwrap_or_default());
        if is_push && request.method == "POST" && !commands.contains(" refs/heads/jverify/") {
            self.violations.push(format!("a push of {commands}"));
        }

        let mut backend = Command::new("git");
        backend.args(["-c", "receive.denyNonFastForwards=true", "http-backend"]).envs([
            ("GIT_PROJECT_ROOT", self.origin.to_str().unwrap()),
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("REMOTE_USER", "app"),
            ("PATH_INFO", &request.url.path()[PATH.len()..]),
            ("QUERY_STRING", request.url.query().unwrap_or_default()),
            ("REQUEST_METHOD", &request.method),
            ("CONTENT_TYPE", &header("content-type")),
            ("HTTP_CONTENT_ENCODING", &header("content-encoding")),
            ("GIT_PROTOCOL", &header("git-protocol")),
        ]);
        let mut backend = backend.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        backend.stdin.take().unwrap().write_all(&request.bytes).unwrap();
        let mut output = backend.wait_with_output().unwrap().stdout;
        let body = output.split_off(output.windows(4).position(|gap| gap == b"\r\n\r\n").unwrap() + 4);
        (200, String::from_utf8_lossy(&output[..output.len() - 2]).into(), body)
    }
}
