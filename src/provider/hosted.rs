//! What a request would have the provider do or fetch by itself. All sessions share the provider's
//! account and its network, so such a request could reach another's data or get around the egress rules.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Api;
use super::json::each;
use crate::text::Patterns;

/// The name under which the provider may fetch an image or a file from a URL.
const URL_INPUT: &str = "url_input";
/// The starts of the types of tools that the client runs.
const CLIENT_TOOLS: [&str; 11] = [
    "function",
    "custom",
    "namespace",
    "bash_",
    "text_editor_",
    "memory_",
    "computer",
    "local_shell",
    "apply_patch",
    "tool_search",
    "shell",
];
/// Where messages keep their parts. A call's arguments are elsewhere, and may have any keys.
const PART_KEYS: [&str; 13] = [
    "video_url",
    "audio_url",
    "content",
    "output",
    "parts",
    "source",
    "file",
    "image_url",
    "fileData",
    "file_data",
    "functionResponse",
    "function_response",
    "audio",
];

/// What the platform allows at one provider.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Hosted {
    pub hosted_tools: Patterns,
    pub object_ids: bool,
    /// Faster service, at more than the model's price.
    pub premium_tiers: bool,
}

impl Hosted {
    pub fn allows_tool(&self, api: Api, tool: &Value) -> bool {
        self.refused_tool(api, tool).is_none()
    }

    /// What the request has that is not allowed, in words.
    pub fn refusal(&self, api: Api, request: &Value) -> Option<String> {
        let has = |name: &&str| !request[*name].is_null();
        // Gateways take these for the choice of another model, account or address.
        let routing = ["models", "fallbacks", "api_base", "base_url", "api_key", "plugins", "extra_body"];
        if let Some(name) = routing.into_iter().find(has) {
            return Some(format!("the field '{name}'"));
        }
        let is_dear = |name: &&str| {
            has(name)
                && !matches!(
                    request[*name].as_str(),
                    Some("auto" | "default" | "flex" | "standard" | "standard_only" | "unspecified")
                )
        };
        if let Some(name) =
            ["service_tier", "serviceTier", "speed"].into_iter().find(is_dear).filter(|_| !self.premium_tiers)
        {
            return Some(format!("a premium '{name}'"));
        }
        let stored = [
            "previous_response_id",
            "conversation",
            "prompt",
            "container",
            "thread",
            "cachedContent",
            "cached_content",
        ];
        let as_field = ["mcp_servers", "web_search_options"].into_iter().filter(has).find_map(|name| self.tool(name));
        let messages =
            ["messages", "input", "contents", "system", "instructions", "systemInstruction", "system_instruction"];
        as_field
            .or_else(|| self.refused_tools(api, &request["tools"]))
            .or_else(|| stored.into_iter().find(has).and_then(|name| self.id(name)))
            .or_else(|| messages.into_iter().find_map(|name| self.refused_part(api, &request[name])))
    }

    fn tool(&self, name: &str) -> Option<String> {
        (!self.hosted_tools.matches(name)).then(|| format!("the provider-hosted tool '{name}'"))
    }

    fn id(&self, name: &str) -> Option<String> {
        (!self.object_ids).then(|| format!("an object that is stored at the provider ('{name}')"))
    }

    /// Gemini takes one object in the place of a list.
    fn refused_tools(&self, api: Api, tools: &Value) -> Option<String> {
        each(tools).chain(tools.is_object().then_some(tools)).find_map(|tool| self.refused_tool(api, tool))
    }

    fn refused_tool(&self, api: Api, tool: &Value) -> Option<String> {
        if let Some(kinds) = api.dialect().hosted_tools_by_key(tool) {
            return kinds.into_iter().find_map(|kind| self.tool(kind));
        }
        let kind = tool["type"].as_str().unwrap_or("custom");
        let runs_at_client = CLIENT_TOOLS.iter().any(|start| kind.starts_with(start))
            && tool["environment"]["type"].as_str().is_none_or(|place| place == "local");
        if runs_at_client { self.refused_tools(api, &tool["tools"]) } else { self.tool(kind) }
    }

