//! The checks of the contract.

use serde::Serialize;
use serde_json::{Value, json};

use super::prompts::{self, CHAIN_STEPS, Exercise};
use super::report::Verdict;
use super::trial::{Session, Trial, Turn};
use crate::cli::items;
use crate::cli::output::one_line;
use crate::text::clip;

/// Leaves an agent room to look around before it runs the command.
const FEW_STEPS: usize = 4;
/// The lowest that `builtin` takes. A chain has more messages than that.
const COMPRESSION_MAX_MESSAGES: usize = 10;
const QUOTE_BYTES: usize = 160;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    Text,
    Tool,
    SecondTurn,
    Approval,
    Compression,
}

/// An error is the verdict of a check that did not pass.
type Checked = Result<(), Verdict>;

impl Check {
    pub const ALL: [Self; 5] = [Self::Text, Self::Tool, Self::SecondTurn, Self::Approval, Self::Compression];

    pub fn selection(is_long: bool) -> &'static [Self] {
        if is_long { &Self::ALL } else { &Self::ALL[..4] }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Tool => "tool",
            Self::SecondTurn => "second turn",
            Self::Approval => "approval",
            Self::Compression => "compression",
        }
    }

    pub async fn run(self, trial: &mut Trial<'_>) -> Verdict {
        let checked = match self {
            Self::Text => text(trial).await,
            Self::Tool => tool(trial).await,
            Self::SecondTurn => recall(trial, Session::First).await.map(drop),
            Self::Approval => approval(trial).await,
            Self::Compression if trial.subject.is_builtin() => compression_of_steps(trial).await,
            Self::Compression => compression_of_turns(trial).await,
        };
        checked.err().unwrap_or(Verdict::Passed)
    }
}

async fn text(trial: &mut Trial<'_>) -> Checked {
    let turn = trial.say(Session::First, &trial.code_word.prompt.clone(), FEW_STEPS).await?;
    require_answer(&turn, &trial.code_word.expected)
}

async fn tool(trial: &mut Trial<'_>) -> Checked {
    require_shell(trial)?;
    run_command(trial, Session::First, prompts::sum(), FEW_STEPS).await.map(drop)
}

async fn recall(trial: &mut Trial<'_>, session: Session) -> Result<Turn, Verdict> {
    let turn = trial.say(session, prompts::RECALL, FEW_STEPS).await?;
    require_answer(&turn, &trial.code_word.expected).map(|()| turn)
}

/// Runs on the harness itself if it asks for approvals, and otherwise on a copy that does.
async fn approval(trial: &mut Trial<'_>) -> Checked {
    require_shell(trial)?;
    let spec = &trial.subject.manifest["spec"];
    let is_as_configured = spec["hitlEnabled"] == true;
    let has_rules = is_as_configured && !items(&spec["engine"]["permissionRules"]).is_empty();
    let session = if is_as_configured {
        trial.open_session()
    } else {
        trial.open_session_on_copy(json!({"hitlEnabled": true, "engine": {"permissionRules": null}})).await?
    };
    let turn = run_command(trial, session, prompts::sum(), FEW_STEPS).await?;
    match turn.approvals {
        0 if has_rules => Err(Verdict::skipped("The harness's permissionRules let the command run without one.")),
        0 => Err(Verdict::failed("The command ran without an approval.")),
        _ => Ok(()),
    }
}

/// `builtin` summarises the steps of one task, and a copy of the harness can be told to do so early.
async fn compression_of_steps(trial: &mut Trial<'_>) -> Checked {
    require_shell(trial)?;
    let changes = json!({"engine": {"compressionMaxMessages": COMPRESSION_MAX_MESSAGES}});
    let session = trial.open_session_on_copy(changes).await?;
    let turn = run_command(trial, session, prompts::chain(), 2 * CHAIN_STEPS).await?;
    // A step is two messages.
    match turn.tool_outputs.len() {
        steps if 2 * steps > COMPRESSION_MAX_MESSAGES => Ok(()),
        steps => {
            Err(Verdict::skipped(format!("The model took a shortcut, and {steps} steps are too few to compress.")))
        }
    }
}

/// A CLI compresses when the model's context is nearly full.
async fn compression_of_turns(trial: &mut Trial<'_>) -> Checked {
    let unknown =
        || Verdict::skipped("The model's context is unknown. The chart value models.<name>.contextTokens sets it.");
    let sizes = prompts::page_sizes(trial.subject.context_tokens().ok_or_else(unknown)?);
    let session = trial.open_session();
    trial.say(session, &trial.code_word.prompt.clone(), FEW_STEPS).await?;
    for &size in &sizes {
        trial.say(session, &prompts::page(size), FEW_STEPS).await?;
    }
    match recall(trial, session).await?.response["usage"]["input_tokens"].as_u64() {
        Some(read) if read >= sizes.iter().sum() => {
            Err(Verdict::failed(format!("Nothing was compressed: the last task read {read} tokens.")))
        }
        _ => Ok(()),
    }
}

/// Checks that the command ran, and that its output reached the model.
async fn run_command(
    trial: &mut Trial<'_>,
    session: Session,
    Exercise { prompt, expected }: Exercise,
    max_step: usize,
) -> Result<Turn, Verdict> {
    let turn = trial.say(session, &prompt, max_step).await?;
    match turn.tool_outputs.last() {
        None => Err(Verdict::failed(format!("The model called no tool, and said: {}", quote(&turn.answer())))),
        Some(last) if !turn.tool_outputs.iter().any(|output| output.contains(&expected)) => {
            Err(Verdict::failed(format!("No tool printed {expected}. The last printed: {}", quote(last))))
        }
        Some(_) => require_answer(&turn, &expected).map(|()| turn),
    }
}

fn require_shell(trial: &Trial<'_>) -> Checked {
    if trial.subject.has_shell { Ok(()) } else { Err(Verdict::skipped("The harness withholds the shell.")) }
}

fn require_answer(turn: &Turn, expected: &str) -> Checked {
    let answer = turn.answer();
    if mentions(&answer, expected) {
        return Ok(());
    }
    Err(Verdict::failed(format!("The answer lacks {expected}: {}", quote(&answer))))
}

/// Models capitalise words, group digits and add Markdown.
fn mentions(answer: &str, expected: &str) -> bool {
    answer.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "").contains(expected)
}

fn quote(text: &str) -> Value {
    json!(clip(&one_line(text), QUOTE_BYTES))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_may_be_formatted() {
        assert!(mentions("It prints **12,345**.", "12345") && mentions("`Tulip-4817`", "tulip4817"));
        assert!(!mentions("It prints 12346.", "12345"));
    }
}
