//! The command-line client. Linked as `kubectl-uhp`, it is `kubectl uhp`.

fn main() -> std::process::ExitCode {
    uhp_operator::cli::main()
}
