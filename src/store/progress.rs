//! What a turn is doing, and where its time and money went.

use sqlx::types::Json;

use super::sql::Batch;
use super::{Ledger, Replay, Result, Signal, TurnLease, sql};
use crate::link::{Progress, Timeline};

impl TurnLease {
    /// For the task's status. The leader could otherwise learn it only by replaying the turn's log.
    pub async fn report_progress(&self, progress: &Progress) -> Result<()> {
        let query = sql::query("UPDATE turns SET progress = $3 WHERE id = $1 AND epoch = $2 RETURNING 1");
        let mut batch = Batch::fenced(query.bind(&self.turn_id).bind(self.epoch()).bind(Json(progress)), 1);
        batch.signal(Signal::Active { tenant: self.tenant.clone(), task_name: self.task_name.clone() });
        batch.commit(&self.ledger.writer).await
    }
}

impl Ledger {
    /// The latest that a running turn's owner has reported.
    pub async fn reported_progress(&self, id: &str) -> Result<Option<Progress>> {
        let query =
            sql::query_scalar::<Json<Progress>>("SELECT progress FROM turns WHERE id = $1 AND progress IS NOT NULL");
        Ok(query.bind(id).fetch_decodable(&self.readers).await?.pop().map(|Json(progress)| progress))
    }

    /// A turn's timeline, and its progress if it is still running. One from before ledger format 9 has an empty timeline.
    pub async fn timeline(&self, id: &str) -> Result<(Timeline, Option<Progress>)> {
        if let Ok(fold) = self.catch_up(id, &mut Replay::default()).await? {
            return Ok((fold.timeline(), Some(fold.progress())));
        }
        let query = sql::query_scalar::<Json<Timeline>>("SELECT timeline FROM timelines WHERE response_id = $1");
        let stored = query.bind(id).fetch_optional(&self.readers).await?;
        Ok((stored.map(|Json(timeline)| timeline).unwrap_or_default(), None))
    }
}
