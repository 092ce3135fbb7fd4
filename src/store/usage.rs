//! Tokens and their cost, by tenant, day, harness and model, and by end user and label where a task has those.

use std::collections::BTreeMap;

use jiff::civil::Date;
use serde::Serialize;
use serde_json::json;
use sqlx::FromRow;

use super::sql::Batch;
use super::{BatchRef, Error, Ledger, Result, Turn, sql};
use crate::checkpoint::Digest;
use crate::provider::{Cost, Spend, Tokens};

/// One call's figures come from a provider, and no sum of them may overflow.
const MAX_FIGURE: u64 = 1 << 44;
/// The limit on a report by user or label, of which there can be any number.
const MAX_DETAILED_ROWS: usize = 50_000;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Dimension {
    Tenant,
    Day,
    Harness,
    Model,
    User,
}

/// Both days are included.
pub struct UsageQuery {
    pub tenant: Option<String>,
    pub from: Date,
    pub to: Date,
    pub group_by: Vec<Dimension>,
    /// The keys of the labels to group by as well.
    pub labels: Vec<String>,
}

#[derive(Debug, Serialize, utoipa::ToSchema)]
pub struct UsageRow {
    #[serde(skip_serializing_if = "Option::is_none")]
    tenant: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    day: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    harness: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<String>,
    /// It is null for tasks that had no user, or whose user has been erased.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    user: Option<Option<String>>,
    /// The value of each key that was asked for, or null for tasks that lacked it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    metadata: BTreeMap<String, Option<String>>,
    model_calls: i64,
    input_tokens: i64,
    output_tokens: i64,
    cache_read_tokens: i64,
    cache_write_tokens: i64,
    cost_usd: f64,
}

/// What a row of a report is about. A dimension that was not asked for is `None`.
#[derive(Eq, FromRow, Ord, PartialEq, PartialOrd)]
struct Group {
    tenant: Option<String>,
    day: Option<String>,
    harness: Option<String>,
    model: Option<String>,
    end_user: Option<String>,
}

/// The usage of one group with one set of labels.
#[derive(FromRow)]
struct Sum {
    #[sqlx(flatten)]
    group: Group,
    labels: Option<String>,
    calls: i64,
    input: i64,
    output: i64,
    cache_read: i64,
    cache_write: i64,
    cost: i64,
}

pub fn today() -> Date {
    jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date()
}

impl Ledger {
    /// Counts one model call, exactly once. It waits out an outage of the ledger.
    pub async fn add_usage(&self, turn: &Turn, model: &str, tokens: Tokens, cost: Cost) -> Result<()> {
        let plan = &turn.plan;
        let user = self.user_to_charge(turn).await;
        let increment = || {
            let day = today().to_string();
            let bind_call = |query: sql::Query<(), ()>| {
                let query = query.bind(&turn.tenant).bind(&day).bind(&plan.harness).bind(model);
                let figures = [tokens.input, tokens.output, tokens.cache_read, tokens.cache_write, cost.0];
                figures.into_iter().fold(query, |query, figure| query.bind(figure.min(MAX_FIGURE) as i64))
            };
            let mut batch = Batch::default();
            batch.add(bind_call(sql::query(
                "INSERT INTO usage VALUES ($1, $2, $3, $4, 1, $5, $6, $7, $8, $9) ON CONFLICT (tenant, day, harness, model) DO UPDATE
                 SET calls = usage.calls + 1, input = usage.input + $5, output = usage.output + $6,
                     cache_read = usage.cache_read + $7, cache_write = usage.cache_write + $8, cost = usage.cost + $9",
            )));
            if user.is_some() || !plan.labels.is_empty() {
                let query = bind_call(sql::query(
                    "INSERT INTO detailed_usage AS old VALUES ($10, $1, $2, $3, $4, $11, $12, 1, $5, $6, $7, $8, $9)
                     ON CONFLICT (key) DO UPDATE
                     SET calls = old.calls + 1, input = old.input + $5, output = old.output + $6,
                         cache_read = old.cache_read + $7, cache_write = old.cache_write + $8, cost = old.cost + $9",
                ));
                let key = json!([turn.tenant, day, plan.harness, model, user, plan.labels]).to_string();
                let query = query.bind(Digest::of(key.as_bytes()).to_string());
                batch.add(query.bind(user.unwrap_or_default()).bind(json!(plan.labels).to_string()));
            }
            if let Some(BatchRef { id, .. }) = &plan.batch {
                let query = sql::query("UPDATE batches SET tokens = tokens + $2, cost = cost + $3 WHERE id = $1");
                let figures = [tokens.total(), cost.0].map(|figure| figure.min(MAX_FIGURE) as i64);
                batch.add(figures.into_iter().fold(query.bind(id), sql::Query::bind));
            }
            batch
        };
        self.writer.execute_once("record usage", increment).await
    }

