//! The tool `bash` and its asynchronous forms.

use serde_json::json;
use uhp_operator::engine::*;

use crate::support::*;

/// Its shell exits at once, and leaves a process whose id is in `pid`.
const LEAVES_A_CHILD: &str = "sleep 99 & echo $! >pid";

fn with_async(fixture: &Fixture) -> Engine {
    fixture.builder().bash_async_enabled(true).build().unwrap()
}

fn session_id(report: &str) -> &str {
    report.split_whitespace().nth(1).unwrap()
}

#[tokio::test]
async fn commands_are_bounded_and_report_their_end() {
    let fixture = Fixture::new().await;
    let engine = fixture.engine();
    assert_eq!(fixture.sh(&engine, "echo a; echo b >&2; sleep 2 &").await, "a\nb\n[Exit code: 0]");
    has(fixture.sh(&engine, "false").await, "[Exit code: 1]");
    has(fixture.sh(&engine, "yes").await, "more than 1 MiB");
    has(fixture.call(&engine, "bash", json!({"command": "sleep 99", "timeout": 50})).await, "time limit");
    has(
        fixture.call(&engine, "bash", json!({"command": "seq 1000", "max_output_chars": 10})).await,
        "left out …]\n1000\n",
    );
    let removal = format!("rm -rf {}", fixture.path("work/none").display());
    for (command, why) in
        [(" ", "empty"), ("ls; exit", "refused"), ("kill -0 $PPID", "agent itself"), (&removal, "absolute")]
    {
        has(fixture.sh(&engine, command).await, why);
    }
    has(fixture.sh(&engine, "cat <<'E'\nexit\nE").await, "exit\n[Exit code: 0]");
    assert!(!fixture.offers("bash_start"));

    let engine = fixture.builder().bash_async_enabled(true).build().unwrap();
    let started = fixture
        .call(&engine, "bash_start", json!({"command": "read a; echo got $a; sleep 99", "yield_time_ms": 0}))
        .await;
    let id = started.split_whitespace().nth(1).unwrap();
    has(
        fixture.call(&engine, "bash_stdin", json!({"session_id": id, "chars": "it\n"})).await,
        "status: running\ngot it",
    );
    lacks(fixture.call(&engine, "bash_wait", json!({"session_id": id, "yield_time_ms": 0})).await, "got it");
    has(fixture.call(&engine, "bash_stop", json!({"session_id": id})).await, "SIGTERM");
}

#[tokio::test]
async fn each_argument_of_a_started_command_has_its_effect() {
    let fixture = Fixture::new().await;
    let engine = with_async(&fixture);
    fixture.write("work/sub/a", "in sub");
    for (mut arguments, expected) in [
        (json!({"command": "cat a", "workdir": "sub"}), "Exit code: 0\nin sub"),
        (json!({"command": "ls", "workdir": "none"}), "does not exist"),
        (json!({"command": "sleep 99", "hard_timeout_ms": 50}), "finished. Killed after its time limit of 50 ms"),
        (json!({"command": "seq 1000", "max_output_chars": 5}), "[… 3888 characters left out …]\n1000\n"),
    ] {
        arguments["yield_time_ms"] = 20_000.into();
        has(fixture.call(&engine, "bash_start", arguments).await, expected);
    }
    let command = "until [ -e go ]; do sleep 0.02; done; echo early late";
    let started = fixture.call(&engine, "bash_start", json!({"command": command, "yield_time_ms": 0})).await;
    has(&started, "status: running");
    fixture.write("work/go", "");
    let wait = json!({"session_id": session_id(&started), "yield_time_ms": 20_000, "max_output_chars": 5});
    has(fixture.call(&engine, "bash_wait", wait).await, "Exit code: 0\n[… 6 characters left out …]\nlate\n");
}

#[tokio::test]
async fn a_stop_reaches_what_outlived_the_shell() {
    let fixture = Fixture::new().await;
    let engine = with_async(&fixture);
    let started =
        fixture.call(&engine, "bash_start", json!({"command": LEAVES_A_CHILD, "yield_time_ms": 20_000})).await;
    assert!(started.contains("finished") && is_running(&fixture.read("work/pid")), "{started}");
    fixture.call(&engine, "bash_stop", json!({"session_id": session_id(&started)})).await;
    assert!(!is_running(&fixture.read("work/pid")));
}

#[tokio::test]
async fn the_hard_timeout_reaches_what_outlived_the_shell() {
    let fixture = Fixture::new().await;
    let engine = with_async(&fixture);
    let start = json!({"command": LEAVES_A_CHILD, "yield_time_ms": 20_000, "hard_timeout_ms": 3000});
    let started = fixture.call(&engine, "bash_start", start).await;
    has(&started, "finished. Exit code: 0");
    eventually(|| !is_running(&fixture.read("work/pid"))).await;
    has(
        fixture.call(&engine, "bash_wait", json!({"session_id": session_id(&started)})).await,
        "killed at its time limit",
    );
}

#[tokio::test]
async fn a_cancellation_reaches_what_outlived_the_shell() {
    for tool in ["bash", "bash_start"] {
        let fixture = Fixture::new().await;
        let engine = with_async(&fixture);
        fixture.script([
            call(tool, json!({"command": LEAVES_A_CHILD, "yield_time_ms": 20_000})),
            call("wait", json!({"seconds": 60})),
        ]);
        // Not in the branch's handler, which runs after the prompt has been dropped.
        let meanwhile = async {
            eventually(|| fixture.requests().len() == 2).await;
            assert!(is_running(&fixture.read("work/pid")));
        };
        tokio::select! { ended = engine.prompt("s", "go") => panic!("{ended:?}"), () = meanwhile => {} }
        eventually(|| !is_running(&fixture.read("work/pid"))).await;
    }
}

#[tokio::test]
async fn a_cancelled_run_kills_its_commands_and_is_remembered() {
    let fixture = Fixture::new().await;
    let engine = fixture.builder().bash_async_enabled(true).build().unwrap();
    let start = json!({"command": "echo $$ >first; sleep 99", "yield_time_ms": 0});
    fixture.script([call("bash_start", start), sh("setsid sleep 99 & echo $! >second; wait")]);
    let meanwhile = async {
        eventually(|| !fixture.read("work/first").is_empty() && !fixture.read("work/second").is_empty()).await;
        assert!(matches!(engine.prompt("s", "too").await, Err(Error::Busy)));
    };
    tokio::select! { ended = engine.prompt("s", "MARK") => panic!("{ended:?}"), () = meanwhile => {} }
    eventually(|| !is_running(&fixture.read("work/first")) && !is_running(&fixture.read("work/second"))).await;
    fixture.play(&engine, []).await;
    has(fixture.last(), "MARK");
}
