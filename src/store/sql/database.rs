//! Connections and transactions. On SQLite one transaction writes at a time, and on PostgreSQL many do.

use std::path::Path;
use std::time::Duration;

use futures::future::BoxFuture;
use sqlx::migrate::MigrateError;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{AssertSqlSafe, Connection, Either, PgConnection, PgPool, Postgres, Sqlite, SqlitePool};
use tokio::sync::broadcast;

use super::primary::{Demotion, ensure_primary};
use super::{Lock, PoolSizes, query};
use crate::store::{Error, Result, Signal};

const SQLITE_READERS: u32 = 4;
/// Each shape of batch takes a place, beside the single statements.
const SQLITE_CACHED_WRITES: usize = 200;
const SQLITE_ACQUIRE_TIMEOUT: Duration = Duration::from_secs(20);
const POSTGRES_ACQUIRE_TIMEOUT: Duration = Duration::from_secs(10);
/// For one statement on PostgreSQL.
pub const TIMEOUT: Duration = Duration::from_secs(30);
/// A connection that has been idle for longer is tested first. The listener notices a lost server sooner.
const TRUSTED_IDLE: Duration = Duration::from_secs(20);
/// A replica that freezes in a transaction keeps its locks until the server ends it.
const BEGIN_WRITE: &str = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '5s'";

#[derive(Clone)]
pub enum Pool {
    Sqlite(SqlitePool),
    Postgres(PgPool),
}

#[derive(Clone)]
pub struct Writer {
    /// On SQLite it has one connection, so that writers queue here and not in the database.
    pub(super) pool: Pool,
    express_pool: Pool,
    /// A leader's. Its writes are refused once another term has begun.
    pub(in crate::store) term: Option<i64>,
    pub(in crate::store) signals: broadcast::Sender<Signal>,
    pub(in crate::store) demotion: Demotion,
}

pub struct Transaction {
    pub(super) open: Either<sqlx::Transaction<'static, Sqlite>, sqlx::Transaction<'static, Postgres>>,
    pub(super) time_limit: Duration,
    pub(super) demotion: Demotion,
    signals: Vec<Signal>,
    listeners: Option<broadcast::Sender<Signal>>,
}

pub async fn within<T, E: From<sqlx::Error>>(
    time_limit: Duration,
    call: impl Future<Output = std::result::Result<T, E>>,
) -> std::result::Result<T, E> {
    tokio::time::timeout(time_limit, call).await.map_err(|elapsed| sqlx::Error::Io(elapsed.into()))?
}

impl Writer {
    /// Creates or migrates the database, and returns its readers too.
    pub async fn on_sqlite(path: &Path) -> anyhow::Result<(Self, Pool)> {
        let options = SqliteConnectOptions::new()
            .filename(path)
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            // What a client has seen must survive the loss of the node, not only of the process.
            .synchronous(SqliteSynchronous::Full)
            .pragma("secure_delete", "ON")
            .pragma("journal_size_limit", (64 << 20).to_string());
        let pool = |size| {
            SqlitePoolOptions::new()
                .max_connections(size)
                .acquire_timeout(SQLITE_ACQUIRE_TIMEOUT)
                .test_before_acquire(false)
        };
        let writer = pool(1).connect_with(options.clone().statement_cache_capacity(SQLITE_CACHED_WRITES)).await?;
        explain(sqlx::migrate!("migrations/sqlite").run(&writer).await)?;
        let readers = pool(SQLITE_READERS).connect_with(options.read_only(true)).await?;
        Ok((Self::new(Pool::Sqlite(writer)), Pool::Sqlite(readers)))
    }

    pub async fn on_postgres(options: &PgConnectOptions, sizes: PoolSizes) -> anyhow::Result<(Self, Pool)> {
        // Not through a pool, which would report any refusal as a timeout.
        let mut connection = within(TIMEOUT, PgConnection::connect_with(options)).await?;
        explain(sqlx::migrate!("migrations/postgres").run_direct(None, &mut connection, false).await)?;
        connection.close().await?;
        let demotion = Demotion::default();
        let pool = |size| {
            let demotion = demotion.clone();
            let pool = PgPoolOptions::new()
                .max_connections(size)
                .acquire_timeout(POSTGRES_ACQUIRE_TIMEOUT)
                .test_before_acquire(false)
                .after_connect(|connection, _| Box::pin(ensure_primary(connection)))
                .before_acquire(move |connection, about| {
                    let is_outdated = demotion.outdates(about.age);
                    let is_trusted = about.idle_for < TRUSTED_IDLE;
                    Box::pin(
                        async move { Ok(!is_outdated && (is_trusted || ensure_primary(connection).await.is_ok())) },
                    )
                });
            Pool::Postgres(pool.connect_lazy_with(options.clone()))
        };
        let [writers, express_pool, readers] = [sizes.writers, sizes.express_writers, sizes.readers].map(pool);
        Ok((Self { express_pool, demotion, ..Self::new(writers) }, readers))
    }

