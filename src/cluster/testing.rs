//! A scripted API server, and a tenant whose caches watch it.

use std::convert::Infallible;

use axum::http::{Request, Response};
use kube::Client;
use kube::client::Body;
use serde_json::{Value, json};

use super::Tenant;
use crate::config::TenantPolicy;

/// A client whose reads `answer` decides by their paths. `None` leaves a read unanswered, as every watch is.
pub fn client(answer: impl Fn(&str) -> Option<(u16, Value)> + Send + 'static) -> Client {
    let server = tower::service_fn(move |request: Request<Body>| {
        let is_watch = request.uri().query().is_some_and(|query| query.contains("watch=true"));
        let answer = answer(request.uri().path()).filter(|_| !is_watch);
        async move {
            let Some((code, body)) = answer else { return std::future::pending().await };
            Ok::<_, Infallible>(
                Response::builder().status(code).body(Body::from(body.to_string().into_bytes())).unwrap(),
            )
        }
    });
    Client::new(server, "default")
}

pub fn empty_list() -> Option<(u16, Value)> {
    Some((200, json!({"metadata": {"resourceVersion": "1"}, "items": []})))
}

pub fn refusal(code: u16, reason: &str) -> Option<(u16, Value)> {
    Some((code, json!({"status": "Failure", "code": code, "reason": reason, "message": reason})))
}

/// The tenant of namespace `a`.
pub fn tenant(client: &Client) -> Tenant {
    Tenant::start(client, TenantPolicy { namespace: "a".into(), ..TenantPolicy::default() })
}
