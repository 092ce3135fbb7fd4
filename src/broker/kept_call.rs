//! Keeps a model call's request and answer, without secrets, for a harness that asks for that.

use super::Broker;
use crate::cluster::Tenant;
use crate::provider::AnswerText;
use crate::redact::Redactor;
use crate::store::{Ledger, MAX_KEPT_TEXT_BYTES, Turn};

/// What is dropped on each side of a cut once secrets have been hidden, since the cut may go through one.
const MARGIN_BYTES: usize = 16 * 1024;

pub struct KeptCall {
    ledger: Ledger,
    id: String,
    redactor: Redactor,
    status: Option<u16>,
    answer: AnswerText,
}

impl KeptCall {
    /// Stores the request at once, so that a call which hangs can be read. A call goes ahead without that if the
    /// tenant's storage is full, or the ledger fails.
    pub async fn begin(broker: &Broker, tenant: &Tenant, turn: &Turn, model: &str, body: &[u8]) -> Option<Self> {
        let hours = turn.plan.keep_model_calls_hours?;
        broker.admission.check_storage(tenant, 0).await.ok()?;
        let ledger = &broker.ledger;
        let redactor = broker.catalog.redactor(tenant);
        let id = ledger.keep_model_request(turn, model, hours, &excerpt(body, &redactor)).await;
        let id = id.inspect_err(|error| tracing::warn!(response = turn.id, %error, "cannot keep a model call")).ok()?;
        Some(Self {
            ledger: ledger.clone(),
            id,
            redactor,
            status: None,
            answer: AnswerText::whole(MAX_KEPT_TEXT_BYTES),
        })
    }

    pub fn answer_begins(&mut self, status: u16, is_streamed: bool) {
        self.status = Some(status);
        if is_streamed {
            self.answer = AnswerText::of_stream(MAX_KEPT_TEXT_BYTES);
        }
    }

    pub fn add(&mut self, chunk: &[u8]) {
        self.answer.add(chunk);
    }

    /// `of_route` knows the credential that the provider was sent.
    pub async fn end(self, of_route: &Redactor) {
        let (text, is_cut) = self.answer.finish();
        let mut text = self.redactor.redact(&of_route.redact(&text));
        if is_cut {
            text.truncate(text.floor_char_boundary(text.len().saturating_sub(MARGIN_BYTES)));
            text += "\n[The rest is left out.]";
        }
        if let Err(error) = self.ledger.keep_model_answer(&self.id, self.status, &text).await {
            tracing::warn!(call = self.id, %error, "cannot keep a model's answer");
        }
    }
}

/// A long request loses its middle. Its start has the instructions, and its end what is new.
fn excerpt(body: &[u8], redactor: &Redactor) -> String {
    let redacted = |bytes| redactor.redact(&String::from_utf8_lossy(bytes));
    if body.len() <= MAX_KEPT_TEXT_BYTES {
        return redacted(body);
    }
    let half = MAX_KEPT_TEXT_BYTES / 2;
    let start = redacted(&body[..half]);
    let end = redacted(&body[body.len() - half..]);
    let start = &start[..start.floor_char_boundary(start.len().saturating_sub(MARGIN_BYTES))];
    format!("{start}\n[The middle is left out.]\n{}", &end[end.ceil_char_boundary(MARGIN_BYTES)..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_secret_survives_a_cut_through_it() {
        let secret = "SECRET-0123456789";
        let redactor = Redactor::new([secret.to_owned()]);
        for offset in 0..secret.len() {
            let padding = "é".repeat((MAX_KEPT_TEXT_BYTES / 2 - offset) / 2);
            let body = format!("{padding}{secret}, {secret}{padding}");
            let kept = excerpt(body.as_bytes(), &redactor);
            assert!(kept.len() <= MAX_KEPT_TEXT_BYTES && !kept.contains(['S', '9']), "{offset}");
        }
    }
}
