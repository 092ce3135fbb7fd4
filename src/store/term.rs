//! The right to write as the leader, and the right to append to one turn's log.
//!
//! The ledger checks both in the transaction that uses them, so a replica that has been replaced can write
//! nothing, whatever it believes itself.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use super::{Append, Error, Ledger, Result, Signal, log, sql};

/// One replica's time as the leader. Its writes fail with [`Error::Fenced`] once another term has begun.
#[derive(Clone)]
pub struct Term {
    pub(super) ledger: Ledger,
    number: i64,
    appends: mpsc::Sender<log::Request>,
}

/// The only handle that can append to a turn's log.
#[derive(Clone)]
pub struct TurnLease {
    turn_id: String,
    term: Term,
}

impl Ledger {
    /// Ends the current term, whichever replica has it.
    pub async fn begin_term(&self) -> Result<Term> {
        let query = sql::query_scalar("UPDATE leadership SET term = term + 1 RETURNING term");
        let number = query.fetch_one(&self.writer).await?;
        let mut ledger = self.clone();
        ledger.writer.term = Some(number);
        Ok(Term { appends: log::start_appender(ledger.writer.clone()), number, ledger })
    }

    pub async fn current_term(&self) -> Result<i64> {
        sql::query_scalar("SELECT term FROM leadership").fetch_one(&self.readers).await
    }

    /// A term that nothing ends and that ends no other.
    #[cfg(test)]
    pub fn endless_term(&self) -> Term {
        Term { appends: log::start_appender(self.writer.clone()), number: 0, ledger: self.clone() }
    }
}

impl Term {
    /// The ledger, with all its writes fenced by this term.
    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    pub async fn is_superseded(&self) -> Result<bool> {
        Ok(self.ledger.current_term().await? != self.number)
    }

    /// The leader holds the lease of every turn, for as long as its term lasts.
    pub fn lease(&self, turn_id: &str) -> TurnLease {
        TurnLease { turn_id: turn_id.to_owned(), term: self.clone() }
    }
}

impl TurnLease {
    /// Grows each time that the turn gets a new owner.
    pub fn epoch(&self) -> i64 {
        self.term.number
    }

    /// The ledger, for reading the turn.
    pub fn ledger(&self) -> &Ledger {
        &self.term.ledger
    }

    pub async fn append(&self, append: Arc<Append>) -> Result<()> {
        debug_assert_eq!(append.turn_id(), self.turn_id);
        let (done, result) = oneshot::channel();
        self.term.appends.send((append, done)).await.map_err(|_| Error::stopped())?;
        result.await.map_err(|_| Error::stopped())?
    }

    pub async fn record_task_uid(&self, task_uid: &str) -> Result<()> {
        let query = sql::query("UPDATE turns SET task_uid = $2 WHERE id = $1").bind(&self.turn_id).bind(task_uid);
        query.execute(&self.ledger().writer).await.map(drop)
    }

    /// Takes the Pod in which the turn ran from its session.
    pub async fn unbind_pod(&self, pod_name: &str) -> Result<()> {
        self.term.unbind_pod(pod_name).await
    }

    /// Records that nothing is left to do for the turn.
    pub async fn settle(&self) -> Result<()> {
        let mut tx = self.ledger().writer.begin().await?;
        sql::query("UPDATE turns SET settled = TRUE WHERE id = $1").bind(&self.turn_id).execute(&mut *tx).await?;
        tx.signal(Signal::Advanced(self.turn_id.clone()));
        tx.commit().await
    }
}
