//! The right to write to one turn.
//!
//! The ledger checks the turn's epoch in the transaction that writes, so a replica that has lost a turn can
//! change nothing about it, whatever it believes itself.

use std::sync::Arc;

use super::sql::{Batch, Lock, Value};
use super::{Ledger, Notice, Result, Signal, Turn, bindings, sql};

/// The only handle that can append to a turn's log. Its writes fail with [`super::Error::Fenced`] once the turn has moved.
#[derive(Clone)]
pub struct TurnLease {
    pub(super) ledger: Ledger,
    pub(super) turn_id: String,
    pub(super) session_id: String,
    pub(super) tenant: String,
    pub(super) task_name: String,
    epoch: i64,
    pub(super) notice: Option<Arc<Notice>>,
}

impl Ledger {
    /// The lease, if the row names this replica as the turn's owner.
    pub fn lease(&self, turn: &Turn) -> Option<TurnLease> {
        (turn.owner.as_deref() == Some(self.replica())).then(|| TurnLease::new(self, turn))
    }
}

impl TurnLease {
    pub(super) fn new(ledger: &Ledger, turn: &Turn) -> Self {
        let mut ledger = ledger.clone();
        // A lease outlasts its owner's time as the leader.
        ledger.writer.term = None;
        Self {
            ledger,
            turn_id: turn.id.clone(),
            session_id: turn.session_id.clone(),
            tenant: turn.tenant.clone(),
            task_name: turn.task_name.clone(),
            epoch: turn.epoch,
            notice: Notice::of(turn).map(Arc::new),
        }
    }

    /// Grows each time that the turn gets a new owner.
    pub fn epoch(&self) -> i64 {
        self.epoch
    }

    /// The ledger, for reading the turn.
    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    pub async fn record_task_uid(&self, task_uid: &str) -> Result<()> {
        let query = sql::query("UPDATE turns SET task_uid = $3 WHERE id = $1 AND epoch = $2 RETURNING 1");
        Batch::fenced(query.bind(&self.turn_id).bind(self.epoch).bind(task_uid), 1).commit(&self.ledger.writer).await
    }

    /// Takes the Pod in which the turn ran from its session.
    pub async fn unbind_pod(&self, pod_name: &str) -> Result<()> {
        let mut tx = self.ledger.writer.begin(&[Lock::Session(&self.session_id)]).await?;
        self.batch().run(&mut tx).await?;
        bindings::unbind(&mut tx, pod_name).await?;
        tx.commit().await
    }

    /// Gives the turn up, for the leader to find it another owner.
    pub async fn give_up(&self) -> Result<()> {
        let query =
            sql::query("UPDATE turns SET owner = NULL, epoch = epoch + 1 WHERE id = $1 AND epoch = $2 RETURNING 1");
        let mut batch = Batch::fenced(query.bind(&self.turn_id).bind(self.epoch), 1);
        batch.signal(Signal::Unowned);
        batch.commit(&self.ledger.writer).await
    }

    /// Records that nothing is left to do for the turn.
    pub async fn settle(&self) -> Result<()> {
        let query = sql::query("UPDATE turns SET settled = TRUE WHERE id = $1 AND epoch = $2 RETURNING 1");
        let mut batch = Batch::fenced(query.bind(&self.turn_id).bind(self.epoch), 1);
        // A post can cross the turn's end.
        batch.add(sql::query("DELETE FROM inbox WHERE response_id = $1").bind(&self.turn_id));
        batch.signal(Signal::Advanced(self.turn_id.clone()));
        batch.signal(self.progress());
        batch.commit(&self.ledger.writer).await
    }

    pub(super) fn batch(&self) -> Batch {
        batch_under(&[(&self.turn_id, self.epoch)])
    }

    pub(super) fn progress(&self) -> Signal {
        Signal::Progressed { tenant: self.tenant.clone(), task_name: self.task_name.clone() }
    }
}

/// A batch that counts only if each of these turns still has its epoch.
pub(super) fn batch_under(leases: &[(&str, i64)]) -> Batch {
    let query = sql::query(
        "SELECT 1 FROM turns WHERE id = ANY($1) AND id || ':' || epoch = ANY($2) ORDER BY id FOR NO KEY UPDATE",
    );
    let ids = Value::list(leases.iter().map(|(id, _)| *id));
    let epochs = Value::list(leases.iter().map(|(id, epoch)| format!("{id}:{epoch}")));
    Batch::fenced(query.bind(ids).bind(epochs), leases.len())
}
