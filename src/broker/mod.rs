//! The only server that session Pods may reach. It swaps a session token for a provider's key,
//! and records usage and failures as it sees them, whatever the Pod reports. It also takes
//! and serves each session's checkpoints.

mod egress;
mod engine;
mod environment;
mod error;
mod git;
mod identity;
mod kept_call;
mod mcp;
mod memories;
mod messages;
mod model_call;
mod oauth;
mod storage;
mod usage;
mod vetting;
mod warm;

use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{any, get, post, put};

use self::error::BrokerError;
use crate::admission::Admission;
use crate::catalog::Catalog;
use crate::cluster::{Keyring, Tenants};
use crate::config::Config;
use crate::forge::Forges;
use crate::link::TURN_HEADER;
use crate::net;
use crate::semaphores::Semaphores;
use crate::store::{Blobs, Ledger};
use crate::turn::{Hub, LiveTurn};

const DISPATCH_LAG: std::time::Duration = std::time::Duration::from_secs(10);

pub struct Broker {
    pub config: Arc<Config>,
    pub ledger: Ledger,
    pub blobs: Blobs,
    pub keyring: Arc<Keyring>,
    pub hub: Arc<Hub>,
    pub catalog: Arc<Catalog>,
    pub tenants: Arc<Tenants>,
    pub admission: Arc<Admission>,
    pub semaphores: Semaphores,
    pub forges: Forges,
}

pub fn router(broker: Broker) -> Router {
    Router::new()
        .route("/uhp/v1/blobs/{digest}", get(storage::get_blob).put(storage::put_blob))
        .route("/uhp/v1/checkpoint", put(storage::commit))
        .route("/uhp/v1/environment/root", get(environment::root))
        .route("/uhp/v1/environment/blobs/{digest}", get(environment::blob))
        .route("/uhp/v1/mcp/{name}", any(mcp::forward))
        .route("/uhp/v1/messages", post(messages::take))
        .route("/uhp/v1/tunnels/{authority}", get(egress::tunnel))
        .route("/uhp/v1/git/{position}/{*route}", any(git::forward))
        .route("/uhp/v1/pushed", post(git::pushed))
        .merge(engine::router())
        .fallback(model_call::forward)
        .with_state(Arc::new(broker))
}

impl Broker {
    fn pod_uid<'a>(&self, headers: &'a HeaderMap) -> Result<&'a str, BrokerError> {
        let pod_uid = net::bearer_token(headers).and_then(|token| self.keyring.verify(token));
        pod_uid.ok_or_else(|| BrokerError::new(StatusCode::UNAUTHORIZED, "The session token is not valid.".into()))
    }

    /// The running turn that the request belongs to. A token is worth nothing between turns, or
    /// once its Pod has been given up.
    async fn authorize(&self, headers: &HeaderMap) -> Result<Arc<LiveTurn>, BrokerError> {
        let pod_uid = self.pod_uid(headers)?;
        let id = headers.get(TURN_HEADER).and_then(|id| id.to_str().ok()).ok_or_else(BrokerError::turn_over)?;
        let turn = self.hub.find(id).await?.ok_or_else(BrokerError::turn_over)?;
        // Or its Secrets would seem to be missing, which fails the turn.
        if let Some(tenant) = self.tenants.get(&turn.turn.tenant)
            && !tenant.loads_soon().await
        {
            return Err(BrokerError::new(StatusCode::SERVICE_UNAVAILABLE, "the operator is still starting".into()));
        }
        // A Pod can hear of its turn's dispatch before this replica does.
        let state = tokio::time::timeout(DISPATCH_LAG, turn.begun()).await.map_err(|_| BrokerError::ledger_down())?;
        let is_running_there =
            state.outcome.is_none() && state.dispatch.is_some_and(|dispatch| dispatch.binding.pod_uid == pod_uid);
        if is_running_there { Ok(turn) } else { Err(BrokerError::turn_over()) }
    }
}
