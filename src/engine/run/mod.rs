//! A run: one prompt, from the session's history to its answer.

mod agent;
mod batch;
mod delegation;
mod progress;
mod reasoning;
mod steering;
mod turns;

pub(super) use progress::Progress;
pub(super) use steering::Addition;

use std::collections::hash_map::Entry;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::mpsc;

use self::agent::Agent;
use self::turns::Halt;
use super::config::{Config, is_name};
use super::{
    Decision, Ending, Engine, Error, Event, EventKind, Input, Message, ModelError, Outcome, Pending, PermissionRule,
    Session, Tokens, prompts, tools,
};

/// What the agents of one run share.
pub(super) struct Run {
    pub engine: Engine,
    pub config: Arc<Config>,
    pub session: String,
    /// The commands that it has left running.
    pub jobs: Mutex<Vec<Arc<tools::Job>>>,
    model: Option<String>,
    events: Option<mpsc::Sender<Event>>,
    usage: Mutex<Tokens>,
    rules: Mutex<Vec<PermissionRule>>,
    /// What the user has added since the prompt.
    additions: Mutex<Vec<String>>,
}

impl Run {
    pub async fn emit(&self, subagent: Option<&str>, kind: EventKind) {
        if let Some(events) = &self.events {
            let _ = events.send(Event { subagent: subagent.map(str::to_owned), kind }).await;
        }
    }
}

/// Holds a session for one caller. If a run is dropped or fails, its commands end with it.
struct Claim<'a> {
    engine: &'a Engine,
    session: &'a str,
    unfinished: Option<Arc<Run>>,
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        if let Some(run) = &self.unfinished {
            run.jobs.lock().iter().for_each(|job| job.kill());
        }
        self.engine.0.busy.lock().remove(self.session);
    }
}

impl Engine {
    /// Runs a prompt of text alone, without events.
    pub async fn prompt(&self, session: &str, text: &str) -> Result<Outcome, Error> {
        self.run(session, Input { text: text.to_owned(), ..Input::default() }).await
    }

    /// Runs a prompt, or with an empty one resumes a suspended run. A new prompt voids pending calls.
    ///
    /// Dropping the future cancels the run and kills its commands. The prompt stays in the history.
    pub async fn run(&self, session: &str, input: Input) -> Result<Outcome, Error> {
        let mut claim = self.claim(session)?;
        let mut state = self.load(session).await?;
        let config = self.config();
        let Input { text, images, model, events } = input;
        let window = config.options.session_window_size() as usize;
        let mut progress = match state.suspended.take() {
            suspended if text.trim().is_empty() && images.is_empty() => suspended.ok_or(Error::NothingPending)?,
            _ => {
                let prompt = Message::User { text, images };
                let progress = Progress::new([state.window(window), std::slice::from_ref(&prompt)].concat(), &config);
                state.history.push(prompt);
                progress
            }
        };
        // Saved before anything runs, so that no decision can be used twice.
        state.conclude(prompts::INTERRUPTED);
        state.trim(window);
        self.save(session, &state).await?;

        let engine = self.clone();
        let rules = Mutex::new(state.rules.clone());
        let (jobs, usage, additions) = Default::default();
        let run =
            Arc::new(Run { engine, config, session: session.to_owned(), jobs, model, events, usage, rules, additions });
        claim.unfinished = Some(run.clone());
        let recalled = async {
            let prompt = progress.prompt().filter(|_| !progress.has_begun)?;
            tools::recollection(&run, prompt).await
        };
        let (agent, recalled) = tokio::join!(Agent::main(run.clone()), recalled);
        if let Some(memories) = recalled {
            let pinned = &mut progress.transcript.pinned;
            pinned.insert(pinned.len() - 1, Message::note(&memories));
        }
        let ending = match agent?.drive(&mut progress).await {
            Ok(answer) => Ok(Ending::Answered(answer)),
            Err(Halt::Stopped(message)) => Ok(Ending::Stopped(message)),
            Err(Halt::Suspended) => Ok(Ending::Suspended(progress.pending())),
            Err(Halt::Failed(error)) => Err(error),
        };

        run.additions.lock().iter().for_each(|text| state.add_to_prompt(text));
        state.rules = run.rules.lock().clone();
        match &ending {
            Ok(Ending::Answered(text) | Ending::Stopped(text)) => state.conclude(text),
            Ok(Ending::Suspended(_)) => {
                state.conclude(prompts::UNREVIEWED);
                state.suspended = Some(progress);
            }
            Err(Error::Model(ModelError::Overflow(_) | ModelError::Refused(_))) if progress.turn == 1 => {
                state.clip_refused_prompt();
            }
            Err(_) => {}
        }
        self.save(session, &state).await?;
        let ending = ending?;
        let usage = *run.usage.lock();
        claim.unfinished = None;
        Ok(Outcome { ending, usage })
    }

    /// The session's calls that still need a decision.
    pub async fn pending(&self, session: &str) -> Result<Vec<Pending>, Error> {
        Ok(self.load(session).await?.suspended.map(|mut progress| progress.pending()).unwrap_or_default())
    }

    /// Records a decision. Once all calls have one, an empty prompt resumes the run.
    pub async fn decide(&self, session: &str, id: &str, decision: Decision) -> Result<(), Error> {
        if matches!(&decision, Decision::Approve { arguments: Some(arguments), .. } if !arguments.is_object()) {
            return Err(Error::Invalid("arguments: must be an object".into()));
        }
        let _claim = self.claim(session)?;
        let mut state = self.load(session).await?;
        let undecided = state.suspended.as_mut().map(Progress::undecided).unwrap_or_default();
        undecided.into_iter().find(|item| item.id == id).ok_or(Error::NothingPending)?.decision = Some(decision);
        self.save(session, &state).await
    }

    /// The session's prompts and final answers.
    pub async fn history(&self, session: &str) -> Result<Vec<Message>, Error> {
        Ok(self.load(session).await?.history)
    }

    fn claim<'a>(&'a self, session: &'a str) -> Result<Claim<'a>, Error> {
        match self.0.busy.lock().entry(session.to_owned()) {
            Entry::Occupied(_) => return Err(Error::Busy),
            Entry::Vacant(free) => free.insert(Vec::new()),
        };
        Ok(Claim { engine: self, session, unfinished: None })
    }

    async fn load(&self, session: &str) -> Result<Session, Error> {
        if !is_name(session) {
            return Err(Error::Invalid("session: an id has 1 to 64 letters, digits, '_' and '-'".into()));
        }
        let state = self.0.sessions.load(session).await.map_err(Error::Store)?.unwrap_or_default();
        state.check_version().map_err(Error::Store)?;
        Ok(state)
    }

    async fn save(&self, session: &str, state: &Session) -> Result<(), Error> {
        self.0.sessions.save(session, state).await.map_err(Error::Store)
    }
}
