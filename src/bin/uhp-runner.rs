//! PID 1 of a session Pod, and with arguments the small programs that go with it.

#[cfg(not(target_os = "linux"))]
compile_error!("uhp-runner runs only on Linux. Build the client alone, with --bin uhpctl");

use uhp_operator::runner;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let result = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => report(runner::run().await),
        ["inject"] => report(runner::inject(None)),
        ["inject", cli_target] => report(runner::inject(Some(cli_target))),
        ["fetch-environment"] => report(runner::fetch_environment().await),
        ["engine"] => runner::builtin::serve().await,
        ["mcp-http", url] => runner::shim::bridge_http(url).await,
        ["mcp-sse", url] => runner::shim::bridge_sse(url).await,
        ["mcp-process", process] => runner::shim::exec(process),
        _ => Err(anyhow::anyhow!("only the operator starts this program")),
    };
    if let Err(error) = &result {
        eprintln!("{error:#}");
    }
    // Dropping the runtime would wait for a write to a log that nobody drains.
    std::process::exit(i32::from(result.is_err()));
}

/// Kubernetes copies this file into the Pod's status, and the operator from there into the task's.
fn report(result: anyhow::Result<()>) -> anyhow::Result<()> {
    if let (Err(error), Ok(mut file)) = (&result, std::fs::File::options().write(true).open("/dev/termination-log")) {
        let _ = std::io::Write::write_all(&mut file, format!("{error:#}").as_bytes());
    }
    result
}
