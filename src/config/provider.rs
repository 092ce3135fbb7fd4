//! Model providers, and what the platform says of each model.

use std::collections::BTreeMap;

use serde::Deserialize;
use url::Url;

use super::SecretRef;
use crate::provider::{Api, Hosted, ModelFacts, Price, Thinking};

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Provider {
    pub api: Api,
    pub base_url: Option<Url>,
    pub secret_ref: Option<SecretRef>,
    pub models: Vec<String>,
    /// The provider's own ids of the models that it names otherwise.
    #[serde(default)]
    pub model_ids: BTreeMap<String, String>,
    pub cloud: Option<Cloud>,
    /// The `anthropic-beta` flags to pass on. Without it, all are.
    pub betas: Option<Vec<String>>,
    #[serde(default)]
    pub allow: Hosted,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
pub(crate) enum Cloud {
    Bedrock { region: String },
    Vertex { project: String, region: String },
    Azure {},
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct ModelSettings {
    context_tokens: Option<u32>,
    max_output_tokens: Option<u32>,
    thinking: Option<Thinking>,
    apis: Option<Vec<Api>>,
    price: Option<Price>,
    /// Providers to try, in order, when the model's first one fails.
    #[serde(default)]
    pub fallbacks: Vec<String>,
}

impl ModelSettings {
    pub fn facts(&self) -> ModelFacts {
        let Self { context_tokens, max_output_tokens, thinking, .. } = *self;
        ModelFacts { context_tokens, max_output_tokens, thinking, apis: self.apis.clone(), price: self.price.clone() }
    }
}

impl Provider {
    pub fn offers(&self, model: &str) -> bool {
        self.models.iter().any(|id| id == model)
    }

    /// The rest of a sentence about the provider, if it cannot work.
    pub(super) fn fault(&self) -> Option<String> {
        let is_plain =
            |url: &Url| matches!(url.scheme(), "http" | "https") && url.query().is_none() && url.fragment().is_none();
        if let Some(stray) = self.model_ids.keys().find(|model| !self.offers(model)) {
            return Some(format!("modelIds has '{stray}', which is not among its models"));
        }
        let fault = match (&self.cloud, self.api) {
            _ if !self.base_url.as_ref().is_none_or(is_plain) => "baseUrl must be an http or https URL without a query",
            (Some(Cloud::Azure {}), _) if self.base_url.is_none() => "baseUrl is required on Azure",
            (None, _)
            | (Some(Cloud::Bedrock { .. }), Api::AnthropicMessages)
            | (Some(Cloud::Vertex { .. }), Api::AnthropicMessages | Api::Gemini)
            | (Some(Cloud::Azure {}), Api::OpenaiResponses | Api::OpenaiChat) => return None,
            (Some(_), _) => "api is not one that its cloud is reached by",
        };
        Some(fault.to_owned())
    }
}
