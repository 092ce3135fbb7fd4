//! The tool `bash` and its asynchronous forms.

use serde_json::json;
use uhp_operator::engine::*;

use crate::support::*;

/// Its shell exits at once, and leaves a process whose id is in `pid`.
const LEAVES_A_CHILD: &str = "sleep 99 & echo $! >pid";

fn with_async(rig: &Rig) -> Engine {
    rig.builder().bash_async_enabled(true).build().unwrap()
}

fn session_id(report: &str) -> &str {
    report.split_whitespace().nth(1).unwrap()
}

#[tokio::test]
async fn commands_are_bounded_and_report_their_end() {
    let rig = Rig::new().await;
    let engine = rig.engine();
    assert_eq!(rig.sh(&engine, "echo a; echo b >&2; sleep 2 &").await, "a\nb\n[Exit code: 0]");
    has(rig.sh(&engine, "false").await, "[Exit code: 1]");
    has(rig.sh(&engine, "yes").await, "more than 1 MiB");
    has(rig.call(&engine, "bash", json!({"command": "sleep 99", "timeout": 50})).await, "time limit");
    has(rig.call(&engine, "bash", json!({"command": "seq 1000", "max_output_chars": 10})).await, "left out …]\n1000\n");
    let removal = format!("rm -rf {}", rig.path("work/none").display());
    for (command, why) in
        [(" ", "empty"), ("ls; exit", "refused"), ("kill -0 $PPID", "agent itself"), (&removal, "absolute")]
    {
        has(rig.sh(&engine, command).await, why);
    }
    has(rig.sh(&engine, "cat <<'E'\nexit\nE").await, "exit\n[Exit code: 0]");
    assert!(!rig.offers("bash_start"));

    let engine = rig.builder().bash_async_enabled(true).build().unwrap();
    let started =
        rig.call(&engine, "bash_start", json!({"command": "read a; echo got $a; sleep 99", "yield_time_ms": 0})).await;
    let id = started.split_whitespace().nth(1).unwrap();
    has(rig.call(&engine, "bash_stdin", json!({"session_id": id, "chars": "it\n"})).await, "status: running\ngot it");
    lacks(rig.call(&engine, "bash_wait", json!({"session_id": id, "yield_time_ms": 0})).await, "got it");
    has(rig.call(&engine, "bash_stop", json!({"session_id": id})).await, "SIGTERM");
}

#[tokio::test]
async fn each_argument_of_a_started_command_has_its_effect() {
    let rig = Rig::new().await;
    let engine = with_async(&rig);
    rig.write("work/sub/a", "in sub");
    for (mut arguments, expected) in [
        (json!({"command": "cat a", "workdir": "sub"}), "Exit code: 0\nin sub"),
        (json!({"command": "ls", "workdir": "none"}), "does not exist"),
        (json!({"command": "sleep 99", "hard_timeout_ms": 50}), "finished. Killed after its time limit of 50 ms"),
        (json!({"command": "seq 1000", "max_output_chars": 5}), "[… 3888 characters left out …]\n1000\n"),
    ] {
        arguments["yield_time_ms"] = 20_000.into();
        has(rig.call(&engine, "bash_start", arguments).await, expected);
    }
    let command = "until [ -e go ]; do sleep 0.02; done; echo early late";
    let started = rig.call(&engine, "bash_start", json!({"command": command, "yield_time_ms": 0})).await;
    has(&started, "status: running");
    rig.write("work/go", "");
    let wait = json!({"session_id": session_id(&started), "yield_time_ms": 20_000, "max_output_chars": 5});
    has(rig.call(&engine, "bash_wait", wait).await, "Exit code: 0\n[… 6 characters left out …]\nlate\n");
}

#[tokio::test]
async fn a_stop_reaches_what_outlived_the_shell() {
    let rig = Rig::new().await;
    let engine = with_async(&rig);
    let started = rig.call(&engine, "bash_start", json!({"command": LEAVES_A_CHILD, "yield_time_ms": 20_000})).await;
    assert!(started.contains("finished") && is_running(&rig.read("work/pid")), "{started}");
    rig.call(&engine, "bash_stop", json!({"session_id": session_id(&started)})).await;
    assert!(!is_running(&rig.read("work/pid")));
}

#[tokio::test]
async fn the_hard_timeout_reaches_what_outlived_the_shell() {
    let rig = Rig::new().await;
    let engine = with_async(&rig);
    let start = json!({"command": LEAVES_A_CHILD, "yield_time_ms": 20_000, "hard_timeout_ms": 3000});
    let started = rig.call(&engine, "bash_start", start).await;
    has(&started, "finished. Exit code: 0");
    eventually(|| !is_running(&rig.read("work/pid"))).await;
    has(rig.call(&engine, "bash_wait", json!({"session_id": session_id(&started)})).await, "killed at its time limit");
}

#[tokio::test]
async fn a_cancellation_reaches_what_outlived_the_shell() {
    for tool in ["bash", "bash_start"] {
        let rig = Rig::new().await;
        let engine = with_async(&rig);
        rig.script([
            call(tool, json!({"command": LEAVES_A_CHILD, "yield_time_ms": 20_000})),
            call("wait", json!({"seconds": 60})),
        ]);
        tokio::select! {
            ended = engine.prompt("s", "go") => panic!("{ended:?}"),
            () = eventually(|| rig.requests().len() == 2) => assert!(is_running(&rig.read("work/pid"))),
        }
        eventually(|| !is_running(&rig.read("work/pid"))).await;
    }
}

#[tokio::test]
async fn a_cancelled_run_kills_its_commands_and_is_remembered() {
    let rig = Rig::new().await;
    let engine = rig.builder().bash_async_enabled(true).build().unwrap();
    let start = json!({"command": "echo $$ >first; sleep 99", "yield_time_ms": 0});
    rig.script([call("bash_start", start), sh("setsid sleep 99 & echo $! >second; wait")]);
    let meanwhile = async {
        eventually(|| !rig.read("work/first").is_empty() && !rig.read("work/second").is_empty()).await;
        assert!(matches!(engine.prompt("s", "too").await, Err(Error::Busy)));
    };
    tokio::select! { ended = engine.prompt("s", "MARK") => panic!("{ended:?}"), () = meanwhile => {} }
    eventually(|| !is_running(&rig.read("work/first")) && !is_running(&rig.read("work/second"))).await;
    rig.play(&engine, []).await;
    has(rig.last(), "MARK");
}
