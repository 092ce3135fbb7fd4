//! Tokens and their cost, by tenant, day, harness and model.

use jiff::civil::Date;
use serde::Serialize;
use sqlx::FromRow;

use super::{Ledger, Result, Turn, sql};
use crate::provider::{Cost, Spend, Tokens};

/// One call's figures come from a provider, and no sum of them may overflow.
const MAX_FIGURE: u64 = 1 << 44;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Dimension {
    Tenant,
    Day,
    Harness,
    Model,
}

/// Both days are included.
pub struct UsageQuery {
    pub tenant: Option<String>,
    pub from: Date,
    pub to: Date,
    pub group_by: Vec<Dimension>,
}

#[derive(Debug, FromRow, Serialize, utoipa::ToSchema)]
pub struct UsageRow {
    #[serde(skip_serializing_if = "Option::is_none")]
    tenant: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    day: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    harness: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<String>,
    model_calls: i64,
    input_tokens: i64,
    output_tokens: i64,
    cache_read_tokens: i64,
    cache_write_tokens: i64,
    cost_usd: f64,
}

pub fn today() -> Date {
    jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date()
}

impl Ledger {
    /// Counts one model call, exactly once. It waits out an outage of the ledger.
    pub async fn add_usage(&self, turn: &Turn, model: &str, tokens: Tokens, cost: Cost) -> Result<()> {
        let increment = || {
            let query = sql::query(
                "INSERT INTO usage VALUES ($1, $2, $3, $4, 1, $5, $6, $7, $8, $9) ON CONFLICT (tenant, day, harness, model) DO UPDATE
                 SET calls = usage.calls + 1, input = usage.input + $5, output = usage.output + $6,
                     cache_read = usage.cache_read + $7, cache_write = usage.cache_write + $8, cost = usage.cost + $9",
            );
            let query = query.bind(&turn.tenant).bind(today().to_string()).bind(&turn.plan.harness).bind(model);
            let figures = [tokens.input, tokens.output, tokens.cache_read, tokens.cache_write, cost.0];
            figures.into_iter().fold(query, |query, figure| query.bind(figure.min(MAX_FIGURE) as i64))
        };
        self.writer.execute_once("record usage", increment).await
    }

    /// What one harness has spent from `day` on, or else the whole tenant.
    pub async fn spend_since(&self, tenant: &str, harness: Option<&str>, day: Date) -> Result<Spend> {
        let query = sql::query_as(
            "SELECT CAST(COALESCE(SUM(input + output), 0) AS BIGINT), CAST(COALESCE(SUM(cost), 0) AS BIGINT) FROM usage
             WHERE tenant = $1 AND day >= $2 AND harness = COALESCE($3, harness)",
        );
        let (tokens, cost): (i64, i64) =
            query.bind(tenant).bind(day.to_string()).bind(harness).fetch_one(&self.readers).await?;
        Ok(Spend { tokens: tokens as u64, cost: Cost(cost as u64) })
    }

    pub async fn usage(&self, asked: &UsageQuery) -> Result<Vec<UsageRow>> {
        let query = sql::query_as(
            "SELECT CASE WHEN $4 THEN tenant END AS tenant, CASE WHEN $5 THEN day END AS day,
                    CASE WHEN $6 THEN harness END AS harness, CASE WHEN $7 THEN model END AS model,
                    CAST(SUM(calls) AS BIGINT) AS model_calls,
                    CAST(SUM(input) AS BIGINT) AS input_tokens, CAST(SUM(output) AS BIGINT) AS output_tokens,
                    CAST(SUM(cache_read) AS BIGINT) AS cache_read_tokens, CAST(SUM(cache_write) AS BIGINT) AS cache_write_tokens,
                    CAST(SUM(cost) AS DOUBLE PRECISION) / 1e9 AS cost_usd
             FROM usage WHERE usage.tenant = COALESCE($1, usage.tenant) AND usage.day BETWEEN $2 AND $3
             GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4",
        );
        let query = query.bind(&asked.tenant).bind(asked.from.to_string()).bind(asked.to.to_string());
        let dimensions = [Dimension::Tenant, Dimension::Day, Dimension::Harness, Dimension::Model];
        let query = dimensions.iter().fold(query, |query, each| query.bind(asked.group_by.contains(each)));
        query.fetch_all(&self.readers).await
    }
}
