//! A task's status, as a function of what was observed.

use crate::controller::report::{Progress, Summary, reason_of, time};
use crate::crd::{
    CommandStatus, GitStatus, HarnessTask, HarnessTaskStatus, Phase, TaskActivity, TaskArtifact, TaskQuestion,
    TaskRefusal, TaskUsage,
};
use crate::link::{self, Activity, Budget, Outcome, Publication, Refusal};
use crate::provider::{Cost, Tokens};
use crate::store::{self, Changes, Turn};
use crate::text::clip;
use crate::turn::Holdup;
use crate::uhp::{Citation, Question, id};

const MAX_QUESTION_BYTES: usize = 64 * 1024;

pub enum Observed {
    NotAdmitted(Summary),
    Admitted {
        turn: Box<Turn>,
        holdup: Option<Holdup>,
        answer: Option<String>,
        artifacts: Option<(Vec<TaskArtifact>, i64)>,
        question: Option<Box<Question>>,
        printed: Box<Printed>,
        /// What its owner has last reported, while it runs.
        progress: Option<Box<link::Progress>>,
    },
}

/// What the turn's programs printed, as its response has it.
#[derive(Default)]
pub struct Printed {
    pub stderr: Option<String>,
    pub setup: Option<CommandStatus>,
    pub check: Option<CommandStatus>,
}

pub fn of(task: &HarnessTask, observed: Observed) -> (Summary, HarnessTaskStatus) {
    let old = task.status.clone().unwrap_or_default();
    let (summary, mut status) = match observed {
        Observed::NotAdmitted(summary) => {
            let phase = match summary.progress {
                Progress::Bad => Phase::Failed,
                Progress::Withdrawn => Phase::Cancelled,
                _ => Phase::Pending,
            };
            let status = HarnessTaskStatus {
                phase: Some(phase),
                harness: task.spec.harness.clone(),
                completion_time: phase.is_terminal().then(|| time(store::now())),
                ..old.clone()
            };
            (summary, status)
        }
        Observed::Admitted { turn, holdup, answer, artifacts, question, printed, progress } => {
            let Printed { stderr, setup, check } = *printed;
            let input_request = question.map(|question| TaskQuestion {
                id: id::input_request(&turn.id),
                kind: serde_json::json!(question.kind).as_str().unwrap_or_default().to_owned(),
                prompt: clip(&question.prompt, MAX_QUESTION_BYTES),
                options: question.answers().into_iter().take(64).map(|option| clip(option, 256)).collect(),
            });
            let (artifacts, artifact_count) = artifacts.unzip();
            let (phase, summary) = summarise(&turn, holdup);
            let activity = progress.as_ref().map(|progress| activity(&turn, progress.activity.clone()));
            let has_ended = turn.outcome.is_some();
            let findings = turn.findings.unwrap_or_default();
            let (steps, tokens, cost) = match progress {
                Some(progress) => (Some(progress.steps), progress.tokens, progress.cost),
                None => (has_ended.then_some(findings.steps), turn.tokens, findings.cost),
            };
            let refusals =
                findings.refusals.into_iter().map(|Refusal { target, reason }| TaskRefusal { target, reason });
            let status = HarnessTaskStatus {
                git: findings.git.map(|Publication { branch, commit, pull_request_url }| GitStatus {
                    branch,
                    commit,
                    pull_request_url,
                }),
                git_note: findings.git_note,
                stderr,
                setup,
                check,
                repairs: findings.repairs,
                not_enforced: findings.not_enforced,
                refusals: Some(refusals.collect::<Vec<_>>()).filter(|refusals| !refusals.is_empty()),
                phase: Some(phase),
                harness: Some(turn.plan.harness),
                response_id: Some(turn.id),
                session_id: Some(turn.session_id),
                pod_name: Some(turn.pod_name).filter(|name| !name.is_empty()),
                model: Some(turn.plan.options.model),
                output: answer,
                input_request,
                artifacts,
                artifact_count,
                activity,
                steps: steps.map(i64::from),
                usage: tokens.map(|tokens| usage(tokens, cost)),
                start_time: turn.started_at.map(time),
                completion_time: turn.finished_at.map(time),
                ..HarnessTaskStatus::default()
            };
            (summary, status)
        }
    };
    status.observed_generation = task.metadata.generation;
    status.conditions = summary.conditions("Succeeded", "Unknown", task.metadata.generation, &old.conditions);
    (summary, status)
}

