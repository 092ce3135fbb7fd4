//! Bedrock, Vertex AI and Azure OpenAI, which serve the vendors' APIs at other paths and with other credentials.

mod aws;
mod identity;

pub use identity::WorkloadIdentity;

use std::io;

use axum::http;
use futures::StreamExt;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Body, Response, StatusCode};
use url::Url;

use self::identity::Credential;
use super::route::Answer;
use crate::config::Cloud;
use crate::provider::{Api, EventStream, Request, take_betas};
use crate::redact::Redactor;
use crate::text::root_cause;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub struct Target<'a> {
    pub cloud: &'a Cloud,
    pub identity: &'a WorkloadIdentity,
    pub http: &'a reqwest::Client,
    pub api: Api,
    pub base_url: Option<&'a Url>,
    /// An API key, in place of the workload's identity.
    pub key: Option<&'a str>,
    pub model: &'a str,
    pub endpoint: &'a str,
}

impl Target<'_> {
    pub async fn send(&self, mut headers: HeaderMap, mut request: Request) -> Result<Answer, String> {
        let is_streamed = request.is_streamed();
        let is_count = self.endpoint.starts_with("messages/count_tokens");
        let url = match self.cloud {
            Cloud::Bedrock { .. } if is_count => {
                let refusal = http::Response::builder()
                    .status(StatusCode::NOT_FOUND)
                    .body(r#"{"message":"Tokens are not counted here."}"#);
                return Ok(Answer {
                    response: refusal.map_err(|error| error.to_string())?.into(),
                    redactor: Redactor::default(),
                });
            }
            Cloud::Bedrock { region } => {
                request.set("anthropic_version", &"bedrock-2023-05-31");
                Some(take_betas(&mut headers))
                    .filter(|flags| !flags.is_empty())
                    .and_then(|flags| request.set("anthropic_beta", &flags));
                ["model", "stream"].into_iter().for_each(|field| _ = request.remove(field));
                headers.remove(ACCEPT);
                let base = self.base(format!("https://bedrock-runtime.{region}.amazonaws.com"));
                let model = utf8_percent_encode(self.model, RESERVED);
                format!("{base}/model/{model}/{}", if is_streamed { "invoke-with-response-stream" } else { "invoke" })
            }
            Cloud::Vertex { project, region } => {
                let place = format!(
                    "{}/v1/projects/{project}/locations/{region}/publishers",
                    self.base(format!("https://{}", vertex_host(region)))
                );
                if self.api == Api::Gemini {
                    format!("{place}/google/{}", self.endpoint)
                } else {
                    request.set("anthropic_version", &"vertex-2023-10-16");
                    if !is_count {
                        request.remove("model");
                    }
                    let model = if is_count { "count-tokens" } else { self.model };
                    let verb = if is_streamed { "streamRawPredict" } else { "rawPredict" };
                    format!("{place}/anthropic/models/{model}:{verb}")
                }
            }
            Cloud::Azure {} => format!(
                "{}/openai/v1/{}",
                self.base(String::new()).trim_end_matches("/v1").trim_end_matches("/openai"),
                self.endpoint
            ),
        };
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let answer = self.post(&url, headers, request.to_bytes()).await?;
        let is_binary =
            matches!(self.cloud, Cloud::Bedrock { .. }) && is_streamed && answer.response.status().is_success();
        Ok(if is_binary { Answer { response: as_server_sent_events(answer.response), ..answer } } else { answer })
    }

    fn base(&self, default: String) -> String {
        self.base_url.map_or(default, |url| url.as_str().trim_end_matches('/').to_owned())
    }

    async fn post(&self, url: &str, headers: HeaderMap, body: Vec<u8>) -> Result<Answer, String> {
        let url = Url::parse(url).map_err(|error| format!("its address is malformed: {error}"))?;
        let request = self.http.post(url.clone()).headers(headers);
        let (request, secret) = match (self.cloud, self.key) {
            (Cloud::Bedrock { .. }, Some(key)) => (request.bearer_auth(key), key.to_owned()),
            (Cloud::Vertex { .. }, Some(key)) => (request.header("x-goog-api-key", key), key.to_owned()),
            (Cloud::Azure {}, Some(key)) => (request.header("api-key", key), key.to_owned()),
            (cloud, None) => match (cloud, self.identity.credential(cloud, self.http).await?) {
                (Cloud::Bedrock { region }, Credential::Aws(credentials)) => {
                    let token = credentials.session_token().unwrap_or_default().to_owned();
                    let signature = aws::signature(&url, &body, region, credentials)
                        .map_err(|error| format!("its request cannot be signed: {error}"))?;
                    (signature.into_iter().fold(request, |request, (name, value)| request.header(name, value)), token)
                }
                (_, Credential::Aws(_)) => return Err("it takes no AWS credential".into()),
                (_, Credential::Bearer(token)) => (request.bearer_auth(&token), token),
            },
        };
        let response = request.body(body).send().await.map_err(|error| root_cause(&error))?;
        if matches!(response.status(), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            self.identity.forget().await;
        }
        Ok(Answer { response, redactor: Redactor::new([secret]) })
    }
}

/// The multi-regions have hosts of another form than the regions.
fn vertex_host(region: &str) -> String {
    match region {
        "global" => "aiplatform.googleapis.com".to_owned(),
        "us" | "eu" => format!("aiplatform.{region}.rep.googleapis.com"),
        _ => format!("{region}-aiplatform.googleapis.com"),
    }
}

fn as_server_sent_events(answer: Response) -> Response {
    let mut stream = EventStream::default();
    let events = answer.bytes_stream().map(move |chunk| stream.read(&chunk.map_err(io::Error::other)?));
    let mut response = http::Response::new(Body::wrap_stream(events));
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
    response.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_vertex_region_has_its_host() {
        let hosts =
            ["aiplatform.googleapis.com", "aiplatform.eu.rep.googleapis.com", "us-east5-aiplatform.googleapis.com"];
        assert_eq!(["global", "eu", "us-east5"].map(vertex_host), hosts);
    }
}
