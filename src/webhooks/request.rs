//! One request to a receiver, signed as Standard Webhooks describes.

use std::time::Duration;

use aws_lc_rs::hmac;
use axum::http::header;
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT};
use url::Url;

use crate::catalog::Catalog;
use crate::cluster::Tenant;
use crate::store::{self, Delivery};
use crate::text::root_cause;

const TIMEOUT: Duration = Duration::from_secs(10);

/// The error says why it was not received. It never quotes the answer, which the tenant may have no other way to read.
pub async fn send(catalog: &Catalog, tenant: &Tenant, delivery: &Delivery) -> Result<(), String> {
    tenant.loads_soon().await;
    let secret = tenant.secret(&delivery.secret);
    let secret = secret.ok_or_else(|| format!("Secret '{}' or its key is missing", delivery.secret.name))?;
    let timestamp = store::now() / 1000;
    let signature = sign(&secret, &delivery.id, timestamp, delivery.body.as_bytes())?;
    let url = Url::parse(&delivery.url).map_err(|error| format!("its URL is not valid: {error}"))?;
    let reach = catalog.reach(tenant, &url)?;
    let request = (reach.client().await?.post(url).timeout(TIMEOUT))
        .header(header::CONTENT_TYPE, "application/json")
        .header("webhook-id", &delivery.id)
        .header("webhook-timestamp", timestamp)
        .header("webhook-signature", signature);
    match request.body(delivery.body.clone()).send().await {
        Ok(answer) if answer.status().is_success() => Ok(()),
        Ok(answer) => Err(format!("it answered HTTP {}", answer.status().as_u16())),
        Err(error) => Err(format!("it cannot be reached: {}", root_cause(&error.without_url()))),
    }
}

/// A secret that starts with `whsec_` is in base64, and any other is the key itself. OpenAI's SDKs read it so.
pub fn sign(secret: &str, id: &str, timestamp: i64, body: &[u8]) -> Result<String, &'static str> {
    let key = match secret.strip_prefix("whsec_") {
        Some(encoded) => STANDARD_PAD_INDIFFERENT.decode(encoded).or(Err("its secret is not base64 after whsec_"))?,
        None => secret.into(),
    };
    let tag =
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), &[format!("{id}.{timestamp}.").as_bytes(), body].concat());
    Ok(format!("v1,{}", STANDARD.encode(tag)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_its_bytes_or_their_base64() {
        let signed = |secret| sign(secret, "evt_1", 7, b"{}");
        assert_eq!(signed("whsec_a2V5"), signed("key"));
        assert_ne!(signed("key"), signed("other"));
        assert!(signed("whsec_?").is_err());
    }
}
