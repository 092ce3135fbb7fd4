//! Git LFS, with its batch API and basic transfers.
//!
//! A server answers a batch with a URL and headers for each transfer, which may hold the credential
//! itself. So the Pod gets them sealed, and hands them back with the transfer, to whichever replica.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::{Remote, down, failed, successful};
use crate::broker::BrokerError;
use crate::broker::storage::receive;
use crate::forge::read;
use crate::link::{LFS_ACTION_HEADER, LFS_BATCH_ROUTE, LFS_URL_HEADER, is_object_id, repository_stem};
use crate::text::{clip, root_cause};

const MEDIA_TYPE: &str = "application/vnd.git-lfs+json";
const USER_AGENT: &str = "git-lfs/3 (uhp-operator)";
/// Git LFS asks for 100 objects at a time.
const MAX_BATCH_BYTES: usize = 128 * 1024;
const MAX_ANSWER_BYTES: usize = 4 * 1024 * 1024;
const MAX_URL_BYTES: usize = 512;
const MAX_REDIRECTS: usize = 3;
const BATCH_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
enum Operation {
    Download,
    Upload,
    Verify,
}

/// The server gets only these fields, so that it cannot read the request otherwise than the broker has.
#[derive(Deserialize, Serialize)]
struct Batch {
    operation: Operation,
    objects: Vec<Object>,
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    reference: Option<Reference>,
}

#[derive(Deserialize, Serialize)]
struct Reference {
    name: String,
}

#[derive(Clone, Deserialize, Serialize)]
struct Object {
    oid: String,
    size: u64,
}

#[derive(Deserialize)]
struct Answer {
    objects: Vec<Offer>,
}

