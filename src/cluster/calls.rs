//! Calls to the API server, and what their failures mean.

use std::time::Duration;

use axum::http::Request;
use kube::Client;

use crate::net::Transient;

pub(super) const CALL_TIMEOUT: Duration = Duration::from_secs(15);

impl Transient for kube::Error {
    fn is_transient(&self) -> bool {
        lasting_refusal(self).is_none()
    }
}

/// Puts a deadline on a call to the API server, which the client itself does not.
pub async fn call<T>(request: impl Future<Output = kube::Result<T>>) -> kube::Result<T> {
    tokio::time::timeout(CALL_TIMEOUT, request).await.map_err(|elapsed| kube::Error::Service(elapsed.into()))?
}

/// A call whose refusal is acted on. An API server that is starting forbids everything until it has
/// loaded its RBAC rules and policies, so its 403 counts only if it is repeated once it is ready.
pub async fn call_confirmed<T, F>(client: &Client, request: impl Fn() -> F) -> kube::Result<T>
where
    F: Future<Output = kube::Result<T>>,
{
    match call(request()).await {
        Err(error) if status_code(&error) == Some(403) => {
            let readiness = Request::get("/readyz").body(Vec::new()).map_err(kube::Error::HttpError)?;
            if call(client.request_text(readiness)).await.is_err() {
                return Err(kube::Error::Service(format!("the API server is not ready, and says: {error}").into()));
            }
            call(request()).await
        }
        answer => answer,
    }
}

/// The HTTP status with which the API server refused a call.
pub fn status_code(error: &kube::Error) -> Option<u16> {
    match error {
        kube::Error::Api(status) => Some(status.code),
        _ => None,
    }
}

/// The API server's words, if it refused a write in a way that a retry would not change.
pub fn lasting_refusal(error: &kube::Error) -> Option<&str> {
    match error {
        kube::Error::Api(status) if matches!(status.code, 400 | 403 | 404 | 413 | 422) => Some(&status.message),
        _ => None,
    }
}

/// Whether a resource is too large to store. Only the words tell, since etcd's own refusal comes as a 500.
pub fn is_too_large(error: &kube::Error) -> bool {
    let message = error.to_string();
    message.contains("too large") || message.contains("larger than max")
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use axum::http::Response;
    use kube::client::Body;
    use serde_json::json;

    use super::*;

    /// Against a server that gives these answers, in this order.
    async fn write(answers: &'static [(&str, u16)]) -> kube::Result<String> {
        let mut answers = answers.iter();
        let server = tower::service_fn(move |request: Request<Body>| {
            let (path, code) = *answers.next().unwrap();
            assert_eq!(request.uri().path(), path);
            let status = json!({"status": "Failure", "code": code, "message": "forbidden"}).to_string();
            let response = Response::builder().status(code).body(Body::from(status.into_bytes())).unwrap();
            std::future::ready(Ok::<_, Infallible>(response))
        });
        let client = Client::new(server, "default");
        call_confirmed(&client, || client.request_text(Request::post("/pods").body(Vec::new()).unwrap())).await
    }

    #[tokio::test]
    async fn only_a_ready_api_server_refuses_for_good() {
        for starting in [&[("/pods", 403), ("/readyz", 403)], &[("/pods", 403), ("/readyz", 500)]] {
            assert_eq!(lasting_refusal(&write(starting).await.unwrap_err()), None);
        }
        assert!(write(&[("/pods", 403), ("/readyz", 200), ("/pods", 201)]).await.is_ok());
        let refused = write(&[("/pods", 403), ("/readyz", 200), ("/pods", 403)]).await.unwrap_err();
        assert_eq!(lasting_refusal(&refused), Some("forbidden"));
    }
}
