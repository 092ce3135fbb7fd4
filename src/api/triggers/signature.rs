//! How each kind of sender signs a webhook, and names its delivery and its event.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use aws_lc_rs::hmac;
use axum::http::HeaderMap;

use crate::checkpoint::Digest;
use crate::crd::WebhookKind;
use crate::text::clip;
use crate::webhooks;

/// How far the time in a Standard Webhooks signature may be from ours.
const MAX_SKEW_SECONDS: u64 = 300;
const MAX_EVENT_TYPE_BYTES: usize = 128;

pub struct Signed {
    /// The delivery's. Without one in the headers, the same body is the same delivery.
    pub id: String,
    pub event_type: String,
}

/// The error says what is wrong with the signature. `now` is in Unix seconds.
pub fn verify(kind: WebhookKind, secret: &str, headers: &HeaderMap, body: &[u8], now: i64) -> Result<Signed, String> {
    let first_of = |names: &[&str]| {
        names.iter().filter_map(|name| headers.get(*name)?.to_str().ok()).find(|value| !value.is_empty())
    };
    let (signature_headers, id_headers, type_headers): (&[_], &[_], &[_]) = match kind {
        WebhookKind::GitHub => (&["x-hub-signature-256"], &["x-github-delivery"], &["x-github-event"]),
        WebhookKind::Gitea => (
            &["x-gitea-signature", "x-forgejo-signature"],
            &["x-gitea-delivery", "x-forgejo-delivery"],
            &["x-gitea-event", "x-forgejo-event"],
        ),
        WebhookKind::GitLab => {
            (&["webhook-signature", "x-gitlab-token"], &["webhook-id", "idempotency-key"], &["x-gitlab-event"])
        }
        WebhookKind::Generic => (
            &["webhook-signature", "x-hub-signature-256"],
            &["webhook-id", "idempotency-key", "x-github-delivery"],
            &["x-event-type", "x-github-event"],
        ),
    };
    let is_right = |header: &&str, given: &str| match *header {
        "webhook-signature" => {
            let time = first_of(&["webhook-timestamp"]).and_then(|time| time.parse::<i64>().ok());
            let time = time.filter(|time| time.abs_diff(now) <= MAX_SKEW_SECONDS);
            let expected =
                first_of(&["webhook-id"]).zip(time).and_then(|(id, time)| webhooks::sign(secret, id, time, body).ok());
            // A sender that is changing its key signs with both.
            expected.is_some_and(|expected| given.split(' ').any(|given| are_equal(given, &expected)))
        }
        "x-gitlab-token" => are_equal(given, secret),
        _ => {
            let tag = hex::decode(given.trim_start_matches("sha256=")).unwrap_or_default();
            hmac::verify(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), body, &tag).is_ok()
        }
    };
    let given: Vec<_> = signature_headers.iter().filter_map(|header| Some((header, first_of(&[header])?))).collect();
    match given.first() {
        None => Err(format!("The webhook has no signature. It needs the header {}.", signature_headers.join(" or "))),
        Some(_) if given.iter().any(|(header, given)| is_right(header, given)) => Ok(Signed {
            id: first_of(id_headers).map_or_else(|| Digest::of(body).to_string(), str::to_owned),
            event_type: clip(first_of(type_headers).unwrap_or_default(), MAX_EVENT_TYPE_BYTES),
        }),
        Some(&(&"webhook-signature", _)) => {
            Err("webhook-signature does not fit the trigger's secret, or webhook-timestamp is over five minutes off."
                .into())
        }
        Some((header, _)) => Err(format!("{header} does not fit the trigger's secret.")),
    }
}

fn are_equal(given: &str, expected: &str) -> bool {
    verify_slices_are_equal(given.as_bytes(), expected.as_bytes()).is_ok()
}

#[cfg(test)]
mod tests {
    use super::WebhookKind::*;
    use super::*;

    /// The example in GitHub's documentation.
    const SECRET: &str = "It's a Secret to Everybody";
    const BODY: &[u8] = b"Hello, World!";
    const TAG: &str = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";

    fn kinds_that_take(headers: &[(&'static str, &str)], body: &[u8]) -> Vec<WebhookKind> {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        [GitHub, GitLab, Gitea, Generic]
            .into_iter()
            .filter(|kind| verify(*kind, SECRET, &headers, body, 1000).is_ok())
            .collect()
    }

    #[test]
    fn each_kind_takes_only_its_own_signature_of_this_very_body() {
        let prefixed = format!("sha256={TAG}");
        let standard = format!("v1,other {}", webhooks::sign(SECRET, "a", 900, BODY).unwrap());
        let standard = [("webhook-signature", &*standard), ("webhook-id", "a"), ("webhook-timestamp", "900")];
        for (headers, kinds) in [
            (&[("x-hub-signature-256", &*prefixed)][..], &[GitHub, Generic][..]),
            (&[("x-gitea-signature", TAG)], &[Gitea]),
            (&standard, &[GitLab, Generic]),
        ] {
            assert_eq!(kinds_that_take(headers, BODY), kinds);
            assert_eq!(kinds_that_take(headers, b"other"), []);
        }
        assert_eq!(kinds_that_take(&[("x-gitlab-token", SECRET)], BODY), [GitLab]);
    }

    #[test]
    fn an_absent_empty_or_old_signature_is_refused() {
        let old = webhooks::sign(SECRET, "a", 699, BODY).unwrap();
        let old = [("webhook-signature", &*old), ("webhook-id", "a"), ("webhook-timestamp", "699")];
        for headers in [&[][..], &[("x-hub-signature-256", "sha256=")], &[("x-gitlab-token", "It")], &old] {
            assert_eq!(kinds_that_take(headers, BODY), []);
        }
    }
}
