//! The command-line client. Linked as `kubectl-uhp`, it is `kubectl uhp`.

use std::process::ExitCode;
use std::{io, panic, thread};

/// What Linux and macOS give a main thread. Windows gives it an eighth of that.
const STACK_BYTES: usize = 8 << 20;

fn main() -> io::Result<ExitCode> {
    let client = thread::Builder::new().stack_size(STACK_BYTES).spawn(uhp_operator::cli::main)?;
    Ok(client.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
}
