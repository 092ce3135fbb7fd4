//! The tools `now` and `wait`.

use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Tool, ToolContext, schema};

const MAX_WAIT_SECONDS: f64 = 60.0;

#[derive(Deserialize)]
struct Waiting {
    seconds: f64,
}

pub fn tools() -> [Tool; 2] {
    [
        Tool::new(
            "now",
            "Returns the date, the time, the weekday and the time zone.",
            schema(&[]),
            |_, _: IgnoredAny| async { Ok(now()) },
        ),
        Tool::new(
            "wait",
            "Waits a little, for something outside your control to happen.",
            schema(&[("seconds", "number", "At most 60.")]),
            wait,
        ),
    ]
    .map(Tool::read_only)
}

fn now() -> String {
    jiff::ZonedDateTime::now().strftime("%A, %Y-%m-%d %H:%M:%S %Z (UTC%:z)").to_string()
}

async fn wait(_: ToolContext, Waiting { seconds }: Waiting) -> anyhow::Result<String> {
    anyhow::ensure!((0.0..=MAX_WAIT_SECONDS).contains(&seconds), "seconds must be from 0 to {MAX_WAIT_SECONDS}");
    tokio::time::sleep(Duration::from_secs_f64(seconds)).await;
    Ok(format!("Waited {seconds} seconds. It is {}.", now()))
}
