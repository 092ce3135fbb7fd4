//! How replicas learn of each other's writes without polling.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sqlx::postgres::{PgConnectOptions, PgListener, PgPoolOptions};
use tokio::sync::broadcast;
use tokio::time::timeout;

use super::Ledger;
use super::sql::primary::{Demotion, ensure_primary};

/// After so much silence the connection is tested, since a dead one is silent too.
const SILENCE: Duration = Duration::from_secs(3);
const RECONNECT_PAUSE: Duration = Duration::from_millis(500);

/// Each says only where to look. Those with an id are about that turn.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Signal {
    Admitted(String),
    /// It has been admitted for another replica to own.
    Assigned {
        turn_id: String,
        owner: String,
    },
    /// Its log has grown, or it has been settled.
    Advanced(String),
    /// These turns' logs have grown, by nothing but deltas.
    Streamed(Vec<String>),
    /// Its inbox has something for its owner.
    Posted(String),
    /// The task's turn has begun, ended or been settled.
    Progressed {
        tenant: String,
        task_name: String,
    },
    /// The task's turn has reported what it is doing.
    Active {
        tenant: String,
        task_name: String,
    },
    /// A session has another message first in its queue.
    MessageQueued,
    /// Some turns have new owners.
    Moved,
    /// Some turns need new owners.
    Unowned,
    SessionDeleted,
    /// A webhook is to be sent.
    DeliveryDue,
    /// A trigger has a new firing, or has been resumed.
    Triggered {
        tenant: String,
        name: String,
    },
    /// An environment has been made or deleted, has another active version, or has ended a build.
    EnvironmentChanged {
        tenant: String,
    },
    /// Any of the others may have been lost.
    Missed,
}

impl Signal {
    pub(super) const CHANNEL: &str = "uhp_signals_v1";
    pub(super) const BACKLOG: usize = 1024;

    pub(super) fn payload(&self) -> String {
        serde_json::json!(self).to_string()
    }
}

impl Ledger {
    pub fn signals(&self) -> broadcast::Receiver<Signal> {
        self.writer.signals.subscribe()
    }
}

/// Passes PostgreSQL's notifications on, for as long as the ledger is open.
pub(super) async fn forward(options: PgConnectOptions, signals: broadcast::WeakSender<Signal>, demotion: Demotion) {
    while let Err(error) = listen(&options, &signals, &demotion).await {
        demotion.suspect();
        tracing::warn!(%error, "cannot listen to the ledger; trying again");
        tokio::time::sleep(RECONNECT_PAUSE).await;
        if signals.strong_count() == 0 {
            return;
        }
    }
}

async fn listen(
    options: &PgConnectOptions,
    signals: &broadcast::WeakSender<Signal>,
    demotion: &Demotion,
) -> sqlx::Result<()> {
    let pool = PgPoolOptions::new().max_connections(1).acquire_timeout(SILENCE).connect_lazy_with(options.clone());
    let mut listener = PgListener::connect_with(&pool).await?;
    listener.eager_reconnect(false);
    timeout(SILENCE, listener.listen(Signal::CHANNEL)).await.map_err(std::io::Error::from)??;
    // Whoever hears a signal reads once, and a busy connection to a former primary would answer with old rows.
    demotion.suspect();
    let mut heard = Some(Signal::Missed);
    while let Some(signals) = signals.upgrade() {
        heard.take().map(|signal| signals.send(signal));
        drop(signals);
        match timeout(SILENCE, listener.try_recv()).await {
            Ok(received) => {
                let notification = received?.ok_or_else(|| std::io::Error::other("the connection was lost"))?;
                // One that a newer replica has added is passed over.
                heard = serde_json::from_str(notification.payload()).ok();
            }
            Err(_) => timeout(SILENCE, ensure_primary(&mut listener)).await.map_err(std::io::Error::from)??,
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::sql;
    use crate::store::testing::TestStore;

    #[tokio::test]
    async fn a_read_after_missed_signals_is_on_a_new_connection() {
        let ledger = TestStore::on_postgres().await.ledger;
        let reader = async || -> i64 {
            sql::query_scalar("SELECT pg_backend_pid()::bigint").fetch_one(&ledger.readers).await.unwrap()
        };
        let before = reader().await;

        let (signals, mut heard) = broadcast::channel(Signal::BACKLOG);
        let options = std::env::var("UHP_TEST_POSTGRES").unwrap().parse().unwrap();
        tokio::spawn(forward(options, signals.downgrade(), ledger.writer.demotion.clone()));
        assert_eq!(heard.recv().await.unwrap(), Signal::Missed);
        assert_ne!(reader().await, before);
    }
}
