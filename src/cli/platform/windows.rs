//! Windows.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::Path;
use std::sync::LazyLock;

use tempfile::NamedTempFile;
use tokio::signal::windows::{CtrlC, ctrl_c};
use winapi_util::console::{self, Console};

/// The keys that end a terminal's input.
pub const END_OF_INPUT: &str = "Ctrl-Z with Enter";
/// Whether [`HiddenTyping`] also covers a read that began before it.
pub const HIDES_PENDING_READ: bool = false;
const ENABLE_ECHO_INPUT: u32 = 0x4;

/// Receives every Ctrl-C from this call on.
pub fn interrupts() -> io::Result<CtrlC> {
    ctrl_c()
}

/// Whether the terminal follows escape codes, which a console does only once it has been asked to.
pub fn has_escape_codes() -> bool {
    static ENABLED: LazyLock<bool> = LazyLock::new(|| {
        let enable = |console: io::Result<Console>| console?.set_virtual_terminal_processing(true);
        [Console::stdout(), Console::stderr()].map(enable).iter().any(Result::is_ok)
    });
    *ENABLED
}

/// A temporary file that can be kept.
pub fn new_file_in(folder: &Path) -> io::Result<NamedTempFile> {
    NamedTempFile::new_in(folder)
}

/// Whether a part of a path means just the file or the folder of that name. A colon names a drive or another file's
/// stream, and a final dot or space is dropped.
pub fn is_plain_name(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    !name.contains(':') && !name.ends_with(['.', ' '])
}

/// Keeps the terminal from echoing what is typed, until it is dropped.
pub struct HiddenTyping(u32);

impl HiddenTyping {
    pub fn begin() -> Option<Self> {
        let before = console::mode(io::stdin()).ok()?;
        console::set_mode(io::stdin(), before & !ENABLE_ECHO_INPUT).ok().map(|()| Self(before))
    }
}

impl Drop for HiddenTyping {
    fn drop(&mut self) {
        let _ = console::set_mode(io::stdin(), self.0);
        // Enter was not echoed either.
        let _ = io::stderr().write_all(b"\n");
    }
}
