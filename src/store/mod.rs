//! The ledger, which says in SQL what happened, and the blobs. `migrations/` describes the tables.

mod admission;
mod append;
mod archive;
mod batches;
mod bindings;
mod blobs;
mod blocks;
mod checkpoints;
mod deliveries;
mod environments;
mod error;
mod events;
#[cfg(test)]
mod fault_tests;
mod firings;
#[cfg(test)]
mod fixture_tests;
mod grouped;
mod history;
mod holds;
mod inbox;
mod lease;
mod limits;
mod log;
mod memories;
mod messages;
mod model_calls;
mod oauth_tokens;
mod pieces;
mod progress;
mod pruning;
#[cfg(test)]
mod race_tests;
mod replicas;
mod requests;
mod responses;
mod retention;
mod runs;
mod search;
mod sessions;
mod sign_outs;
mod signals;
mod sql;
mod storage_use;
mod term;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod threads;
mod transcripts;
mod turns;
mod uploads;
mod usage;
mod users;

pub use admission::{Admitted, NewTurn, Opening};
pub use append::Append;
pub use archive::Tally;
pub use batches::{BatchCounts, BatchItem};
pub use bindings::{BoundPod, PodSession};
pub use blobs::{BlobError, Blobs, PACK_FETCH_BYTES};
pub use blocks::BLOCK_BYTES;
pub use checkpoints::Changes;
pub use deliveries::{Attempt, Delivery, DeliveryFilter, DeliveryStatus, Due, Notice};
pub use environments::{
    Build, BuildEnd, Environment, EnvironmentSettings, MAX_SOURCE_ENTRIES, Product, SourceFile, Written, version_owner,
};
pub use error::Error;
pub use events::EventPage;
pub use firings::{
    Added, Firing, FiringCause, FiringChange, MAX_OPEN_FIRINGS, NewFiring, ResourceKind, TriggerCursor, TriggerRef,
};
pub use history::{Marker, Record};
pub use holds::Grant;
pub use inbox::Post;
pub use lease::TurnLease;
pub use limits::{LimitExceeded, Limits};
pub use log::{Log, Replay};
pub use memories::{
    Author, HarnessMemorySettings, Hit, KeptFile, MAX_MEMORY_DEPTH, MemoryGrant, MemoryOwner, MemoryRecord, Placed,
    Privilege, Privileges, RecordBody, RecordWriter, Reference, Selection, StoredMemory, shelf,
};
pub use messages::{FirstMessage, MAX_QUEUED_MESSAGES, Message, MessageStatus, Queued, Sender};
pub use model_calls::{MAX_KEPT_TEXT_BYTES, ModelCall};
pub use pieces::EXPANSION_BYTES;
pub use replicas::Ownership;
pub use requests::Receipt;
pub use responses::Lookup;
pub use runs::{Parent, RunDetails, RunState};
pub use sessions::{Origin, Session, SessionFilter, SessionOrder, label_text};
pub use signals::Signal;
pub use term::Term;
pub use threads::Thread;
pub use transcripts::Transcript;
pub use turns::{BatchRef, EnginePlan, EnvironmentPlan, GitPlan, MemoryPlan, OpenaiClient, Plan, Turn};
pub use uploads::Upload;
pub use usage::{Dimension, UsageQuery, UsageRow, today};
pub use users::{UserScope, stored_user};

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::Context;
use tokio::sync::mpsc;

use self::grouped::Grouped;
use crate::semaphores::Semaphores;
use crate::uhp::Event;

pub type Result<T> = std::result::Result<T, Error>;
type Connection = sql::Transaction;

#[derive(Clone)]
pub struct Ledger {
    replica: Arc<str>,
    writer: sql::Writer,
    readers: sql::Pool,
    appends: mpsc::Sender<append::Request>,
    lookups: Grouped<[String; 2], Lookup>,
    tails: Grouped<(String, i64), Option<Vec<Event>>>,
    /// By tenant. Its admissions wait here, where they take up no connection.
    admission_queues: Arc<Semaphores>,
}

impl Ledger {
    /// Opens or creates the ledger and brings its tables up to date.
    pub async fn in_file(path: &Path) -> anyhow::Result<Self> {
        let opened = sql::Writer::on_sqlite(path).await;
        opened.map(Self::start).with_context(|| format!("cannot open the ledger {}", path.display()))
    }

    pub async fn on_postgres(url: &str) -> anyhow::Result<Self> {
        let (options, sizes) = sql::parse_url(url)?;
        let opened = sql::Writer::on_postgres(&options, sizes).await;
        let ledger = Self::start(opened.with_context(|| format!("cannot open the ledger at {}", options.get_host()))?);
        tokio::spawn(signals::forward(options, ledger.writer.signals.downgrade(), ledger.writer.demotion.clone()));
        Ok(ledger)
    }

    fn start((writer, readers): (sql::Writer, sql::Pool)) -> Self {
        let [for_lookups, for_tails] = [readers.clone(), readers.clone()];
        Self {
            replica: uuid::Uuid::new_v4().simple().to_string().into(),
            appends: append::start_appender(writer.express(), readers.is_postgres()),
            lookups: Grouped::start(move |keys| responses::look_up(for_lookups.clone(), keys)),
            tails: Grouped::start(move |keys| events::read_tails(for_tails.clone(), keys)),
            admission_queues: Arc::default(),
            writer,
            readers,
        }
    }
}

/// Elects the one operator of a ledger in a file, since a deleted Pod overlaps with its replacement.
pub async fn lock(ledger: &Path) -> anyhow::Result<File> {
    let path = ledger.with_extension("lock");
    let file = File::create(&path).with_context(|| format!("cannot create {}", path.display()))?;
    if file.try_lock().is_err() {
        tracing::info!("waiting for another operator to leave the ledger");
    }
    let locked = tokio::task::spawn_blocking(move || file.lock().map(|()| file)).await?;
    locked.with_context(|| format!("cannot lock {}", path.display()))
}

/// Unix milliseconds.
pub fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as i64)
}
