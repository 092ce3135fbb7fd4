//! Deliveries: one event for one webhook, from the transaction that causes it until it has been received.

use serde::{Deserialize, Serialize};
use serde_json::json;
use sqlx::FromRow;
use sqlx::types::Json;
use url::Url;

use super::sql::{Batch, Value};
use super::{Ledger, Result, Signal, Turn, now, sql};
use crate::checkpoint::Digest;
use crate::link::{Budget, Outcome};
use crate::spec::{Occasion, SecretKeyRef, Webhook};
use crate::uhp::{Status, id};

const DAY_MS: i64 = 24 * 3_600_000;
/// How long a delivery is tried.
const RETRY_MS: i64 = DAY_MS;
/// How long after that it can still be listed and sent again.
const KEPT_MS: i64 = 7 * DAY_MS;

/// What the webhooks of one task are told of it, apart from how it ended.
#[derive(Clone, Debug)]
pub struct Notice {
    /// A part of the deliveries' ids. It is the same whenever the notice is made, so that writing it twice is harmless.
    pub key: String,
    pub tenant: String,
    pub harness: Option<String>,
    pub task_name: String,
    /// An applied task that was never admitted has neither.
    pub response_id: Option<String>,
    pub session_id: Option<String>,
    pub webhooks: Vec<Webhook>,
}

#[derive(Debug, FromRow)]
pub struct Delivery {
    pub id: String,
    pub tenant: String,
    pub url: String,
    /// Names for its URL's origin, and for the URL without its query. No two tenants share one.
    pub origin: String,
    pub receiver: String,
    #[sqlx(json)]
    pub secret: SecretKeyRef,
    /// The event, as it is sent.
    pub body: String,
    pub created_at: i64,
    pub due_at: Option<i64>,
    pub retry_until: i64,
    pub attempts: i64,
    pub delivered_at: Option<i64>,
    pub last_error: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DeliveryStatus {
    Pending,
    Delivered,
    Failed,
}

#[derive(Default)]
pub struct DeliveryFilter {
    pub response_id: Option<String>,
    pub status: Option<DeliveryStatus>,
    /// A delivery's id. Only those before it are listed.
    pub before: Option<String>,
}

/// Among which of the due deliveries to look.
#[derive(Clone, Copy)]
pub enum Due<'a> {
    /// Those that have become due since then.
    Since(i64),
    OfOrigin(&'a str),
}

/// How one try went.
pub enum Attempt {
    Delivered,
    /// Without a time to try again, it is given up.
    Failed {
        error: String,
        retry_at: Option<i64>,
    },
}

impl Delivery {
    /// From the narrowest to the widest.
    pub fn names(&self) -> [String; 4] {
        [&self.id, &self.receiver, &self.origin, &self.tenant].map(Clone::clone)
    }

    pub fn status(&self) -> DeliveryStatus {
        match (self.due_at, self.delivered_at) {
            (Some(_), _) => DeliveryStatus::Pending,
            (None, Some(_)) => DeliveryStatus::Delivered,
            (None, None) => DeliveryStatus::Failed,
        }
    }
}

impl Notice {
    /// `None` if the turn has no webhooks.
    pub(super) fn of(turn: &Turn) -> Option<Self> {
        (!turn.plan.notify.is_empty()).then(|| Self {
            key: turn.id.trim_start_matches(id::RESPONSE_PREFIX).to_owned(),
            tenant: turn.tenant.clone(),
            harness: Some(turn.plan.harness.clone()),
            task_name: turn.task_name.clone(),
            response_id: Some(turn.id.clone()),
            session_id: Some(turn.session_id.clone()),
            webhooks: turn.plan.notify.clone(),
        })
    }

    /// Adds the deliveries for the end of its turn.
    pub(super) fn add_outcome(&self, batch: &mut Batch, outcome: &Outcome) {
        let (occasion, reason) = match outcome {
            Outcome::Completed => (Occasion::Ended, "Completed"),
            Outcome::Cancelled => (Occasion::Ended, "Cancelled"),
            Outcome::Failed(failure) => (Occasion::Ended, failure.cause.condition_reason()),
            Outcome::Incomplete(budget @ Budget::InputRequired) => (Occasion::InputRequired, budget.condition_reason()),
            Outcome::Incomplete(budget @ Budget::BudgetExhausted) => {
                (Occasion::BudgetExhausted, budget.condition_reason())
            }
            Outcome::Incomplete(budget) => (Occasion::Ended, budget.condition_reason()),
        };
        self.add(batch, occasion, outcome.status(), reason);
    }

