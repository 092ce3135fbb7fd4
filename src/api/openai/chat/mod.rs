//! Chat Completions, as a layer over the Responses API.

pub(super) mod answer;
pub(super) mod request;

use axum::body::Body;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};

use self::answer::Chunks;
use super::events::Translator;
use super::responses::COPIES;
use super::start::{Request, Started, start};
use super::view::{self, View};
use crate::api::answers::{Loaded, NO_RETRY};
use crate::api::auth::Principal;
use crate::api::openapi::ForeignEvent;
use crate::api::openapi::headers::IdempotencyKey;
use crate::api::{Server, Shared, body, repeats, streaming};
use crate::cluster::Tenant;
use crate::uhp::{ApiError, parse_object};

/// Run a task, as OpenAI's Chat Completions would
#[utoipa::path(
    post,
    path = "/openai/v1/chat/completions",
    operation_id = "createChatCompletion",
    params(IdempotencyKey),
    request_body = Object,
    responses((
        status = 200,
        description = "OpenAI's chat completion, or its chunks if stream is true.",
        content((Object = "application/json"), (ForeignEvent = "text/event-stream")),
    )),
)]
pub async fn create(
    State(server): Shared,
    principal: Principal,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, ApiError> {
    let tenant = &principal.tenant;
    let (body, memory) = body::read_large(body, server.config.api.max_body_bytes, tenant).await?;
    let (fields, receipt) =
        body::process(body, |body| (parse_object(body), repeats::receipt(&principal, &headers, "chat", body)));
    let mut fields = fields?;
    let wants_usage = fields.shift_remove("stream_options").is_some_and(|options| options["include_usage"] == true);
    let request = Request { fields: request::as_responses(fields)?, memory, receipt };
    let Started { wait, view, stream, .. } = start(&server, &principal, &headers, request).await?;
    let response = if stream {
        let mut translator = Translator::new(view);
        let mut chunks = Chunks::new(wants_usage);
        streaming::encoded_stream(&server, tenant, wait.id.clone(), 0, move |event| {
            translator.translate(event).into_iter().map(|event| chunks.encode(event)).collect()
        })
    } else {
        server.hub.ended(&wait.id).await;
        (NO_RETRY, whole(&server, tenant, &wait.id, view).await).into_response()
    };
    wait.answered(&server);
    Ok(response)
}

async fn whole(server: &Server, tenant: &Tenant, id: &str, view: View) -> Result<Response, ApiError> {
    let mut loaded = Loaded::read(server, tenant, id, COPIES).await?;
    loaded.json = view::write(&answer::completion(&view.response(view::parse(&loaded.json)))?);
    Ok(loaded.send(server))
}
