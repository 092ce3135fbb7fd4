//! Makes a task of each message that no running task has taken in, once its session is free.

use std::collections::HashMap;
use std::time::Duration;

use futures::{StreamExt, stream};
use tokio::sync::broadcast::Receiver;
use tokio::time::{Instant, sleep, timeout};

use crate::admission::{Admission, Denial, NextStep, Source, Subject, Submission};
use crate::cluster::Tenants;
use crate::store::{self, FirstMessage, Message, Receipt, Signal};
use crate::uhp::{Input, TaskRequest, id};

/// How soon a message is tried again that waits for room, or for a repair.
const RETRY: Duration = Duration::from_secs(3);
/// Lets the news of many turns share one round.
const PAUSE: Duration = Duration::from_millis(100);
const AT_ONCE: usize = 8;

/// Runs until the future is dropped.
pub async fn start_queued_messages(admission: &Admission, tenants: &Tenants) {
    let mut signals = admission.ledger.signals();
    // When each message that has had to wait is next tried.
    let mut put_off = HashMap::new();
    loop {
        let has_queued = match admission.ledger.first_messages().await {
            Ok(firsts) => {
                start_due(admission, tenants, &firsts, &mut put_off).await;
                !firsts.is_empty()
            }
            Err(error) => {
                tracing::warn!(%error, "cannot read the queued messages");
                true
            }
        };
        let wait = if has_queued { RETRY } else { Duration::MAX };
        let _ = tokio::join!(timeout(wait, news(&mut signals, has_queued)), sleep(PAUSE));
        // The next round sees all that those behind it tell of.
        signals = signals.resubscribe();
    }
}

/// The end of a turn is news only while a message waits for one.
async fn news(signals: &mut Receiver<Signal>, has_queued: bool) {
    loop {
        match signals.recv().await {
            Ok(Signal::MessageQueued | Signal::Missed) | Err(_) => return,
            Ok(Signal::Progressed { .. }) if has_queued => return,
            Ok(_) => {}
        }
    }
}

async fn start_due(
    admission: &Admission,
    tenants: &Tenants,
    firsts: &[FirstMessage],
    put_off: &mut HashMap<String, Instant>,
) {
    put_off.retain(|_, until| *until > Instant::now());
    let due = firsts.iter().filter(|first| first.is_due && !put_off.contains_key(&first.id));
    let tries: Vec<_> = due.map(|first| start_or_warn(admission, tenants, first)).collect();
    let tried: Vec<_> = stream::iter(tries).buffer_unordered(AT_ONCE).collect().await;
    // Those that have started, or failed, are not listed again.
    put_off.extend(tried.into_iter().map(|id| (id, Instant::now() + RETRY)));
}

/// Returns the message's id.
async fn start_or_warn(admission: &Admission, tenants: &Tenants, first: &FirstMessage) -> String {
    if let Err(error) = start(admission, tenants, first).await {
        tracing::warn!(message_id = first.id, %error, "cannot start a message");
    }
    first.id.clone()
}

async fn start(admission: &Admission, tenants: &Tenants, first: &FirstMessage) -> store::Result<()> {
    let ledger = &admission.ledger;
    // Or its harness would seem not to exist.
    let Some(tenant) = tenants.get(&first.tenant).filter(|tenant| tenant.is_loaded()) else { return Ok(()) };
    let Some(Message { text, sender, .. }) = ledger.message(&first.session_id, &first.id).await? else { return Ok(()) };
    let Some(previous) = ledger.latest_stored_turn(&first.session_id).await? else {
        return ledger
            .fail_message(&first.session_id, &first.id, "The session has no response left to continue.")
            .await;
    };
    let request = TaskRequest {
        input: Input::from_text(&text),
        model: Some(previous.plan.options.model),
        previous_response_id: Some(previous.id),
        user: sender.scope.as_ref().map(|scope| scope.user.clone()),
        metadata: sender.metadata,
        background: true,
        store: true,
        ..TaskRequest::default()
    };
    let source = Source::Api(Box::new(Submission {
        response_id: id::new_response(),
        receipt: Receipt::Key(first.id.clone()),
        principal: sender.principal,
        scope: sender.scope,
        openai_client: None,
        transcript: None,
        message_id: Some(first.id.clone()),
    }));
    match admission.admit(&tenant, request, source).await {
        Ok(_) | Err(Denial::Repeat) => Ok(()),
        Err(denial) => match denial.next_step(Subject::Harness) {
            NextStep::Retry | NextStep::Wait(_) => Ok(()),
            NextStep::Stall => ledger.fail_message(&first.session_id, &first.id, &denial.to_string()).await,
        },
    }
}
