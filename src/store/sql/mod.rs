//! Queries that run on SQLite and on PostgreSQL. sqlx's own `Any` driver has neither JSON nor SQLite's booleans.
//!
//! A statement may use two of PostgreSQL's own forms, which are rewritten for SQLite: `= ANY($1)` and row locks.

mod batch;
mod database;
mod lock;
mod once;
pub(super) mod primary;
mod url;
mod value;

pub use batch::Batch;
pub use database::{Pool, Transaction, Writer};
pub use lock::Lock;
pub use url::{PoolSizes, parse_url};
pub use value::Value;

use std::borrow::Cow;
use std::sync::LazyLock;

use futures::TryStreamExt;
use futures::future::BoxFuture;
use regex::Regex;
use sqlx::postgres::PgRow;
use sqlx::sqlite::SqliteRow;
use sqlx::{AssertSqlSafe, Either, Executor, FromRow, SqlSafeStr, SqlStr};

use super::Result;

/// What both databases can decode a row into.
pub trait Record: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> + Send {}

impl<R: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> + Send> Record for R {}

pub enum Row {
    Sqlite(SqliteRow),
    Postgres(PgRow),
}

impl Row {
    fn decode<R: Record>(&self) -> Result<R> {
        match self {
            Self::Sqlite(row) => Ok(R::from_row(row)?),
            Self::Postgres(row) => Ok(R::from_row(row)?),
        }
    }
}

/// Where a query runs.
pub enum Target<'a> {
    Readers(&'a Pool),
    /// In a transaction of its own.
    Writer(&'a Writer),
    Transaction(&'a mut Transaction),
}

impl<'a> From<&'a Pool> for Target<'a> {
    fn from(pool: &'a Pool) -> Self {
        Self::Readers(pool)
    }
}

impl<'a> From<&'a Writer> for Target<'a> {
    fn from(writer: &'a Writer) -> Self {
        Self::Writer(writer)
    }
}

impl<'a> From<&'a mut Transaction> for Target<'a> {
    fn from(transaction: &'a mut Transaction) -> Self {
        Self::Transaction(transaction)
    }
}

/// Takes each row, and says whether it wants another.
type Sink<'a> = &'a mut (dyn FnMut(Row) -> Result<bool> + Send);

struct Statement {
    text: Cow<'static, str>,
    values: Vec<Value>,
}

/// A statement whose rows decode as `R` and are returned as `T`.
pub struct Query<R, T> {
    statement: Statement,
    convert: fn(R) -> T,
}

pub fn query(text: &'static str) -> Query<(), ()> {
    query_as(text)
}

pub fn query_as<R: Record>(text: &'static str) -> Query<R, R> {
    Query { statement: Statement { text: text.into(), values: Vec::new() }, convert: |row| row }
}

pub fn query_scalar<T>(text: &'static str) -> Query<(T,), T> {
    Query { statement: Statement { text: text.into(), values: Vec::new() }, convert: |(value,)| value }
}

/// `text` may have no part that came from outside the program or its schema.
pub fn composed(text: String, values: Vec<Value>) -> Query<(), ()> {
    Query { statement: Statement { text: text.into(), values }, convert: |row| row }
}

impl<R: Record, T: Send> Query<R, T> {
    pub fn bind(mut self, value: impl Into<Value>) -> Self {
        self.statement.values.push(value.into());
        self
    }

    /// The number of rows that it changed.
    pub async fn execute<'a>(self, target: impl Into<Target<'a>>) -> Result<u64> {
        self.statement.run(target.into(), &mut |_| Ok(true)).await
    }

    pub async fn for_each_row<'a>(self, target: impl Into<Target<'a>>, sink: Sink<'_>) -> Result<()> {
        self.statement.run(target.into(), sink).await.map(drop)
    }

    /// The rows up to the first after which `wants_more` is false.
    pub async fn fetch_while<'a>(
        self,
        target: impl Into<Target<'a>>,
        mut wants_more: impl FnMut(&T) -> bool + Send,
    ) -> Result<Vec<T>> {
        let mut found = Vec::new();
        let convert = self.convert;
        let mut keep = |row: Row| {
            found.push(convert(row.decode()?));
            Ok(found.last().is_some_and(&mut wants_more))
        };
        self.statement.run(target.into(), &mut keep).await?;
        Ok(found)
    }

    pub async fn fetch_all<'a>(self, target: impl Into<Target<'a>>) -> Result<Vec<T>> {
        self.fetch_while(target, |_| true).await
    }

    /// All rows but those that do not decode, so that one of them cannot hide the others.
    pub async fn fetch_decodable<'a>(self, target: impl Into<Target<'a>>) -> Result<Vec<T>> {
        let convert = self.convert;
        let mut found = Vec::new();
        let mut keep = |row: Row| {
            match row.decode() {
                Ok(record) => found.push(convert(record)),
                Err(error) => tracing::error!(%error, "passing over a row of the ledger"),
            }
            Ok(true)
        };
        self.statement.run(target.into(), &mut keep).await?;
        Ok(found)
    }

    pub async fn fetch_optional<'a>(self, target: impl Into<Target<'a>>) -> Result<Option<T>> {
        Ok(self.fetch_all(target).await?.into_iter().next())
    }

    pub async fn fetch_one<'a>(self, target: impl Into<Target<'a>>) -> Result<T> {
        self.fetch_optional(target).await?.ok_or_else(|| sqlx::Error::RowNotFound.into())
    }
}

