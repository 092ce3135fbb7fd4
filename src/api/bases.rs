//! The installed bases, with their tools and abilities.

use axum::Json;
use axum::extract::State;
use serde_json::{Value, json};

use super::Shared;
use super::auth::Caller;

pub async fn list(State(server): Shared, Caller(tenant): Caller) -> Json<Value> {
    let bases = server.config.bases.iter().map(|(name, base)| {
        let is_gated = !base.text_tool_calls;
        let tools = base.tools.iter().filter(|(kind, _)| *kind != "ask").flat_map(|(kind, tools)| {
            tools.iter().map(move |tool| {
                let is_hard = is_gated && base.hard_tools.as_ref().is_none_or(|hard| hard.contains(tool));
                json!({"name": tool, "kind": kind, "block": if is_hard { "hard" } else { "instruction" }})
            })
        });
        json!({
            "id": name,
            "object": "base",
            "label": base.label,
            "adapter": base.launch.adapter,
            "apis": base.apis,
            "defaultModel": server.catalog.default_model(&tenant, base),
            "tools": tools.collect::<Vec<_>>(),
            "abilities": {
                "input_requests": is_gated,
                "approvals": is_gated,
                "max_step": is_gated,
                "native_skills": base.launch.skills_dir.is_some(),
            },
        })
    });
    Json(json!({"bases": bases.collect::<Vec<_>>()}))
}