    fn new(pool: Pool) -> Self {
        let signals = broadcast::Sender::new(Signal::BACKLOG);
        Self { express_pool: pool.clone(), pool, term: None, signals, demotion: Demotion::default() }
    }

    /// The writer for appends and heartbeats. It has connections of its own, and no term.
    pub fn express(&self) -> Self {
        Self { pool: self.express_pool.clone(), term: None, ..self.clone() }
    }

    /// Waits for the locks, which last until the transaction ends. The future is boxed, as a statement's is.
    pub fn begin<'a>(&'a self, locks: &'a [Lock<'_>]) -> BoxFuture<'a, Result<Box<Transaction>>> {
        Box::pin(self.open_transaction(locks))
    }

    async fn open_transaction(&self, locks: &[Lock<'_>]) -> Result<Box<Transaction>> {
        let open = match &self.pool {
            Pool::Sqlite(pool) => Either::Left(pool.begin_with("BEGIN IMMEDIATE").await?),
            Pool::Postgres(pool) => {
                // All in one round trip. The shared lock keeps the term from ending before the transaction does.
                let fence = self.term.map(|term| format!("SELECT fence(term = {term}) FROM leadership FOR SHARE"));
                let statements = [BEGIN_WRITE.to_owned()].into_iter().chain(fence).chain(Lock::statements(locks));
                let begun = pool.begin_with(AssertSqlSafe(statements.collect::<Vec<_>>().join("; ")));
                Either::Right(
                    within(TIMEOUT, begun).await.map_err(Error::from).inspect_err(|error| self.demotion.note(error))?,
                )
            }
        };
        let mut transaction = Box::new(Transaction {
            open,
            time_limit: TIMEOUT,
            demotion: self.demotion.clone(),
            signals: Vec::new(),
            listeners: Some(self.signals.clone()),
        });
        if let (Some(term), Either::Left(open)) = (self.term, &mut transaction.open)
            && term != sqlx::query_scalar::<_, i64>("SELECT term FROM leadership").fetch_one(&mut **open).await?
        {
            return Err(Error::Fenced);
        }
        Ok(transaction)
    }
}

impl Pool {
    /// Its queries all see the ledger as it was at the first.
    pub async fn snapshot(&self) -> Result<Box<Transaction>> {
        let open = match self {
            Self::Sqlite(pool) => Either::Left(pool.begin().await?),
            Self::Postgres(pool) => {
                Either::Right(within(TIMEOUT, pool.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ")).await?)
            }
        };
        Ok(Box::new(Transaction {
            open,
            time_limit: TIMEOUT,
            demotion: Demotion::default(),
            signals: Vec::new(),
            listeners: None,
        }))
    }

    pub fn is_postgres(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }
}

impl Transaction {
    /// Every replica hears it once the transaction has been committed.
    pub fn signal(&mut self, signal: Signal) {
        self.signals.push(signal);
    }

    pub fn is_postgres(&self) -> bool {
        self.open.is_right()
    }

    pub async fn take_any_time(&mut self) -> Result<()> {
        self.time_limit = Duration::MAX;
        if self.is_postgres() {
            query("SET LOCAL idle_in_transaction_session_timeout = 0").execute(&mut *self).await?;
            query("SET LOCAL statement_timeout = 0").execute(self).await?;
        }
        Ok(())
    }

    pub async fn commit(self) -> Result<()> {
        match self.open {
            Either::Left(open) => {
                open.commit().await?;
                if let Some(listeners) = &self.listeners {
                    for signal in self.signals {
                        let _ = listeners.send(signal);
                    }
                }
                Ok(())
            }
            Either::Right(mut open) => {
                let committed = async {
                    if !self.signals.is_empty() {
                        let payloads: Vec<_> = self.signals.iter().map(Signal::payload).collect();
                        let notify = sqlx::query("SELECT pg_notify($1, payload) FROM UNNEST($2) AS payload");
                        notify.bind(Signal::CHANNEL).bind(payloads).execute(&mut *open).await?;
                    }
                    open.commit().await
                };
                Ok(within(self.time_limit, committed).await?)
            }
        }
    }
}

fn explain(migrated: std::result::Result<(), MigrateError>) -> anyhow::Result<()> {
    match migrated {
        Err(MigrateError::VersionMissing(version)) => {
            anyhow::bail!("it has format {version}, which is newer than this operator: upgrade the operator")
        }
        migrated => Ok(migrated?),
    }
}
