//! The list of tools, and which function each call goes to.

use kube::ResourceExt;
use rmcp::model::{CallToolResult, JsonObject, Tool, ToolAnnotations};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::{Handler, files, tasks};
use crate::api::auth::Access;
use crate::config::Role;
use crate::uhp::ApiError;

type Outcome = Result<CallToolResult, ApiError>;

#[derive(Deserialize, JsonSchema)]
struct NoArguments {}

fn tool<Arguments: JsonSchema + 'static>(name: &'static str, is_read_only: bool, description: &'static str) -> Tool {
    let tool = Tool::new(name, description, JsonObject::new()).with_input_schema::<Arguments>();
    tool.annotate(ToolAnnotations::new().read_only(is_read_only))
}

pub fn all() -> Vec<Tool> {
    vec![
        tool::<NoArguments>("list_harnesses", true, "Lists the agents that can be given work."),
        tool::<tasks::Start>("start_task", false, "Gives an agent work, and waits a while for the result."),
        tool::<tasks::Get>("get_task", true, "Waits a while for a task to end, and shows where it stands."),
        tool::<tasks::Answer>(
            "answer_question",
            false,
            "Answers the question that a task ended on. The work goes on as a new task.",
        ),
        tool::<tasks::Cancel>("cancel_task", false, "Stops a task. Its session can still be continued."),
        tool::<files::List>(
            "list_files",
            true,
            "Lists the files in a session's workspace, as its latest task left them.",
        ),
        tool::<files::Read>("read_file", true, "Fetches a file from a session's workspace."),
    ]
}

/// `None` if there is no such tool.
pub async fn call(handler: &Handler, name: &str, arguments: JsonObject) -> Option<Outcome> {
    let may_write = Access::NeedsOrOwns(Role::Runner).check(&handler.principal);
    Some(match name {
        "list_harnesses" => Ok(list_harnesses(handler)),
        "start_task" => async { tasks::start(handler, may_write.and(parse(arguments))?).await }.await,
        "get_task" => async { tasks::get(handler, parse(arguments)?).await }.await,
        "answer_question" => async { tasks::answer(handler, may_write.and(parse(arguments))?).await }.await,
        "cancel_task" => async { tasks::cancel(handler, may_write.and(parse(arguments))?).await }.await,
        "list_files" => async { files::list(handler, parse(arguments)?).await }.await,
        "read_file" => async { files::read(handler, parse(arguments)?).await }.await,
        _ => return None,
    })
}

fn parse<T: DeserializeOwned>(arguments: JsonObject) -> Result<T, ApiError> {
    serde_json::from_value(arguments.into())
        .map_err(|error| ApiError::invalid_input(format!("The arguments are invalid: {error}.")))
}

fn list_harnesses(Handler { server, principal }: &Handler) -> CallToolResult {
    let tenant = &principal.tenant;
    let default = principal.only_harness().cloned().or_else(|| Some(tenant.default_harness()?.name_any()));
    let mut harnesses = tenant.list_harnesses();
    harnesses.retain(|harness| principal.only_harness().is_none_or(|only| *only == harness.name_any()));
    let views = harnesses.iter().map(|harness| {
        json!({
            "name": harness.name_any(),
            "title": harness.uhp_name(),
            "base": harness.spec.base,
            "model": server.admission.default_model(tenant, harness),
            "default": default == Some(harness.name_any()),
            "ready": server.admission.check_harness(tenant, harness, None).is_ok(),
        })
    });
    CallToolResult::structured(json!({"harnesses": views.collect::<Vec<_>>()}))
}
