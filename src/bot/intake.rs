//! The HTTP side: a delivery is checked, stored, and only then answered.

use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use bytes::Bytes;
use tokio::sync::{Notify, mpsc, oneshot};

use crate::github::webhook::{self, EVENTS, LARGEST_PAYLOAD};
use crate::jobs::{Delivery, Store};

/// Deliveries that arrive together share one write to the disk.
const MOST_AT_ONCE: usize = 256;

struct Intake {
    secret: String,
    store: Store,
    queue: mpsc::Sender<(Delivery, oneshot::Sender<bool>)>,
}

/// `arrived` is told of each delivery once it is stored.
pub(super) fn routes(store: Store, secret: String, arrived: Arc<Notify>) -> Router {
    let (queue, mut waiting) = mpsc::channel(MOST_AT_ONCE);
    let intake = Intake { secret, store: store.clone(), queue };
    std::thread::spawn(move || {
        let mut batch = Vec::new();
        while waiting.blocking_recv_many(&mut batch, MOST_AT_ONCE) > 0 {
            let is_stored = store.receive(batch.iter().map(|(delivery, _)| delivery)).is_ok();
            for (_, answer) in batch.drain(..) {
                let _ = answer.send(is_stored);
            }
            arrived.notify_one();
        }
    });
    Router::new()
        .route("/webhook", post(take))
        .route("/health", get(health))
        .layer(DefaultBodyLimit::max(LARGEST_PAYLOAD))
        .with_state(Arc::new(intake))
}

async fn take(State(intake): State<Arc<Intake>>, headers: HeaderMap, body: Bytes) -> (StatusCode, &'static str) {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    if !header("x-hub-signature-256").is_some_and(|signature| webhook::is_signed(&intake.secret, &body, signature)) {
        return (StatusCode::UNAUTHORIZED, "the signature does not match the webhook secret\n");
    }
    let Some((guid, event)) = header("x-github-delivery").zip(header("x-github-event")) else {
        return (StatusCode::BAD_REQUEST, "X-GitHub-Delivery or X-GitHub-Event is missing\n");
    };
    let delivery =
        Delivery { guid: guid.into(), event: event.into(), body: EVENTS.contains(&event).then(|| body.into()) };
    let (answer, is_stored) = oneshot::channel();
    match intake.queue.send((delivery, answer)).await.is_ok() && is_stored.await == Ok(true) {
        true => (StatusCode::ACCEPTED, "stored\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "the delivery could not be stored\n"),
    }
}

async fn health(State(intake): State<Arc<Intake>>) -> (StatusCode, &'static str) {
    match intake.store.due() {
        Ok(_) => (StatusCode::OK, "ok\n"),
        Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "the database does not answer\n"),
    }
}
