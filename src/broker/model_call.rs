//! One model call, from a Pod to its provider and back.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody, to_bytes};
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use futures::{Stream, StreamExt};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{sleep, timeout};

use super::{Broker, Rejection};
use crate::bridge::LiveTurn;
use crate::catalog::{Redactor, Route, Unavailable};
use crate::link::{Budget, Cause, Fact, Outcome};
use crate::provider::{self, Api, Call, MAX_BODY_BYTES, Reading, Tokens};
use crate::telemetry::METRICS;
use crate::telemetry::trace::{self, Span, SpanKind};
use crate::text::{clip, root_cause};

/// The least that a call takes of its turn's allowance, which bounds their number too.
const MIN_CHARGE_BYTES: usize = 2 * 1024 * 1024;
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(60);
/// Lets the runner interrupt the CLI first, which would otherwise take the cut for a network fault.
const GRACE_AFTER_TURN: Duration = Duration::from_secs(2);
const MAX_QUOTED_BYTES: usize = 500;

pub(super) async fn forward(State(broker): State<Arc<Broker>>, request: Request) -> Result<Response, Rejection> {
    let (head, body) = request.into_parts();
    let turn = broker.authorize(&head.headers).await?;
    let call = Call::recognise(&head.method, &head.uri)
        .ok_or_else(|| Rejection(StatusCode::NOT_FOUND, "Only model calls are forwarded.".into()))?;
    // The runner stops a turn before this. The check is for a Pod that does not play along.
    let steps = turn.state().await.steps;
    if turn.turn.plan.terms.max_step.is_some_and(|max| steps > max) {
        turn.commit(Fact::End(Outcome::Incomplete(Budget::MaxSteps))).await;
        return Err(Rejection::turn_over());
    }

    let (body, charge) = receive(&turn, body).await?;
    let model =
        call.model(&body).ok_or_else(|| Rejection(StatusCode::BAD_REQUEST, "The request names no model.".into()))?;
    let (plan, tenant) = (&turn.turn.plan, broker.tenants.get(&turn.turn.tenant).ok_or_else(Rejection::turn_over)?);
    let listed = plan.engine.iter().flat_map(|engine| &engine.models).find(|listed| listed.name == model);
    if model != plan.terms.model && listed.is_none() {
        return Err(fail_call(&turn, &call, StatusCode::NOT_FOUND, "The task has another model.".into()).await);
    }
    let route = match broker.catalog.route_for(tenant, &[call.api], &model, listed.or(plan.own_model.as_ref())) {
        Ok(route) => route,
        Err(no_key @ (Unavailable::NoKey { .. } | Unavailable::Unusable(..))) => {
            return Err(fail_turn(&turn, no_key.for_clients()).await);
        }
        Err(unknown) => return Err(fail_call(&turn, &call, StatusCode::NOT_FOUND, unknown.to_string()).await),
    };
    let span = turn.span.child(format!("chat {model}"), SpanKind::Client);
    span.set("gen_ai.operation.name", "chat")
        .set("gen_ai.request.model", model)
        .set("gen_ai.provider.name", route.label().to_owned());
    let traceparent = span.traceparent().and_then(|value| Some((trace::HEADER.parse().ok()?, value.parse().ok()?)));
    let request = route
        .request(Method::POST, &call.endpoint)
        .headers(provider::forwarded_request_headers(&head.headers))
        .headers(traceparent.into_iter().collect())
        .body(with_usage(call.api, body));

    let exchange = async {
        let answer = request.send().await;
        let result = match answer.as_ref().map(|answer| answer.status().as_u16()) {
            Ok(200..300) => "ok",
            Ok(429) => "throttled",
            Ok(400..500) => "refused",
            Ok(_) => "failed",
            Err(_) => "unreachable",
        };
        METRICS.model_calls.of([route.label(), result]).inc();
        if result != "ok" {
            span.fail(result);
        }
        match answer {
            Ok(answer) if answer.status().is_success() => {
                Ok(pass_on(turn.clone(), &call, &route, answer, charge, span))
            }
            Ok(answer) => pass_on_error(&turn, &call, &route, answer).await,
            Err(error) => {
                let message = format!("Provider '{}' could not be reached: {}", route.name, root_cause(&error));
                Err(fail_call(&turn, &call, StatusCode::BAD_GATEWAY, message).await)
            }
        }
    };
    tokio::select! {
        response = exchange => response,
        () = after_turn(&turn) => Err(Rejection::turn_over()),
    }
}

fn with_usage(api: Api, body: Bytes) -> Bytes {
    let request = (api == Api::OpenaiChat).then(|| provider::Request::parse(api, &body)).flatten();
    request.map_or(body, |mut request| {
        request.ask_for_usage();
        request.to_bytes().into()
    })
}

/// Reads a request's body once its turn has room for it.
async fn receive(turn: &LiveTurn, body: Body) -> Result<(Bytes, OwnedSemaphorePermit), Rejection> {
    let length = body
        .size_hint()
        .exact()
        .and_then(|length| usize::try_from(length).ok())
        .filter(|length| *length <= MAX_BODY_BYTES);
    let too_large = || {
        Rejection(StatusCode::PAYLOAD_TOO_LARGE, format!("A request needs a length of at most {MAX_BODY_BYTES} bytes."))
    };
    let length = length.ok_or_else(too_large)?;
    let charge = tokio::select! {
        Ok(charge) = turn.call_allowance.clone().acquire_many_owned(length.max(MIN_CHARGE_BYTES) as u32) => charge,
        () = turn.ended() => return Err(Rejection::turn_over()),
    };
    match timeout(UPLOAD_TIMEOUT, to_bytes(body, length)).await {
        Ok(Ok(body)) => Ok((body, charge)),
        _ => Err(Rejection(StatusCode::REQUEST_TIMEOUT, "The request did not arrive whole.".into())),
    }
}

