//! Linux and macOS.

use std::ffi::OsStr;
use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::termios::{LocalModes, OptionalActions, Termios, tcgetattr, tcsetattr};
use tempfile::NamedTempFile;
use tokio::signal::unix::{Signal, SignalKind, signal};

/// The keys that end a terminal's input.
pub const END_OF_INPUT: &str = "Ctrl-D";
/// Whether [`HiddenTyping`] also covers a read that began before it.
pub const HIDES_PENDING_READ: bool = true;

/// Receives every Ctrl-C from this call on.
pub fn interrupts() -> io::Result<Signal> {
    signal(SignalKind::interrupt())
}

/// Whether the terminal follows escape codes.
pub fn has_escape_codes() -> bool {
    true
}

/// A temporary file with the mode of any other new file, so that it can be kept.
pub fn new_file_in(folder: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)
}

/// Whether a part of a path means just the file or the folder of that name.
pub fn is_plain_name(_: &OsStr) -> bool {
    true
}

/// Keeps the terminal from echoing what is typed, until it is dropped.
pub struct HiddenTyping(Termios);

impl HiddenTyping {
    pub fn begin() -> Option<Self> {
        let before = tcgetattr(io::stdin()).ok()?;
        let mut silent = before.clone();
        silent.local_modes = (silent.local_modes - LocalModes::ECHO) | LocalModes::ECHONL;
        tcsetattr(io::stdin(), OptionalActions::Now, &silent).ok().map(|()| Self(before))
    }
}

impl Drop for HiddenTyping {
    fn drop(&mut self) {
        let _ = tcsetattr(io::stdin(), OptionalActions::Now, &self.0);
    }
}
