//! The one comment that a trigger keeps up to date on each thread.

use std::collections::HashSet;

use reqwest::StatusCode;

use super::Reconcile;
use super::screening::forge_unavailable;
use crate::controller::reconciler::Error;
use crate::controller::report::{self, Summary};
use crate::crd::{HarnessTaskStatus, TaskQuestion};
use crate::forge::{ForgeError, url_of_project};
use crate::store::{RunDetails, RunState, Thread};
use crate::text::clip;

/// Where a comment's links lead.
pub struct Links {
    console: String,
    trigger: String,
}

impl Reconcile<'_> {
    pub(super) fn links(&self) -> Links {
        let site = self.admission.config.api.public_url.trim_end_matches('/');
        Links { console: format!("{site}/console/#"), trigger: self.stored.name.clone() }
    }

    /// Brings the comments up to date, or says why some are not.
    pub(super) async fn post_comments(&self) -> Result<Option<Summary>, Error> {
        let id = &self.stored.id;
        let mut trouble = None;
        let mut unanswered_projects = HashSet::new();
        for key in self.ledger.unposted_threads(id).await? {
            let thread = self.ledger.thread(id, &key).await?;
            let Some(mut thread) = thread.filter(|thread| !unanswered_projects.contains(&thread.project)) else {
                continue;
            };
            let text = thread.unposted.take().unwrap_or_default();
            match self.put_comment(&thread, &text).await {
                Ok(comment_id) => thread.comment_id = comment_id,
                // The issue is locked or gone, or the token may not comment.
                Err(error) if error.status.is_some_and(is_final) => {
                    let note = format!("Cannot comment on {} number {}: {error}", thread.project, thread.number);
                    report::event(&self.admission.client, self.trigger, "CommentRefused", &note, true).await;
                }
                Err(error) => {
                    trouble = Some(forge_unavailable("write a comment", &error));
                    unanswered_projects.insert(thread.project);
                    continue;
                }
            }
            self.ledger.save_thread(id, &thread).await?;
        }
        Ok(trouble)
    }

    /// The comment's id. There is none if the trigger no longer reaches the repository.
    async fn put_comment(&self, thread: &Thread, text: &str) -> Result<Option<i64>, ForgeError> {
        let Some((forge, access)) = self.trigger.spec.forge().zip(self.forge_access()) else { return Ok(None) };
        let Some(url) = url_of_project(access, &thread.project) else { return Ok(None) };
        let mark = format!("uhp-operator trigger {}/{}", self.stored.tenant, self.stored.name);
        self.forges.repository(self.tenant, forge, access, &url).await?.put_comment(thread, &mark, text).await.map(Some)
    }
}

fn is_final(status: StatusCode) -> bool {
    status.is_client_error()
        && !matches!(status, StatusCode::UNAUTHORIZED | StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS)
}

pub fn while_running(links: &Links, thread: &Thread) -> String {
    with_links(links, thread, "**Working on it.**".into())
}

pub fn after_end(
    links: &Links,
    thread: &Thread,
    state: RunState,
    ending: &RunDetails,
    task: HarnessTaskStatus,
) -> String {
    let text = match (task.input_request, state) {
        (Some(question), _) => ask(&question),
        (None, RunState::Completed) => {
            let heading =
                if ending.check_passed == Some(false) { "**Done, but the check failed.**" } else { "**Done.**" };
            format!("{heading}\n\n{}", task.output.unwrap_or_else(|| ending.message.clone()))
        }
        (None, RunState::Cancelled) => "**Cancelled.**".into(),
        (None, _) => format!("**Failed** ({}).\n\n{}", ending.reason, ending.message),
    };
    with_links(links, thread, text)
}

fn ask(question: &TaskQuestion) -> String {
    const MAX_PROMPT_BYTES: usize = 16 * 1024;
    let how = match &question.options[..] {
        _ if question.kind == "secret" => "It is a secret, so answer in the session and not here.".to_owned(),
        [] => "Answer with a comment.".to_owned(),
        options => format!("Answer with a comment whose first line is one of: `{}`", options.join("`, `")),
    };
    format!("**A question.** {how}\n\n{}", clip(&question.prompt, MAX_PROMPT_BYTES))
}

/// The links come first, since the agent's text may leave a code block open.
fn with_links(Links { console, trigger }: &Links, thread: &Thread, text: String) -> String {
    let pull_request = thread.pull_request.as_ref().map(|(_, link)| format!("[Pull request]({link}) · "));
    let details = match &thread.session_id {
        Some(id) => format!("[Session]({console}/sessions/{id})"),
        None => format!("[Progress]({console}/triggers/{trigger})"),
    };
    format!("{}{details}\n\n{}", pull_request.unwrap_or_default(), text.replace('\0', ""))
}