    fn add(&self, batch: &mut Batch, occasion: Occasion, status: Status, reason: &str) {
        let created_at = now();
        for (index, webhook) in self.webhooks.iter().enumerate().filter(|(_, webhook)| webhook.reports(occasion)) {
            let id = format!("evt_{}_{index}", self.key);
            let event = json!({
                "id": id,
                "object": "event",
                "type": format!("response.{}", json!(status).as_str().unwrap_or_default()),
                "created_at": created_at / 1000,
                "data": {
                    "id": self.response_id,
                    "reason": reason,
                    "tenant": self.tenant,
                    "harness": self.harness,
                    "task": self.task_name,
                    "session_id": self.session_id,
                },
                "uhpop_version": 1,
            });
            let query = sql::query(
                "INSERT INTO deliveries (id, tenant, response_id, url, secret, body, created_at, due_at, retry_until,
                                         origin, receiver)
                 VALUES ($1, $2, $3, $4, $5, $6, $7, $7, $8, $9, $10) ON CONFLICT DO NOTHING",
            );
            let query = query.bind(id).bind(&self.tenant).bind(&self.response_id).bind(&webhook.url);
            let query = query.bind(Json(&webhook.secret_ref)).bind(event.to_string());
            let origin = Url::parse(&webhook.url).map(|url| url.origin().ascii_serialization()).unwrap_or_default();
            let receiver = webhook.url.split('?').next().unwrap_or_default();
            let names = [("origin", origin.as_str()), ("receiver", receiver)]
                .map(|name| Digest::of(json!([self.tenant, name]).to_string().as_bytes()).to_string());
            batch.add(names.into_iter().fold(query.bind(created_at).bind(created_at + RETRY_MS), sql::Query::bind));
            batch.signal(Signal::DeliveryDue);
        }
    }
}

macro_rules! deliveries_where {
    ($($condition:literal),*) => {
        sql::query_as(concat!(
            "SELECT id, tenant, url, origin, receiver, secret, body, created_at, due_at, retry_until, attempts,
                    delivered_at, last_error
             FROM deliveries WHERE ",
            $($condition),*
        ))
    };
}

impl Ledger {
    /// Writes the deliveries for a task that ended without a turn.
    pub async fn notify(&self, notice: &Notice, occasion: Occasion, status: Status, reason: &str) -> Result<()> {
        let mut batch = Batch::default();
        notice.add(&mut batch, occasion, status, reason);
        batch.commit(&self.writer).await
    }

    /// The deliveries that have been due for longest at `time`, but for those that have one of their names in `busy`.
    pub async fn due_deliveries(
        &self,
        among: Due<'_>,
        time: i64,
        busy: &[String],
        limit: u32,
    ) -> Result<Vec<Delivery>> {
        macro_rules! due_where {
            ($condition:literal) => {
                deliveries_where!(
                    $condition,
                    " AND due_at <= $2 AND NOT (id = ANY($3) OR receiver = ANY($3) OR origin = ANY($3) OR tenant = ANY($3))
                     ORDER BY due_at LIMIT $4"
                )
            };
        }
        let query = match among {
            Due::Since(since) => due_where!("due_at >= $1").bind(since),
            Due::OfOrigin(origin) => due_where!("origin = $1").bind(origin),
        };
        query.bind(time).bind(Value::list(busy)).bind(limit).fetch_all(&self.readers).await
    }

    /// When the first delivery is due of those that are not at `time`.
    pub async fn next_delivery_after(&self, time: i64) -> Result<Option<i64>> {
        let query = sql::query_scalar("SELECT MIN(due_at) FROM deliveries WHERE due_at > $1");
        query.bind(time).fetch_one(&self.readers).await
    }

    /// It changes nothing if the delivery was asked for again since it was read, so that it is then sent again.
    pub async fn record_attempt(&self, delivery: &Delivery, attempt: &Attempt) -> Result<()> {
        let query = sql::query(
            "UPDATE deliveries SET attempts = attempts + 1, delivered_at = $3, last_error = $4, due_at = $5
             WHERE id = $1 AND due_at = $2",
        );
        let (delivered_at, error, retry_at) = match attempt {
            Attempt::Delivered => (Some(now()), None, None),
            Attempt::Failed { error, retry_at } => (None, Some(error), *retry_at),
        };
        let query = query.bind(&delivery.id).bind(delivery.due_at).bind(delivered_at).bind(error).bind(retry_at);
        query.execute(&self.writer).await.map(drop)
    }

