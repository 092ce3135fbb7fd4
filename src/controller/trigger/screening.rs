//! Decides what each stored webhook is: the start of new work, a follow-up on a thread, or nothing.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::Reconcile;
use super::follow_up::FollowUp;
use crate::admission::Awaited;
use crate::controller::reconciler::Error;
use crate::controller::report::Summary;
use crate::crd::Forge;
use crate::forge::{Activity, ForgeError, Remark, Repository, url_of_project};
use crate::store::{self, Firing, FiringChange, RunDetails, RunState, Thread};
use crate::trigger::Filter;

/// How long a comment on an unknown pull request is kept, in case a task that is just ending has opened that.
const DEFERRAL_MS: i64 = 60_000;
/// How long a webhook waits for its forge to answer.
const FORGE_TIMEOUT_MS: i64 = 24 * 3_600_000;
/// How long before its webhook a review may have been submitted, by the forge's clock.
const REVIEW_LEAD_MS: i64 = 600_000;
const MAX_SEEN_REVIEWS: usize = 200;
const FORGE_UNAVAILABLE: &str = "ForgeUnavailable";

#[derive(Default)]
pub struct Screened {
    pub has_deferred: bool,
    /// Why a forge could not be asked.
    pub trouble: Option<Summary>,
}

enum Verdict {
    Accept { thread: Option<Thread>, follow_up: Option<FollowUp> },
    Ignore(RunDetails),
    Defer,
    Unanswered(ForgeError),
}

impl Reconcile<'_> {
    pub(super) async fn screen(&self) -> Result<Screened, Error> {
        let id = &self.stored.id;
        let mut screened = Screened::default();
        let mut received = self.ledger.open_firings(id).await?;
        let is_working = received.iter().any(|firing| firing.state.is_active());
        received.retain(|firing| firing.state == RunState::Received);
        let source = self.trigger.spec.webhook.as_ref().and_then(|webhook| webhook.filter.as_deref());
        let filter = source.filter(|_| !received.is_empty()).map(Filter::compile);
        // Later events of these wait too, so that each repository's stay in order.
        let mut unanswered_projects = HashSet::new();
        for mut firing in received {
            let event = self.ledger.event_of(id, &firing).await?;
            let forge = self.trigger.spec.forge();
            let activity = forge.map(|forge| (forge, Activity::of(forge, &firing.event_type, &event)));
            if activity
                .iter()
                .flat_map(|(_, activity)| activity)
                .any(|activity| unanswered_projects.contains(&activity.project))
            {
                continue;
            }
            let admits = |filter: &Result<Filter, String>| filter.as_ref()?.admits(&event, &firing.event_type);
            let filtered = tokio::task::block_in_place(|| filter.as_ref().map_or(Ok(()), admits));
            let filtered = filtered.map_err(|why| RunDetails::new("Filtered", why));
            let verdict = match activity {
                None => filtered.map_or_else(Verdict::Ignore, |()| Verdict::Accept { thread: None, follow_up: None }),
                Some((_, None)) => ignore("NoSender", "The event names no repository or no sender."),
                Some((forge, Some(activity))) => {
                    let may_defer = is_working && store::now() < firing.created_at + DEFERRAL_MS;
                    let verdict = self.judge(forge, &firing, (&activity, event), filtered, may_defer).await?;
                    unanswered_projects.extend(matches!(verdict, Verdict::Unanswered(_)).then_some(activity.project));
                    verdict
                }
            };
            match verdict {
                Verdict::Accept { thread, follow_up } => {
                    firing.state = RunState::Waiting;
                    firing.thread = thread.as_ref().map(|thread| thread.key.clone());
                    firing.is_follow_up = follow_up.is_some();
                    let event = follow_up.map(|follow_up| json!(follow_up));
                    self.ledger
                        .save_firing(id, &firing, FiringChange { thread: thread.as_ref(), event: event.as_ref() })
                        .await?;
                }
                Verdict::Ignore(ending) => self.end(firing, RunState::Ignored, ending).await?,
                Verdict::Defer => screened.has_deferred = true,
                Verdict::Unanswered(error) if store::now() > firing.created_at + FORGE_TIMEOUT_MS => {
                    self.end(firing, RunState::Failed, RunDetails::new(FORGE_UNAVAILABLE, error.to_string())).await?;
                }
                Verdict::Unanswered(error) => {
                    screened.trouble = Some(forge_unavailable("check a webhook's sender", &error))
                }
            }
        }
        Ok(screened)
    }

    async fn judge(
        &self,
        forge: Forge,
        firing: &Firing,
        (activity, event): (&Activity, Value),
        filtered: Result<(), RunDetails>,
        may_defer: bool,
    ) -> Result<Verdict, Error> {
        let known = match &activity.issue {
            Some(issue) => self.ledger.thread(&self.stored.id, &issue.key).await?,
            None => None,
        };
        let remark = activity.remark.as_ref().filter(|_| known.is_some() && self.trigger.spec.batch.is_none());
        if let (None, Err(ending)) = (remark, filtered) {
            let is_on_pull_request = activity.issue.as_ref().is_some_and(|issue| issue.is_pull_request);
            let is_deferred = may_defer && is_on_pull_request && activity.remark.is_some();
            return Ok(if is_deferred { Verdict::Defer } else { Verdict::Ignore(ending) });
        }
        // New work on the pull request of another thread is a thread of its own.
        let known = known.filter(|known| remark.is_some() || activity.issue.iter().any(|issue| issue.key == known.key));
        if remark.is_some() && activity.issue.iter().any(|issue| issue.is_closed) {
            return Ok(ignore("Closed", "The issue or pull request has been closed."));
        }
        if known.is_some() && activity.is_unnamed_label_change {
            return Ok(ignore("AlreadyStarted", "Work on this has been started. A comment continues it."));
        }
        let thread = known.or_else(|| {
            activity.issue.as_ref().map(|issue| Thread {
                key: issue.key.clone(),
                project: activity.project.clone(),
                number: issue.number,
                is_pull_request: issue.is_pull_request,
                event,
                ..Thread::default()
            })
        });
        Ok(self.ask_forge(forge, firing, activity, thread, remark).await.unwrap_or_else(Verdict::Unanswered))
    }

    /// Checks the sender, and for a follow-up gathers all that they wrote.
    async fn ask_forge(
        &self,
        forge: Forge,
        firing: &Firing,
        activity: &Activity,
        mut thread: Option<Thread>,
        remark: Option<&Remark>,
    ) -> Result<Verdict, ForgeError> {
        let Activity { project, sender, .. } = activity;
        let access = self.forge_access().and_then(|access| Some((access, url_of_project(access, project)?)));
        let Some((access, url)) = access else {
            return Ok(ignore("UnknownRepository", &format!("'{project}' is not among the harness's repositories.")));
        };
        let repository = self.forges.repository(self.tenant, forge, access, &url).await?;
        if repository.is_own_account(sender).await? {
            return Ok(ignore("OwnEvent", &format!("'{}' is the account that the harness works as.", sender.login)));
        }
        let refusal = match self.trigger.spec.webhook.as_ref().and_then(|webhook| webhook.allowed_users.as_ref()) {
            Some(allowed) if allowed.iter().any(|name| name == "*" || name.eq_ignore_ascii_case(&sender.login)) => None,
            Some(_) => Some("is not among allowedUsers"),
            None => (!repository.may_write(sender).await?).then_some("has no write access to the repository"),
        };
        if let Some(refusal) = refusal {
            return Ok(ignore("NotAllowed", &format!("'{}' {refusal}.", sender.login)));
        }
        let Some((remark, known)) = remark.zip(thread.as_mut()) else {
            return Ok(Verdict::Accept { thread, follow_up: None });
        };
        let text = whole_text(&repository, firing, activity, remark, known).await?;
        if text.is_empty() {
            return Ok(ignore("NothingSaid", "The comment or review has no new text."));
        }
        Ok(Verdict::Accept { thread, follow_up: Some(FollowUp { author: sender.login.clone(), text }) })
    }
}

