//! Several writes in one round trip, to PostgreSQL or to the thread that runs SQLite.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{Query, Statement, Transaction, Value, Writer, composed};
use crate::store::{Error, Result, Signal};

/// How many statements SQLite gets as one script. Each different script is compiled and cached, so long ones would
/// cost more than the round trips.
const MAX_SCRIPT_STATEMENTS: usize = 12;

/// Writes that succeed or fail together. On PostgreSQL they are parts of one statement, so none of them may read
/// what another writes, or change the same row.
#[derive(Default)]
pub struct Batch {
    /// A statement, and the number of rows that it must return.
    fence: Option<(Statement, usize)>,
    writes: Vec<Write>,
    signals: Vec<Signal>,
}

enum Write {
    Statement(Statement),
    Rows { table: &'static str, rows: Vec<Vec<Value>> },
}

impl Batch {
    /// A batch that fails with [`Error::Fenced`] unless `query` returns this many rows. The query must lock them.
    pub fn fenced(query: Query<(), ()>, rows: usize) -> Self {
        Self { fence: Some((query.statement, rows)), ..Self::default() }
    }

    pub fn add(&mut self, query: Query<(), ()>) {
        self.writes.push(Write::Statement(query.statement));
    }

    /// Inserts those of the rows that the table lacks. They have a value for each of its columns.
    pub fn insert<const N: usize>(&mut self, table: &'static str, rows: impl IntoIterator<Item = [Value; N]>) {
        let rows: Vec<_> = rows.into_iter().map(Vec::from).collect();
        if !rows.is_empty() {
            self.writes.push(Write::Rows { table, rows });
        }
    }

    pub fn signal(&mut self, signal: Signal) {
        self.signals.push(signal);
    }

    /// Runs it as a transaction of its own.
    pub async fn commit(self, writer: &Writer) -> Result<()> {
        if writer.pool.is_postgres() {
            return self.into_one_statement().execute(writer).await.map(drop);
        }
        let mut tx = writer.begin(&[]).await?;
        self.run(&mut tx).await?;
        tx.commit().await
    }

    pub async fn run(self, tx: &mut Transaction) -> Result<()> {
        if tx.is_postgres() {
            return self.into_one_statement().execute(tx).await.map(drop);
        }
        if let Some((fence, rows)) = self.fence
            && query(fence).fetch_all(&mut *tx).await?.len() != rows
        {
            return Err(Error::Fenced);
        }
        let mut statements: Vec<_> = self.writes.into_iter().flat_map(Write::for_sqlite).collect();
        if (2..=MAX_SCRIPT_STATEMENTS).contains(&statements.len()) {
            statements = vec![script(statements)];
        }
        for statement in statements {
            query(statement).execute(&mut *tx).await?;
        }
        self.signals.into_iter().for_each(|signal| tx.signal(signal));
        Ok(())
    }

    fn into_one_statement(self) -> Query<(), ()> {
        let mut values = vec![Signal::CHANNEL.into(), Value::list(self.signals.iter().map(Signal::payload))];
        let mut results = vec!["(SELECT COUNT(pg_notify($1, payload)) FROM UNNEST($2) AS payload)".to_owned()];
        let mut parts = Vec::new();
        if let Some((fence, rows)) = self.fence {
            parts.push(format!("held AS ({})", renumber(fence, &mut values)));
            values.push((rows as i64).into());
            results.push(format!("fence((SELECT COUNT(*) FROM held) = ${})", values.len()));
        }
        for (index, write) in self.writes.into_iter().enumerate() {
            parts.push(format!("write_{index} AS ({})", renumber(write.for_postgres(), &mut values)));
        }
        let with = if parts.is_empty() { String::new() } else { format!("WITH {} ", parts.join(", ")) };
        composed(format!("{with}SELECT {}", results.join(", ")), values)
    }
}

impl Write {
    fn for_sqlite(self) -> Vec<Statement> {
        let (table, rows) = match self {
            Self::Statement(statement) => return vec![statement],
            Self::Rows { table, rows } => (table, rows),
        };
        let text = format!("INSERT INTO {table} VALUES ({}) ON CONFLICT DO NOTHING", places(rows[0].len()));
        rows.into_iter().map(|values| Statement { text: text.clone().into(), values }).collect()
    }

