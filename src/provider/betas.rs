//! Anthropic's beta flags, and the request fields that are refused without them.

use axum::http::HeaderMap;
use serde_json::{Value, json};

use super::Request;

const HEADER: &str = "anthropic-beta";

/// A field that needs a flag.
struct BetaField {
    /// The start of the flag's name, which ends in a date.
    flags: &'static [&'static str],
    /// The way to the field, in which `*` stands for every item of a list.
    path: &'static str,
}

const BETA_FIELDS: [BetaField; 10] = [
    BetaField { flags: &["context-management", "compact"], path: "context_management" },
    BetaField { flags: &["compact"], path: "compaction" },
    BetaField { flags: &["fast-mode"], path: "speed" },
    BetaField { flags: &["resumption"], path: "resumption" },
    BetaField { flags: &["structured-outputs"], path: "output_format" },
    BetaField { flags: &["task-budgets"], path: "output_config/task_budget" },
    BetaField { flags: &["thinking-binding-controls"], path: "thinking/block_binding" },
    BetaField { flags: &["per-turn-control", "mid-conversation-output-config"], path: "messages/*/output_config" },
    BetaField { flags: &["mid-conversation-system-clear-at"], path: "messages/*/clear_at" },
    BetaField { flags: &["prompt-caching-scope"], path: "system/*/cache_control/scope" },
];

/// Removes the flags from `headers`, and returns them.
pub fn take_betas(headers: &mut HeaderMap) -> Vec<String> {
    let lists = headers.get_all(HEADER).iter().filter_map(|list| list.to_str().ok());
    let flags = lists.flat_map(|list| list.split(',')).map(|flag| flag.trim().to_owned()).collect();
    headers.remove(HEADER);
    flags
}

/// Removes the flags that are not `allowed`, and with each the fields that need it.
pub fn keep_betas(headers: &mut HeaderMap, request: &mut Request, allowed: &[String]) {
    let mut kept = take_betas(headers);
    kept.retain(|flag| allowed.contains(flag));
    if let (false, Ok(flags)) = (kept.is_empty(), kept.join(",").parse()) {
        headers.insert(HEADER, flags);
    }
    let has = |start: &str| kept.iter().any(|flag| flag.starts_with(start));

    for field in BETA_FIELDS.iter().filter(|field| !field.flags.iter().any(|start| has(start))) {
        let Some((top, rest)) = field.path.split_once('/') else {
            request.remove(field.path);
            continue;
        };
        let mut value = request.get(top);
        if remove_within(&mut value, rest) {
            if let Some(messages) = value.as_array_mut() {
                // A `system` message may have held nothing but its setting.
                messages.retain(|message| message["role"] != "system" || !is_empty(&message["content"]));
            }
            request.set(top, &value);
        }
    }
    if let Some(display @ ("updates" | "titles")) = request.get("thinking")["display"].as_str()
        && !has(&format!("thinking-display-{display}"))
    {
        request.set_within("thinking", "display", json!("summarized"));
    }
}

/// Returns whether there was anything at `path`.
fn remove_within(value: &mut Value, path: &str) -> bool {
    match path.split_once('/') {
        Some(("*", rest)) => {
            value.as_array_mut().into_iter().flatten().map(|item| remove_within(item, rest)).filter(|had| *had).count()
                > 0
        }
        Some((name, rest)) => value.get_mut(name).is_some_and(|inner| remove_within(inner, rest)),
        None => value.as_object_mut().and_then(|fields| fields.shift_remove(path)).is_some(),
    }
}

fn is_empty(content: &Value) -> bool {
    content.is_null() || content == "" || *content == json!([])
}

#[cfg(test)]
mod tests {
    use super::super::Api;
    use super::super::rewrite::tests::edited;
    use super::*;

    #[test]
    fn a_field_goes_with_its_flag() {
        let flags = [
            "thinking-binding-controls-2026-08-01",
            "thinking-display-updates-2026-08-18",
            "per-turn-control-2026-07-01",
            "context-management-2025-06-27",
        ];
        let body = json!({
            "context_management": {},
            "thinking": {"type": "adaptive", "display": "updates", "block_binding": {}},
            "messages": [{"role": "user", "content": "a"}, {"role": "system", "content": [], "output_config": {"effort": "low"}}],
        });
        let kept = |allowed: &[&str]| {
            let mut headers = HeaderMap::from_iter([(HEADER.parse().unwrap(), flags.join(", ").parse().unwrap())]);
            let allowed: Vec<_> = allowed.iter().map(|flag| (*flag).to_owned()).collect();
            let after =
                edited(Api::AnthropicMessages, body.clone(), |request| keep_betas(&mut headers, request, &allowed));
            (after, take_betas(&mut headers))
        };
        assert_eq!(kept(&flags), (body.clone(), flags.map(str::to_owned).to_vec()));
        let plain = json!({"thinking": {"type": "adaptive", "display": "summarized"}, "messages": [{"role": "user", "content": "a"}]});
        assert_eq!(kept(&["other"]), (plain, Vec::new()));
        assert_eq!(
            kept(&flags[..1]).0["thinking"],
            json!({"type": "adaptive", "display": "summarized", "block_binding": {}})
        );
    }
}