async fn after_turn(turn: &LiveTurn) {
    turn.ended().await;
    sleep(GRACE_AFTER_TURN).await;
}

/// For a failure that no retry will mend, however long the CLI would keep trying.
async fn fail_turn(turn: &LiveTurn, message: String) -> Rejection {
    // The rest is the provider's own text, which may quote the prompt.
    tracing::warn!(response = turn.turn.id, "{}", message.split(": ").next().unwrap_or_default());
    turn.commit(Fact::End(Outcome::failed(Cause::ProviderError, &message))).await;
    Rejection(StatusCode::BAD_REQUEST, message)
}

/// For a failure that the CLI may retry or work around.
async fn fail_call(turn: &LiveTurn, call: &Call, status: StatusCode, message: String) -> Rejection {
    let message = clip(&message, 2 * MAX_QUOTED_BYTES);
    if call.generates {
        turn.submit(Fact::ModelFailed { message: message.clone() }).await;
    }
    Rejection(status, message)
}

async fn pass_on_error(
    turn: &LiveTurn,
    call: &Call,
    route: &Route,
    answer: reqwest::Response,
) -> Result<Response, Rejection> {
    let (status, headers) = (answer.status(), provider::forwarded_response_headers(answer.headers()));
    let body = route.redactor().redact(&provider::error_body(answer).await);
    let (name, code) = (&route.name, status.as_u16());
    if call.api.rejects_key(status, &body) {
        // Not quoted: some providers repeat a part of the key, which redaction would miss.
        return Err(fail_turn(turn, format!("Provider '{name}' refused the key (HTTP {code}).")).await);
    }
    let quote = provider::error_message(&body)
        .map_or_else(|| ".".to_owned(), |text| format!(": {}", clip(&text, MAX_QUOTED_BYTES)));
    let message = format!("Provider '{name}' answered HTTP {code}{quote}");
    if status == StatusCode::FORBIDDEN && call.generates {
        return Err(fail_turn(turn, message).await);
    }
    fail_call(turn, call, status, message).await;
    Ok((status, headers, body).into_response())
}

fn pass_on(
    turn: Arc<LiveTurn>,
    call: &Call,
    route: &Route,
    answer: reqwest::Response,
    charge: OwnedSemaphorePermit,
    span: Span,
) -> Response {
    let (status, headers) = (answer.status(), provider::forwarded_response_headers(answer.headers()));
    let chunks = provider::metered(call.api, answer);
    let account = call.generates.then(|| Account {
        turn: turn.clone(),
        provider: route.name.to_owned(),
        label: route.label().to_owned(),
        span,
        redactor: route.redactor(),
        recorded: Tokens::default(),
        closed: false,
    });
    let cut_off = async move {
        after_turn(&turn).await;
        drop(charge);
    };
    (status, headers, Body::from_stream(accounted(chunks, account).take_until(cut_off))).into_response()
}

fn accounted(
    chunks: impl Stream<Item = io::Result<(Bytes, Reading)>>,
    mut account: Option<Account>,
) -> impl Stream<Item = io::Result<Bytes>> {
    async_stream::try_stream! {
        let mut chunks = pin!(chunks);
        while let Some(chunk) = chunks.next().await {
            match (&mut account, &chunk) {
                (Some(account), Ok((_, reading))) => account.update(reading).await,
                (Some(account), Err(error)) => account.fail(&root_cause(error)).await,
                (None, _) => {}
            }
            let (bytes, reading) = chunk?;
            yield match (&account, reading.error) {
                (Some(account), Some(_)) => account.redactor.redact(&String::from_utf8_lossy(&bytes)).into(),
                _ => bytes,
            };
        }
        if let Some(account) = &mut account {
            account.fail("the answer ended early").await;
        }
    }
}

/// What the turn's log has been told about one call.
struct Account {
    turn: Arc<LiveTurn>,
    provider: String,
    label: String,
    span: Span,
    redactor: Redactor,
    recorded: Tokens,
    closed: bool,
}

impl Account {
    async fn update(&mut self, reading: &Reading) {
        if reading.tokens != self.recorded {
            let more = reading.tokens.minus(self.recorded);
            let Tokens { input, output, cache_read, cache_write, .. } = more;
            for (kind, count) in
                [("input", input), ("output", output), ("cache_read", cache_read), ("cache_write", cache_write)]
            {
                METRICS.tokens.of([&self.turn.turn.tenant, &self.label, kind]).inc_by(count);
            }
            self.turn.submit(Fact::Usage(more)).await;
            self.recorded = reading.tokens;
        }
        if let Some(error) = &reading.error {
            self.fail(error).await;
        } else if reading.finished && !std::mem::replace(&mut self.closed, true) {
            self.span.set("gen_ai.usage.input_tokens", self.recorded.input as i64);
            self.span.set("gen_ai.usage.output_tokens", self.recorded.output as i64).end();
            // The CLI gets the end of an answer only once its usage is durable.
            self.turn.commit(Fact::ModelAnswered { called_tool: reading.calls_tool }).await;
        }
    }

    async fn fail(&mut self, why: &str) {
        if !std::mem::replace(&mut self.closed, true) {
            self.span.fail("broken_off");
            let why = clip(&self.redactor.redact(why), MAX_QUOTED_BYTES);
            self.turn
                .submit(Fact::ModelFailed { message: format!("Provider '{}' failed mid-answer: {why}", self.provider) })
                .await;
        }
    }
}
