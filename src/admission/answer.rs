//! Turns a user's answer into the prompt and the grant of the turn that carries on.

use serde_json::{Map, Value, json};

use super::Admission;
use super::Denial;
use crate::link::{Budget, Outcome, Reply};
use crate::provider::{Form, ToolCall};
use crate::store::{NewTurn, Turn};
use crate::uhp::{Answer, Question, QuestionKind, id};

impl Admission {
    /// The question that `turn` ended on, if it did.
    pub async fn question(&self, turn: &Turn) -> crate::store::Result<Option<Question>> {
        #[derive(serde::Deserialize)]
        struct Ended {
            output: Vec<Box<serde_json::value::RawValue>>,
        }
        if turn.outcome != Some(Outcome::Incomplete(Budget::InputRequired)) {
            return Ok(None);
        }
        let response = self.ledger.response_outline::<Ended>(turn).await?;
        Ok(response.and_then(|response| serde_json::from_str(response.output.last()?.get()).ok()))
    }

    /// The harness is told the question too, since its own record of it may be gone.
    pub(super) async fn answer(&self, asked: &Turn, answer: Answer, new: &mut NewTurn) -> Result<(), Denial> {
        let is_for_it = answer.request_id.as_ref().is_none_or(|id| *id == id::input_request(&asked.id));
        let question = self.question(asked).await?.filter(|_| is_for_it).ok_or(Denial::NothingAsked)?;
        let text = answer.text;
        let answers = question.answers();
        if (text.trim().is_empty() && question.function.is_none())
            || !(answers.is_empty() || answers.contains(&text.as_str()))
        {
            let wanted = if answers.is_empty() { "some text".to_owned() } else { format!("one of {}", json!(answers)) };
            return Err(Denial::WrongAnswer(wanted));
        }
        if answer.request_id.is_none() && answer.is_secret != (question.kind == QuestionKind::Secret) {
            return Err(Denial::WrongAnswer("in answerSecretRef for a secret, and in answer otherwise".into()));
        }

        let is_builtin = new.plan.engine.is_some();
        let approved = question.call.as_ref().filter(|_| text == "approve");
        if (answer.arguments.is_some() || answer.always) && approved.is_none() {
            return Err(Denial::WrongAnswer("an approval, if it has arguments or always".into()));
        }
        if answer.always && !is_builtin {
            return Err(Denial::WrongAnswer("for this call alone, as only base builtin keeps an approval".into()));
        }
        let mut item = json!({"type": "input_response", "input_request_id": id::input_request(&asked.id)});
        item["answer"] = json!((question.kind != QuestionKind::Secret).then_some(&text));
        if let Some(arguments) = answer.arguments.as_ref() {
            item["uhpop_arguments"] = json!(arguments);
        }
        new.input_items.push(item);

        if let Some(call) = &question.function {
            let output = Question::output_of(call, &text);
            new.prompt.text = format!("{output}\n\n{}", new.prompt.text).trim_end().to_owned();
            return Ok(());
        }
        if let (Some(call), Ok(decision), true) = (&question.call, serde_json::from_value(json!(text)), is_builtin) {
            let comment = Some(std::mem::take(&mut new.prompt.text)).filter(|comment| !comment.trim().is_empty());
            let arguments = answer.arguments.map(Value::Object);
            new.prompt.reply =
                Some(Reply::Decided { call: call.clone(), decision, arguments, always: answer.always, comment });
            return Ok(());
        }
        let reply = match (&question.call, question.kind, text.as_str()) {
            (Some(call), _, "approve") => {
                new.prompt.reply = Some(Reply::Approved(amended(call, answer.arguments)?));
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
        new.prompt.text =
            format!("You asked: {}\n{reply}\n\n{}", json!(question.prompt), new.prompt.text).trim_end().to_owned();
        Ok(())
    }
}

fn amended(call: &ToolCall, changes: Option<Map<String, Value>>) -> Result<ToolCall, Denial> {
    let Some(changes) = changes else { return Ok(call.clone()) };
    if call.form != Form::Function {
        return Err(Denial::WrongAnswer("without arguments, as this call's are not JSON".into()));
    }
    let mut arguments: Map<_, _> = serde_json::from_str(&call.arguments).unwrap_or_default();
    crate::provider::amend_arguments(&mut arguments, changes);
    Ok(ToolCall { arguments: Value::Object(arguments).to_string(), ..call.clone() })
}