macro_rules! run_on {
    ($executor:expr, $sql:expr, $statement:expr, $bind:path, $row:path, $sink:expr) => {
        async {
            let query = sqlx::query($sql);
            let mut results = $executor.fetch_many($statement.values.iter().fold(query, $bind));
            let mut changed = 0;
            while let Some(result) = results.try_next().await? {
                match result {
                    Either::Left(done) => changed += done.rows_affected(),
                    Either::Right(row) => {
                        if !$sink($row(row))? {
                            break;
                        }
                    }
                }
            }
            Result::Ok(changed)
        }
    };
}

impl Statement {
    fn sql(&self) -> SqlStr {
        match &self.text {
            Cow::Borrowed(text) => text.into_sql_str(),
            Cow::Owned(text) => AssertSqlSafe(text.clone()).into_sql_str(),
        }
    }

    fn sql_for_sqlite(&self) -> SqlStr {
        static OWN_FORMS: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"= ANY\((\$[0-9]+)\)|FOR NO KEY UPDATE|FOR SHARE SKIP LOCKED").unwrap());
        // SQLite needs no row locks, since it has one writer at a time.
        let rewrite = |found: &regex::Captures<'_>| {
            found.get(1).map(|list| format!("IN (SELECT value FROM json_each({}))", list.as_str())).unwrap_or_default()
        };
        match OWN_FORMS.replace_all(&self.text, rewrite) {
            Cow::Borrowed(_) => self.sql(),
            Cow::Owned(text) => AssertSqlSafe(text).into_sql_str(),
        }
    }

    /// Boxed, or every future that may run a query would keep room for opening a connection, even while it is idle.
    fn run<'a>(self, target: Target<'a>, sink: Sink<'a>) -> BoxFuture<'a, Result<u64>> {
        Box::pin(self.run_on(target, sink))
    }

    async fn run_on(self, target: Target<'_>, sink: Sink<'_>) -> Result<u64> {
        match target {
            Target::Readers(pool) => self.run_alone(pool, sink).await,
            Target::Writer(writer @ Writer { term: None, .. }) => {
                self.run_alone(&writer.pool, sink).await.inspect_err(|error| writer.demotion.note(error))
            }
            Target::Writer(writer) => {
                let mut transaction = writer.begin(&[]).await?;
                let changed = self.run_in(&mut transaction, sink).await?;
                transaction.commit().await.map(|()| changed)
            }
            Target::Transaction(transaction) => self.run_in(transaction, sink).await,
        }
    }

    async fn run_alone(self, pool: &Pool, sink: Sink<'_>) -> Result<u64> {
        match pool {
            Pool::Sqlite(pool) => {
                run_on!(pool, self.sql_for_sqlite(), self, value::for_sqlite, Row::Sqlite, sink).await
            }
            Pool::Postgres(pool) => {
                let running = run_on!(pool, self.sql(), self, value::for_postgres, Row::Postgres, sink);
                database::within(database::TIMEOUT, running).await
            }
        }
    }

    async fn run_in(self, transaction: &mut Transaction, sink: Sink<'_>) -> Result<u64> {
        match &mut transaction.open {
            Either::Left(open) => {
                run_on!(&mut **open, self.sql_for_sqlite(), self, value::for_sqlite, Row::Sqlite, sink).await
            }
            Either::Right(open) => {
                let running = run_on!(&mut **open, self.sql(), self, value::for_postgres, Row::Postgres, sink);
                database::within(transaction.time_limit, running)
                    .await
                    .inspect_err(|error| transaction.demotion.note(error))
            }
        }
    }
}
