//! Adding a message to a run that is under way.

use tokio::sync::oneshot;

use super::Run;
use crate::engine::{Engine, Error, Message};

/// A message that waits for its run's next step.
pub(in crate::engine) struct Addition {
    text: String,
    taken: oneshot::Sender<()>,
}

impl Engine {
    /// Adds what the user says to the session's run, which reads it before it next asks the model.
    ///
    /// Returns true once the run has. Returns false, having added nothing, if there is no run or it ends first.
    pub async fn steer(&self, session: &str, text: &str) -> bool {
        let (taken, is_taken) = oneshot::channel();
        match self.0.busy.lock().get_mut(session) {
            Some(additions) => additions.push(Addition { text: text.to_owned(), taken }),
            None => return false,
        }
        is_taken.await.is_ok()
    }
}

impl Run {
    /// The messages that have been added since the last step. They are saved first, like the prompt that they join.
    pub(super) async fn take_additions(&self) -> Result<Vec<Message>, Error> {
        let additions = self.engine.0.busy.lock().get_mut(&self.session).map(std::mem::take).unwrap_or_default();
        if additions.is_empty() {
            return Ok(Vec::new());
        }
        let mut state = self.engine.load(&self.session).await?;
        additions.iter().for_each(|addition| state.add_to_prompt(&addition.text));
        self.engine.save(&self.session, &state).await?;
        let mut messages = Vec::new();
        for Addition { text, taken } in additions {
            let _ = taken.send(());
            self.additions.lock().push(text.clone());
            messages.push(Message::user(text));
        }
        Ok(messages)
    }
}