    /// Those of the latest tasks first.
    pub async fn deliveries(&self, tenant: &str, filter: &DeliveryFilter, limit: u32) -> Result<Vec<Delivery>> {
        macro_rules! listed_by {
            ($condition:literal) => {
                deliveries_where!(
                    $condition,
                    " AND tenant = $1 AND id < $2
                      AND CASE WHEN due_at IS NOT NULL THEN $4 WHEN delivered_at IS NOT NULL THEN $5 ELSE $6 END
                     ORDER BY id DESC LIMIT $7"
                )
            };
        }
        let query =
            if filter.response_id.is_some() { listed_by!("response_id = $3") } else { listed_by!("$3 IS NULL") };
        let query = query.bind(tenant).bind(filter.before.as_deref().unwrap_or("z")).bind(&filter.response_id);
        let statuses = [DeliveryStatus::Pending, DeliveryStatus::Delivered, DeliveryStatus::Failed];
        let is_wanted = statuses.map(|status| filter.status.is_none_or(|wanted| wanted == status));
        is_wanted.into_iter().fold(query, sql::Query::bind).bind(limit).fetch_all(&self.readers).await
    }

    /// Makes a delivery due now, as if it were new, and returns it.
    pub async fn resend(&self, tenant: &str, id: &str) -> Result<Option<Delivery>> {
        let mut tx = self.writer.begin(&[]).await?;
        let query = sql::query(
            "UPDATE deliveries SET due_at = CASE WHEN due_at = $3 THEN $3 + 1 ELSE $3 END, retry_until = $4,
                                   attempts = 0, delivered_at = NULL
             WHERE id = $1 AND tenant = $2",
        );
        query.bind(id).bind(tenant).bind(now()).bind(now() + RETRY_MS).execute(&mut *tx).await?;
        let delivery =
            deliveries_where!("id = $1 AND tenant = $2").bind(id).bind(tenant).fetch_optional(&mut *tx).await?;
        tx.signal(Signal::DeliveryDue);
        tx.commit().await.map(|()| delivery)
    }

    pub async fn expire_deliveries(&self) -> Result<()> {
        let query = sql::query("DELETE FROM deliveries WHERE retry_until < $1 AND due_at IS NULL");
        query.bind(now() - KEPT_MS).execute(&self.writer).await.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::link::Fact;
    use crate::store::Admitted;
    use crate::store::testing::{ROOMY, append, new_turn, on_each_database};

    /// Ends a turn that has a webhook for each URL, and returns its deliveries.
    async fn end_turn(ledger: &Ledger, urls: &[&str]) -> Vec<Delivery> {
        let mut new = new_turn(ledger, "s").await;
        let webhook =
            |url| serde_json::from_value(json!({"url": url, "secretRef": {"name": "n", "key": "k"}})).unwrap();
        new.plan.notify = urls.iter().map(webhook).collect();
        let Admitted::Turn(turn) = ledger.admit(new, ROOMY).await.unwrap() else { panic!("it was refused") };
        assert!(due(ledger, &[]).await.is_empty());
        append(ledger, &turn, vec![Fact::End(Outcome::Cancelled)]).await;
        due(ledger, &[]).await
    }

    async fn due(ledger: &Ledger, busy: &[String]) -> Vec<Delivery> {
        ledger.due_deliveries(Due::Since(0), now() + 1, busy, 9).await.unwrap()
    }

    #[tokio::test]
    async fn an_ending_writes_one_delivery_for_each_webhook_which_outlives_the_session() {
        on_each_database(async |store| {
            let ledger = &store.ledger;
            let deliveries = end_turn(ledger, &["http://x/a?1", "http://x/a?2", "http://x/b", "http://y"]).await;
            let first = deliveries.iter().find(|delivery| delivery.id.ends_with("_0")).unwrap();
            let of_origin = ledger.due_deliveries(Due::OfOrigin(&first.origin), now(), &[], 9).await.unwrap();
            assert_eq!([deliveries.len(), of_origin.len()], [4, 3]);
            assert!(deliveries[0].body.contains(r#""type":"response.cancelled""#));
            ledger.purge_session("s").await.unwrap();
            for (busy, left) in first.names().into_iter().zip([3, 2, 1, 0]) {
                assert_eq!(due(ledger, &[busy]).await.len(), left);
            }
        })
        .await;
    }

    #[tokio::test]
    async fn a_delivery_that_is_asked_for_during_a_try_stays_due() {
        on_each_database(async |store| {
            let ledger = &store.ledger;
            let first = end_turn(ledger, &["http://x"]).await.remove(0);
            assert!(ledger.resend("b", &first.id).await.unwrap().is_none());
            let again = ledger.resend("a", &first.id).await.unwrap().unwrap();
            let count = async |status| {
                let filter = DeliveryFilter { status: Some(status), ..DeliveryFilter::default() };
                ledger.deliveries("a", &filter, 9).await.unwrap().len()
            };
            ledger.record_attempt(&first, &Attempt::Delivered).await.unwrap();
            assert_eq!(count(DeliveryStatus::Pending).await, 1);
            ledger.record_attempt(&again, &Attempt::Failed { error: "e".into(), retry_at: None }).await.unwrap();
            assert_eq!([count(DeliveryStatus::Pending).await, count(DeliveryStatus::Failed).await], [0, 1]);
        })
        .await;
    }
}
