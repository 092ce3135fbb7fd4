//! One model call, from a Pod to its provider and back.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody, to_bytes};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio::time::{sleep, timeout};
use tracing::Span;

use super::kept_call::KeptCall;
use super::usage::UsageRecorder;
use super::vetting::vet;
use super::{Broker, BrokerError};
use crate::catalog::{Answer, Route, Unavailable};
use crate::cluster::Tenant;
use crate::link::{Budget, Cause, Fact, Outcome};
use crate::memory_budget::{MEMORY, Purpose, Reservation};
use crate::net::sse;
use crate::provider::{self, Call, ErrorAnswer, MAX_BODY_BYTES};
use crate::quota;
use crate::redact::Redactor;
use crate::telemetry::METRICS;
use crate::telemetry::trace::{self, SpanExt};
use crate::text::{clip, root_cause};
use crate::turn::LiveTurn;

/// The least that a call takes of its turn's allowance, which bounds their number too.
const MIN_CHARGE_BYTES: usize = 2 * 1024 * 1024;
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(60);
/// Lets the runner interrupt the CLI first, which would otherwise take the cut for a network fault.
const GRACE_AFTER_TURN: Duration = Duration::from_secs(2);
pub const MAX_QUOTED_BYTES: usize = 500;
/// How long a provider that has a fallback gets to begin a stream.
const FALLBACK_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) async fn forward(State(broker): State<Arc<Broker>>, request: Request) -> Result<Response, BrokerError> {
    let (head, body) = request.into_parts();
    let turn = broker.authorize(&head.headers).await?;
    let call = Call::recognise(&head.method, &head.uri)
        .ok_or_else(|| BrokerError::new(StatusCode::NOT_FOUND, "Only model calls are forwarded.".into()))?;
    let Received { body, charge, memory } = receive(&turn, body).await?;
    let plan = &turn.turn.plan;
    let tenant = broker.tenants.get(&turn.turn.tenant).ok_or_else(BrokerError::turn_over)?;
    if let Some(end) = over_budget(&broker, &tenant, &turn).await? {
        turn.post_and_wait(end).await;
        return Err(BrokerError::turn_over());
    }

    let model = call
        .model(&body)
        .ok_or_else(|| BrokerError::new(StatusCode::BAD_REQUEST, "The request names no model.".into()))?;
    let listed = plan.engine.iter().flat_map(|engine| &engine.models).find(|listed| listed.name == model);
    if model != plan.options.model && listed.is_none() {
        return Err(fail_call(&turn, &call, StatusCode::NOT_FOUND, "The task has another model.".into()).await);
    }
    let of_batch = quota::of_batch(&tenant, plan.batch.as_ref()).unwrap_or_default();
    let counts_money = plan.budget.tighter(of_batch).usd.is_some() || quota::counts_money(&tenant, &plan.harness);
    let route = match broker.catalog.route_for(&tenant, &[call.api], &model, listed.or(plan.own_model.as_ref())) {
        Ok(_) if counts_money && broker.catalog.price(&model).is_none() => {
            return Err(fail_turn(&turn, Unavailable::Unpriced(model).to_string()).await);
        }
        Ok(route) => route,
        Err(lasting @ (Unavailable::NoKey { .. } | Unavailable::Unusable(..) | Unavailable::NotAllowed(_))) => {
            return Err(fail_turn(&turn, lasting.for_clients()).await);
        }
        Err(unknown) => return Err(fail_call(&turn, &call, StatusCode::NOT_FOUND, unknown.to_string()).await),
    };
    let mut fallbacks = broker.catalog.fallbacks(&route, &model);
    let vetted = vet(&call, &body, &route.hosted(), &mut fallbacks);
    // The reservation is for one copy.
    drop(body);
    let (body, is_streamed) = match vetted {
        Ok(vetted) => vetted,
        Err(why) => return Err(fail_call(&turn, &call, StatusCode::BAD_REQUEST, why).await),
    };
    let kept_call =
        if call.generates { KeptCall::begin(&broker, &tenant, &turn.turn, &model, &body).await } else { None };
    let exchange = Exchange {
        kept_call,
        broker,
        turn: turn.clone(),
        call,
        model,
        headers: provider::forwarded_request_headers(&head.headers),
        body,
        is_streamed,
        charge,
        _memory: memory,
    };
    // On its own, so that a Pod which hangs up is charged all the same.
    tokio::spawn(exchange.run(route, fallbacks)).await.map_err(|_| BrokerError::turn_over())?
}