#[derive(Deserialize)]
struct Offer {
    #[serde(flatten)]
    object: Object,
    #[serde(default)]
    authenticated: Option<bool>,
    #[serde(default)]
    actions: Option<BTreeMap<Operation, Action>>,
    #[serde(default)]
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Action {
    href: Url,
    header: Option<BTreeMap<String, String>>,
    expires_in: Option<i64>,
    expires_at: Option<String>,
}

/// One step for one object, as it is sealed.
#[derive(Deserialize, Serialize)]
struct Transfer {
    operation: Operation,
    object: Object,
    url: Url,
    headers: BTreeMap<String, String>,
    needs_credential: bool,
}

pub async fn batch(remote: &Remote<'_>, headers: &HeaderMap, body: Body) -> Result<Response, BrokerError> {
    let malformed = || BrokerError::new(StatusCode::BAD_REQUEST, "The LFS request is malformed.".into());
    let batch: Batch = serde_json::from_slice(&receive(body, MAX_BATCH_BYTES).await?).map_err(|_| malformed())?;
    let href = headers.get(LFS_URL_HEADER).and_then(|url| url.to_str().ok()).filter(|url| url.len() <= MAX_URL_BYTES);
    let href = href.filter(|_| batch.objects.iter().all(|object| is_object_id(&object.oid))).ok_or_else(malformed)?;
    if batch.operation != Operation::Download {
        remote.refuse_unless_writable().await?;
    }
    let url = format!("{}.git/{LFS_BATCH_ROUTE}", repository_stem(remote.url.as_str()));
    let url = url.parse().map_err(|_| malformed())?;
    let request = remote.with_credential(remote.request(Method::POST, &url).await?).await?;
    let request = request.header(header::ACCEPT, MEDIA_TYPE).header(header::CONTENT_TYPE, MEDIA_TYPE);
    let request = request.header(header::USER_AGENT, USER_AGENT);
    let answer = request.body(json!(batch).to_string()).timeout(BATCH_TIMEOUT).send().await;
    let answer = match answer.map_err(|error| down(&root_cause(&error)))? {
        answer if answer.status() == StatusCode::NOT_FOUND => return Err(failed("its server has no Git LFS for it")),
        answer => read(successful(answer)?, MAX_ANSWER_BYTES).await.map_err(|why| down(&why))?,
    };
    let answer: Answer = serde_json::from_slice(&answer).map_err(|_| failed("its LFS server's answer is malformed"))?;
    let offers = answer.objects.into_iter().take(batch.objects.len());
    let objects: Vec<_> = offers.map(|offer| seal(remote, batch.operation, offer, href)).collect();
    Ok(([(header::CONTENT_TYPE, MEDIA_TYPE)], json!({"transfer": "basic", "objects": objects}).to_string())
        .into_response())
}

/// The offer as the Pod gets it.
fn seal(remote: &Remote<'_>, asked: Operation, offer: Offer, href: &str) -> Value {
    let Offer { object, authenticated, actions, error } = offer;
    let mut sealed = json!({"oid": clip(&object.oid, 64), "size": object.size, "authenticated": true});
    if let Some(error) = error {
        // Not quoted, since it may repeat the credential.
        let code = error["code"].as_u64().unwrap_or(500);
        let message =
            if code == 404 { "The LFS server does not have the object" } else { "The LFS server refused the object" };
        sealed["error"] = json!({"code": code, "message": message});
    }
    let is_asked = |operation: &Operation| (*operation == Operation::Download) == (asked == Operation::Download);
    for (operation, action) in actions.into_iter().flatten().filter(|(operation, _)| is_asked(operation)) {
        let headers = action.header.unwrap_or_default();
        let needs_credential = authenticated != Some(true)
            && action.href.origin() == remote.url.origin()
            && !headers.keys().any(|name| name.eq_ignore_ascii_case("authorization"));
        let transfer = Transfer { operation, object: object.clone(), url: action.href, headers, needs_credential };
        let text = remote.broker.keyring.seal(&remote.tenant.namespace, &purpose(remote), &json!(transfer).to_string());
        let mut entry = json!({"href": href, "header": {LFS_ACTION_HEADER: text}});
        if let Some(seconds) = action.expires_in {
            entry["expires_in"] = json!(seconds);
        }
        if let Some(time) = action.expires_at.and_then(|time| time.parse::<jiff::Timestamp>().ok()) {
            entry["expires_at"] = json!(time.to_string());
        }
        sealed["actions"][json!(operation).as_str().unwrap_or_default()] = entry;
    }
    sealed
}

/// A sealed transfer opens only in its own turn, for its own repository.
fn purpose(remote: &Remote<'_>) -> String {
    format!("lfs {} {}", remote.turn.turn.id, remote.url)
}

/// Makes a transfer that the server has offered. Of its answers, only a download is for the Pod.
pub async fn transfer(
    remote: &Remote<'_>,
    headers: &HeaderMap,
    body: Body,
) -> Result<Option<reqwest::Response>, BrokerError> {
    let sealed = headers.get(LFS_ACTION_HEADER).and_then(|text| text.to_str().ok());
    let text = sealed.and_then(|text| remote.broker.keyring.unseal(&remote.tenant.namespace, &purpose(remote), text));
    let mut transfer: Transfer = text.and_then(|text| serde_json::from_str(&text).ok()).ok_or_else(|| {
        BrokerError::new(StatusCode::BAD_REQUEST, "The LFS server has offered no such transfer.".into())
    })?;
    let mut body = Some(body);
    for _ in 0..=MAX_REDIRECTS {
        let answer = send(remote, &transfer, body.take().unwrap_or_default()).await?;
        if transfer.operation != Operation::Download {
            return successful(answer).map(|_| None);
        }
        // GitLab sends a download on to its object storage.
        let location = answer.headers().get(header::LOCATION).filter(|_| answer.status().is_redirection());
        let Some(next) = location.and_then(|location| transfer.url.join(location.to_str().ok()?).ok()) else {
            return successful(answer).map(Some);
        };
        if next.origin() != transfer.url.origin() {
            (transfer.headers, transfer.needs_credential) = (BTreeMap::new(), false);
        }
        transfer.url = next;
    }
    Err(failed("its LFS server redirects too often"))
}

async fn send(remote: &Remote<'_>, transfer: &Transfer, body: Body) -> Result<reqwest::Response, BrokerError> {
    let (method, defaults) = match transfer.operation {
        Operation::Download => (Method::GET, &[][..]),
        Operation::Upload => (Method::PUT, &[("content-type", "application/octet-stream")][..]),
        Operation::Verify => (Method::POST, &[("content-type", MEDIA_TYPE), ("accept", MEDIA_TYPE)][..]),
    };
    let mut headers: BTreeMap<_, _> = defaults.iter().map(|(name, value)| (name.to_string(), *value)).collect();
    headers.extend(transfer.headers.iter().map(|(name, value)| (name.to_lowercase(), value.as_str())));
    headers.entry("user-agent".into()).or_insert(USER_AGENT);
    headers.retain(|name, _| !matches!(name.as_str(), "content-length" | "host" | "transfer-encoding"));
    let mut request = remote.request(method, &transfer.url).await?;
    request = headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
    if transfer.needs_credential {
        request = remote.with_credential(request).await?;
    }
    request = match transfer.operation {
        Operation::Download => request,
        // Object stores take no upload of unknown length.
        Operation::Upload => request
            .header(header::CONTENT_LENGTH, transfer.object.size)
            .body(reqwest::Body::wrap_stream(body.into_data_stream())),
        Operation::Verify => request.body(json!(transfer.object).to_string()).timeout(BATCH_TIMEOUT),
    };
    request.send().await.map_err(|error| down(&root_cause(&error.without_url())))
}

/// Git LFS shows a refusal's message if it has this form.
pub fn refusal(status: StatusCode, message: String) -> Response {
    // At a 401 or a 403 it would ask for a password instead.
    let status = if status == StatusCode::FORBIDDEN { StatusCode::UNPROCESSABLE_ENTITY } else { status };
    (status, [(header::CONTENT_TYPE, MEDIA_TYPE)], json!({"message": message}).to_string()).into_response()
}