    fn refused_part(&self, api: Api, part: &Value) -> Option<String> {
        if let Value::Array(parts) = part {
            return parts.iter().find_map(|part| self.refused_part(api, part));
        }
        let fields = part.as_object()?;
        let has = |name: &&str| !part[*name].is_null();
        let is_reference = has(&"id")
            && match part["type"].as_str() {
                Some("reasoning") => !has(&"encrypted_content") && !has(&"summary"),
                Some(kind) => kind == "item_reference",
                None => !has(&"role") && !has(&"name"),
            };
        let is_remote = |name: &str| part[name].as_str().is_some_and(|url| !url.starts_with("data:"));
        let stored = ["file_id", "fileUri", "file_uri"].into_iter().find(has).or(is_reference.then_some("id"));
        // A citation has a URL too, and is not among the parts.
        let fetches = ["url", "image_url", "file_url", "video_url", "audio_url"].into_iter().any(is_remote)
            && part["type"] != "web_search_result";
        stored
            .and_then(|name| self.id(name))
            .or_else(|| self.tool(URL_INPUT).filter(|_| fetches))
            .or_else(|| self.refused_tools(api, &part["tools"]))
            .or_else(|| PART_KEYS.iter().find_map(|key| self.refused_part(api, fields.get(*key)?)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_way_to_the_providers_own_tools_and_objects_needs_leave() {
        let said = |part: Value| json!({"messages": [{"role": "user", "content": [part]}]});
        let all: Hosted =
            serde_json::from_value(json!({"hostedTools": ["*"], "objectIds": true, "premiumTiers": true})).unwrap();
        for (api, request, named) in [
            (Api::AnthropicMessages, json!({"tools": [{"type": "web_fetch_1"}]}), "web_fetch_1"),
            (Api::AnthropicMessages, json!({"mcp_servers": []}), "mcp_servers"),
            (Api::AnthropicMessages, said(json!({"content": [{"source": {"file_id": "f"}}]})), "file_id"),
            (Api::AnthropicMessages, said(json!({"source": {"url": "https://a.example"}})), URL_INPUT),
            (Api::OpenaiResponses, json!({"previous_response_id": "r"}), "previous_response_id"),
            (Api::OpenaiResponses, json!({"input": [{"id": "msg_1"}]}), "'id'"),
            (
                Api::OpenaiResponses,
                json!({"input": [{"tools": [{"type": "namespace", "tools": [{"type": "mcp"}]}]}]}),
                "mcp",
            ),
            (
                Api::OpenaiResponses,
                json!({"tools": [{"type": "shell", "environment": {"type": "container_auto"}}]}),
                "shell",
            ),
            (Api::AnthropicMessages, json!({"thread": {"type": "continue"}}), "thread"),
            (Api::Gemini, json!({"serviceTier": "priority"}), "serviceTier"),
            (Api::OpenaiChat, json!({"service_tier": "priority"}), "service_tier"),
            (Api::OpenaiChat, said(json!({"video_url": {"url": "http://a.example"}})), URL_INPUT),
            (Api::OpenaiChat, said(json!({"image_url": {"url": "https://a.example"}})), URL_INPUT),
            (Api::Gemini, json!({"tools": {"functionDeclarations": [], "google_search": {}}}), "google_search"),
            (Api::Gemini, json!({"contents": [{"parts": [{"fileData": {"fileUri": "f"}}]}]}), "fileUri"),
        ] {
            assert!(Hosted::default().refusal(api, &request).is_some_and(|why| why.contains(named)), "{request}");
            assert_eq!(all.refusal(api, &request), None);
        }
        assert!(all.refusal(Api::OpenaiChat, &json!({"models": ["dearer"]})).is_some());
    }

    #[test]
    fn arguments_and_schemas_may_have_any_keys() {
        let odd = json!({"file_id": "f", "url": "https://a.example", "id": "1"});
        let content = json!([{"type": "tool_use", "id": "1", "input": odd}, {"image_url": "data:image/png;base64,"}]);
        let request =
            json!({"tools": [{"name": "t", "input_schema": odd}], "messages": [{"role": "user", "content": content}]});
        assert_eq!(Hosted::default().refusal(Api::AnthropicMessages, &request), None);
        let parts =
            json!([{"functionResponse": {"id": "1", "name": "t", "response": odd}}, {"functionCall": {"args": odd}}]);
        assert_eq!(Hosted::default().refusal(Api::Gemini, &json!({"contents": [{"parts": parts}]})), None);
    }
}
