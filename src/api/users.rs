//! Erasing an end user.

use axum::Json;
use axum::extract::{Path, State};
use futures::{StreamExt, TryStreamExt, stream};

use super::auth::Caller;
use super::deleted::{Deleted, Kind};
use super::{Server, Shared};
use crate::memories::Actor;
use crate::store::{self, Ledger, Turn, stored_user};
use crate::uhp::ApiError;

const SESSIONS_AT_ONCE: usize = 8;

/// Erase a user's sessions, files and memories
///
/// What they have used stays in the tenant's totals, without their name.
#[utoipa::path(
    delete,
    path = "/v1/users/{user}",
    operation_id = "deleteUser",
    params(("user" = String, Path, description = "The user, as requests name them.")),
    responses((status = 200, description = "Also if nothing was theirs.", body = Deleted)),
)]
pub async fn delete(
    State(server): Shared,
    Caller(tenant): Caller,
    Path(user): Path<String>,
) -> Result<Json<Deleted>, ApiError> {
    let stored = stored_user(&user);
    super::run_detached(async move { erase(&server, &tenant.namespace, &stored).await }).await??;
    Ok(Deleted::new(Kind::UhpopUser, user))
}

async fn erase(server: &Server, tenant: &str, user: &str) -> store::Result<()> {
    let ledger = &server.ledger;
    let delete_session = |id: String| async move {
        // Twice: before the turn's calls are cut and counted, and after, for a turn that was admitted meanwhile.
        anonymize_latest_turn(ledger, tenant, &id, user).await?;
        server.hub.delete_session(tenant, &id).await?;
        // Until a cancelled turn has settled, it may still record usage.
        match anonymize_latest_turn(ledger, tenant, &id, user).await? {
            Some(turn) => server.hub.await_last_checkpoint(&turn.id).await,
            None => Ok(()),
        }
    };
    let sessions = stream::iter(ledger.sessions_of_user(tenant, user).await?);
    sessions.map(delete_session).buffer_unordered(SESSIONS_AT_ONCE).try_collect::<()>().await?;
    for turn in ledger.turns_of_user_elsewhere(tenant, user).await? {
        server.hub.cancel(turn.clone()).await;
        server.hub.await_last_checkpoint(&turn.id).await?;
        ledger.erase_turn(&turn).await?;
    }
    for id in ledger.uploads_of_user(tenant, user).await? {
        ledger.delete_owner(&id).await?;
    }
    ledger.forget_user(tenant, user, &Actor::principal_of(&format!("user:{user}"))).await
}

/// Takes the user's name off a session's latest turn, and returns that turn, whoever's it is.
async fn anonymize_latest_turn(
    ledger: &Ledger,
    tenant: &str,
    session_id: &str,
    user: &str,
) -> store::Result<Option<Turn>> {
    let latest = ledger.latest_turn(tenant, session_id).await?;
    if let Some(turn) = latest.as_ref().filter(|turn| turn.plan.user.as_deref() == Some(user)) {
        ledger.anonymize_turn(turn).await?;
    }
    Ok(latest)
}
