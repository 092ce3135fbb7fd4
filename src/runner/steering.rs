//! The messages that the user adds to a running turn.
//!
//! The operator only says that there are some. The runner takes them from the broker when its CLI can be given
//! them, and from then on answers for each: in this turn, or failing that at the start of the next.

use std::collections::BTreeMap;
use std::time::Duration;

use reqwest::Method;
use tokio::sync::Notify;

use super::uplink::Uplink;
use crate::link::TURN_HEADER;
use crate::net::Backoff;

const TIMEOUT: Duration = Duration::from_secs(15);

pub struct Steering<'a> {
    uplink: &'a Uplink,
    announcements: &'a Notify,
    /// All that the turn has been given. A message's number is its place here.
    taken: Vec<String>,
    /// Those that the CLI has not confirmed yet.
    unheard: BTreeMap<usize, String>,
    /// Those that it has, since [`Self::take_heard`].
    heard: Vec<String>,
}

impl<'a> Steering<'a> {
    pub fn new(uplink: &'a Uplink, announcements: &'a Notify) -> Self {
        Self { uplink, announcements, taken: Vec::new(), unheard: BTreeMap::new(), heard: Vec::new() }
    }

    pub async fn announced(&self) {
        self.announcements.notified().await;
    }

    /// The new messages, with their numbers. It must not be cancelled, since the ledger then has them as delivered.
    pub async fn take(&mut self) -> Vec<(usize, String)> {
        let new: Vec<_> = self.fetch().await.into_iter().enumerate().skip(self.taken.len()).collect();
        self.taken.extend(new.iter().map(|(_, text)| text.clone()));
        self.unheard.extend(new.clone());
        new
    }

    /// Tries until it has an answer, since a try that failed may have been carried out.
    async fn fetch(&self) -> Vec<String> {
        let Uplink { turn, .. } = self.uplink;
        let request =
            || self.uplink.request(Method::POST, "/uhp/v1/messages").header(TURN_HEADER, &turn.id).timeout(TIMEOUT);
        let mut backoff = Backoff::up_to(Duration::from_secs(2));
        while let Ok(answer) = self.uplink.send(request, |_| turn.stop_requested().is_none()).await
            && !answer.status().is_client_error()
        {
            match answer.json().await {
                Ok(texts) => return texts,
                Err(_) if turn.stop_requested().is_some() => break,
                Err(_) => backoff.pause().await,
            }
        }
        Vec::new()
    }

    pub fn confirm(&mut self, numbers: &[usize]) {
        self.heard.extend(numbers.iter().filter_map(|number| self.unheard.remove(number)));
    }

    pub fn has_unheard(&self) -> bool {
        !self.unheard.is_empty()
    }

    /// The unheard messages as one text, for a caller that will tell it to the agent in another way.
    pub fn take_unheard(&mut self) -> Option<String> {
        let texts: Vec<_> = std::mem::take(&mut self.unheard).into_values().collect();
        (!texts.is_empty()).then(|| texts.join("\n\n"))
    }

    /// The same, for a prompt of their own in this turn.
    pub fn prompt_with_unheard(&mut self) -> Option<String> {
        self.take_unheard().inspect(|text| self.heard.push(text.clone()))
    }

    pub fn take_heard(&mut self) -> Vec<String> {
        std::mem::take(&mut self.heard)
    }
}
