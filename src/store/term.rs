//! The right to write as the leader.
//!
//! The ledger checks it in the transaction that uses it, so a leader that has been replaced can write nothing as
//! one, whatever it believes itself.

use super::{Ledger, Result, sql};

/// One replica's time as the leader. Its writes fail with [`super::Error::Fenced`] once another term has begun.
#[derive(Clone)]
pub struct Term {
    pub(super) ledger: Ledger,
    number: i64,
}

impl Ledger {
    /// Ends the current term, whichever replica has it.
    pub async fn begin_term(&self) -> Result<Term> {
        let query = sql::query_scalar(
            "UPDATE leadership SET term = term + 1, leader_term = term + 1, leader = $1 RETURNING term",
        );
        let number = query.bind(self.replica()).fetch_one(&self.writer).await?;
        let mut ledger = self.clone();
        ledger.writer.term = Some(number);
        Ok(Term { number, ledger })
    }

    pub async fn current_term(&self) -> Result<i64> {
        sql::query_scalar("SELECT term FROM leadership").fetch_one(&self.readers).await
    }

    /// A term that nothing ends and that ends no other.
    #[cfg(test)]
    pub fn endless_term(&self) -> Term {
        Term { number: 0, ledger: self.clone() }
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
}
