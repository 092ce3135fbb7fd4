//! Finds versions of records without reading their bodies. A *term* is a word or an attribute by which one is indexed.

use sqlx::FromRow;

use crate::checkpoint::Digest;
use crate::store::sql::{Query, Target, Value};
use crate::store::{Ledger, Result, now, sql};

/// A version that was found.
#[derive(Clone, Debug, FromRow)]
pub struct Hit {
    pub number: i64,
    pub id: String,
    pub memory_id: String,
    /// The length of its body.
    #[sqlx(try_from = "i64")]
    pub bytes: usize,
    pub forgotten: bool,
}

/// A reference that some version of a record has.
#[derive(Debug, FromRow)]
pub struct Link {
    pub record_id: String,
    pub memory_id: String,
    pub target_id: String,
}

/// Which versions count. By default they are the latest of the active records.
#[derive(Clone, Copy, Default)]
pub struct Selection<'a> {
    pub memory_ids: &'a [String],
    /// Those that were the latest and active then, in Unix milliseconds.
    pub as_of: Option<i64>,
    pub with_forgotten: bool,
    /// If it is empty, any.
    pub kinds: &'a [String],
}

/// The condition whose five values [`Selection::bind`] gives.
macro_rules! is_selected {
    () => {
        "($1 IS NULL AND NOT superseded AND ($2 OR NOT forgotten)
          OR written_at <= $1 AND COALESCE(invalidated_at > $1, TRUE))
         AND ($3 OR kind = ANY($4)) AND COALESCE(expires_at > $5, TRUE)"
    };
}

/// The newest `$7` versions that a query finds for all of the list `$6`. The query has an entry as `wanted.value`, and
/// is run for each, so that no memory's versions crowd out another's.
macro_rules! newest_of_all {
    ($is_postgres:expr, $($query:expr),+) => {
        if $is_postgres {
            concat!(
                "SELECT found.* FROM UNNEST($6) AS wanted (value) CROSS JOIN LATERAL
                 (SELECT record.number, id, memory_id, bytes, forgotten ", $($query),+, " LIMIT $7) found
                 ORDER BY number DESC LIMIT $7"
            )
        } else {
            concat!(
                "SELECT number, found.id, memory_id, bytes, forgotten FROM json_each($6) wanted CROSS JOIN memory_records found
                 WHERE number IN (SELECT record.number ", $($query),+, " LIMIT $7) ORDER BY number DESC LIMIT $7"
            )
        }
    };
}

impl Selection<'_> {
    fn bind(self, text: &'static str) -> Query<Hit, Hit> {
        let query = sql::query_as(text).bind(self.as_of).bind(self.with_forgotten);
        query.bind(self.kinds.is_empty()).bind(Value::list(self.kinds)).bind(now())
    }

    fn hashes(self, terms: &[String]) -> Value {
        Value::list(self.memory_ids.iter().flat_map(|memory_id| terms.iter().map(|term| hash(memory_id, term))))
    }
}

/// It takes in the memory, so that a search never reads another memory's part of the index.
pub(super) fn hash(memory_id: &str, term: &str) -> i64 {
    let Digest(hash) = Digest::of(format!("{memory_id}/{term}").as_bytes());
    i64::from_le_bytes(*hash.first_chunk().expect("a hash has 32 bytes"))
}

impl Ledger {
    /// The versions that have all the terms, the newest first. The first term should be the rarest.
    pub async fn find_records(&self, selection: Selection<'_>, terms: &[String], limit: u32) -> Result<Vec<Hit>> {
        match terms {
            [] => self.list_records(selection, i64::MAX, limit).await,
            terms => with_terms(&self.readers, self.readers.is_postgres(), selection, terms, limit).await,
        }
    }

    /// The versions with a number below `before`, the newest first.
    pub async fn list_records(&self, selection: Selection<'_>, before: i64, limit: u32) -> Result<Vec<Hit>> {
        let query = selection.bind(newest_of_all!(
            self.readers.is_postgres(),
            "FROM memory_records record WHERE memory_id = wanted.value AND number < $8 AND ",
            is_selected!(),
            " ORDER BY number DESC"
        ));
        query.bind(Value::list(selection.memory_ids)).bind(limit).bind(before).fetch_all(&self.readers).await
    }

    /// The most important versions, and the newest first among equals.
    pub async fn important_records(&self, selection: Selection<'_>, limit: u32) -> Result<Vec<Hit>> {
        let query = selection.bind(concat!(
            "SELECT number, id, memory_id, bytes, forgotten FROM memory_records WHERE memory_id = ANY($6) AND ",
            is_selected!(),
            " ORDER BY importance DESC, number DESC LIMIT $7"
        ));
        query.bind(Value::list(selection.memory_ids)).bind(limit).fetch_all(&self.readers).await
    }