/// The fact that ends a turn which may make no more calls.
async fn over_budget(broker: &Broker, tenant: &Tenant, live: &LiveTurn) -> Result<Option<Fact>, BrokerError> {
    let plan = &live.turn.plan;
    let state = live.committed().await;
    // The runner stops a turn before this. The check is for a Pod that does not play along.
    if plan.options.max_step.is_some_and(|max| state.steps > max) {
        return Ok(Some(Fact::End(Outcome::Incomplete(Budget::MaxSteps))));
    }
    let own = plan.budget.reached_by(state.spend).map(|limit| format!("The task's budget of {limit} is spent."));
    let shared = quota::exhausted(&broker.ledger, tenant, &plan.harness, plan.user.as_deref()).await?;
    let of_batch = quota::exhausted_by_batch(&broker.ledger, tenant, plan.batch.as_ref()).await?;
    Ok(own.or(shared).or(of_batch).map(Fact::OverBudget))
}

struct Exchange {
    broker: Arc<Broker>,
    turn: Arc<LiveTurn>,
    call: Call,
    model: String,
    headers: HeaderMap,
    body: Bytes,
    is_streamed: bool,
    kept_call: Option<KeptCall>,
    charge: OwnedSemaphorePermit,
    /// Given back with `body`, as the answer begins.
    _memory: Reservation,
}

/// Why one provider gave no answer to pass on.
enum ProviderError {
    /// Without the secrets that it may have quoted.
    Error(ErrorAnswer),
    Unreachable(String),
}

impl ProviderError {
    fn is_transient(&self) -> bool {
        match self {
            Self::Error(error) => provider::is_transient(error.status),
            Self::Unreachable(_) => true,
        }
    }

    /// Whether another provider would find the same fault with the request.
    fn lies_in_request(&self) -> bool {
        matches!(self, Self::Error(error) if error.complaint().is_some())
    }

    fn label(&self) -> &'static str {
        match self {
            Self::Error(error) if error.status == StatusCode::TOO_MANY_REQUESTS => "throttled",
            Self::Error(error) if error.status.is_client_error() => "refused",
            Self::Error(_) => "failed",
            Self::Unreachable(_) => "unreachable",
        }
    }
}

impl Exchange {
    async fn run(mut self, first: Route, fallbacks: Vec<Route>) -> Result<Response, BrokerError> {
        let count = fallbacks.len();
        let mut kept: Option<(Route, ProviderError)> = None;
        for (index, route) in [first].into_iter().chain(fallbacks).enumerate() {
            let span = tracing::info_span!(
                target: trace::TARGET,
                parent: &self.turn.span,
                "chat",
                otel.name = format!("chat {}", self.model),
                otel.kind = "client",
                gen_ai.operation.name = "chat",
                gen_ai.request.model = self.model,
                gen_ai.provider.name = route.label(),
            );
            let time_limit = if index < count && self.is_streamed { FALLBACK_TIMEOUT } else { Duration::MAX };
            let answer = tokio::select! {
                answer = self.attempt(&route, &span, time_limit) => Some(answer),
                () = after_turn(&self.turn) => None,
            };
            let failure = match answer {
                Some(Ok(answer)) => return Ok(self.pass_on(&route, answer, span)),
                Some(Err(failure)) => failure,
                None => {
                    if self.call.generates {
                        self.usage_recorder(&route, Redactor::default(), span).close().await;
                    }
                    return Err(BrokerError::turn_over());
                }
            };
            let is_final = index == 0 && failure.lies_in_request();
            // A failure that may pass is kept over a later one, so that the call is tried again.
            if !kept.as_ref().is_some_and(|(_, earlier)| earlier.is_transient()) {
                kept = Some((route, failure));
            }
            if is_final {
                break;
            }
        }
        let (route, failure) = kept.ok_or_else(BrokerError::turn_over)?;
        self.keep_failure(&failure).await;
        match failure {
            ProviderError::Error(error) => pass_on_error(&self.turn, &self.call, &route, error).await,
            ProviderError::Unreachable(why) => {
                let message = format!("Provider '{}' could not be reached: {why}", route.name);
                Err(fail_call(&self.turn, &self.call, StatusCode::BAD_GATEWAY, message).await)
            }
        }
    }

