//! The installed bases, with their tools and abilities.

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;

use super::Shared;
use super::auth::Caller;
use super::literal::literal;
use crate::config::Base;
use crate::link::AdapterKind;
use crate::provider::Api;

literal!(BaseObject = "base");

#[derive(Serialize, ToSchema)]
pub struct BaseList {
    bases: Vec<BaseView>,
}

/// An installed base, which a harness can name.
#[derive(Serialize, ToSchema)]
#[schema(as = Base)]
#[serde(rename_all = "camelCase")]
struct BaseView {
    id: String,
    #[schema(inline)]
    object: BaseObject,
    label: String,
    #[schema(value_type = String)]
    adapter: AdapterKind,
    /// The model APIs that it speaks.
    apis: Vec<Api>,
    #[schema(required)]
    default_model: Option<String>,
    tools: Vec<BaseTool>,
    abilities: Abilities,
}

#[derive(Serialize, ToSchema)]
struct BaseTool {
    name: String,
    /// The name that all bases share.
    kind: String,
    block: Block,
}

/// What disabling a tool does.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Block {
    Hard,
    Instruction,
}

#[derive(Serialize, ToSchema)]
struct Abilities {
    input_requests: bool,
    approvals: bool,
    max_step: bool,
    native_skills: bool,
}

/// List the installed bases, with their tools and abilities
#[utoipa::path(
    get,
    path = "/v1/bases",
    operation_id = "listBases",
    responses((status = 200, description = "Every base that a harness can name.", body = BaseList)),
)]
pub async fn list(State(server): Shared, Caller(tenant): Caller) -> Json<BaseList> {
    let bases = server.config.bases.iter();
    let bases = bases.map(|(name, base)| view(name, base, server.catalog.default_model(&tenant, base)));
    Json(BaseList { bases: bases.collect() })
}

fn view(name: &str, base: &Base, default_model: Option<&str>) -> BaseView {
    let is_gated = !base.text_tool_calls;
    let mut tools = Vec::new();
    for (kind, names) in base.tools.iter().filter(|(kind, _)| *kind != "ask") {
        for name in names {
            let is_hard = is_gated && base.hard_tools.as_ref().is_none_or(|hard| hard.contains(name));
            let block = if is_hard { Block::Hard } else { Block::Instruction };
            tools.push(BaseTool { name: name.clone(), kind: kind.clone(), block });
        }
    }
    BaseView {
        id: name.to_owned(),
        object: BaseObject,
        label: base.label.clone(),
        adapter: base.launch.adapter,
        apis: base.apis.clone(),
        default_model: default_model.map(str::to_owned),
        tools,
        abilities: Abilities {
            input_requests: is_gated,
            approvals: is_gated,
            max_step: is_gated,
            native_skills: base.launch.skills_dir.is_some(),
        },
    }
}
