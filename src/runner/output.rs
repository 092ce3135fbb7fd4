//! What becomes of a CLI's frames on their way into the journal.

use super::journal::Full;
use super::secrets::Secrets;
use super::turn::Turn;
use crate::link::Frame;
use crate::uhp::Question;

pub struct Output<'a> {
    turn: &'a Turn,
    secrets: &'a Secrets,
    /// The SDKs parse every message of a response that has a format, so until one has been
    /// checked, what the model says goes out as reasoning.
    is_withholding: bool,
    /// The text of the latest message.
    pub answer: String,
    is_answering: bool,
}

impl<'a> Output<'a> {
    pub fn new(turn: &'a Turn, secrets: &'a Secrets) -> Self {
        Self {
            turn,
            secrets,
            is_withholding: turn.order.prompt.format.is_some(),
            answer: String::new(),
            is_answering: false,
        }
    }

    pub fn record(&mut self, frame: Frame) -> Result<(), Full> {
        let was_answering = std::mem::replace(&mut self.is_answering, matches!(frame, Frame::Text { .. }));
        let frame = match frame {
            // It is the CLI's own account of the failure.
            Frame::Text { .. } | Frame::Reasoning { .. } if self.turn.has_failed_call() => return Ok(()),
            Frame::Text { item, mut delta } => {
                // What the relay says in place of a function's call is for the model's own record.
                if let Some(Question { prompt, function: Some(_), .. }) = self.turn.question() {
                    delta = delta.replace(&prompt, "");
                }
                self.answer.truncate(if was_answering { self.answer.len() } else { 0 });
                self.answer += &delta;
                if self.is_withholding { Frame::Reasoning { item, delta } } else { Frame::Text { item, delta } }
            }
            Frame::ToolResult { call_id, output } => Frame::ToolResult { call_id, output: self.secrets.hide(output) },
            // A CLI may give a patch with the lines around it.
            Frame::Arguments { item, delta } => Frame::Arguments { item, delta: self.secrets.hide(delta) },
            frame => frame,
        };
        self.turn.journal.append(&frame)
    }

    pub fn conclude(&self, checked_answer: &str) -> Result<(), Full> {
        let item = || "answer".to_owned();
        self.turn.journal.append(&Frame::Text { item: item(), delta: checked_answer.to_owned() })?;
        self.turn.journal.append(&Frame::Done { item: item() })
    }
}
