//! Fills in what a task's input quotes of the tasks that it needs.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::pipeline::Step;
use crate::cluster::Tenant;
use crate::controller::report::{Progress, Summary};
use crate::crd::HarnessTaskSpec;
use crate::memory_budget::{MEMORY, Purpose};
use crate::store::{self, Ledger};
use crate::template::{self, Filler, Form, MAX_FILLED_BYTES, TASKS};
use crate::uhp::Format;

/// Finds a mistake before the task has waited for anything.
pub fn check(spec: &HarnessTaskSpec) -> Result<(), Summary> {
    let only_input = HarnessTaskSpec {
        input: spec.needs.as_ref().and(spec.input.clone()),
        needs: spec.needs.clone(),
        ..HarnessTaskSpec::default()
    };
    template::check(&only_input, template::Sources { item: false, event: false }).map_err(invalid)
}

/// The input as the agent gets it, or else why there is none.
pub async fn input(
    ledger: &Ledger,
    tenant: &Tenant,
    spec: &HarnessTaskSpec,
    steps: &BTreeMap<String, Step>,
) -> store::Result<Result<Option<String>, Summary>> {
    let Some(input) = spec.input.as_ref().filter(|_| spec.needs.is_some()) else { return Ok(Ok(spec.input.clone())) };
    let quotes = template::quotes(spec).unwrap_or_default();
    let mut values = json!({});
    let mut bytes = 0;
    for (name, step) in steps {
        let is_quoted =
            |fields: &[&str]| quotes.iter().any(|quote| quote.path[0] == name && fields.contains(&quote.path[1]));
        let turn = match &step.response_id {
            Some(id) => ledger.turn(&tenant.namespace, id).await?.filter(|turn| !turn.deleted),
            None => None,
        };
        if step.response_id.is_some()
            && turn.is_none()
            && is_quoted(&["output", "structuredOutput", "pullRequestUrl", "branch", "commit"])
        {
            return Ok(Err(invalid(format!("The response of '{name}', which the input quotes, has been deleted"))));
        }
        let mut output = String::new();
        if let Some(turn) = turn.as_ref().filter(|_| is_quoted(&["output", "structuredOutput"])) {
            let record = ledger.record(&turn.id, &MEMORY.share(&tenant.namespace, Purpose::Task)).await?;
            output = record.map(|record| record.exchange.assistant).unwrap_or_default();
        }
        bytes += output.len();
        if bytes > MAX_FILLED_BYTES {
            return Ok(Err(invalid(format!(
                "With that of '{name}', the quoted answers have over {MAX_FILLED_BYTES} bytes"
            ))));
        }
        let pushed = turn.and_then(|turn| turn.findings?.git);
        values[name] = json!({
            "phase": step.phase,
            "reason": step.reason,
            "message": step.message,
            "output": output,
            "pullRequestUrl": pushed.as_ref().map(|pushed| &pushed.pull_request_url),
            "branch": pushed.as_ref().map(|pushed| &pushed.branch),
            "commit": pushed.as_ref().map(|pushed| &pushed.commit),
        });
        if is_quoted(&["structuredOutput"]) {
            let Some(structured) = json_in(&output) else {
                return Ok(Err(invalid(format!("The answer of '{name}' is not JSON. Give that task an outputSchema"))));
            };
            values[name]["structuredOutput"] = structured;
        }
    }
    Ok(Filler::new(TASKS, &values).fill(input, Form::Text).map(Some).map_err(|why| invalid(format!("input: {why}"))))
}

fn json_in(answer: &str) -> Option<Value> {
    serde_json::from_str(Format::compile(&json!({})).ok()?.extract(answer).ok()?).ok()
}

fn invalid(why: String) -> Summary {
    Summary::new(Progress::Bad, "InvalidInput", format!("{why}."))
}
