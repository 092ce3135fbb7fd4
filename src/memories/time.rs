//! The times of records, which are ISO 8601 outside and Unix milliseconds inside.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::{Result, invalid};

/// A date, or a time without an offset, is taken as UTC.
pub fn parse(text: &str) -> Option<i64> {
    let in_utc = || TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
    text.parse::<Timestamp>().ok().or_else(in_utc).map(|time| time.as_millisecond())
}

pub fn of_field(name: &str, text: Option<&str>) -> Result<Option<i64>> {
    match text.map(parse) {
        Some(None) => invalid(format!("'{name}' must be a date or a time like 2026-03-01T09:00:00Z.")),
        parsed => Ok(parsed.flatten()),
    }
}

pub fn show(milliseconds: i64) -> String {
    Timestamp::from_millisecond(milliseconds).unwrap_or_default().to_string()
}
