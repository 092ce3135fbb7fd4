//! Secret answers: handed to the agent as files, and kept out of all that leaves the Pod.

use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use bytes::Bytes;
use memchr::memmem;
use parking_lot::Mutex;

/// Anything shorter turns up by chance, and hiding that would spoil requests and files.
const MIN_DISTINCTIVE_BYTES: usize = 8;
const HIDDEN: &str = "[secret]";

#[derive(Default)]
pub struct Secrets(Mutex<Vec<String>>);

impl Secrets {
    /// `file` lies outside the folders that a checkpoint covers.
    pub fn keep(&self, file: &str, value: &str) -> io::Result<()> {
        self.0.lock().extend(Some(value.trim().to_owned()).filter(|value| !value.is_empty()));
        Path::new(file).parent().map_or(Ok(()), std::fs::create_dir_all)?;
        let _ = std::fs::remove_file(file);
        std::fs::File::options().write(true).create_new(true).mode(0o600).open(file)?.write_all(value.as_bytes())
    }

    pub fn hide(&self, text: String) -> String {
        self.0.lock().iter().fold(text, |text, secret| text.replace(secret, HIDDEN).replace(&escaped(secret), HIDDEN))
    }

    /// As they are written, and as they are in JSON.
    pub fn spellings(&self) -> Vec<Vec<u8>> {
        let secrets = self.0.lock();
        let spell = |secret: &String| [escaped(secret).into_bytes(), secret.as_bytes().to_vec()];
        secrets.iter().filter(|secret| secret.len() >= MIN_DISTINCTIVE_BYTES).flat_map(spell).collect()
    }

    /// So that the model, which never learns a secret, cannot repeat it.
    pub fn hide_in_json(&self, body: Bytes) -> Bytes {
        self.spellings().iter().step_by(2).fold(body, |body, spelling| {
            let (mut hidden, mut copied) = (Vec::new(), 0);
            for start in memmem::find_iter(&body, spelling) {
                hidden.extend([&body[copied..start], HIDDEN.as_bytes()].concat());
                copied = start + spelling.len();
            }
            if copied == 0 { body } else { [&hidden, &body[copied..]].concat().into() }
        })
    }
}

fn escaped(secret: &str) -> String {
    let quoted = serde_json::Value::from(secret).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}
