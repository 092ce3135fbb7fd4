//! Connects a running turn to the hosts that its harness allows.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, Request, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use hyper_util::rt::TokioIo;
use tokio::io::copy_bidirectional;
use tokio::time::timeout;

use super::{Broker, BrokerError};
use crate::link::TUNNEL_PROTOCOL;
use crate::net::Destination;
use crate::telemetry::METRICS;

const TUNNELS_PER_TURN: u32 = 128;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

pub async fn tunnel(
    State(broker): State<Arc<Broker>>,
    Path(authority): Path<String>,
    request: Request,
) -> Result<Response, BrokerError> {
    let turn = broker.authorize(request.headers()).await?;
    let tenant = broker.tenants.get(&turn.turn.tenant).ok_or_else(BrokerError::turn_over)?;
    let to = authority.parse::<Destination>().ok().and_then(|to| Some((to.url()?, to)));
    let (url, to) =
        to.ok_or_else(|| BrokerError::new(StatusCode::BAD_REQUEST, "That is not a host and a port".into()))?;
    let permit = tokio::select! {
        permit = async { broker.semaphores.acquire(&format!("tunnels {}", turn.turn.id), TUNNELS_PER_TURN, 1).await } => permit,
        () = turn.ended() => return Err(BrokerError::turn_over()),
    };
    let reach = match to.is_among(&turn.turn.plan.egress) {
        true => broker.catalog.reach(&tenant, &url),
        false => Err("it is not among the harness's egress hosts"),
    };
    let connected = async { reach?.connect().await };
    let unreachable = |why: &str| BrokerError::new(StatusCode::BAD_GATEWAY, format!("{to} cannot be reached: {why}"));
    let mut outside = match timeout(CONNECT_TIMEOUT, connected).await.map_err(|_| unreachable("it did not answer"))? {
        Ok(connection) => connection.map_err(|error| unreachable(&error.to_string()))?,
        Err(why) => {
            METRICS.egress_refusals.of([&tenant.namespace]).inc();
            turn.note_refusal(to.to_string(), why).await;
            return Err(BrokerError::new(StatusCode::FORBIDDEN, format!("{to} is refused: {why}")));
        }
    };
    tokio::spawn(async move {
        let carry = async {
            let mut inside = TokioIo::new(hyper::upgrade::on(request).await.ok()?);
            copy_bidirectional(&mut inside, &mut outside).await.ok()
        };
        tokio::select! {
            _ = carry => {}
            () = turn.ended() => {}
        }
        drop(permit);
    });
    Ok((StatusCode::SWITCHING_PROTOCOLS, [(header::CONNECTION, "upgrade"), (header::UPGRADE, TUNNEL_PROTOCOL)])
        .into_response())
}
