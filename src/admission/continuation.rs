//! What a task takes over from its previous response, or from the history in its input.

use super::Denial;
use super::{Admission, recap};
use crate::checkpoint::Root;
use crate::link::{Cause, Outcome, Prompt};
use crate::memory_budget::{MEMORY, Purpose};
use crate::store::{EnginePlan, Grant, Marker, MemoryOwner, NewTurn, Opening, Origin, Session, Turn, UserScope};
use crate::uhp::{Exchange, Input};

/// Beyond these, history still reaches the harness, but does not become turns.
const MAX_IMPORTED_TURNS: usize = 500;
const MAX_IMPORTED_BYTES: usize = 2 * 1024 * 1024;

pub struct Previous {
    pub turn: Turn,
    pub session: Session,
    /// The session's latest turn.
    pub latest: Turn,
}

impl Previous {
    /// The user of a task that follows on and names none.
    pub fn user(&self) -> Option<String> {
        self.turn.plan.user.clone().or_else(|| self.session.user.clone())
    }
}

pub fn opening_from_input(input: &Input) -> Opening {
    let bytes: usize = input.history.iter().map(size).sum();
    let fits = input.history.len() <= MAX_IMPORTED_TURNS && bytes <= MAX_IMPORTED_BYTES;
    let imported = if fits { input.history.clone() } else { Vec::new() };
    Opening { imported, recap: recap::of_input(input.answered()), ..Opening::default() }
}

fn size(exchange: &Exchange) -> usize {
    exchange.user.len() + exchange.assistant.len()
}

impl Admission {
    pub(super) async fn previous(
        &self,
        tenant: &str,
        scope: Option<&UserScope>,
        response_id: &str,
    ) -> Result<Previous, Denial> {
        let found = tokio::try_join!(
            self.ledger.turn(tenant, response_id),
            self.ledger.session_of_turn(tenant, response_id),
            self.ledger.latest_turn_beside(tenant, response_id),
        )?;
        if let (Some(turn), Some(session), Some(latest)) = found
            && turn.stored
            && !turn.deleted
            && scope.is_none_or(|scope| scope.has_session(&session))
        {
            return Ok(Previous { turn, session, latest });
        }
        let has_expired = self.ledger.has_expired(tenant, response_id).await?;
        Err(if has_expired { Denial::SessionExpired } else { Denial::ResponseNotFound(response_id.to_owned()) })
    }

    /// A new session with the workspace as `source` left it. The harness's own state stays behind.
    pub(super) async fn fork(&self, source: &Turn, is_handoff: bool) -> Result<(Opening, Grant), Denial> {
        if source.outcome.is_none() {
            return Err(Denial::StillRunning);
        }
        self.hub.await_last_checkpoint(&source.id).await?;
        let mut turns = self.ledger.history(&source.session_id).await?;
        turns.retain(|turn| {
            turn.number <= source.number && (turn.imported || turn.started_at.is_some() || turn.id == source.id)
        });
        let mut root = self.ledger.checkpoint_of(&source.id).await?;
        // A turn that saved nothing is handed off with the files that it started from.
        if is_handoff && self.ledger.changes(&source.id).await?.is_none() {
            root = Some(Root::default());
            for turn in turns.iter().rev() {
                if self.ledger.changes(&turn.id).await?.is_some() {
                    root = self.ledger.checkpoint_of(&turn.id).await?;
                    break;
                }
            }
        }
        let root = root.ok_or(Denial::NoCheckpoint)?;
        let grant = self.blobs.grant(&source.session_id, &root.workspace).await?;
        let opening = Opening {
            origin: Some(Origin {
                is_handoff,
                response_id: source.id.clone(),
                session_id: source.session_id.clone(),
                turn: source.number,
            }),
            checkpoint: Some(Root::new(root.workspace, Vec::new())),
            imported: if is_handoff { Vec::new() } else { self.copy(&source.tenant, &turns).await? },
            recap: recap::for_fork(
                &self.ledger,
                if is_handoff { recap::HANDOFF } else { recap::BRANCH },
                source,
                &turns,
            )
            .await?,
        };
        Ok((opening, grant))
    }

