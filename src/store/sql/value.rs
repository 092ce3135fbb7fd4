//! The values of a query's parameters. PostgreSQL wants the type even of a null.

use std::borrow::Cow;

use serde::Serialize;
use sqlx::encode::IsNull;
use sqlx::error::BoxDynError;
use sqlx::postgres::types::Oid;
use sqlx::postgres::{PgArgumentBuffer, PgHasArrayType, PgTypeInfo};
use sqlx::query::Query;
use sqlx::types::Json;
use sqlx::{Database, Encode, Postgres, Sqlite, Type};

pub enum Value {
    Text(Option<String>),
    Integer(Option<i64>),
    Boolean(Option<bool>),
    Json(Option<String>),
    Bytes(Option<Vec<u8>>),
    /// Values of one kind. On SQLite they must be texts or integers.
    List(Vec<Value>),
}

impl Value {
    pub fn list<T: Into<Self>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    /// The bytes of a text or of JSON.
    pub fn length(&self) -> usize {
        self.as_text().map_or(0, str::len)
    }

    fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) | Self::Json(text) = self { text.as_deref() } else { None }
    }

    fn as_integer(&self) -> Option<i64> {
        if let Self::Integer(number) = self { *number } else { None }
    }

    fn as_boolean(&self) -> Option<bool> {
        if let Self::Boolean(flag) = self { *flag } else { None }
    }

    fn as_bytes(&self) -> Option<&[u8]> {
        if let Self::Bytes(bytes) = self { bytes.as_deref() } else { None }
    }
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
    Vec<u8> => |bytes| Self::Bytes(Some(bytes)),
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
        Value::Bytes(bytes) => query.bind(bytes),
        Value::List(items) => match items.first() {
            Some(Value::Integer(_)) => query.bind(Json(items.iter().map(Value::as_integer).collect::<Vec<_>>())),
            _ => query.bind(Json(items.iter().map(Value::as_text).collect::<Vec<_>>())),
        },
    }
}

pub fn for_postgres<'q>(query: Bound<'q, Postgres>, value: &Value) -> Bound<'q, Postgres> {
    match value {
        Value::Text(text) => query.bind(text.as_deref().map(without_nul)),
        Value::Json(text) => query.bind(text.as_deref().map(VerbatimJson)),
        Value::Integer(number) => query.bind(number),
        Value::Boolean(flag) => query.bind(flag),
        Value::Bytes(bytes) => query.bind(bytes),
        Value::List(items) => match items.first() {
            Some(Value::Integer(_)) => query.bind(items.iter().map(Value::as_integer).collect::<Vec<_>>()),
            Some(Value::Boolean(_)) => query.bind(items.iter().map(Value::as_boolean).collect::<Vec<_>>()),
            Some(Value::Bytes(_)) => query.bind(items.iter().map(Value::as_bytes).collect::<Vec<_>>()),
            Some(Value::Json(_)) => {
                query.bind(items.iter().map(|item| item.as_text().map(VerbatimJson)).collect::<Vec<_>>())
            }
            _ => query.bind(items.iter().map(|item| item.as_text().map(without_nul)).collect::<Vec<_>>()),
        },
    }
}

/// PostgreSQL's text cannot hold a NUL. What must be exact is JSON, where that is escaped.
fn without_nul(text: &str) -> Cow<'_, str> {
    if text.contains('\0') { text.replace('\0', "\u{fffd}").into() } else { text.into() }
}

/// The type `json`. sqlx would send `jsonb`, which reorders keys and refuses `\u0000`.
struct VerbatimJson<'a>(&'a str);

impl Type<Postgres> for VerbatimJson<'_> {
    fn type_info() -> PgTypeInfo {
        PgTypeInfo::with_oid(Oid(114))
    }
}

impl PgHasArrayType for VerbatimJson<'_> {
    fn array_type_info() -> PgTypeInfo {
        PgTypeInfo::with_oid(Oid(199))
    }
}

impl Encode<'_, Postgres> for VerbatimJson<'_> {
    fn encode_by_ref(&self, buffer: &mut PgArgumentBuffer) -> Result<IsNull, BoxDynError> {
        <&str as Encode<Postgres>>::encode(self.0, buffer)
    }
}
