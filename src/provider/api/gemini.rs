//! Google's Gemini API.

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::{Dialect, Route, SignaturePlace, to_stream};
use crate::provider::json::{count, each, text};
use crate::provider::stub::parsed_arguments;
use crate::provider::{Calls, Effort, Reading, Request, Said, Stop, Stub, Thinking, Tokens, Tool};

/// Gemini's documented stand-in for the signature of a call that it did not make.
pub const UNSIGNED: &str = "skip_thought_signature_validator";

pub struct Gemini;

impl Dialect for Gemini {
    fn vendor_url(&self) -> &'static str {
        "https://generativelanguage.googleapis.com"
    }

    fn version(&self) -> &'static str {
        "v1beta"
    }

    fn route(&self, path: &str) -> Option<Route> {
        let (model, verb) = path.strip_prefix("models/")?.rsplit_once(':')?;
        let generates = match verb {
            "generateContent" | "streamGenerateContent" => true,
            "countTokens" => false,
            _ => return None,
        };
        Some(Route { generates, model_in_path: Some(model.to_owned()) })
    }

    fn authorize(&self, request: RequestBuilder, key: &str) -> RequestBuilder {
        request.header("x-goog-api-key", key)
    }

    fn blames_key(&self, body: &str) -> bool {
        body.contains("API_KEY_INVALID")
    }

    /// It does nothing, since the model is in the path.
    fn set_model(&self, _request: &mut Request, _model: &str) {}

    fn add_instructions(&self, request: &mut Request, text: &str) -> Option<()> {
        let mut parts = request.get("systemInstruction")["parts"].as_array().cloned().unwrap_or_default();
        parts.push(self.text_part(text));
        request.set("systemInstruction", &json!({"parts": parts}))
    }

    fn output_limit(&self, request: &Request) -> Option<u64> {
        request.get("generationConfig")["maxOutputTokens"].as_u64()
    }

    fn set_output_limit(&self, request: &mut Request, limit: u64) {
        request.set_within("generationConfig", "maxOutputTokens", json!(limit));
    }

    fn set_effort(&self, request: &mut Request, effort: Effort) {
        let config = if request.model.thinking == Some(Thinking::Level) {
            json!({"includeThoughts": true, "thinkingLevel": effort.up_to(Effort::High)})
        } else {
            let budget = [128, 512, 1024, 8192, 24_576, 24_576, 24_576][effort as usize];
            json!({"includeThoughts": true, "thinkingBudget": budget})
        };
        request.set_within("generationConfig", "thinkingConfig", config);
    }

    fn add_tool(&self, tools: &mut Vec<Value>, Tool { name, description, parameters }: &Tool) {
        // The field `parameters` takes only a part of JSON Schema.
        let function = json!({"name": name, "description": description, "parametersJsonSchema": parameters});
        match tools.iter_mut().find_map(|tool| tool.get_mut("functionDeclarations")?.as_array_mut()) {
            Some(declared) => declared.push(function),
            None => tools.push(json!({"functionDeclarations": [function]})),
        }
    }

    fn hosted_tools_by_key<'a>(&self, tool: &'a Value) -> Option<Vec<&'a str>> {
        let kinds = tool.as_object().into_iter().flatten().map(|(kind, _)| kind.as_str());
        Some(kinds.filter(|kind| !matches!(*kind, "functionDeclarations" | "function_declarations")).collect())
    }

    fn messages_field(&self) -> &'static str {
        "contents"
    }

    fn text_part(&self, text: &str) -> Value {
        json!({"text": text})
    }

    fn signature_place(&self) -> Option<SignaturePlace> {
        Some(SignaturePlace {
            list: "parts",
            pointer: "/thoughtSignature",
            sign: |call| call["thoughtSignature"] = json!(UNSIGNED),
        })
    }

    fn read_usage(&self, event: &Value) -> Reading {
        let usage = &event["usageMetadata"];
        let reasoning = count(&usage["thoughtsTokenCount"]);
        Reading {
            tokens: Tokens {
                input: count(&usage["promptTokenCount"]),
                output: count(&usage["candidatesTokenCount"]).saturating_add(reasoning),
                cache_read: count(&usage["cachedContentTokenCount"]),
                cache_write: 0,
                reasoning,
            },
            calls_tool: each(&event["candidates"])
                .flat_map(|candidate| each(&candidate["content"]["parts"]))
                .any(|part| part.get("functionCall").is_some()),
            finished: each(&event["candidates"]).any(|candidate| candidate["finishReason"].is_string()),
            ..Reading::default()
        }
    }

    fn read_stop(&self, event: &Value) -> Option<Stop> {
        match event["promptFeedback"]["blockReason"].as_str() {
            Some(reason) => Some(Stop::Refused(reason.to_owned())),
            None => Stop::from_reason(event["candidates"][0]["finishReason"].as_str()),
        }
    }

    fn read_calls(&self, calls: &mut Calls, event: &Value) {
        let parts = each(&event["candidates"]).flat_map(|candidate| each(&candidate["content"]["parts"]));
        for call in parts.filter_map(|part| part.get("functionCall")) {
            let seen = calls.at(calls.seen.len() as u64);
            seen.id = text(&call["id"]).into();
            seen.call.name = text(&call["name"]).into();
            seen.call.arguments = call.get("args").map(Value::to_string).unwrap_or_default();
        }
    }

    fn is_preamble(&self, _event: &Value) -> bool {
        false
    }

    /// A blank line, since Google's SDKs take a comment for a broken event.
    fn keep_alive(&self) -> &'static str {
        "\n"
    }

    fn stub_whole(&self, stub: &Stub<'_>) -> Value {
        candidates(stub, part(stub).into_iter().collect())
    }

    fn stub_tail(&self, stub: &Stub<'_>) -> String {
        to_stream([candidates(stub, vec![part(stub).unwrap_or(json!({"text": ""}))])])
    }
}

/// What a stub says, as a part.
fn part(stub: &Stub<'_>) -> Option<Value> {
    match &stub.said {
        Said::Text(text) => Some(json!({"text": text})),
        Said::Call(call) => {
            let call = json!({"name": call.name, "args": parsed_arguments(call)});
            Some(json!({"functionCall": call, "thoughtSignature": UNSIGNED}))
        }
        Said::NoMore => None,
    }
}

fn candidates(stub: &Stub<'_>, parts: Vec<Value>) -> Value {
    json!({
        "candidates": [{"index": 0, "content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": stub.tokens.input, "candidatesTokenCount": stub.tokens.output, "totalTokenCount": stub.tokens.total()},
        "modelVersion": stub.model,
    })
}
