//! Listing and searching sessions.

use axum::extract::{Query, State};
use axum::response::Response;
use futures::{StreamExt, stream};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::view::{SessionList, SessionState, SessionView, status};
use crate::api::auth::Principal;
use crate::api::query::{Ignored, metadata_key};
use crate::api::{Shared, lists};
use crate::store::{Session, SessionFilter, SessionOrder, stored_user};
use crate::uhp::{ApiError, Status, id};

const DEFAULT_PAGE: u32 = 20;
const MAX_PAGE: u32 = 200;
/// How many sessions a filtered page looks at. It may so be short without being the last.
const MAX_SEARCHED: u32 = 2000;
/// Each costs a query.
const MAX_WORDS: usize = 64;
const MAX_SEARCH_BYTES: usize = 4096;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    /// The most sessions to return. More than 200 counts as 200.
    #[param(value_type = Option<u64>, minimum = 1, default = 20)]
    limit: Option<std::num::NonZeroU64>,
    /// The `next_cursor` of the page before.
    #[serde(default)]
    cursor: String,
    /// A harness's id or resource name.
    #[serde(default)]
    harness: String,
    /// The end user that they belong to.
    user: Option<String>,
    /// Words that must all be in the title, the id or any of the requests, in any case and order.
    #[serde(default, rename = "uhpop_search")]
    search: String,
    /// The status of the latest turn.
    #[serde(rename = "uhpop_status")]
    status: Option<Status>,
    /// The same, but a session that waits for an answer is `input_required` and not `incomplete`.
    #[serde(rename = "uhpop_state")]
    state: Option<SessionState>,
    /// The id of the session that they were branched or handed off from.
    #[serde(rename = "uhpop_origin")]
    origin: Option<String>,
    /// Whether the newest come first, which is the default, or those with the latest activity.
    #[serde(default, rename = "uhpop_order")]
    #[param(inline)]
    order: Order,
}

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Order {
    #[default]
    Created,
    Updated,
}

impl Order {
    fn cursor(self, last: &Session) -> String {
        match self {
            Self::Created => last.id.clone(),
            Self::Updated => format!("{}-{}", last.updated_at, last.id),
        }
    }

    /// The order, and the id of the session after which the page begins.
    fn read_cursor(self, cursor: &str) -> Option<(SessionOrder, Option<String>)> {
        let (order, last_id) = match self {
            Self::Created if cursor.is_empty() => return Some((SessionOrder::Created, None)),
            Self::Updated if cursor.is_empty() => return Some((SessionOrder::Updated(i64::MAX), None)),
            Self::Created => (SessionOrder::Created, cursor),
            Self::Updated => {
                let (time, last_id) = cursor.split_once('-')?;
                (SessionOrder::Updated(time.parse().ok()?), last_id)
            }
        };
        id::is_session(last_id).then(|| (order, Some(last_id.to_owned())))
    }
}

/// List stored sessions
#[utoipa::path(
    get,
    path = "/v1/sessions",
    operation_id = "listSessions",
    params(
        Listing,
        (
            "metadata" = Option<HashMap<String, String>>, Query, style = DeepObject, explode,
            description = "Written `metadata[key]=value`: a text, number or boolean in their first request's metadata.",
        ),
    ),
    responses((
        status = 200,
        description = "A page of sessions. With a search, a status or a state it can be short, or empty, and not be the last.",
        body = SessionList,
    )),
)]
pub async fn list(
    State(server): Shared,
    principal: Principal,
    Query(listing): Query<Listing>,
    Query(parameters): Query<Vec<(String, String)>>,
    Ignored(ignored_parameters): Ignored,
) -> Result<Response, ApiError> {
    let limit = listing.limit.map_or(DEFAULT_PAGE, |limit| limit.get().min(MAX_PAGE.into()) as u32);
    let not_a_cursor = || ApiError::invalid_field("cursor", "must be the next_cursor of an earlier page");
    let (order, before) = listing.order.read_cursor(&listing.cursor).ok_or_else(not_a_cursor)?;
    let search = listing.search.to_lowercase();
    let words: Vec<_> = search.split_whitespace().collect();
    if words.len() > MAX_WORDS || search.len() > MAX_SEARCH_BYTES {
        let problem = format!("must have at most {MAX_WORDS} words and {MAX_SEARCH_BYTES} bytes");
        return Err(ApiError::invalid_field("uhpop_search", &problem));
    }
    let awaits_input = listing.state == Some(SessionState::InputRequired);
    // No resource's name has an underscore, and every id has one.
    let harness = Some(listing.harness).filter(|harness| !harness.is_empty());
    let harness =
        harness.map(
            |harness| if harness.contains('_') { harness } else { id::harness(&principal.tenant.namespace, &harness) },
        );
    let asked = SessionFilter {
        harness_id: harness,
        user: listing.user.as_deref().map(stored_user),
        metadata: parameters
            .into_iter()
            .filter_map(|(name, text)| Some((metadata_key(&name)?.to_owned(), text)))
            .collect(),
        origin: listing.origin,
        awaits_input,
        order,
        before,
    };
    let is_filtered_here = !words.is_empty() || listing.status.is_some() || (listing.state.is_some() && !awaits_input);
    let looked_at = if is_filtered_here { MAX_SEARCHED } else { limit };
    let mut sessions = principal.sessions(&server.ledger, asked, looked_at + 1).await?;
    let mut next_cursor =
        sessions.get(looked_at as usize).map(|_| listing.order.cursor(&sessions[looked_at as usize - 1]));
    sessions.truncate(looked_at as usize);
    sessions.retain(|session| {
        listing.status.is_none_or(|wanted| wanted == status(session))
            && listing.state.is_none_or(|wanted| wanted == SessionState::of(session))
    });
    server.ledger.retain_matching(&mut sessions, &words).await?;
    if sessions.len() > limit as usize {
        sessions.truncate(limit as usize);
        next_cursor = sessions.last().map(|last| listing.order.cursor(last));
    }
    // One at a time, since each one's metadata may be long.
    let views = stream::iter(sessions).then(move |session| {
        let ledger = server.ledger.clone();
        async move { Ok(SessionView::read(&ledger, session).await?) }
    });
    let list = SessionList { sessions: Vec::new(), next_cursor, ignored_parameters };
    Ok(lists::streamed(list, [("sessions", lists::items(views))]))
}