    async fn keep_failure(&mut self, failure: &ProviderError) {
        let Some(mut kept_call) = self.kept_call.take() else { return };
        match failure {
            ProviderError::Error(error) => {
                kept_call.answer_begins(error.status.as_u16(), false);
                kept_call.add(error.body.as_bytes());
            }
            ProviderError::Unreachable(why) => kept_call.add(why.as_bytes()),
        }
        kept_call.end(&Redactor::default()).await;
    }

    async fn attempt(&self, route: &Route, span: &Span, time_limit: Duration) -> Result<Answer, ProviderError> {
        let mut headers = self.headers.clone();
        if let Some(traceparent) = span.traceparent().and_then(|value| value.parse().ok()) {
            headers.insert(trace::HEADER, traceparent);
        }
        let answer = self.send(route, headers, time_limit).await;
        let result = answer.as_ref().map_or_else(ProviderError::label, |_| "ok");
        METRICS.model_calls.of([route.label(), result]).inc();
        if answer.is_err() {
            span.fail(result);
        }
        answer
    }

    async fn send(&self, route: &Route, headers: HeaderMap, time_limit: Duration) -> Result<Answer, ProviderError> {
        let sent = timeout(time_limit, route.send(&self.call, &self.model, headers, self.body.clone())).await;
        let Answer { response, redactor } =
            sent.unwrap_or_else(|_| Err("it did not answer".into())).map_err(ProviderError::Unreachable)?;
        let response = provider::surface_early_error(self.call.api, response).await;
        let response = response.map_err(|error| ProviderError::Unreachable(root_cause(&error)))?;
        if response.status().is_success() {
            return Ok(Answer { response, redactor });
        }
        let error = ErrorAnswer::read(response).await;
        Err(ProviderError::Error(ErrorAnswer { body: redactor.redact(&error.body), ..error }))
    }

    fn usage_recorder(&mut self, route: &Route, redactor: Redactor, span: Span) -> UsageRecorder {
        UsageRecorder {
            turn: self.turn.clone(),
            ledger: self.broker.ledger.clone(),
            provider: route.name.clone(),
            label: route.label().to_owned(),
            model: self.model.clone(),
            price: self.broker.catalog.price(&self.model),
            request_bytes: self.body.len(),
            span,
            redactor,
            tally: Default::default(),
            kept: self.kept_call.take(),
        }
    }

    fn pass_on(mut self, route: &Route, Answer { response, redactor }: Answer, span: Span) -> Response {
        if let Some(kept_call) = &mut self.kept_call {
            kept_call.answer_begins(response.status().as_u16(), sse::is_event_stream(&response));
        }
        let usage_recorder = self.usage_recorder(route, redactor, span);
        let Self { turn, call, charge, .. } = self;
        let status = response.status();
        let headers = provider::forwarded_response_headers(response.headers());
        if !call.generates {
            let cut_off = async move {
                after_turn(&turn).await;
                drop(charge);
            };
            return (status, headers, Body::from_stream(response.bytes_stream().take_until(cut_off))).into_response();
        }
        let (sender, mut chunks) = mpsc::channel(1);
        tokio::spawn(async move {
            usage_recorder.carry(provider::metered(call.api, response), sender).await;
            drop(charge);
        });
        (status, headers, Body::from_stream(stream::poll_fn(move |context| chunks.poll_recv(context)))).into_response()
    }
}

