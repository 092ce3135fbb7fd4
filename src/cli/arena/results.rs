//! What an Arena's runs came to.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};

use super::plan::{Entrant, Plan, Slot};
use crate::cli::output::{self, cell, dollars, one_line, table};
use crate::cli::{items, response, text};
use crate::text::clip;

/// The status of a run that was refused, or lost sight of.
const NO_RESPONSE: &str = "error";
const OUTPUT_BYTES: usize = 100;

#[derive(Serialize)]
pub struct Run {
    #[serde(skip)]
    entrant: usize,
    harness: String,
    model: String,
    run: u32,
    status: String,
    success: bool,
    check_passed: Option<bool>,
    cost_usd: Option<f64>,
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    seconds: f64,
    steps: usize,
    response_id: Option<String>,
    session_id: Option<String>,
    error: Option<String>,
    output: String,
    check_output: Option<String>,
    /// Which of the comparison's tasks it ran, from 1.
    task: usize,
}

impl Run {
    /// `waited` stands in for the time where the server reports none.
    pub fn new(
        plan: &Plan,
        Slot { entrant, task, run }: Slot,
        outcome: anyhow::Result<Value>,
        waited: Duration,
    ) -> Self {
        let Entrant { name: harness, model, .. } = &plan.entrants[entrant];
        let (error, response) = match outcome {
            Ok(response) => (response::cause(&response), response),
            Err(error) => (format!("{error:#}"), json!({"status": NO_RESPONSE, "model": model})),
        };
        let usage = &response["usage"];
        let metadata = &response["metadata"];
        let is_checked = plan.tasks[task].check.is_some();
        let is_check_missing = is_checked && response["status"] == "completed" && metadata["uhpop_check"].is_null();
        let error = if is_check_missing { "The server did not run the check.".to_owned() } else { error };
        let owned = |value: &Value| value.as_str().map(str::to_owned);
        Self {
            entrant,
            harness: harness.to_owned(),
            model: cell(&response["model"]),
            run,
            status: cell(&response["status"]),
            success: response::has_succeeded(&response, is_checked),
            check_passed: metadata["uhpop_check"]["passed"].as_bool(),
            cost_usd: usage["uhpop_cost_usd"].as_f64(),
            input_tokens: usage["input_tokens"].as_u64(),
            output_tokens: usage["output_tokens"].as_u64(),
            seconds: response["uhpop_duration_ms"].as_f64().unwrap_or(waited.as_millis() as f64) / 1000.0,
            steps: items(&response["output"]).iter().filter(|item| text(&item["type"]) == "function_call").count(),
            response_id: owned(&response["id"]),
            session_id: owned(&metadata["session_id"]),
            error: Some(error).filter(|error| !error.is_empty()),
            output: response::answer(&response),
            check_output: owned(&metadata["uhpop_check"]["output"]),
            task: task + 1,
        }
    }

    pub fn position(&self) -> (usize, usize, u32) {
        (self.entrant, self.task, self.run)
    }

    pub fn has_ended(&self) -> bool {
        self.status != NO_RESPONSE
    }

    pub fn headline(&self) -> String {
        let why = self.error.as_ref().map(|error| format!(": {error}")).unwrap_or_default();
        one_line(&format!("{} {}, run {}: {}{why}", self.harness, self.model, self.run, self.verdict()))
    }

    fn verdict(&self) -> &str {
        if self.check_passed == Some(false) && self.status == "completed" { "check failed" } else { &self.status }
    }
}

/// Each entrant's means, and then what each run answered. `runs` are sorted by entrant.
pub fn summary(runs: &[Run]) -> String {
    let entrant = |runs: &[Run]| {
        let mean = |figure: fn(&Run) -> Option<f64>| {
            let known: Vec<_> = runs.iter().filter(|run| run.has_ended()).filter_map(figure).collect();
            (!known.is_empty()).then(|| known.iter().sum::<f64>() / known.len() as f64)
        };
        let shown = |decimals: usize, figure| mean(figure).map(|mean| format!("{mean:.decimals$}")).unwrap_or_default();
        [
            runs[0].harness.clone(),
            runs.iter().map(|run| run.model.clone()).max().unwrap_or_default(),
            format!("{}/{}", runs.iter().filter(|run| run.success).count(), runs.len()),
            dollars(mean(|run| run.cost_usd)),
            shown(0, |run| Some((run.input_tokens? + run.output_tokens?) as f64)),
            shown(1, |run| Some(run.seconds)),
            shown(1, |run| Some(run.steps as f64)),
        ]
    };
    let detail = |run: &Run| {
        let said = clip(&one_line(run.error.as_ref().unwrap_or(&run.output)), OUTPUT_BYTES);
        let id = run.response_id.clone().unwrap_or_default();
        let [task, number] = [run.task.to_string(), run.run.to_string()];
        [run.harness.clone(), run.model.clone(), task, number, run.verdict().to_owned(), id, said]
    };
    let headings = ["HARNESS", "MODEL", "SUCCESS", "MEAN COST", "TOKENS", "SECONDS", "STEPS"];
    let means = table(headings, runs.chunk_by(|a, b| a.entrant == b.entrant).map(entrant));
    means + "\n" + &table(["HARNESS", "MODEL", "TASK", "RUN", "RESULT", "RESPONSE", "OUTPUT"], runs.iter().map(detail))
}

pub fn csv(runs: &[Run]) -> anyhow::Result<String> {
    output::csv(&runs.iter().map(|run| json!(run)).collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::arena::plan::Task;

    #[test]
    fn a_refused_run_counts_against_success_and_not_in_the_means() {
        let response = |passed, milliseconds| {
            let metadata = json!({"uhpop_check": {"passed": passed}});
            let output = json!([{"type": "function_call"}, {"type": "message", "content": [{"text": "=1+1,\"a\""}]}]);
            let usage = json!({"input_tokens": 90, "output_tokens": 10});
            Ok(
                json!({"status": "completed", "model": "m", "metadata": metadata, "output": output, "usage": usage, "uhpop_duration_ms": milliseconds}),
            )
        };
        let plan = Plan {
            entrants: vec![Entrant { name: "h".into(), harness_id: None, model: None }],
            tasks: vec![Task { input: String::new(), check: Some("true".into()) }],
            runs: 1,
            files: Vec::new(),
        };
        let runs = [response(true, 1000), response(false, 2000), Err(anyhow::anyhow!("refused"))]
            .map(|outcome| Run::new(&plan, plan.slots()[0], outcome, Duration::from_secs(60)));
        assert_eq!(one_line(summary(&runs).lines().nth(1).unwrap()), "h m 1/3 - 100 1.5 1.0");
        assert!(csv(&runs).unwrap().contains(r#"h,m,1,completed,false,false,,90,10,2.0,1,,,,"'=1+1,""a""","#));
    }
}
