//! Reading a response by its id, the commonest request. Lookups that wait at the same time share
//! one query, since a query's cost is mostly in reaching its connection's thread.

use sqlx::types::Json;
use tokio::sync::{mpsc, oneshot};

use super::{Error, Ledger, Result, sql};

const MAX_GROUP: usize = 64;

/// `None` if the tenant has no such response, and `Some(None)` while it is running.
type Found = Option<Option<String>>;
/// The response's id and the tenant.
pub(super) type Lookup = ([String; 2], oneshot::Sender<Result<Found>>);

impl Ledger {
    pub async fn readable_body(&self, tenant: &str, id: &str) -> Result<Found> {
        // PostgreSQL would fail the whole group for it.
        if id.contains('\0') {
            return Ok(None);
        }
        let (done, found) = oneshot::channel();
        let lookup = ([id.to_owned(), tenant.to_owned()], done);
        self.lookups.send(lookup).await.map_err(|_| Error::stopped())?;
        found.await.map_err(|_| Error::stopped())?
    }
}

pub(super) fn start(readers: sql::Pool) -> mpsc::Sender<Lookup> {
    let (sender, mut lookups) = mpsc::channel::<Lookup>(MAX_GROUP);
    tokio::spawn(async move {
        let mut group = Vec::new();
        while lookups.recv_many(&mut group, MAX_GROUP).await > 0 {
            let (keys, waiting): (Vec<_>, Vec<_>) = group.drain(..).unzip();
            match find(&readers, &keys).await {
                Ok(found) => waiting.into_iter().zip(found).for_each(|(done, found)| _ = done.send(Ok(found))),
                Err(error) => waiting.into_iter().for_each(|done| _ = done.send(Err(error.clone()))),
            }
        }
    });
    sender
}

async fn find(readers: &sql::Pool, keys: &[[String; 2]]) -> Result<Vec<Found>> {
    let query = sql::query_as(if readers.is_postgres() {
        "SELECT asked.place - 1, body FROM json_array_elements($1) WITH ORDINALITY AS asked (value, place), turns, responses
         WHERE turns.id = asked.value ->> 0 AND tenant = asked.value ->> 1 AND stored AND NOT deleted AND responses.id = turns.id"
    } else {
        "SELECT asked.key, body FROM json_each($1) AS asked CROSS JOIN turns CROSS JOIN responses
         WHERE turns.id = asked.value ->> 0 AND tenant = asked.value ->> 1 AND stored AND NOT deleted AND responses.id = turns.id"
    });
    let rows: Vec<(i64, Option<String>)> = query.bind(Json(keys)).fetch_all(readers).await?;
    let mut found = vec![None; keys.len()];
    rows.into_iter().for_each(|(index, body)| found[index as usize] = Some(body));
    Ok(found)
}