    /// Rows travel as a list for each column, so that the statement is the same for any number of them.
    fn for_postgres(self) -> Statement {
        let (table, rows) = match self {
            Self::Statement(statement) => return statement,
            Self::Rows { table, rows } => (table, rows),
        };
        let mut columns: Vec<Vec<Value>> = rows[0].iter().map(|_| Vec::with_capacity(rows.len())).collect();
        for row in rows {
            columns.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
        }
        let text =
            format!("INSERT INTO {table} SELECT * FROM UNNEST({}) ON CONFLICT DO NOTHING", places(columns.len()));
        Statement { text: text.into(), values: columns.into_iter().map(Value::List).collect() }
    }
}

fn script(statements: Vec<Statement>) -> Statement {
    let mut values = Vec::new();
    let texts: Vec<_> = statements.into_iter().map(|statement| renumber(statement, &mut values)).collect();
    Statement { text: texts.join(";\n").into(), values }
}

fn query(statement: Statement) -> Query<(), ()> {
    Query { statement, convert: |row| row }
}

/// `$1, $2, …`
fn places(count: usize) -> String {
    (1..=count).map(|place| format!("${place}")).collect::<Vec<_>>().join(", ")
}

/// Adds the statement's values to `values`, and returns its text with their new numbers.
fn renumber(statement: Statement, values: &mut Vec<Value>) -> String {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$[0-9]+").unwrap());
    let earlier = values.len();
    values.extend(statement.values);
    let moved = |place: &Captures<'_>| format!("${}", earlier + place[0][1..].parse::<usize>().expect("it has digits"));
    PLACE.replace_all(&statement.text, moved).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::sql::{query, query_as};
    use crate::store::testing::on_each_database;

    fn rows(count: usize) -> Vec<(String, i64)> {
        (0..count as i64).map(|number| (format!("it's $1; {number}"), number)).collect()
    }

    /// The first row has a statement of its own, whose places are not in the order of its values.
    fn writing(rows: &[(String, i64)]) -> Batch {
        let mut batch = Batch::default();
        let (key, number) = rows[0].clone();
        batch.add(query("INSERT INTO sign_outs VALUES ($2, $1)").bind(number).bind(key));
        batch.insert("sign_outs", rows[1..].iter().map(|(key, number)| [key.clone().into(), (*number).into()]));
        batch
    }

    #[tokio::test]
    async fn each_write_gets_its_own_values_on_either_side_of_the_longest_script() {
        on_each_database(async |store| {
            let writer = &store.ledger.writer;
            for count in 1..=MAX_SCRIPT_STATEMENTS + 1 {
                writing(&rows(count)).commit(writer).await.unwrap();
                let stored = query_as::<(String, i64)>("SELECT key, expires_at FROM sign_outs ORDER BY expires_at");
                assert_eq!(stored.fetch_all(writer).await.unwrap(), rows(count));
                query("DELETE FROM sign_outs").execute(writer).await.unwrap();
            }
        })
        .await;
    }

    #[tokio::test]
    async fn a_write_that_fails_undoes_those_before_it() {
        on_each_database(async |store| {
            let writer = &store.ledger.writer;
            for count in [MAX_SCRIPT_STATEMENTS - 1, MAX_SCRIPT_STATEMENTS] {
                let mut batch = writing(&rows(count));
                batch.add(query("INSERT INTO sign_outs VALUES ('no expiry', NULL)"));
                assert!(batch.commit(writer).await.is_err());
                assert_eq!(query("SELECT key FROM sign_outs").fetch_all(writer).await.unwrap().len(), 0);
            }
        })
        .await;
    }
}
