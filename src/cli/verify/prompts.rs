//! What the checks say to a model. The scripted model of the dev stack knows these sentences.

use serde_json::Value;

use crate::cli::output::cell;
use crate::cli::{items, text};

pub const RECALL: &str = "What is the code word from my first message? Answer without any tool.";
/// The tool calls of a `chain`.
pub const CHAIN_STEPS: usize = 8;
/// A prime, so that a chain is in practice never back at an earlier number.
const MODULUS: u64 = 999_983;
const FACTOR: u64 = 7919;
/// Each word, with its space, is one token to common tokenizers, and also to an estimate by bytes.
const FILLER_WORDS: [&str; 12] = ["the", "old", "red", "car", "was", "not", "far", "and", "you", "can", "see", "her"];

/// A prompt, and the text that shows that it was followed.
pub struct Exercise {
    pub prompt: String,
    pub expected: String,
}

/// A number of four digits, which keeps an answer from being guessed or cached.
fn random_number() -> u64 {
    1000 + uuid::Uuid::new_v4().as_u64_pair().1 % 9000
}

pub fn code_word() -> Exercise {
    let word = format!("tulip{}", random_number());
    Exercise { prompt: format!("The code word is {word}. Reply with exactly: {word}"), expected: word }
}

/// `expr` changes nothing, is in every image, and is not among the commands that need no approval.
pub fn sum() -> Exercise {
    let left = random_number() + 9000;
    let right = random_number();
    let prompt = format!("Run this shell command and tell me what it prints: expr {left} + {right}");
    Exercise { prompt, expected: (left + right).to_string() }
}

/// Each command needs the output of the one before, so the model cannot make the calls at once.
pub fn chain() -> Exercise {
    let start = random_number();
    let end = (0..CHAIN_STEPS).fold(start, |number, _| number * FACTOR % MODULUS);
    let prompt = format!(
        "Run the shell command `expr N \\* {FACTOR} % {MODULUS}` with {start} for N. Run it again with the number that \
         it printed for N, and so on, until it prints {end}. This tests long tasks, so make a separate tool call for \
         each run, and use no loop. Then tell me the last number."
    );
    Exercise { prompt, expected: end.to_string() }
}

/// The sizes in tokens of messages that together overflow a context.
///
/// The later ones are small, so that a CLI sees the limit come near before a request passes it.
pub fn page_sizes(context_tokens: u64) -> Vec<u64> {
    [[context_tokens / 6; 4].as_slice(), &[context_tokens / 25; 10]].concat()
}

pub fn page(tokens: u64) -> String {
    let filler: Vec<_> = FILLER_WORDS.into_iter().cycle().take(tokens as usize).collect();
    format!(
        "This filler tests a long conversation, at whose end I will ask for the code word.\n{}\nReply with exactly: ok",
        filler.join(" ")
    )
}

/// Whether a call that waits for approval does only the arithmetic that was asked for.
pub fn is_arithmetic_call(call: &Value) -> bool {
    let arguments = cell(&call["arguments"]);
    let Ok(fields) = serde_json::from_str::<Value>(&arguments) else { return is_arithmetic_script(&arguments) };
    match fields.get("command").or(fields.get("cmd")).unwrap_or(&Value::Null) {
        Value::String(command) => is_arithmetic(command),
        words => match items(words).iter().map(text).collect::<Vec<_>>()[..] {
            ["bash" | "sh", "-c" | "-lc", command] => is_arithmetic(command),
            ref words => is_arithmetic(&words.join(" ")),
        },
    }
}

/// Codex calls its shell from a script, which can act only through `tools`.
fn is_arithmetic_script(script: &str) -> bool {
    let compact = script.replace(char::is_whitespace, "").replace("\"cmd\"", "cmd");
    let call = compact.split_once("tools.exec_command({cmd:\"expr").and_then(|(_, rest)| rest.split_once('"'));
    let is_harmless = |(operands, rest): (&str, &str)| operands.chars().all(is_operand) && rest.starts_with([',', '}']);
    script.matches("tools").count() == 1 && call.is_some_and(is_harmless)
}

fn is_arithmetic(command: &str) -> bool {
    command.trim().strip_prefix("expr ").is_some_and(|operands| operands.chars().all(is_operand))
}

fn is_operand(letter: char) -> bool {
    letter.is_ascii_digit() || " +*%\\'\"".contains(letter)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_arithmetic_is_approved() {
        let script = |command: &str| format!("text((await tools.exec_command({{cmd: {command:?}}})).output)");
        for (arguments, expected) in [
            (json!({"command": "expr 12 + 3\n", "description": "Add"}), true),
            (json!({"cmd": "expr 5 \\* 7919 % 999983"}), true),
            (json!({"command": ["bash", "-lc", "expr 1 + 2"]}), true),
            (json!({"command": ["expr", "1", "+", "2"]}), true),
            (json!(script("expr 1 + 2")), true),
            (json!(script("expr 1 + 2; touch a")), false),
            (json!(script("expr 1 + 2") + "; tools.apply_patch('')"), false),
            (json!({"command": "expr 1 + 2 > a"}), false),
            (json!({"command": "expr 1\ntouch a"}), false),
            (json!({"command": "expr $(touch a)"}), false),
            (json!({"file_path": "a", "content": "expr 1 + 2"}), false),
        ] {
            assert_eq!(is_arithmetic_call(&json!({"arguments": cell(&arguments)})), expected, "{arguments}");
        }
    }

    #[test]
    fn the_pages_overflow_the_context_and_each_fits_a_prompt() {
        for context in [8192, 200_000, 1_050_000] {
            let sizes = page_sizes(context);
            assert!(sizes.iter().sum::<u64>() > context);
            // Codex refuses a longer prompt.
            assert!(page(sizes[0]).len() < 1 << 20);
        }
    }
}