    /// As many of the last turns as may be imported.
    async fn copy(&self, tenant: &str, turns: &[Marker]) -> Result<Vec<Exchange>, Denial> {
        let share = MEMORY.share(tenant, Purpose::Task);
        let mut copies = Vec::new();
        let mut bytes = 0;
        for turn in turns.iter().rev().take(MAX_IMPORTED_TURNS) {
            let Some(record) = self.ledger.record(&turn.id, &share).await? else { continue };
            bytes += size(&record.exchange);
            if bytes > MAX_IMPORTED_BYTES {
                break;
            }
            copies.insert(0, record.exchange);
        }
        Ok(copies)
    }

    pub(super) async fn resume(&self, cut: &Turn, new: &mut NewTurn) -> Result<(), Denial> {
        if cut.outcome.as_ref().and_then(Outcome::cause) != Some(Cause::Interrupted) {
            return Err(Denial::NothingToResume);
        }
        let prompt = self.carry_on(cut, new).await?;
        new.prompt.text = recap::resumption(&prompt.text, &new.prompt.text);
        if self.ledger.changes(&cut.id).await?.is_none() {
            new.prompt.attachments.extend(prompt.attachments);
        }
        Ok(())
    }

    /// A task that was cancelled while it waited for a Pod is in the transcript, but its harness has never heard of it.
    /// Its prompt holds those of any such tasks before it.
    pub(super) async fn deliver_unheard(&self, last: &Turn, new: &mut NewTurn) -> Result<(), Denial> {
        let is_unheard = last.started_at.is_none() && last.outcome == Some(Outcome::Cancelled);
        if !is_unheard || !last.stored || last.deleted {
            return Ok(());
        }
        let unheard = self.ledger.prompt(&last.id).await?;
        // Its text would say that a call was approved, or a secret delivered.
        if unheard.reply.is_some() {
            return Ok(());
        }
        new.prompt.text = recap::after_unheard(&unheard.text, &new.prompt.text);
        let attachments = &mut new.prompt.attachments;
        let mut files = unheard.attachments;
        files.retain(|file| attachments.iter().all(|newer| newer.path != file.path));
        attachments.splice(..0, files);
        Ok(())
    }

    /// Gives `new` what it leaves unsaid of the task whose work it finishes, and returns that one's prompt.
    pub(super) async fn carry_on(&self, unfinished: &Turn, new: &mut NewTurn) -> Result<Prompt, Denial> {
        let prompt = self.ledger.prompt(&unfinished.id).await?;
        (new.session_id, new.resumes) = (unfinished.session_id.clone(), Some(unfinished.number));
        // At OpenAI these two are for one request alone.
        if new.plan.openai_client.is_none() {
            if new.prompt.instructions.is_empty() {
                new.prompt.instructions.clone_from(&prompt.instructions);
            }
            new.prompt.format = new.prompt.format.take().or(prompt.format.clone());
        }
        if new.prompt.check.is_none() {
            (new.prompt.check, new.prompt.check_options) = (prompt.check.clone(), prompt.check_options.clone());
        }
        // A turn of ledger format 4 or 5 knows its user only by their memory.
        if let (Some(engine), Some(EnginePlan { memory: user @ Some(MemoryOwner::User(_)), .. })) =
            (&mut new.plan.engine, &unfinished.plan.engine)
            && matches!(engine.memory, Some(MemoryOwner::Everyone | MemoryOwner::Session))
        {
            engine.memory.clone_from(user);
        }
        new.plan.budget = new.plan.budget.tighter(unfinished.plan.budget);
        new.plan.options.effort = new.plan.options.effort.or(unfinished.plan.options.effort);
        Ok(prompt)
    }
}
