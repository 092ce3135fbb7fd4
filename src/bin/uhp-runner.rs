//! PID 1 of a session Pod.

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let result = uhp_operator::runner::run().await;
    if let Err(error) = &result {
        eprintln!("uhp-runner: {error:#}");
        // Kubernetes copies this file into the Pod's status, and the operator from there into the task's.
        if let Ok(mut file) = std::fs::File::options().write(true).open("/dev/termination-log") {
            let _ = std::io::Write::write_all(&mut file, format!("{error:#}").as_bytes());
        }
    }
    // Dropping the runtime would wait for a write to a log that nobody drains.
    std::process::exit(i32::from(result.is_err()));
}
