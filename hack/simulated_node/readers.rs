//! Follows many streams at once, far more cheaply than a script could.

use std::time::Duration;

use futures::StreamExt;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::task::JoinSet;
use tokio_util::io::StreamReader;
use uhp_operator::net;

use crate::unix_time;

/// What one reader saw.
#[derive(Default)]
struct Reading {
    next_event: u64,
    has_gap: bool,
    has_completed: bool,
    has_ended: bool,
    /// For each delta that carries the time at which it was written: that time, and how long it took to come.
    deltas: Vec<(Duration, Duration)>,
}

/// Prints one line of JSON once all streams have ended.
pub async fn run(url: &str, key: &str) -> anyhow::Result<()> {
    let http = net::client().no_proxy().tls_certs_only([]).build()?;
    let mut ids = BufReader::new(tokio::io::stdin()).lines();
    let mut readers = JoinSet::new();
    while let Some(id) = ids.next_line().await? {
        readers.spawn(follow(http.get(format!("{url}/v1/responses/{id}?stream=true")).bearer_auth(key)));
    }
    let readings = readers.join_all().await;
    let deltas = |reading: &Reading| -> Vec<_> {
        reading.deltas.iter().map(|(at, delay)| [at.as_secs_f64(), delay.as_secs_f64()]).collect()
    };
    let streams = readings
        .iter()
        .map(|reading| json!({"gap": reading.has_gap, "completed": reading.has_completed, "deltas": deltas(reading)}));
    println!("{}", json!(streams.collect::<Vec<_>>()));
    Ok(())
}

/// Resumes a stream that is cut, as a client should.
async fn follow(request: reqwest::RequestBuilder) -> Reading {
    let mut reading = Reading::default();
    while !reading.has_ended {
        let request = request.try_clone().expect("it has no body");
        let request = request.header("last-event-id", reading.next_event as i64 - 1);
        if let Ok(answer) = request.send().await.and_then(reqwest::Response::error_for_status) {
            let body = StreamReader::new(answer.bytes_stream().map(|chunk| chunk.map_err(std::io::Error::other)));
            let mut lines = body.lines();
            let mut number = 0;
            while let Ok(Some(line)) = lines.next_line().await {
                match line.split_once(": ") {
                    Some(("id", id)) => number = id.parse().unwrap_or(u64::MAX),
                    Some(("data", data)) if data.ends_with('}') => reading.note(number, data),
                    _ => {}
                }
            }
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    reading
}

impl Reading {
    fn note(&mut self, number: u64, data: &str) {
        self.has_gap |= number != self.next_event;
        self.next_event = number + 1;
        if let Some((_, rest)) = data.split_once(r#""delta":"t="#)
            && let Some(Ok(microseconds)) = rest.split_once(' ').map(|(digits, _)| digits.parse())
        {
            let written = Duration::from_micros(microseconds);
            self.deltas.push((written, unix_time().saturating_sub(written)));
        }
        let is = |kind: &str| data.strip_prefix(r#"{"type":"response."#).is_some_and(|rest| rest.starts_with(kind));
        self.has_completed |= is("completed");
        self.has_ended |= is("completed") || is("failed") || is("incomplete");
    }
}
