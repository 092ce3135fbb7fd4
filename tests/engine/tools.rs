//! The built-in tools, and the sandbox around them.

use serde_json::json;
use uhp_operator::engine::memory::LocalMemory;
use uhp_operator::engine::search::{SearchClient, SearchKind};
use uhp_operator::engine::*;

use crate::support::*;

#[tokio::test]
async fn file_tools_keep_crlf_a_bom_and_foreign_bytes() {
    let rig = Rig::new().await;
    let (engine, bytes) = (rig.engine(), || std::fs::read(rig.path("work/a")).unwrap());
    rig.write("work/a", b"\xEF\xBB\xBFone\r\ntwo\r\ncaf\xE9\r\n");
    assert_eq!(
        rig.call(&engine, "read", json!({"file_path": "a", "limit": 2})).await,
        "1\tone\n2\ttwo\n[There is more. Read on with offset 3.]"
    );
    rig.call(&engine, "edit", json!({"file_path": "a", "edits": [{"old_str": "one\ntwo", "new_str": "1\n2"}]})).await;
    assert_eq!(bytes(), b"\xEF\xBB\xBF1\r\n2\r\ncaf\xE9\r\n");
    rig.call(&engine, "write", json!({"file_path": "a", "content": "x\n"})).await;
    assert_eq!(bytes(), b"\xEF\xBB\xBFx\r\n");
    rig.write("work/binary", b"a\0");
    has(rig.call(&engine, "read", json!({"file_path": "binary"})).await, "is a binary file");
    rig.write("work/long", "123456789\n".repeat(20_000));
    has(rig.call(&engine, "read", json!({"file_path": "long"})).await, "Read on with offset");
    has(rig.call(&engine, "read", json!({})).await, "missing field `file_path`");
}

