//! Reads what a person types, or a script pipes in.

use std::io::{self, BufRead, IsTerminal};

use tokio::task::JoinHandle;

use super::output::{Stream, Tone};
use super::platform::{HIDES_PENDING_READ, HiddenTyping};
use crate::text::from_saved;

/// A read cannot be taken back, so one that is dropped is finished by the next call, and no text is lost.
#[derive(Default)]
pub struct Keyboard {
    pending: Option<JoinHandle<io::Result<Option<String>>>>,
    /// The lines so far of a text that goes on.
    unfinished: String,
    has_ended: bool,
}

impl Keyboard {
    /// The next text that is not blank, or `None` at the end of the input. A line that ends in a backslash goes on.
    pub async fn text(&mut self, label: Option<&str>) -> io::Result<Option<String>> {
        loop {
            if let Some(label) = label {
                self.prompt(if self.unfinished.is_empty() { label } else { "..." })?;
            }
            let Some(line) = self.line().await? else {
                return Ok(Some(std::mem::take(&mut self.unfinished)).filter(|text| !text.trim().is_empty()));
            };
            match line.strip_suffix('\\') {
                Some(start) => self.unfinished += &format!("{start}\n"),
                None if self.unfinished.is_empty() && line.trim().is_empty() => {}
                None => return Ok(Some(std::mem::take(&mut self.unfinished) + &line)),
            }
        }
    }

    /// The next line that is not blank, which the terminal does not show.
    pub async fn secret(&mut self) -> io::Result<Option<String>> {
        if self.pending.is_some() && !HIDES_PENDING_READ {
            self.prompt("press Enter before you type the secret")?;
            self.line().await?;
        }
        let _hidden = HiddenTyping::begin();
        loop {
            self.prompt("secret")?;
            match self.line().await? {
                Some(line) if line.trim().is_empty() => {}
                line => return Ok(line),
            }
        }
    }

    /// The next line without its end, or `None` at the end of the input.
    pub async fn line(&mut self) -> io::Result<Option<String>> {
        if self.has_ended {
            return Ok(None);
        }
        let read = self.pending.get_or_insert_with(|| tokio::task::spawn_blocking(read_line)).await;
        self.pending = None;
        let line = read??;
        self.has_ended = line.is_none();
        Ok(line)
    }

    fn prompt(&self, label: &str) -> io::Result<()> {
        let is_shown = io::stdin().is_terminal() && !self.has_ended;
        if is_shown { Stream::Err.show(Tone::Strong, &format!("{label}> ")) } else { Ok(()) }
    }
}

fn read_line() -> io::Result<Option<String>> {
    let mut bytes = Vec::new();
    io::stdin().lock().read_until(b'\n', &mut bytes)?;
    Ok((!bytes.is_empty()).then(|| from_saved(&bytes).trim_end_matches('\n').to_owned()))
}
