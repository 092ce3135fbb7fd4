//! The times of a schedule. They are Unix milliseconds.

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Year};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use serde_json::{Value, json};

use crate::crd::Schedule;

/// How many missed times still fire after an outage.
const MAX_MISSED: usize = 100;

pub struct Timetable {
    cron: Cron,
    zone: TimeZone,
}

impl Timetable {
    pub fn parse(schedule: &Schedule) -> Result<Self, String> {
        // As in Vixie cron, a time without a wildcard fires once on a day on which the clocks skip or repeat it.
        let parser = CronParser::builder().year(Year::Disallowed).fixed_time_rule(FixedTimeRule::NoWildcard).build();
        let cron = parser.parse(&schedule.cron).map_err(|error| format!("schedule.cron: {error}"))?;
        let name = schedule.time_zone.as_deref().unwrap_or("UTC");
        let unknown = |_| format!("schedule.timeZone: '{name}' is not a name such as Europe/Berlin");
        let timetable = Self { cron, zone: TimeZone::get(name).map_err(unknown)? };
        match timetable.next_after(Timestamp::now().as_millisecond()) {
            Some(_) => Ok(timetable),
            None => Err("schedule.cron: that time never comes".into()),
        }
    }

    pub fn next_after(&self, time: i64) -> Option<i64> {
        let next = self.cron.find_next_occurrence(&self.zoned(time), false).ok()?;
        Some(next.timestamp().as_millisecond())
    }

    /// The times after `after` and up to `until`, oldest first. Of very many it gives the latest.
    pub fn between(&self, after: i64, until: i64) -> Vec<i64> {
        let earlier = self.cron.iter_before(self.zoned(until + 1000)).map(|time| time.timestamp().as_millisecond());
        let mut times: Vec<_> = earlier.take_while(|time| *time > after).take(MAX_MISSED).collect();
        times.reverse();
        times
    }

    /// What a template can read of a time.
    pub fn event(&self, time: i64) -> Value {
        let time = self.zoned(time);
        json!({"time": time.strftime("%FT%T%:z").to_string(), "date": time.date().to_string()})
    }

    /// In whole seconds, as cron counts.
    fn zoned(&self, time: i64) -> ZonedDateTime {
        Timestamp::from_second(time / 1000).unwrap_or_default().to_zoned_datetime(self.zone.clone())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    const HOUR: i64 = 3_600_000;

    fn parse(cron: &str, zone: &str) -> Result<Timetable, String> {
        Timetable::parse(&Schedule { cron: cron.into(), time_zone: Some(zone.into()), overlap: None })
    }

    fn millis(time: &str) -> i64 {
        time.parse::<Timestamp>().unwrap().as_millisecond()
    }

    fn times_of_night(cron: &str, evening: &str) -> Vec<Value> {
        let timetable = parse(cron, "Europe/Berlin").unwrap();
        let times = timetable.between(millis(evening), millis(evening) + 8 * HOUR);
        times.into_iter().map(|time| timetable.event(time)["time"].clone()).collect()
    }

    #[test]
    fn a_time_fires_once_when_the_clocks_skip_or_repeat_it() {
        assert_eq!(times_of_night("30 2 * * *", "2027-03-27T20:00Z"), ["2027-03-28T03:00:00+02:00"]);
        assert_eq!(times_of_night("30 2,14 * * *", "2027-10-30T20:00Z"), ["2027-10-31T02:30:00+02:00"]);
        assert_eq!(times_of_night("0 * * * *", "2027-10-30T20:00Z").len(), 8);
    }

    #[test]
    fn a_long_outage_fires_only_the_latest_times() {
        let times = parse("* * * * *", "UTC").unwrap().between(0, 1000 * HOUR);
        assert_eq!((times.len(), times.last()), (MAX_MISSED, Some(&(1000 * HOUR))));
    }

    #[test]
    fn a_mistake_names_its_field() {
        for (cron, zone, field) in
            [("61 * * * *", "UTC", "cron"), ("0 0 30 2 *", "UTC", "cron"), ("@daily", "Berlin", "timeZone")]
        {
            assert!(parse(cron, zone).err().unwrap().starts_with(&format!("schedule.{field}: ")), "{cron}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn each_time_is_found_once_whenever_the_operator_looks(
            cron in prop::sample::select(&["30 2 * * *", "0 2,3 * * *", "*/20 * * * *", "15 * * * *", "*/30 2 * * *"]),
            evening in prop::sample::select(&["2027-03-27T20:00Z", "2027-10-30T20:00Z"]),
            mut looks in prop::collection::vec(0..8 * HOUR, 0..12),
        ) {
            let timetable = parse(cron, "Europe/Berlin").unwrap();
            let start = millis(evening);
            let all = std::iter::successors(timetable.next_after(start), |time| timetable.next_after(*time));
            let expected: Vec<_> = all.take_while(|time| *time <= start + 8 * HOUR).collect();
            looks.extend([0, 8 * HOUR]);
            looks.sort();
            let found: Vec<_> =
                looks.windows(2).flat_map(|pair| timetable.between(start + pair[0], start + pair[1])).collect();
            prop_assert_eq!(found, expected);
        }
    }
}