#[tokio::test]
async fn listing_and_search_skip_what_is_not_source() {
    let rig = Rig::new().await;
    ["src/a.rs", "src/b.py", "target/c.rs", ".bashrc"]
        .iter()
        .for_each(|name| rig.write(&format!("work/{name}"), "x\nf(1)\n"));
    for (tool, arguments, expected) in [
        ("ls", json!({"recursive": true}), "src/\n  a.rs\n  b.py"),
        ("ls", json!({"show_hidden": true}), ".bashrc\nsrc/"),
        ("glob", json!({"pattern": "**/*.rs"}), "src/a.rs"),
        ("grep", json!({"pattern": "f("}), "src/a.rs:2:f(1)\nsrc/b.py:2:f(1)\n"),
        ("grep", json!({"pattern": "^x$", "path": "src", "include": "*.py"}), "src/b.py:1:x\n"),
        ("grep", json!({"pattern": "x", "path": "src/a.rs"}), "src/a.rs:1:x\n"),
    ] {
        assert_eq!(rig.call(&rig.engine(), tool, arguments).await, expected);
    }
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
async fn each_sandbox_flag_has_its_effect() {
    let rig = Rig::new().await;
    let write =
        async |engine: &Engine, path: &str| rig.call(engine, "write", json!({"file_path": path, "content": "x"})).await;
    let (engine, absolute) = (rig.engine(), rig.path("outside/a").display().to_string());
    std::os::unix::fs::symlink("../outside/new", rig.path("work/link")).unwrap();
    for path in [
        &absolute,
        "../outside/a",
        "link",
        "none/../link",
        "~/../outside/a",
        ".git/hooks/a",
        "~/.bashrc",
        ".solon/agents/a.md",
    ] {
        has(write(&engine, path).await, "sandbox");
    }
    has(write(&engine, "~/a/b").await, "Wrote");
    has(rig.sh(&engine, &format!("cat {absolute}")).await, "refuses the absolute path");
    has(rig.sh(&engine, "echo >link").await, "Permission denied");
    has(
        rig.sh(&engine, &format!("touch a ~/c >/dev/null && find {} -name c", rig.path("home").display())).await,
        "home/c\n[Exit code: 0]",
    );

    let homeless = rig.builder().sandbox_allow_user_home(false).build().unwrap();
    has(write(&homeless, "~/a").await + &rig.sh(&homeless, "ls ~").await, "home folderError: the sandbox");
    has(rig.sh(&homeless, "touch $HOME/d").await, "Permission denied");
    has(rig.sh(&rig.builder().sandbox_system_restrict(false).build().unwrap(), "echo >link").await, "Exit code: 0");
    engine.set_sandbox_enabled(false);
    has(write(&engine, &absolute).await, "Wrote");
}

#[tokio::test]
async fn mounts_have_aliases_and_are_read_only_by_default() {
    let rig = Rig::new().await;
    rig.write("outside/a", "data");
    let (engine, mount) = (rig.engine(), Mount::new("@my-data", rig.path("outside"), MountKind::Files));
    engine.add_mount(mount.clone()).unwrap();
    has(rig.sh(&engine, "cat @my-data/a '@my-data/a' $MY_DATA/a; touch @my-data/b").await, "datadatadatatouch: cannot");
    engine.add_mount(Mount { writeable: true, ..mount.clone() }).unwrap();
    has(rig.sh(&engine, "touch @my-data/b").await, "Exit code: 0");
    engine.add_mount(mount).unwrap();
    engine.set_sandbox_enabled(false);
    has(rig.call(&engine, "write", json!({"file_path": "@my-data/a", "content": ""})).await, "read-only");
    engine.remove_mount("@my-data");
    has(rig.call(&engine, "read", json!({"file_path": "@my-data/a"})).await, "no mount");
    assert!(engine.add_mount(Mount::new("data", ".", MountKind::Files)).is_err());
}

#[tokio::test]
async fn less_of_skills_is_shown_the_more_there_are() {
    let rig = Rig::new().await;
    let add = |count| {
        (0..count).for_each(|n| {
            rig.write(&format!("outside/set/s{n}/SKILL.md"), format!("---\ndescription: about{n}x: y\n---\nBody"))
        })
    };
    add(1);
    rig.write("outside/set/s0/go.sh", "");
    let engine = rig.builder().mount(Mount::new("@kit", rig.path("outside"), MountKind::Skills)).build().unwrap();
    has(
        rig.call(&engine, "skillread", json!({"name": "set/s0"})).await,
        "Body\n\nThe files of this skill:\n@kit/set/s0/go.sh",
    );
    has(rig.last(), "set/s0: about0x");
    add(31);
    has(rig.call(&engine, "skillrefresh", json!({})).await, "31 skills");
    has(rig.call(&engine, "skilllist", json!({})).await, "about30x");
    lacks(&rig.requests()[0], "about30x");
    add(101);
    engine.refresh_mount(None);
    assert_eq!(rig.call(&engine, "skillsearch", json!({"query": "about7x nothing"})).await, "- set/s7: about7x: y\n");
}

#[tokio::test]
async fn todo_code_and_clock() {
    let rig = Rig::new().await;
    rig.write("work/sub/Cargo.toml", "edition = \"2024\"");
    let options = Options { workspace: Some("sub".into()), harness_home: Some("state".into()), ..Options::default() };
    let engine = rig.builder().options(options).build().unwrap();
    assert_eq!(
        rig.call(&engine, "todowrite", json!({"todos": "- [x] a\n- [/] b\n- [ ] c"})).await,
        "1 done, 1 under way, 1 open. Next: b"
    );
    has(rig.call(&engine, "todoread", json!({})).await, &rig.read("work/sub/state/sessions/s/TODO.md"));
    has(rig.last(), "Read state/CODE.md");
    has(rig.read("work/sub/state/CODE.md"), "`cargo test`\n- Version: `edition = \"2024\"`");
    has(rig.call(&engine, "wait", json!({"seconds": 0.01})).await, "day, 20");
    has(rig.call(&engine, "wait", json!({"seconds": 61})).await, "from 0 to 60");
}

#[tokio::test]
async fn memory_outlasts_an_engine() {
    let rig = Rig::new().await;
    let open = || rig.builder().memory_provider(LocalMemory::open(rig.path("facts.json")).unwrap()).build().unwrap();
    let fact = |key: &str, fact: &str, importance: u8| {
        ("memory_extract", json!({"key": key, "fact": fact, "importance": importance}))
    };
    rig.play(
        &open(),
        [calls(&[fact("a", "old", 1), fact("a", "likes tabs", 2), fact("b", "VITAL", 9), fact("c", "minor", 1)])],
    )
    .await;
    has(&rig.results()[1], "It was: old");
    let engine = open();
    engine.prompt("new", "tabs?").await.unwrap();
    assert_eq!(["likes tabs", "VITAL", "minor"].map(|fact| rig.last().to_string().contains(fact)), [true, true, false]);
    has(rig.call(&engine, "memory_search", json!({"query": "minor"})).await, "- c ");
    rig.call(
        &engine,
        "memory_consolidate",
        json!({"keys_to_merge": ["a", "b"], "new_key": "a", "evolved_insight": "both"}),
    )
    .await;
    rig.call(&engine, "memory_prune", json!({"key": "c"})).await;
    assert_eq!(rig.call(&engine, "memory_search", json!({"query": "*"})).await, "- a (importance 10): both\n");
    has(rig.call(&engine, "memory_recall", json!({"key": "a"})).await, "both");
    engine.set_memory_enabled(false);
    rig.play(&engine, []).await;
    assert!(!rig.offers("memory_recall") && !rig.last().to_string().contains("importance"));
    rig.write("facts.json", rig.read("facts.json").replace("null", "1"));
    has(rig.call(&open(), "memory_recall", json!({"key": "a"})).await, "no such memory");
}

#[tokio::test]
async fn webfetch_converts_and_reaches_only_allowed_addresses() {
    let rig = Rig::new().await;
    rig.page("/page", Step(200, "text/html", "<script>x</script><h1>Title</h1><b>bold</b>".into()));
    rig.page("/image", Step(200, "image/png", "PIC".into()));
    rig.page("/near", Step(302, "/page", String::new()));
    rig.page("/far", Step(302, (rig.url.replace("127.0.0.1", "localhost") + "/page").leak(), String::new()));
    let fetch = async |engine: &Engine, path: &str, format: &str| {
        rig.call(engine, "webfetch", json!({"url": format!("{}{path}", rig.url), "format": format})).await
    };
    has(fetch(&rig.engine(), "/page", "html").await, "private");
    assert!(rig.server.lock().visits.is_empty() && !rig.offers("websearch"));
    let engine = rig.builder().webfetch_private_host("127.0.0.1").build().unwrap();
    assert_eq!(fetch(&engine, "/near", "markdown").await, "# Title\n\n**bold**");
    assert_eq!(fetch(&engine, "/page", "text").await, "Title\n\nbold");
    assert_eq!(fetch(&engine, "/image", "html").await, "data:image/png;base64,UElD");
    has(fetch(&engine, "/none", "html").await, "Error: HTTP 404");
    has(fetch(&engine, "/far", "html").await, "private");
}

#[tokio::test]
async fn searches_reach_searxng_and_exa() {
    let rig = Rig::new().await;
    for (kind, tool, field, sent) in [
        (SearchKind::Searxng, "codesearch", "content", "q=a%26b&format=json&categories=it"),
        (SearchKind::Exa, "websearch", "text", r#""query":"a&b","numResults":8"#),
    ] {
        let engine = rig
            .builder()
            .mcp_retries(2)
            .search_provider(SearchClient::new(kind, rig.url.parse().unwrap(), None))
            .build()
            .unwrap();
        rig.page(
            "/search",
            Step(200, "application/json", json!({"results": [{"title": "T", "url": "U", field: "S"}]}).to_string()),
        );
        has(rig.call(&engine, tool, json!({"query": "a&b"})).await, "## T\nU\nS");
        has(std::mem::take(&mut rig.server.lock().visits).concat(), sent);
        rig.page("/search", failure(503, "busy"));
        has(rig.call(&engine, tool, json!({"query": "a"})).await, "busy");
        assert_eq!(std::mem::take(&mut rig.server.lock().visits).len(), 2);
    }
}