/// A comment, or a review with those of its comments on lines that the thread has not had.
async fn whole_text(
    repository: &Repository<'_>,
    firing: &Firing,
    activity: &Activity,
    remark: &Remark,
    thread: &mut Thread,
) -> Result<String, ForgeError> {
    let (id, text) = match remark {
        Remark::Comment(text) => return Ok(text.clone()),
        Remark::Review { id, text } => (id, text),
    };
    let number = activity.issue.as_ref().map_or(0, |issue| issue.number);
    let reviews = match id {
        Some(id) => vec![*id],
        None => repository.reviews_by(&activity.sender, number, firing.created_at - REVIEW_LEAD_MS).await?,
    };
    let mut parts = vec![text.clone()];
    for id in reviews {
        if !thread.seen_reviews.contains(&id) {
            parts.extend(repository.review_comments(number, id).await?);
            thread.seen_reviews.insert(0, id);
        }
    }
    thread.seen_reviews.truncate(MAX_SEEN_REVIEWS);
    Ok(parts.join("\n\n").trim().to_owned())
}

fn ignore(reason: &str, message: &str) -> Verdict {
    Verdict::Ignore(RunDetails::new(reason, message))
}

/// `what` completes "Cannot …". The forge's own words are left out, since each change of a status starts a reconcile.
pub fn forge_unavailable(what: &str, error: &ForgeError) -> Summary {
    Summary::waiting(Awaited::Forge, FORGE_UNAVAILABLE, format!("Cannot {what}: {}", error.message))
}
