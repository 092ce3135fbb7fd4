//! The values of a query's parameters. PostgreSQL wants the type even of a null.

use serde::Serialize;
use sqlx::encode::IsNull;
use sqlx::error::BoxDynError;
use sqlx::postgres::types::Oid;
use sqlx::postgres::{PgArgumentBuffer, PgTypeInfo};
use sqlx::query::Query;
use sqlx::types::Json;
use sqlx::{Database, Encode, Postgres, Sqlite, Type};

pub enum Value {
    Text(Option<String>),
    Integer(Option<i64>),
    Boolean(Option<bool>),
    Json(Option<String>),
}

macro_rules! values_from {
    ($($from:ty => |$value:ident| $made:expr,)*) => {$(
        impl From<$from> for Value {
            fn from($value: $from) -> Self {
                $made
            }
        }
    )*};
}

values_from! {
    Option<String> => |text| Self::Text(text),
    String => |text| Some(text).into(),
    &str => |text| text.to_owned().into(),
    &String => |text| text.clone().into(),
    Option<&str> => |text| text.map(str::to_owned).into(),
    Option<&String> => |text| text.cloned().into(),
    &Option<String> => |text| text.clone().into(),
    Option<i64> => |number| Self::Integer(number),
    i64 => |number| Some(number).into(),
    u32 => |number| i64::from(number).into(),
    u8 => |number| i64::from(number).into(),
    bool => |flag| Self::Boolean(Some(flag)),
}

impl<T: Serialize> From<Option<Json<T>>> for Value {
    fn from(json: Option<Json<T>>) -> Self {
        Self::Json(json.map(|json| serde_json::to_string(&json).expect("the ledger's types have text keys")))
    }
}

impl<T: Serialize> From<Json<T>> for Value {
    fn from(json: Json<T>) -> Self {
        Some(json).into()
    }
}

type Bound<'q, D> = Query<'q, D, <D as Database>::Arguments>;

pub fn for_sqlite<'q>(query: Bound<'q, Sqlite>, value: &Value) -> Bound<'q, Sqlite> {
    match value {
        Value::Text(text) | Value::Json(text) => query.bind(text),
        Value::Integer(number) => query.bind(number),
        Value::Boolean(flag) => query.bind(flag),
    }
}

pub fn for_postgres<'q>(query: Bound<'q, Postgres>, value: &Value) -> Bound<'q, Postgres> {
    match value {
        // Its text cannot hold a NUL. What must be exact is JSON, where that is escaped.
        Value::Text(Some(text)) if text.contains('\0') => query.bind(text.replace('\0', "\u{fffd}")),
        Value::Text(text) => query.bind(text),
        Value::Json(text) => query.bind(text.as_deref().map(VerbatimJson)),
        Value::Integer(number) => query.bind(number),
        Value::Boolean(flag) => query.bind(flag),
    }
}

/// The type `json`. sqlx would send `jsonb`, which reorders keys and refuses `\u0000`.
struct VerbatimJson<'a>(&'a str);

impl Type<Postgres> for VerbatimJson<'_> {
    fn type_info() -> PgTypeInfo {
        PgTypeInfo::with_oid(Oid(114))
    }
}

impl Encode<'_, Postgres> for VerbatimJson<'_> {
    fn encode_by_ref(&self, buffer: &mut PgArgumentBuffer) -> Result<IsNull, BoxDynError> {
        <&str as Encode<Postgres>>::encode(self.0, buffer)
    }
}
