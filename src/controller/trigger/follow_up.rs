//! The task with which a comment or a review continues its thread's session.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Reconcile;
use crate::controller::reconciler::Error;
use crate::crd::HarnessTaskSpec;
use crate::store::{Firing, Thread};
use crate::template::escape;
use crate::trigger::Work;
use crate::uhp::{Question, QuestionKind};

/// What someone wrote. It takes the place of its firing's event.
#[derive(Default, Deserialize, Serialize)]
pub struct FollowUp {
    pub author: String,
    pub text: String,
}

impl Reconcile<'_> {
    pub(super) async fn follow_up(
        &self,
        firing: &Firing,
        thread: &Thread,
        event: &Value,
    ) -> Result<Result<Work, String>, Error> {
        let FollowUp { author, text } = FollowUp::deserialize(event).unwrap_or_default();
        let said = format!("{author} wrote:\n\n{text}");
        let mut task = match self.work(&thread.event) {
            Ok(Work::Task(task)) => task,
            Ok(Work::Batch(_)) => return Ok(Err("A comment cannot continue a batch".into())),
            Err(why) => return Ok(Err(why)),
        };
        let latest = if let Some(id) = &thread.session_id
            && self.ledger.session(&self.tenant.namespace, id).await?.is_some()
        {
            self.ledger.latest_turn(&self.tenant.namespace, id).await?
        } else {
            None
        };
        let Some(latest) = latest.filter(|turn| !turn.deleted) else {
            // The session never began or is gone, so a new one gets the first request again.
            let said = if task.needs.is_some() { escape(&said) } else { said };
            task.input = Some(format!("{}\n\n{said}", task.input.unwrap_or_default()));
            return Ok(Ok(Work::Task(task)));
        };
        // What was written before a question was asked does not answer it, and above all approves nothing.
        let was_asked = latest.finished_at < Some(firing.created_at);
        let question = self.admission.question(&latest).await?.filter(|_| was_asked);
        let answer = question.and_then(|question| answer_in(&text, &question));
        // The session has its harness, files and repository, whatever the template says by now.
        if let Some(git) = &mut task.git {
            git.start = None;
            // Or a comment after the merge would propose the same changes again.
            if thread.pull_request.is_some() && git.pull_request.take().is_some() {
                git.push = Some(true);
            }
        }
        Ok(Ok(Work::Task(HarnessTaskSpec {
            continues: Some(latest.id),
            input: (answer.as_ref() != Some(&text)).then_some(said),
            answer,
            harness: None,
            files: None,
            uploads: None,
            needs: None,
            only_if: None,
            mode: None,
            handoff_from: None,
            ..task
        })))
    }
}

/// The answer that a comment gives to a question. Where there are options, its first line must be one of them.
fn answer_in(text: &str, question: &Question) -> Option<String> {
    const MAX_ANSWER_BYTES: usize = 65_536;
    let options = question.answers();
    if options.is_empty() {
        // A comment is no place for a secret.
        return (question.kind != QuestionKind::Secret && text.len() <= MAX_ANSWER_BYTES).then(|| text.to_owned());
    }
    let plain =
        |text: &str| text.trim_matches(|letter: char| letter.is_whitespace() || "`*.!".contains(letter)).to_lowercase();
    let first_line = plain(text.lines().next()?);
    let by_label =
        question.options.iter().find(|option| plain(&option.label) == first_line).map(|option| option.id.as_str());
    options.into_iter().find(|id| plain(id) == first_line).or(by_label).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::uhp::Choice;

    #[test]
    fn a_comment_answers_only_with_one_of_the_options_and_never_with_a_secret() {
        let question = |kind, options| Question { kind, prompt: String::new(), options, call: None, function: None };
        let choice = question(QuestionKind::Choice, vec![Choice { id: "pg".into(), label: "PostgreSQL".into() }]);
        for (text, answer) in [("`PG`", Some("pg")), ("postgresql.\r\nIt scales.", Some("pg")), ("not pg", None)] {
            assert_eq!(answer_in(text, &choice).as_deref(), answer, "{text}");
        }
        assert_eq!(answer_in("a\nb", &question(QuestionKind::FreeText, Vec::new())).as_deref(), Some("a\nb"));
        assert_eq!(answer_in("a", &question(QuestionKind::Secret, Vec::new())), None);
    }
}