/// Those of its condition `Succeeded`.
pub fn reason_and_message(task: &HarnessTask) -> (String, String) {
    reason_of(task.status.as_ref().map_or(&[], |status| &status.conditions), "Succeeded")
}

pub fn summarise(turn: &Turn, holdup: Option<Holdup>) -> (Phase, Summary) {
    let pod = &turn.pod_name;
    let options = &turn.plan.options;
    match (&turn.outcome, turn.started_at, holdup) {
        (None, None, Some(Holdup::Queued { message })) => {
            (Phase::Pending, Summary::new(Progress::Working, "Queued", message))
        }
        (None, None, Some(Holdup::Blocked { reason, message })) => {
            (Phase::Pending, Summary::new(Progress::Blocked, reason, message))
        }
        (None, None, None) => {
            (Phase::Pending, Summary::new(Progress::Working, "Starting", "Waiting for the session's Pod."))
        }
        (None, Some(_), _) => {
            (Phase::Running, Summary::new(Progress::Working, "Running", format!("Running in Pod '{pod}'.")))
        }
        (Some(Outcome::Completed), ..) => {
            let note = turn.findings.as_ref().and_then(|findings| findings.git_note.as_deref()).unwrap_or_default();
            (
                Phase::Completed,
                Summary::new(Progress::Good, "Completed", format!("The task completed. {note}").trim_end()),
            )
        }
        (Some(Outcome::Cancelled), ..) => {
            (Phase::Cancelled, Summary::new(Progress::Withdrawn, "Cancelled", "The task was cancelled."))
        }
        (Some(Outcome::Failed(failure)), ..) => {
            (Phase::Failed, Summary::new(Progress::Bad, failure.cause.condition_reason(), &failure.message))
        }
        (Some(Outcome::Incomplete(budget)), ..) => {
            let spent = match budget {
                Budget::MaxSteps => format!("{} rounds of tool calls", options.max_step.unwrap_or_default()),
                Budget::InputRequired => {
                    let message = "The task ended on a question. A task that continues it can give the answer.";
                    return (Phase::Incomplete, Summary::new(Progress::Withdrawn, budget.condition_reason(), message));
                }
                Budget::BudgetExhausted => {
                    let which = turn.findings.as_ref().and_then(|findings| findings.spent_budget.as_deref());
                    return (
                        Phase::Incomplete,
                        Summary::new(Progress::Bad, "BudgetExhausted", which.unwrap_or_default()),
                    );
                }
                Budget::MaxOutputTokens => match options.max_output_tokens {
                    Some(limit) => format!("{limit} output tokens"),
                    None => "model's output limit".to_owned(),
                },
                Budget::Timeout => format!("{} seconds", options.timeout_seconds),
                Budget::OutputLimit => format!("{} bytes of output", options.max_output_bytes),
            };
            (
                Phase::Incomplete,
                Summary::new(
                    Progress::Bad,
                    budget.condition_reason(),
                    format!("The task needed more than its {spent}."),
                ),
            )
        }
    }
}

/// Those that are named, and the number of all.
pub fn artifacts(public_url: &str, session_id: &str, changes: Changes) -> (Vec<TaskArtifact>, i64) {
    const MAX_PATH_BYTES: usize = 1024;
    let named = changes.named.iter().map(|file| TaskArtifact {
        path: clip(&file.filename, MAX_PATH_BYTES),
        bytes: signed(file.bytes),
        url: Citation::new(public_url, session_id, &file.id, "").download_url,
    });
    (named.collect(), signed(changes.count))
}

/// The resource of an API task holds nothing that was said.
fn activity(turn: &Turn, Activity { kind, name, detail, start_ms }: Activity) -> TaskActivity {
    TaskActivity {
        kind,
        name: Some(name).filter(|name| !name.is_empty()),
        detail: Some(detail).filter(|detail| turn.applied && !detail.is_empty()),
        since: time(turn.created_at + start_ms),
    }
}

fn signed(count: u64) -> i64 {
    i64::try_from(count).unwrap_or(i64::MAX)
}

fn usage(tokens: Tokens, cost: Option<Cost>) -> TaskUsage {
    TaskUsage {
        cost_usd: cost.map(Cost::usd),
        input_tokens: signed(tokens.input),
        output_tokens: signed(tokens.output),
        total_tokens: signed(tokens.total()),
        cache_read_tokens: signed(tokens.cache_read),
        cache_write_tokens: signed(tokens.cache_write),
    }
}
