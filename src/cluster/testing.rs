//! A scripted API server, and a tenant whose caches watch it.

use std::collections::HashMap;
use std::convert::Infallible;

use axum::http::{Request, Response};
use kube::Client;
use kube::client::Body;
use serde_json::{Value, json};

use super::Tenant;
use crate::config::TenantPolicy;

/// A client whose reads `answer` decides by their paths. `None` leaves a read unanswered, as every watch is.
/// A list keeps only the items that the request's label selector matches.
pub fn client(answer: impl Fn(&str) -> Option<(u16, Value)> + Send + 'static) -> Client {
    let server = tower::service_fn(move |request: Request<Body>| {
        let query = request.uri().query().unwrap_or_default();
        let query: HashMap<_, _> = url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        let answer = answer(request.uri().path()).filter(|_| !query.contains_key("watch"));
        async move {
            let Some((code, mut body)) = answer else { return std::future::pending().await };
            if let Some(selector) = query.get("labelSelector")
                && let Some(Value::Array(items)) = body.get_mut("items")
            {
                items.retain(|item| is_selected(&item["metadata"]["labels"], selector));
            }
            Ok::<_, Infallible>(
                Response::builder().status(code).body(Body::from(body.to_string().into_bytes())).unwrap(),
            )
        }
    });
    Client::new(server, "default")
}

/// Knows the two forms that the operator uses: `key` and `key=value`.
fn is_selected(labels: &Value, selector: &str) -> bool {
    selector.split(',').all(|requirement| match requirement.split_once('=') {
        Some((key, value)) => labels[key] == value,
        None => labels.get(requirement).is_some(),
    })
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
