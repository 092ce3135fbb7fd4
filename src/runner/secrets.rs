//! The secrets that the agent has: answers, which are kept out of all that leaves the Pod, and
//! variables, which are kept out of its output and its model requests.

use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use bytes::Bytes;
use memchr::memmem;
use parking_lot::Mutex;

use crate::redact::{MIN_SECRET_BYTES, escaped};

/// A Secret often has a user's or a database's name beside its password, and hiding that would mislead the model.
const MIN_VARIABLE_BYTES: usize = 12;
const HIDDEN: &str = "[secret]";

#[derive(Default)]
pub struct Secrets {
    answers: Mutex<Vec<String>>,
    variables: Mutex<Vec<String>>,
}

impl Secrets {
    /// `file` lies outside the folders that a checkpoint covers.
    pub fn keep(&self, file: &str, value: &str) -> io::Result<()> {
        self.answers.lock().extend(Some(value.trim().to_owned()).filter(|value| !value.is_empty()));
        Path::new(file).parent().map_or(Ok(()), std::fs::create_dir_all)?;
        let _ = std::fs::remove_file(file);
        std::fs::File::options().write(true).create_new(true).mode(0o600).open(file)?.write_all(value.as_bytes())
    }

    pub fn know(&self, variable: &str) {
        self.variables
            .lock()
            .extend(Some(variable.trim().to_owned()).filter(|value| value.len() >= MIN_VARIABLE_BYTES));
    }

    pub fn hide(&self, text: String) -> String {
        self.all().iter().fold(text, |text, secret| text.replace(secret, HIDDEN).replace(&escaped(secret), HIDDEN))
    }

    /// The answers, as they are written and as they are in JSON. A variable stays in the files that
    /// the agent put it in, which must work after a restore.
    pub fn spellings(&self) -> Vec<Vec<u8>> {
        let spell = |secret: &String| [escaped(secret).into_bytes(), secret.as_bytes().to_vec()];
        self.answers.lock().iter().filter(|secret| secret.len() >= MIN_SECRET_BYTES).flat_map(spell).collect()
    }

    /// The longest first, in case one holds another.
    fn all(&self) -> Vec<String> {
        let mut all = [&self.answers.lock()[..], &self.variables.lock()].concat();
        all.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        all
    }

    /// So that the model, which never learns a secret, cannot repeat it.
    pub fn hide_in_json(&self, body: Bytes) -> Bytes {
        self.all().iter().filter(|secret| secret.len() >= MIN_SECRET_BYTES).map(|secret| escaped(secret)).fold(
            body,
            |body, spelling| {
                let mut hidden = Vec::new();
                let mut copied = 0;
                for start in memmem::find_iter(&body, &spelling) {
                    hidden.extend([&body[copied..start], HIDDEN.as_bytes()].concat());
                    copied = start + spelling.len();
                }
                if copied == 0 { body } else { [&hidden, &body[copied..]].concat().into() }
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_that_holds_another_is_hidden_whole() {
        let secrets = Secrets::default();
        ["db.prod.internal", "postgres://app:pw@db.prod.internal/x", "postgres"]
            .into_iter()
            .for_each(|value| secrets.know(value));
        let text = "postgres at postgres://app:pw@db.prod.internal/x";
        assert_eq!(secrets.hide(text.into()), "postgres at [secret]");
        assert_eq!(secrets.hide_in_json(text.into()), "postgres at [secret]");
    }
}