/// A request's body, with its shares of the turn's allowance and of the replica's memory.
struct Received {
    body: Bytes,
    charge: OwnedSemaphorePermit,
    memory: Reservation,
}

/// Reads a request's body once its turn, its tenant and the replica have room for it.
async fn receive(turn: &LiveTurn, body: Body) -> Result<Received, BrokerError> {
    let length = body
        .size_hint()
        .exact()
        .and_then(|length| usize::try_from(length).ok())
        .filter(|length| *length <= MAX_BODY_BYTES);
    let too_large = || {
        BrokerError::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("A request needs a length of at most {MAX_BODY_BYTES} bytes."),
        )
    };
    let length = length.ok_or_else(too_large)?;
    let reserve = async {
        let charge = turn.call_allowance.clone().acquire_many_owned(length.max(MIN_CHARGE_BYTES) as u32).await.ok()?;
        Some((charge, MEMORY.share(&turn.turn.tenant, Purpose::Task).reserve(length).await))
    };
    let (charge, memory) = tokio::select! {
        Some(reserved) = reserve => reserved,
        () = turn.ended() => return Err(BrokerError::turn_over()),
    };
    match timeout(UPLOAD_TIMEOUT, to_bytes(body, length)).await {
        Ok(Ok(body)) => Ok(Received { body, charge, memory }),
        _ => Err(BrokerError::new(StatusCode::REQUEST_TIMEOUT, "The request did not arrive whole.".into())),
    }
}

pub async fn after_turn(turn: &LiveTurn) {
    turn.ended().await;
    sleep(GRACE_AFTER_TURN).await;
}

/// For a failure that no retry will mend, however long the CLI would keep trying.
async fn fail_turn(turn: &LiveTurn, message: String) -> BrokerError {
    // The rest is the provider's own text, which may quote the prompt.
    tracing::warn!(response = turn.turn.id, "{}", message.split(": ").next().unwrap_or_default());
    turn.post_and_wait(Fact::End(Outcome::failed(Cause::ProviderError, &message))).await;
    BrokerError::new(StatusCode::BAD_REQUEST, message)
}

/// For a failure that the CLI may retry or work around.
async fn fail_call(turn: &LiveTurn, call: &Call, status: StatusCode, message: String) -> BrokerError {
    let message = clip(&message, 2 * MAX_QUOTED_BYTES);
    if call.generates {
        turn.post_and_wait(Fact::ModelFailed { message: message.clone() }).await;
    }
    BrokerError::new(status, message)
}

async fn pass_on_error(
    turn: &LiveTurn,
    call: &Call,
    route: &Route,
    error: ErrorAnswer,
) -> Result<Response, BrokerError> {
    let name = &route.name;
    let code = error.status.as_u16();
    if call.api.rejects_key(error.status, &error.body) {
        // Not quoted: some providers repeat a part of the key, which redaction would miss.
        return Err(fail_turn(turn, format!("Provider '{name}' refused the key (HTTP {code}).")).await);
    }
    let quote = provider::error_message(&error.body)
        .map_or_else(|| ".".to_owned(), |text| format!(": {}", clip(&text, MAX_QUOTED_BYTES)));
    let message = format!("Provider '{name}' answered HTTP {code}{quote}");
    if error.status == StatusCode::FORBIDDEN && call.generates {
        return Err(fail_turn(turn, message).await);
    }
    fail_call(turn, call, error.status, message).await;
    Ok(error.into_response())
}
