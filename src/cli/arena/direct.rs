//! Runs a comparison as separate tasks, for a server or a credential that has no batches.

use std::cell::Cell;
use std::time::Instant;

use futures::{StreamExt, stream};
use serde_json::json;

use super::plan::{Plan, Slot};
use super::results::Run;
use super::{Options, Outcome};
use crate::cli::client::Client;
use crate::cli::{output, task};

pub async fn run(client: &Client, options: &Options, plan: &Plan, name: &str) -> Outcome {
    let was_interrupted = Cell::new(false);
    let perform = async |slot: Slot| {
        let entrant = &plan.entrants[slot.entrant];
        let task = &plan.tasks[slot.task];
        let mut request = options.settings.request(entrant.harness_id.as_deref(), entrant.model.as_deref());
        request["input"] = json!([task::message(&task.input, &plan.files)]);
        request["metadata"]["arena"] = json!(name);
        if let Some(check) = &task.check {
            request["uhpop_check"] = json!(check);
            request["metadata"]["arena_check"] = json!(check);
        }
        let started = Instant::now();
        let ending = task::perform(client, request, |_| Ok(())).await;
        if ending.as_ref().map_or_else(|error| error.is::<task::Interrupted>(), |ending| ending.was_interrupted) {
            was_interrupted.set(true);
        }
        let run = Run::new(plan, slot, ending.map(|ending| ending.response), started.elapsed());
        output::note(&run.headline());
        run
    };
    let waiting = stream::iter(plan.slots()).take_while(|_| std::future::ready(!was_interrupted.get()));
    let runs = waiting.map(perform).buffer_unordered(options.parallel.into()).collect().await;
    Outcome { runs, was_interrupted: was_interrupted.get() }
}
