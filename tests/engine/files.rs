//! The tools that read, write and search files.

use std::os::unix::fs::{MetadataExt, PermissionsExt};

use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn file_tools_keep_crlf_a_bom_and_foreign_bytes() {
    let fixture = Fixture::new().await;
    let engine = fixture.engine();
    let bytes = || std::fs::read(fixture.path("work/a")).unwrap();
    fixture.write("work/a", b"\xEF\xBB\xBFone\r\ntwo\r\ncaf\xE9\r\n");
    assert_eq!(
        fixture.call(&engine, "read", json!({"file_path": "a", "limit": 2})).await,
        "1\tone\n2\ttwo\n[There is more. Read on with offset 3.]"
    );
    fixture
        .call(&engine, "edit", json!({"file_path": "a", "edits": [{"old_str": "one\ntwo", "new_str": "1\n2"}]}))
        .await;
    assert_eq!(bytes(), b"\xEF\xBB\xBF1\r\n2\r\ncaf\xE9\r\n");
    fixture.call(&engine, "write", json!({"file_path": "a", "content": "x\n"})).await;
    assert_eq!(bytes(), b"\xEF\xBB\xBFx\r\n");
    fixture.write("work/binary", b"a\0");
    has(fixture.call(&engine, "read", json!({"file_path": "binary"})).await, "is a binary file");
    fixture.write("work/long", "123456789\n".repeat(20_000));
    has(fixture.call(&engine, "read", json!({"file_path": "long"})).await, "Read on with offset");
    has(fixture.call(&engine, "read", json!({})).await, "missing field `file_path`");
}

#[tokio::test]
async fn foreign_bytes_are_pointed_out_and_never_stored_as_their_stand_in() {
    let fixture = Fixture::new().await;
    let engine = fixture.engine();
    fixture.write("work/latin", b"caf\xE9\n");
    let read = |name: &str| json!({"file_path": name});
    let write = |name: &str| json!({"file_path": name, "content": "caf\u{fffd}"});
    has(fixture.call(&engine, "read", read("latin")).await, "is not UTF-8");
    has(fixture.call(&engine, "write", write("latin")).await, "use edit");
    let edits = json!([{"old_str": "caf", "new_str": "\u{fffd}"}]);
    has(fixture.call(&engine, "edit", json!({"file_path": "latin", "edits": edits})).await, "is not UTF-8");
    assert_eq!(std::fs::read(fixture.path("work/latin")).unwrap(), b"caf\xE9\n");
    for _new_then_existing in 0..2 {
        has(fixture.call(&engine, "write", write("unicode")).await, "Wrote");
    }
    assert_eq!(fixture.call(&engine, "read", read("unicode")).await, "1\tcaf\u{fffd}\n");
}

#[tokio::test]
async fn a_file_is_replaced_whole_and_keeps_its_mode_and_links() {
    for (tool, mut arguments) in
        [("write", json!({"content": "new"})), ("edit", json!({"edits": [{"old_str": "older", "new_str": "new"}]}))]
    {
        let fixture = Fixture::new().await;
        ["work/script", "work/twin"].iter().for_each(|name| fixture.write(name, "older"));
        std::fs::set_permissions(fixture.path("work/script"), PermissionsExt::from_mode(0o750)).unwrap();
        std::os::unix::fs::symlink("script", fixture.path("work/link")).unwrap();
        std::fs::hard_link(fixture.path("work/twin"), fixture.path("work/other")).unwrap();
        let opened_before = std::fs::File::open(fixture.path("work/script")).unwrap();
        for name in ["link", "twin"] {
            arguments["file_path"] = name.into();
            fixture.call(&fixture.engine(), tool, arguments.clone()).await;
        }
        assert_eq!(std::io::read_to_string(opened_before).unwrap(), "older");
        assert_eq!([fixture.read("work/script"), fixture.read("work/other")], ["new", "new"]);
        assert_eq!(fixture.path("work/script").metadata().unwrap().mode() & 0o777, 0o750);
        assert!(fixture.path("work/link").is_symlink());
        assert_eq!(fixture.path("work").read_dir().unwrap().count(), 4);
    }
}

#[tokio::test]
async fn listing_and_search_skip_what_is_not_source() {
    let fixture = Fixture::new().await;
    ["src/a.rs", "src/b.py", "target/c.rs", ".bashrc"]
        .iter()
        .for_each(|name| fixture.write(&format!("work/{name}"), "x\nf(1)\n"));
    for (tool, arguments, expected) in [
        ("ls", json!({"recursive": true}), "src/\n  a.rs\n  b.py"),
        ("ls", json!({"show_hidden": true}), ".bashrc\nsrc/"),
        ("glob", json!({"pattern": "**/*.rs"}), "src/a.rs"),
        ("grep", json!({"pattern": "f("}), "src/a.rs:2:f(1)\nsrc/b.py:2:f(1)\n"),
        ("grep", json!({"pattern": "^x$", "path": "src", "include": "*.py"}), "src/b.py:1:x\n"),
        ("grep", json!({"pattern": "x", "path": "src/a.rs"}), "src/a.rs:1:x\n"),
    ] {
        assert_eq!(fixture.call(&fixture.engine(), tool, arguments).await, expected);
    }
}

#[tokio::test]
async fn reading_and_searching_have_their_bounds() {
    let fixture = Fixture::new().await;
    let engine = fixture.engine();
    fixture.write("work/three", "a\nb\nc\n");
    fixture.write("work/wide", "w".repeat(2000));
    fixture.write("work/skipped/binary", b"x\n\0");
    fixture.write("work/skipped/huge", "x\n".repeat((5 << 20) + 1));
    for (tool, arguments, expected) in [
        ("read", json!({"file_path": "three", "offset": 2}), "2\tb\n3\tc\n"),
        (
            "read",
            json!({"file_path": "three", "offset": 2, "limit": 1}),
            "2\tb\n[There is more. Read on with offset 3.]",
        ),
        ("read", json!({"file_path": "three", "offset": 9}), "Error: three has only 3 lines"),
        ("grep", json!({"pattern": "w", "path": "wide"}), &format!("wide:1:{}\n", "w".repeat(1000))),
        ("grep", json!({"pattern": "x", "path": "skipped"}), "No matches."),
    ] {
        assert_eq!(fixture.call(&engine, tool, arguments).await, expected);
    }
    // Large enough that compression leaves the results as the tools gave them.
    let engine =
        fixture.builder().compression_threshold(40, uhp_operator::engine::Threshold::Tokens(500_000)).build().unwrap();
    (0..501).for_each(|n| fixture.write(&format!("work/many/{n:03}"), "y".repeat(500)));
    let hits = fixture.call(&engine, "grep", json!({"pattern": "y", "path": "many"})).await;
    assert!(hits.len().abs_diff(128 * 1024) < 600 && hits.ends_with("[There are more matches. Narrow the search.]"));
    let names = fixture.call(&engine, "glob", json!({"pattern": "many/*"})).await;
    assert!(
        names.starts_with("many/000\n")
            && names.ends_with("many/499\n[Only the first 500 are shown. Narrow the search.]")
    );
}
