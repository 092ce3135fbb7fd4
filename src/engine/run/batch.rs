//! The calls of one response: all are screened first, and none runs while any waits for review.

use super::agent::Agent;
use super::progress::Item;
use super::turns::Halt;
use crate::engine::review::{review, standing_rule};
use crate::engine::tools::{Effect, PLANNING_TOOLS};
use crate::engine::{Amendment, Call, CallResult, Decision, EventKind, Moment, Point};

impl Agent {
    pub async fn screen(&self, calls: &[Call]) -> Result<Vec<Item>, Halt> {
        let batch = self.consult(Moment { calls: calls.to_vec(), ..self.moment(Point::BatchStart) }).await?;
        let mut items: Vec<_> = calls.iter().cloned().map(Item::new).collect();
        for item in &mut items {
            let amendment = match (self.objection(&item.call), &batch) {
                (Some(objection), _) => Err(objection),
                (None, Err(failure)) => Err(failure.clone()),
                (None, Ok(_)) => self.before(&item.call).await?,
            };
            match amendment {
                Err(why) => item.settle(Err(why)),
                Ok(Amendment { result: Some(result), .. }) => item.settle(Ok(result)),
                Ok(Amendment { arguments, suspend, .. }) => {
                    item.call.arguments = arguments.unwrap_or(item.call.arguments.take());
                    let for_batch = batch.as_ref().ok().and_then(|batch| batch.suspend.clone());
                    item.reason = suspend.or(for_batch).or_else(|| self.review(&item.call));
                }
            }
        }
        Ok(items)
    }

    pub async fn execute(&self, items: &mut Vec<Item>) -> Result<Vec<CallResult>, Halt> {
        if items.iter().any(Item::is_undecided) {
            return Err(Halt::Suspended);
        }
        let flagged: Vec<_> = items.iter().filter(|item| item.reason.is_some()).collect();
        if let [Item { decision: Some(Decision::Reject(comment)), call, .. }] = flagged[..] {
            let stock = || format!("The call of {} was rejected, so the work has stopped.", call.name);
            return Err(Halt::Stopped(comment.clone().unwrap_or_else(stock)));
        }
        for item in items.iter_mut() {
            self.apply_decision(item).await?;
        }
        for item in items.iter_mut().filter(|item| !item.is_reported) {
            self.carry_out(item).await?;
        }
        let calls = items.iter().map(|item| item.call.clone()).collect();
        self.notify(Moment { calls, ..self.moment(Point::BatchEnd) }).await?;
        Ok(items.drain(..).filter_map(|item| item.result).collect())
    }

    fn objection(&self, call: &Call) -> Option<String> {
        match self.tool(&call.name) {
            None => Some(format!("the tool {} is not available", call.name)),
            Some(_) if !call.arguments.is_object() => {
                Some("the arguments are not a JSON object; they may have been cut off".into())
            }
            Some(_) => None,
        }
    }

    async fn before(&self, call: &Call) -> Result<Result<Amendment, String>, Halt> {
        self.consult(Moment { call: Some(call.clone()), ..self.moment(Point::ToolCallStart) }).await
    }

    fn effect(&self, call: &Call) -> Effect {
        self.tool(&call.name).map_or_else(|| Effect::of(&call.name, true), |tool| tool.effect(&call.arguments))
    }

    fn review(&self, call: &Call) -> Option<String> {
        let run = self.run();
        let config = self.run().engine.config();
        if !config.hitl_enabled || !run.config.lists.permit("hitl") {
            return None;
        }
        let granted = run.rules.lock().clone();
        let effect = self.effect(call);
        let mut own = self.rules.iter().map(Vec::as_slice).chain([&[][..]]);
        own.find_map(|own| review(&config, &granted, own, call, &effect))
    }

    async fn apply_decision(&self, item: &mut Item) -> Result<(), Halt> {
        item.reason = None;
        match item.decision.take() {
            None => {}
            Some(Decision::Skip(comment) | Decision::Reject(comment)) => {
                let comment = comment.unwrap_or_else(|| "Carry on without it.".to_owned());
                item.settle(Ok(format!("The user did not let this call run. {comment}")));
            }
            Some(Decision::Approve { arguments, always, comment }) => {
                if let (Some(serde_json::Value::Object(changes)), Some(own)) =
                    (arguments, item.call.arguments.as_object_mut())
                {
                    crate::provider::amend_arguments(own, changes);
                    item.remark = format!("\n[The user changed the arguments to {}]", item.call.arguments);
                    // Interceptors have not seen these arguments. They may refuse them, but not change them.
                    match self.before(&item.call).await? {
                        Err(why) => item.settle(Err(why)),
                        Ok(Amendment { result: Some(result), .. }) => item.settle(Ok(result)),
                        Ok(_) => {}
                    }
                }
                item.remark.extend(comment.map(|comment| format!("\n[The user's comment: {comment}]")));
                if always {
                    let rule = standing_rule(&self.run().config, &item.call, &self.effect(&item.call));
                    self.run().rules.lock().push(rule.clone());
                    self.run().engine.change(|config| config.options.permission_rules.push(rule));
                }
            }
        }
        Ok(())
    }

    async fn carry_out(&self, item: &mut Item) -> Result<(), Halt> {
        let Call { name, arguments, .. } = item.call.clone();
        self.emit(EventKind::ToolCall { id: item.id.clone(), name: name.clone(), arguments: item.call.object() }).await;
        if item.result.is_none() {
            let result = match (self.is_withdrawn(&item.call).await, self.tool(&name)) {
                (true, _) | (_, None) => Err(format!("the tool {name} has been withdrawn")),
                (_, Some(tool)) => match tool.start(&self.context, arguments) {
                    Some(work) => work.await.map_err(|error| format!("{error:#}")),
                    None => self.delegate(item).await?,
                },
            };
            item.children.clear();
            item.settle(result);
        }
        let Some(result) = &mut item.result else { return Ok(()) };
        let call = Some(item.call.clone());
        let error = result.is_error.then(|| result.output.clone());
        let amendment = self
            .notify(Moment { call, error, result: Some(result.output.clone()), ..self.moment(Point::ToolCallEnd) })
            .await?;
        result.output = amendment.result.unwrap_or(std::mem::take(&mut result.output)) + &item.remark;
        item.is_reported = true;
        self.emit(EventKind::ToolResult {
            id: item.id.clone(),
            output: result.output.clone(),
            is_error: result.is_error,
        })
        .await;
        if PLANNING_TOOLS.contains(&name.as_str()) && !result.is_error {
            let plan = item.call.arguments["todos"].as_str().unwrap_or(&result.output).to_owned();
            self.notify(Moment { text: Some(plan), ..self.moment(Point::Plan) }).await?;
        }
        Ok(())
    }

    async fn is_withdrawn(&self, call: &Call) -> bool {
        let Some(source) = &self.run().config.grant_source else { return false };
        source.current().await.is_some_and(|lists| !lists.permit(&call.name) || !lists.permit(&self.effect(call).tool))
    }
}
