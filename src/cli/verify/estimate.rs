//! What a verification may cost. The figures are generous, and assume no prompt cache.

use serde::Serialize;

use super::checks::Check;
use super::prompts::{self, CHAIN_STEPS};
use super::subject::Subject;
use crate::cli::output::table;

/// The system prompt and the tools, which every model call carries.
const BUILTIN_PROMPT_TOKENS: u64 = 8_000;
const CLI_PROMPT_TOKENS: u64 = 25_000;
/// An answer of one line, after some thinking.
const ANSWER_TOKENS: u64 = 500;
const SUMMARY_TOKENS: u64 = 5_000;

#[derive(Serialize)]
pub struct Estimate {
    harness: String,
    model: String,
    model_calls: u64,
    input_tokens: u64,
    output_tokens: u64,
    /// `None` if the model has no price.
    cost_usd: Option<f64>,
}

impl Estimate {
    pub fn new(subject: &Subject, checks: &[Check]) -> Self {
        let mut model_calls = 0;
        let mut input_tokens = 0;
        let mut output_tokens = 0;
        for check in checks {
            model_calls += match check {
                Check::Text | Check::SecondTurn => 1,
                Check::Tool | Check::Approval => 2,
                // The steps, the answer, and two summaries.
                Check::Compression if subject.is_builtin() => CHAIN_STEPS as u64 + 3,
                Check::Compression => {
                    let Some(context) = subject.context_tokens() else { continue };
                    let pages = prompts::page_sizes(context);
                    // Each call reads all pages so far. So may the summary, and the question at the end.
                    let read = (1..=pages.len()).map(|count| pages[..count].iter().sum::<u64>().min(context));
                    input_tokens += read.sum::<u64>() + 2 * context;
                    output_tokens += SUMMARY_TOKENS;
                    pages.len() as u64 + 3
                }
            };
        }
        input_tokens += model_calls * if subject.is_builtin() { BUILTIN_PROMPT_TOKENS } else { CLI_PROMPT_TOKENS };
        output_tokens += model_calls * ANSWER_TOKENS;
        let price = |field: &str| subject.facts["price"][field].as_f64();
        let cost_usd = price("input")
            .zip(price("output"))
            .map(|(input, output)| (input * input_tokens as f64 + output * output_tokens as f64) / 1e6);
        let harness = subject.name().to_owned();
        let model = subject.model.clone();
        Self { harness, model, model_calls, input_tokens, output_tokens, cost_usd }
    }
}

pub fn notice(estimates: &[Estimate]) -> String {
    let rounded_up = |usd: f64| format!("${:.2}", (usd * 100.0).ceil() / 100.0);
    let row = |estimate: &Estimate| {
        [
            estimate.harness.clone(),
            estimate.model.clone(),
            estimate.model_calls.to_string(),
            (estimate.input_tokens + estimate.output_tokens).to_string(),
            estimate.cost_usd.map_or("no price".to_owned(), rounded_up),
        ]
    };
    let total = estimates.iter().filter_map(|estimate| estimate.cost_usd).reduce(|sum, cost| sum + cost);
    let cost = match (total, estimates.iter().all(|estimate| estimate.cost_usd.is_some())) {
        (Some(total), true) => format!("about {}", rounded_up(total)),
        (Some(total), false) => format!("about {}, and more for the models that have no price", rounded_up(total)),
        (None, _) => "an unknown amount, since no model has a price".to_owned(),
    };
    let rows = table(["HARNESS", "MODEL", "CALLS", "TOKENS", "MAY COST"], estimates.iter().map(row));
    format!("{rows}\nThe checks call these models, which may cost {cost}.\n")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn estimate(base: &str, facts: Value, is_long: bool) -> Estimate {
        let harness = json!({"name": base, "base": base});
        let subject = Subject { harness, manifest: Value::Null, model: "m".into(), facts, has_shell: true };
        Estimate::new(&subject, Check::selection(is_long))
    }

    #[test]
    fn filling_a_context_is_counted_and_a_missing_price_is_said() {
        let facts = json!({"context_tokens": 300_000, "price": {"input": 2, "output": 10}});
        let short = estimate("codex", facts.clone(), false);
        assert_eq!((short.input_tokens, short.cost_usd), (150_000, Some(0.33)));
        assert!(estimate("codex", facts.clone(), true).input_tokens > 10 * 300_000);
        assert!(estimate("builtin", facts, true).input_tokens < 300_000);

        let unpriced = || estimate("codex", Value::Null, true);
        assert!(notice(&[short, unpriced()]).contains("about $0.33, and more for the models that have no price."));
        assert!(notice(&[unpriced()]).contains("an unknown amount"));
    }
}
