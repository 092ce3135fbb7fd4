//! Turns a user's answer into the prompt and the grant of the turn that carries on.

use serde_json::json;

use super::Denial;
use crate::controller::Controller;
use crate::link::{Budget, Outcome, Reply};
use crate::store::{NewTurn, Turn};
use crate::uhp::{Answer, Question, QuestionKind, id};

impl Controller {
    /// The question that `turn` ended on, if it did.
    pub async fn question(&self, turn: &Turn) -> crate::store::Result<Option<Question>> {
        #[derive(serde::Deserialize)]
        struct Ended {
            output: Vec<Box<serde_json::value::RawValue>>,
        }
        if turn.outcome != Some(Outcome::Incomplete(Budget::InputRequired)) {
            return Ok(None);
        }
        let response = self.ledger.response(&turn.id).await?.and_then(|json| serde_json::from_str::<Ended>(&json).ok());
        Ok(response.and_then(|response| serde_json::from_str(response.output.last()?.get()).ok()))
    }

    /// The harness is told the question too, since its own record of it may be gone.
    pub(super) async fn answer(&self, asked: &Turn, answer: Answer, new: &mut NewTurn) -> Result<(), Denial> {
        let is_for_it = answer.request_id.as_ref().is_none_or(|id| *id == id::input_request(&asked.id));
        let question = self.question(asked).await?.filter(|_| is_for_it).ok_or(Denial::NothingAsked)?;
        let (text, answers) = (answer.text, question.answers());
        if text.trim().is_empty() || !(answers.is_empty() || answers.contains(&text.as_str())) {
            let wanted = if answers.is_empty() { "some text".to_owned() } else { format!("one of {}", json!(answers)) };
            return Err(Denial::WrongAnswer(wanted));
        }
        if answer.request_id.is_none() && answer.is_secret != (question.kind == QuestionKind::Secret) {
            return Err(Denial::WrongAnswer("in answerSecretRef for a secret, and in answer otherwise".into()));
        }

        let reply = match (&question.call, question.kind, text.as_str()) {
            (Some(call), _, "approve") => {
                new.prompt.reply = Some(Reply::Approved(call.clone()));
                "The user approved this one call. Carry on from its result.".to_owned()
            }
            (Some(_), _, "skip") => "The user skipped the call, so it has not run. Carry on without it.".to_owned(),
            (Some(_), ..) => "The user rejected the call, so it has not run. Do not seek another way: say where the work stands, and stop.".to_owned(),
            (None, QuestionKind::Secret, _) => {
                let file = format!("/tmp/secrets/{}", id::input_request(&asked.id));
                new.prompt.reply = Some(Reply::Secret { file: file.clone(), value: String::new() });
                new.secret = Some(self.keyring.seal(&new.tenant, &new.head.id, &text));
                format!("The user's answer is in the file {file}. Pass it to commands as \"$(cat {file})\", and never print or copy it. If the file is gone in a later turn, ask again.")
            }
            (None, ..) => {
                let label = question.options.iter().find(|option| option.id == text).map(|option| format!(" ({})", option.label));
                format!("The user answered: {text}{}", label.unwrap_or_default())
            }
        };
        let shown = (question.kind != QuestionKind::Secret).then_some(&text);
        new.input_items
            .push(json!({"type": "input_response", "input_request_id": id::input_request(&asked.id), "answer": shown}));
        new.prompt.text =
            format!("You asked: {}\n{reply}\n\n{}", json!(question.prompt), new.prompt.text).trim_end().to_owned();
        Ok(())
    }
}
