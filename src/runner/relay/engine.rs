//! Passes the built-in engine's own calls on to the broker.

use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};

use crate::link::TURN_HEADER;
use crate::provider::error_response;
use crate::runner::Session;
use crate::runner::uplink::Delivery;
use crate::text::root_cause;

const NOT_FORWARDED: [&str; 12] = [
    "authorization",
    "connection",
    "content-length",
    "host",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    TURN_HEADER,
];

pub async fn pass(
    State(session): State<Arc<Session>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let Some(uplink) = session.running.lock().clone() else { return super::no_turn() };
    let Some(path) = broker_path(&uri) else {
        return error_response(StatusCode::BAD_REQUEST, "The path is not valid.");
    };
    let turn = &uplink.turn;
    let headers = forwarded(&headers);
    let body = session.secrets.hide_in_json(body);
    let request = || {
        uplink.request(method.clone(), &path).headers(headers.clone()).header(TURN_HEADER, &turn.id).body(body.clone())
    };
    // A call that may have arrived is not repeated. The engine knows which ones can be.
    match uplink.send(request, |delivery| delivery == Delivery::Impossible && turn.stop_requested().is_none()).await {
        Ok(answer) => {
            (answer.status(), forwarded(answer.headers()), Body::from_stream(answer.bytes_stream())).into_response()
        }
        Err(error) => error_response(StatusCode::BAD_GATEWAY, &root_cause(&error)),
    }
}

/// `None` if dot segments would take the session's token to another of the broker's routes.
fn broker_path(uri: &Uri) -> Option<String> {
    let path = format!("/uhp/v1{}", uri.path_and_query()?);
    url::Url::parse(&format!("http://broker{path}")).ok()?.path().starts_with("/uhp/v1/engine/").then_some(path)
}

fn forwarded(headers: &HeaderMap) -> HeaderMap {
    let kept = headers.iter().filter(|(name, _)| !NOT_FORWARDED.contains(&name.as_str()));
    kept.map(|(name, value)| (name.clone(), value.clone())).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::link::{EngineSetup, FrameKey, Model, Prompt, TurnOptions, TurnRequest};
    use crate::net;
    use crate::runner::turn::Turn;
    use crate::runner::uplink::Uplink;

    async fn serving(router: axum::Router) -> String {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(net::serve(listener, None, router));
        url
    }

    /// A relay in a turn, whose broker answers with the request that it got.
    async fn relay(http: &reqwest::Client) -> String {
        let echo = |method: Method, uri: Uri, headers: HeaderMap, body: String| async move {
            let header = |name: &str| headers.get(name).map(|value| value.to_str().unwrap().to_owned());
            axum::Json(json!([
                format!("{method} {uri}"),
                header("authorization"),
                header(TURN_HEADER),
                header("x-own"),
                body
            ]))
        };
        let options = TurnOptions::for_tests();
        let mut prompt = Prompt::default();
        prompt.setup.engine = Some(EngineSetup {
            models: vec![Model { name: "small".into(), ..options.to_model() }],
            ..EngineSetup::default()
        });
        let assignment = crate::link::BindRequest {
            broker_url: serving(axum::Router::new().fallback(echo)).await,
            session_id: "s".into(),
            token: "token".into(),
            frame_key: String::new(),
            size_limit: Default::default(),
            checkpoint: None,
            recap: String::new(),
        };
        let turn = Arc::new(Turn::new("t".into(), TurnRequest { options, prompt }, FrameKey::new("k")));
        let running = Some(Uplink { http: http.clone(), assignment: assignment.into(), turn }).into();
        serving(super::super::router(Arc::new(Session { running, ..Session::default() }))).await
    }

    #[tokio::test]
    async fn a_call_reaches_the_broker_with_the_sessions_token() {
        let http = crate::runner::shim::client().unwrap();
        let request = http.patch(format!("{}/engine/apis/a/call/x?q=1", relay(&http).await));
        let answer =
            request.bearer_auth("own").header(TURN_HEADER, "own").header("x-own", "kept").body("a=b").send().await;
        let expected = json!(["PATCH /uhp/v1/engine/apis/a/call/x?q=1", "Bearer token", "t", "kept", "a=b"]);
        assert_eq!(answer.unwrap().json::<Value>().await.unwrap(), expected);
    }

    #[tokio::test]
    async fn a_request_keeps_its_model_only_if_the_harness_lists_it() {
        let http = crate::runner::shim::client().unwrap();
        let url = format!("{}/v1/messages", relay(&http).await);
        for (asked, sent) in [("small", "small"), ("other", "sonnet")] {
            let echo: Value =
                http.post(&url).json(&json!({"model": asked})).send().await.unwrap().json().await.unwrap();
            assert_eq!(echo[4], json!({"model": sent}).to_string());
        }
    }

    #[test]
    fn a_path_keeps_its_escapes_and_stays_under_the_engines_routes() {
        let path = |uri: &str| broker_path(&uri.parse().unwrap());
        assert_eq!(path("/engine/apis/a/call/x%2Fy?q=1").as_deref(), Some("/uhp/v1/engine/apis/a/call/x%2Fy?q=1"));
        assert_eq!([path("/engine/../checkpoint"), path("/engine/%2e%2E/checkpoint")], [None, None]);
    }
}
