//! A provider that is ready to be called.

use std::sync::Arc;

use bytes::Bytes;
use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder, Response};
use url::Url;

use super::cloud::{self, WorkloadIdentity};
use crate::config::Provider;
use crate::net::Reach;
use crate::provider::{Api, Call, Hosted, Request, keep_betas};
use crate::redact::Redactor;
use crate::text::root_cause;

pub struct Route {
    pub name: String,
    pub api: Api,
    pub(super) base_url: Option<Url>,
    pub(super) key: Option<String>,
    pub(super) way: Way,
    /// Its address and key are both the platform's.
    pub(super) is_shared: bool,
}

pub(super) enum Way {
    Platform { provider: Arc<Provider>, identity: Arc<WorkloadIdentity>, http: reqwest::Client },
    Own(Reach),
}

/// A provider's answer, and what must not be passed on if it quotes it.
pub struct Answer {
    pub response: Response,
    pub redactor: Redactor,
}

impl Route {
    /// Its name in metrics, where a tenant must not choose it.
    pub fn label(&self) -> &str {
        if self.is_shared { &self.name } else { "own" }
    }

    pub fn hosted(&self) -> Hosted {
        match &self.way {
            Way::Platform { provider, .. } => provider.allow.clone(),
            Way::Own(_) => Hosted::default(),
        }
    }

    pub async fn send(
        &self,
        call: &Call,
        model: &str,
        mut headers: HeaderMap,
        mut body: Bytes,
    ) -> Result<Answer, String> {
        let mut endpoint = call.endpoint.clone();
        if let Way::Platform { provider, identity, http } = &self.way {
            let own_id = provider.model_ids.get(model);
            if own_id.is_some() || provider.cloud.is_some() || provider.betas.is_some() {
                let id = own_id.map_or(model, String::as_str);
                let mut request = Request::parse(self.api, &body).ok_or("the request is not a JSON object")?;
                request.set_model(id);
                if let Some(allowed) = provider.betas.as_ref().filter(|_| self.api == Api::AnthropicMessages) {
                    keep_betas(&mut headers, &mut request, allowed);
                }
                endpoint = call.endpoint_for(id);
                if let Some(cloud) = &provider.cloud {
                    let api = self.api;
                    let base_url = self.base_url.as_ref();
                    let key = self.key.as_deref();
                    let target =
                        cloud::Target { cloud, identity, http, api, base_url, key, model: id, endpoint: &endpoint };
                    return target.send(headers, request).await;
                }
                body = request.to_bytes().into();
            }
        }
        let sent = self.request(Method::POST, &endpoint).await?.headers(headers).body(body).send().await;
        Ok(Answer { response: sent.map_err(|error| root_cause(&error))?, redactor: Redactor::new(self.key.clone()) })
    }

    pub(super) async fn request(&self, method: Method, endpoint: &str) -> Result<RequestBuilder, String> {
        let http = match &self.way {
            Way::Platform { http, .. } => http,
            Way::Own(reach) => reach.client().await?,
        };
        Ok(self
            .api
            .authorize(http.request(method, self.api.url(self.base_url.as_ref(), endpoint)), self.key.as_deref()))
    }
}
