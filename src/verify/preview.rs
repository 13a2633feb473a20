//! Asks a server for its pages through its relay, and decides which of them to open.

use std::fmt;
use std::time::Duration;

use futures::{StreamExt, stream};
use serde::Serialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use url::{Position, Url};

use super::pages::{ChangedPages, PageChange};
use super::{Event, Session};
use crate::base::text;
use crate::recipe::Route;

const MOST_OPENED: usize = 10;
const MOST_REDIRECTS: usize = 5;
const LONGEST_HEAD: u64 = 64 << 10;
/// A dev server may compile a page when it is first asked for.
const PAGE_TIMEOUT: Duration = Duration::from_secs(60);

/// As JSON it is a contract with users' scripts.
#[derive(Clone, Debug, Serialize)]
pub struct Page {
    /// Always on the server's own relay.
    pub url: String,
    /// `None` for the site's root, where that stands in for the pages.
    pub change: Option<PageChange>,
    /// Whether a front end should open it.
    pub open: bool,
    /// Why not, or what is wrong with it.
    pub remark: Option<String>,
}

impl fmt::Display for Page {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let change = match self.change {
            Some(PageChange::Added) => "added",
            Some(PageChange::Changed) => "changed",
            Some(PageChange::Removed) => "removed",
            None => "root",
        };
        write!(formatter, "  {change:<8} {}", self.url)?;
        self.remark.iter().try_for_each(|remark| write!(formatter, "  ({remark})"))
    }
}

pub(super) struct Answer {
    status: u16,
    location: Option<String>,
}

/// The only place from which a URL is made. Some dev servers work by this name only, and not by the address.
pub(super) fn url(port: u16, route: &Route) -> String {
    format!("http://localhost:{port}{}", route.as_str())
}

/// The head of the answer to a GET of `target`, from the relay on `port`. `None` where none comes.
pub(super) async fn ask(port: u16, target: &str) -> Option<Answer> {
    let mut connection = TcpStream::connect((std::net::Ipv4Addr::LOCALHOST, port)).await.ok()?;
    let request = format!(
        "GET {target} HTTP/1.1\r\nHost: localhost:{port}\r\nAccept: text/html,*/*\r\nConnection: close\r\n\r\n"
    );
    connection.write_all(request.as_bytes()).await.ok()?;
    let (mut connection, mut head) = (connection.take(LONGEST_HEAD), Vec::with_capacity(4 << 10));
    while connection.read_buf(&mut head).await.ok()? > 0 {
        let mut headers = [httparse::EMPTY_HEADER; 200];
        let mut response = httparse::Response::new(&mut headers);
        if response.parse(&head).ok()?.is_complete() {
            let location = response.headers.iter().find(|header| header.name.eq_ignore_ascii_case("location"));
            let location = location.map(|header| String::from_utf8_lossy(header.value).into());
            return Some(Answer { status: response.code?, location });
        }
    }
    None
}

/// Requests a page, following redirects that stay on the relay.
async fn check(port: u16, route: &Route, change: Option<PageChange>) -> Page {
    let page =
        |open, remark: Option<&str>| Page { url: url(port, route), change, open, remark: remark.map(Into::into) };
    let Ok(mut at) = Url::parse(&url(port, route)) else { return page(false, Some("not a URL")) };
    for _ in 0..=MOST_REDIRECTS {
        let answer =
            tokio::time::timeout(PAGE_TIMEOUT, ask(port, &at[Position::BeforePath..Position::AfterQuery])).await;
        match answer.ok().flatten() {
            None => return page(false, Some("no answer")),
            Some(Answer { status: 300..400, location: Some(location) }) => match at.join(&location) {
                Ok(next) if next.origin() == at.origin() => at = next,
                _ => return page(false, Some(&format!("redirects away, to {location}"))),
            },
            Some(Answer { status: status @ (404 | 410), .. }) if change.is_some() => {
                return page(false, Some(&format!("{status}, not opened")));
            }
            // An error page is what the reviewer needs to see.
            Some(Answer { status: status @ 400.., .. }) => return page(true, Some(&status.to_string())),
            Some(_) => return page(true, None),
        }
    }
    page(false, Some("redirects in a circle"))
}

/// Sends each page to the front end as soon as it is known whether to open it.
pub(super) async fn show(session: &Session<'_>, port: u16, changed: &ChangedPages, root: &Route) -> Vec<Page> {
    let mut shown = Vec::new();
    let mut emit = |page: Page| {
        session.emit(Event::Page(page.clone()));
        shown.push(page);
    };
    let (removed, live): (Vec<_>, Vec<_>) =
        changed.pages.iter().partition(|(_, change)| *change == PageChange::Removed);
    let (mut rest, mut opened) = (&live[..], 0);
    while opened < MOST_OPENED && !rest.is_empty() {
        let next;
        (next, rest) = rest.split_at(rest.len().min(MOST_OPENED - opened));
        let mut checks = stream::iter(next).map(|(route, change)| check(port, route, Some(*change))).buffered(4);
        while let Some(page) = checks.next().await {
            opened += usize::from(page.open);
            emit(page);
        }
    }
    for (route, change) in rest.iter().chain(&removed) {
        let remark = (*change != PageChange::Removed).then(|| format!("not opened: past the first {MOST_OPENED}"));
        emit(Page { url: url(port, route), change: Some(*change), open: false, remark });
    }
    if opened == 0 {
        emit(check(port, root, None).await);
    }
    if !changed.others.is_empty() {
        session.narrator.note(format!("changed, but no page: {}", text::list(&changed.others)));
    }
    shown
}