    /// The selected version of one record.
    pub async fn find_record(&self, selection: Selection<'_>, id: &str) -> Result<Option<Hit>> {
        let query = selection.bind(concat!(
            "SELECT number, id, memory_id, bytes, forgotten FROM memory_records WHERE id = $6 AND ",
            is_selected!()
        ));
        let found = query.bind(id).fetch_optional(&self.readers).await?;
        Ok(found.filter(|hit| selection.memory_ids.contains(&hit.memory_id)))
    }

    /// The latest version of each of the records, in any memory of any tenant.
    pub async fn record_heads(&self, ids: &[String]) -> Result<Vec<Hit>> {
        heads(&self.readers, ids).await
    }

    /// A record's versions after the one given, oldest first.
    pub async fn record_history(&self, id: &str, after_version: i64, limit: u32) -> Result<Vec<Hit>> {
        let query = sql::query_as(
            "SELECT number, id, memory_id, bytes, forgotten FROM memory_records
             WHERE id = $1 AND version > $2 ORDER BY version LIMIT $3",
        );
        query.bind(id).bind(after_version).bind(limit).fetch_all(&self.readers).await
    }

    /// Which of the versions have which of the terms, as pairs of a version's number and a term's position.
    pub async fn terms_among(&self, hits: &[Hit], terms: &[String]) -> Result<Vec<(i64, usize)>> {
        let memory_ids: std::collections::HashSet<_> = hits.iter().map(|hit| &hit.memory_id).collect();
        let positions: std::collections::HashMap<_, _> = memory_ids
            .iter()
            .flat_map(|id| terms.iter().enumerate().map(|(position, term)| (hash(id, term), position)))
            .collect();
        if positions.is_empty() {
            return Ok(Vec::new());
        }
        let query = sql::query_as::<(i64, i64)>(
            "SELECT number, term FROM memory_terms WHERE number = ANY($1) AND term = ANY($2)",
        );
        let query =
            query.bind(Value::list(hits.iter().map(|hit| hit.number))).bind(Value::list(positions.keys().copied()));
        let found = query.fetch_all(&self.readers).await?;
        Ok(found.into_iter().map(|(number, term)| (number, positions[&term])).collect())
    }

    /// The links from the tenant's memories that lead to any of the records, of one `rel` or of any.
    pub async fn links_to(&self, tenant: &str, ids: &[String], rel: Option<&str>, limit: u32) -> Result<Vec<Link>> {
        let query = sql::query_as(
            "SELECT record_id, memory_id, target_id FROM memory_links CROSS JOIN memory_nodes node
             WHERE target_id = ANY($1) AND ($2 IS NULL OR rel = $2) AND node.id = memory_id AND tenant = $3 AND NOT deleted
             LIMIT $4",
        );
        query.bind(Value::list(ids)).bind(rel).bind(tenant).bind(limit).fetch_all(&self.readers).await
    }
}

pub(super) async fn heads<'a>(target: impl Into<Target<'a>>, ids: &[String]) -> Result<Vec<Hit>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let query = sql::query_as(
        "SELECT number, id, memory_id, bytes, forgotten FROM memory_records
         WHERE id = ANY($1) AND NOT superseded AND COALESCE(expires_at > $2, TRUE)",
    );
    query.bind(Value::list(ids)).bind(now()).fetch_all(target).await
}

pub(super) async fn with_terms<'a>(
    target: impl Into<Target<'a>>,
    is_postgres: bool,
    selection: Selection<'_>,
    terms: &[String],
    limit: u32,
) -> Result<Vec<Hit>> {
    if selection.memory_ids.is_empty() {
        return Ok(Vec::new());
    }
    let query = selection.bind(newest_of_all!(
        is_postgres,
        "FROM memory_terms lead CROSS JOIN memory_records record
         WHERE lead.term = wanted.value AND record.number = lead.number AND ",
        is_selected!(),
        " AND ($9 = 1 OR $9 = (SELECT COUNT(*) FROM memory_terms WHERE number = lead.number AND term = ANY($8)))
         ORDER BY lead.number DESC"
    ));
    // With the first among them, since an empty list would not be one of integers.
    let query = query.bind(selection.hashes(&terms[..1])).bind(limit).bind(selection.hashes(terms));
    query.bind(terms.len() as i64).fetch_all(target).await
}