    /// A call that was cut can be counted after its user has been erased, and must not bring their name back.
    /// Once its session has been purged nothing tells whether they were, so the call then goes without a name.
    async fn user_to_charge<'a>(&self, turn: &'a Turn) -> Option<&'a str> {
        let user = turn.plan.user.as_deref()?;
        let stored = self.any_turn(&turn.id).await;
        let may_be_erased = stored.is_ok_and(|stored| stored.is_none_or(|stored| stored.plan.user.is_none()));
        (!may_be_erased).then_some(user)
    }

    /// What the tenant has spent from `day` on, or else one of its harnesses, one user, or one user on one harness.
    pub async fn spend_since(
        &self,
        tenant: &str,
        harness: Option<&str>,
        user: Option<&str>,
        day: Date,
    ) -> Result<Spend> {
        macro_rules! spend_in {
            ($rows:literal) => {
                sql::query_as(concat!(
                    "SELECT CAST(COALESCE(SUM(input + output), 0) AS BIGINT), CAST(COALESCE(SUM(cost), 0) AS BIGINT) FROM ",
                    $rows,
                    " AND tenant = $1 AND day >= $2 AND harness = COALESCE($3, harness)"
                ))
            };
        }
        let query = match user {
            Some(_) => spend_in!("detailed_usage WHERE end_user = $4"),
            None => spend_in!("usage WHERE $4 IS NULL"),
        };
        let (tokens, cost): (i64, i64) =
            query.bind(tenant).bind(day.to_string()).bind(harness).bind(user).fetch_one(&self.readers).await?;
        Ok(Spend { tokens: tokens as u64, cost: Cost(cost as u64) })
    }

    /// `None` if the report would have too many rows.
    pub async fn usage(&self, asked: &UsageQuery) -> Result<Option<Vec<UsageRow>>> {
        // What has neither a user nor labels is all of the usage, less what has.
        let query = sql::query_as(
            "WITH detailed AS (SELECT * FROM detailed_usage
                               WHERE ($8 OR $9) AND ($1 IS NULL OR tenant = $1) AND day BETWEEN $2 AND $3),
             parts AS (
                 SELECT tenant, day, harness, model, '' AS end_user, '{}' AS labels,
                        calls, input, output, cache_read, cache_write, cost
                 FROM usage WHERE tenant = COALESCE($1, tenant) AND day BETWEEN $2 AND $3
                 UNION ALL SELECT tenant, day, harness, model, '', '{}',
                                  -calls, -input, -output, -cache_read, -cache_write, -cost FROM detailed
                 UNION ALL SELECT tenant, day, harness, model, end_user, labels,
                                  calls, input, output, cache_read, cache_write, cost FROM detailed)
             SELECT CASE WHEN $4 THEN tenant END AS tenant, CASE WHEN $5 THEN day END AS day,
                    CASE WHEN $6 THEN harness END AS harness, CASE WHEN $7 THEN model END AS model,
                    CASE WHEN $8 THEN end_user END AS end_user, CASE WHEN $9 THEN labels END AS labels,
                    CAST(SUM(calls) AS BIGINT) AS calls, CAST(SUM(input) AS BIGINT) AS input,
                    CAST(SUM(output) AS BIGINT) AS output, CAST(SUM(cache_read) AS BIGINT) AS cache_read,
                    CAST(SUM(cache_write) AS BIGINT) AS cache_write, CAST(SUM(cost) AS BIGINT) AS cost
             FROM parts GROUP BY 1, 2, 3, 4, 5, 6 HAVING SUM(calls) > 0 LIMIT $10",
        );
        let query = query.bind(&asked.tenant).bind(asked.from.to_string()).bind(asked.to.to_string());
        let dimensions = [Dimension::Tenant, Dimension::Day, Dimension::Harness, Dimension::Model, Dimension::User];
        let query = dimensions.iter().fold(query, |query, each| query.bind(asked.group_by.contains(each)));
        let is_detailed = asked.group_by.contains(&Dimension::User) || !asked.labels.is_empty();
        let max_rows = if is_detailed { MAX_DETAILED_ROWS } else { i32::MAX as usize };
        let sums = query.bind(!asked.labels.is_empty()).bind(max_rows as i64 + 1).fetch_all(&self.readers).await?;
        if sums.len() > max_rows { Ok(None) } else { rows(sums, &asked.labels).map(Some) }
    }
}

/// Adds up the sums that differ only in labels other than `keys`.
fn rows(sums: Vec<Sum>, keys: &[String]) -> Result<Vec<UsageRow>> {
    let mut totals = BTreeMap::new();
    for Sum { group, labels, calls, input, output, cache_read, cache_write, cost } in sums {
        let labels: BTreeMap<String, String> =
            serde_json::from_str(labels.as_deref().unwrap_or("{}")).map_err(Error::invalid)?;
        let metadata: BTreeMap<_, _> = keys.iter().map(|key| (key.clone(), labels.get(key).cloned())).collect();
        let total: &mut [i64; 6] = totals.entry((group, metadata)).or_default();
        for (total, figure) in total.iter_mut().zip([calls, input, output, cache_read, cache_write, cost]) {
            *total += figure;
        }
    }
    let row = |((group, metadata), figures): ((Group, _), [i64; 6])| {
        let Group { tenant, day, harness, model, end_user } = group;
        let [model_calls, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost] = figures;
        UsageRow {
            tenant,
            day,
            harness,
            model,
            user: end_user.map(|user| Some(user).filter(|user| !user.is_empty())),
            metadata,
            model_calls,
            input_tokens,
            output_tokens,
            cache_read_tokens,
            cache_write_tokens,
            cost_usd: Cost(cost as u64).usd(),
        }
    };
    Ok(totals.into_iter().map(row).collect())
}
