//! What is known of a model: its limits, how it thinks, which APIs serve it, and its price.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::{Api, Price};

/// The context that is assumed for a model whose own is unknown.
const ASSUMED_CONTEXT_TOKENS: u32 = 128_000;
/// Room for long thinking and a large file. More would only raise what a runaway answer costs.
const MAX_ANSWER_TOKENS: u32 = 64_000;

static TABLE: LazyLock<Table> =
    LazyLock::new(|| serde_saphyr::from_str(include_str!("models.yaml")).expect("a test reads the table"));

#[derive(Deserialize)]
struct Table {
    models: BTreeMap<String, ModelFacts>,
}

/// The form in which a request asks a model to think.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Thinking {
    /// The model does not think.
    None,
    /// A number of tokens, as on Claude up to 4.5 and Gemini 2.5.
    Budget,
    /// The model decides how much to think, as on Claude from 4.7.
    Adaptive,
    /// Either of the two above, as on Claude 4.6.
    AdaptiveOrBudget,
    /// OpenAI's `reasoning.effort`.
    Effort,
    /// Gemini's `thinkingLevel`. These models also sign their tool calls.
    Level,
}

/// The facts of one model. A field is `None` if it is unknown.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ModelFacts {
    /// The most tokens that a request may hold.
    pub context_tokens: Option<u32>,
    /// The highest output limit that a request may set.
    pub max_output_tokens: Option<u32>,
    pub thinking: Option<Thinking>,
    /// The APIs through which its vendor lets it think and call tools.
    pub apis: Option<Vec<Api>>,
    pub price: Option<Price>,
}

impl ModelFacts {
    /// The table's entry for `model`, which may have a gateway's prefix or a snapshot's date.
    pub fn well_known(model: &str) -> Self {
        let name = model.rsplit('/').next().unwrap_or(model);
        let name = name.rsplit("anthropic.").next().unwrap_or(name);
        TABLE.models.get(without_date(name)).cloned().unwrap_or_default()
    }

    /// These facts, with those of `other` for the ones that are unknown.
    pub fn or(self, other: Self) -> Self {
        Self {
            context_tokens: self.context_tokens.or(other.context_tokens),
            max_output_tokens: self.max_output_tokens.or(other.max_output_tokens),
            thinking: self.thinking.or(other.thinking),
            apis: self.apis.or(other.apis),
            price: self.price.or(other.price),
        }
    }

    pub fn capabilities(&self) -> Capabilities {
        let Self { context_tokens, max_output_tokens, thinking, .. } = *self;
        Capabilities { context_tokens, max_output_tokens, thinking }
    }

    /// Whether its vendor's Chat Completions API serves it only in part, or not at all.
    pub fn avoids_chat(&self) -> bool {
        self.apis.as_ref().is_some_and(|apis| !apis.contains(&Api::OpenaiChat))
    }

    /// One sentence for each unknown fact that matters, with what happens for want of it.
    pub fn unknowns(&self, model: &str) -> Vec<String> {
        let assumed = self.capabilities();
        let gaps = [
            (
                self.context_tokens.is_none(),
                "context",
                "contextTokens",
                format!("{} tokens are assumed", assumed.context()),
            ),
            (
                self.max_output_tokens.is_none(),
                "output limit",
                "maxOutputTokens",
                format!("{} tokens are assumed, and fewer if the provider refuses", assumed.answer_tokens()),
            ),
            (self.price.is_none(), "price", "price", "it adds no cost and a budget in dollars refuses it".to_owned()),
        ];
        let sentence = |(_, fact, value, effect)| {
            format!("The {fact} of '{model}' is unknown, so {effect}. The chart value models.{model}.{value} sets it.")
        };
        gaps.into_iter().filter(|(is_unknown, ..)| *is_unknown).map(sentence).collect()
    }
}

/// `name` without a suffix such as `-20251001` or `-2026-03-05`.
fn without_date(name: &str) -> &str {
    let is_date = |suffix: &str| {
        let digits = suffix.replace('-', "");
        digits.len() == 8 && digits.bytes().all(|byte| byte.is_ascii_digit())
    };
    name.rfind("-20").filter(|start| is_date(&name[*start..])).map_or(name, |start| &name[..start])
}

/// The facts that a Pod needs, to set up its CLI and to fit requests to the model.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct Capabilities {
    pub context_tokens: Option<u32>,
    pub max_output_tokens: Option<u32>,
    pub thinking: Option<Thinking>,
}

impl Capabilities {
    /// The model's context, known or assumed.
    pub fn context(self) -> u32 {
        self.context_tokens.unwrap_or(ASSUMED_CONTEXT_TOKENS)
    }

    /// The output limit to ask for in one call. It leaves most of the context to the conversation,
    /// since many servers refuse a request whose input and limit together exceed the context.
    pub fn answer_tokens(self) -> u32 {
        self.max_output_tokens.unwrap_or(u32::MAX).min(MAX_ANSWER_TOKENS).min(self.context() / 4)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_of_the_table_has_limits_and_a_price() {
        assert!(TABLE.models.len() > 50);
        for (name, facts) in &TABLE.models {
            assert_eq!(facts.unknowns(name), Vec::<String>::new());
            assert!(facts.max_output_tokens <= facts.context_tokens, "{name}");
        }
    }

    #[test]
    fn a_model_is_found_under_a_gateways_prefix_and_a_snapshots_date() {
        let context = |model| ModelFacts::well_known(model).context_tokens;
        for model in [
            "claude-haiku-4-5",
            "claude-haiku-4-5-20251001",
            "anthropic/claude-haiku-4-5",
            "eu.anthropic.claude-haiku-4-5",
        ] {
            assert_eq!(context(model), Some(200_000), "{model}");
        }
        assert_eq!(context("gpt-5.4-mini-2026-03-17"), Some(272_000));
        assert_eq!([context("claude-haiku-4-5-2"), context("gpt-5.4-tuned"), context("")], [None; 3]);
    }

    #[test]
    fn an_answer_fits_the_models_limit_and_a_quarter_of_its_context() {
        let answer = |model| ModelFacts::well_known(model).capabilities().answer_tokens();
        assert_eq!(
            ["gpt-4o", "claude-haiku-4-5", "claude-opus-5-5", "unknown"].map(answer),
            [16_384, 50_000, 64_000, 32_000]
        );
    }

    #[test]
    fn an_override_replaces_only_its_own_field() {
        let stated = ModelFacts { context_tokens: Some(8000), ..ModelFacts::default() };
        let merged = stated.clone().or(ModelFacts::well_known("gpt-6-sol"));
        assert_eq!(
            (merged.context_tokens, merged.max_output_tokens, merged.avoids_chat()),
            (Some(8000), Some(128_000), true)
        );
        let unknowns = stated.unknowns("mine");
        assert!(
            unknowns.len() == 2 && unknowns[0].contains("2000 tokens") && unknowns[1].contains("models.mine.price")
        );
    }
}
