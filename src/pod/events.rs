//! Reads a starting Pod's Events, for what its status does not say.

use k8s_openapi::api::core::v1::Event;
use k8s_openapi::jiff::Timestamp;

/// What the Cluster Autoscaler and Karpenter say of a Pod that they are finding a node for.
const SCALE_UP_REASONS: [&str; 2] = ["TriggeredScaleUp", "Nominated"];
const NO_SCALE_UP_REASON: &str = "NotTriggerScaleUp";
const SANDBOX_REASON: &str = "FailedCreatePodSandBox";
const SETUP_REASONS: [&str; 4] = [SANDBOX_REASON, "FailedMount", "FailedAttachVolume", "NetworkNotReady"];
/// Most failures of a sandbox pass, such as a network plugin's that is out of addresses. These do not.
const LASTING_SANDBOX_ERRORS: [&str; 4] =
    ["memory limit too low", "OOM-killed", "no runtime for", "failed to find runtime handler"];

/// What an autoscaler last said. It says nothing of a Pod that fits a node which is already on its way.
#[derive(Debug, Default, PartialEq)]
pub enum ScaleUp {
    #[default]
    Unknown,
    Coming,
    Refused(String),
}

/// Why the kubelet cannot set a Pod up.
#[derive(Debug, PartialEq)]
pub struct SetupError {
    pub message: String,
    pub is_lasting: bool,
}

pub fn scale_up(events: &[Event]) -> ScaleUp {
    match latest(events, |reason| reason == NO_SCALE_UP_REASON || SCALE_UP_REASONS.contains(&reason)) {
        // After a cloud has failed to deliver a node, the autoscaler pauses and tries again.
        Some((NO_SCALE_UP_REASON, message)) if message.contains("backoff") => ScaleUp::Unknown,
        Some((NO_SCALE_UP_REASON, message)) => ScaleUp::Refused(message.to_owned()),
        Some(_) => ScaleUp::Coming,
        None => ScaleUp::Unknown,
    }
}

pub fn setup_error(events: &[Event]) -> Option<SetupError> {
    // The kubelet pulls images only once the sandbox and the volumes are in place.
    let (reason, message) = latest(events, |reason| SETUP_REASONS.contains(&reason) || reason.starts_with("Pull"))?;
    SETUP_REASONS.contains(&reason).then(|| SetupError {
        message: format!("{reason}: {message}"),
        is_lasting: reason == SANDBOX_REASON && LASTING_SANDBOX_ERRORS.iter().any(|sign| message.contains(sign)),
    })
}

/// Its reason and message.
fn latest(events: &[Event], is_wanted: impl Fn(&str) -> bool) -> Option<(&str, &str)> {
    let time = |event: &Event| -> Option<Timestamp> {
        event.last_timestamp.as_ref().map(|time| time.0).or(event.event_time.as_ref().map(|time| time.0))
    };
    let wanted = events.iter().filter(|event| event.reason.as_deref().is_some_and(&is_wanted));
    let event = wanted.max_by_key(|event| time(event))?;
    Some((event.reason.as_deref()?, event.message.as_deref().unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Given oldest first, and returned in the opposite order.
    fn events(said: &[(&str, &str)]) -> Vec<Event> {
        let event = |(second, (reason, message)): (usize, &(&str, &str))| json!({"reason": reason, "message": message, "lastTimestamp": format!("2026-01-01T00:00:0{second}Z")});
        serde_json::from_value(said.iter().enumerate().rev().map(event).collect()).unwrap()
    }

    #[test]
    fn only_the_autoscalers_last_word_counts() {
        let yes = ("TriggeredScaleUp", "");
        let no = (NO_SCALE_UP_REASON, "1 Insufficient cpu");
        assert_eq!(scale_up(&events(&[("FailedScheduling", "")])), ScaleUp::Unknown);
        assert_eq!(scale_up(&events(&[no, yes, ("FailedScheduling", "")])), ScaleUp::Coming);
        assert_eq!(scale_up(&events(&[yes, no])), ScaleUp::Refused(no.1.into()));
        assert_eq!(scale_up(&events(&[(NO_SCALE_UP_REASON, "1 in backoff after failed scale-up")])), ScaleUp::Unknown);
    }

    #[test]
    fn a_sandbox_that_fails_is_lasting_only_for_the_pods_own_faults() {
        let is_lasting = |said: &[_]| setup_error(&events(said)).map(|error| error.is_lasting);
        let no_address = (SANDBOX_REASON, "failed to assign an IP address to container");
        assert_eq!(is_lasting(&[(SANDBOX_REASON, "init was OOM-killed (memory limit too low?)")]), Some(true));
        assert_eq!(is_lasting(&[no_address]), Some(false));
        assert_eq!(is_lasting(&[no_address, ("Pulling", "")]), None);
    }
}
