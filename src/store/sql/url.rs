//! Reads a PostgreSQL URL: where to connect, and how many connections to use.

use anyhow::{Context, ensure};
use sqlx::ConnectOptions;
use sqlx::postgres::PgConnectOptions;
use url::Url;

const PARAMETER: &str = "pool_max_conns";
/// Two replicas then fit into PgBouncer's default pool of 20.
const DEFAULT_CONNECTIONS: u32 = 10;
const MIN_CONNECTIONS: u32 = 8;

/// How a replica divides its connections, apart from the one that listens.
#[derive(Debug, PartialEq)]
pub struct PoolSizes {
    pub readers: u32,
    pub writers: u32,
    /// For writes that wait for no lock, and must not queue behind those that do.
    pub express_writers: u32,
}

impl PoolSizes {
    fn of(connections: u32) -> Self {
        let writers = connections / 3;
        let express_writers = (connections / 6).clamp(2, 3);
        Self { readers: connections - 1 - writers - express_writers, writers, express_writers }
    }
}

pub fn parse_url(url: &str) -> anyhow::Result<(PgConnectOptions, PoolSizes)> {
    let is_postgres = ["postgres://", "postgresql://"].iter().any(|scheme| url.starts_with(scheme));
    ensure!(is_postgres, "the ledger's URL must start with postgres://");
    let mut url = Url::parse(url).context("the ledger's URL is invalid")?;
    let (own, others): (Vec<_>, Vec<_>) = url.query_pairs().into_owned().partition(|(name, _)| name == PARAMETER);
    let connections = own.last().map_or(Some(DEFAULT_CONNECTIONS), |(_, value)| value.parse().ok());
    let connections = connections
        .filter(|connections| *connections >= MIN_CONNECTIONS)
        .with_context(|| format!("{PARAMETER} in the ledger's URL must be a number of at least {MIN_CONNECTIONS}"))?;
    url.query_pairs_mut().clear().extend_pairs(others);
    let options = PgConnectOptions::from_url(&url).context("the ledger's URL is invalid")?;
    // PgBouncer refuses a connection that sets it, and the binary protocol has no use for it.
    Ok((options.extra_float_digits(None), PoolSizes::of(connections)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replica_uses_ten_connections_unless_the_url_says_otherwise() {
        let (_, sizes) = parse_url("postgres://db/uhp").unwrap();
        assert_eq!(sizes, PoolSizes { readers: 4, writers: 3, express_writers: 2 });
        let (options, sizes) = parse_url("postgres://db/uhp?pool_max_conns=18&application_name=a%20b").unwrap();
        assert_eq!(sizes, PoolSizes { readers: 8, writers: 6, express_writers: 3 });
        assert_eq!(options.get_application_name(), Some("a b"));
    }

    #[test]
    fn a_bad_number_of_connections_is_named() {
        for value in ["7", "-1", "many", ""] {
            let error = parse_url(&format!("postgres://db/uhp?pool_max_conns={value}")).unwrap_err();
            assert!(error.to_string().contains("pool_max_conns"), "{error}");
        }
    }
}
