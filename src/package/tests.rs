use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;

fn folder(files: &[(&str, &str)]) -> Folder {
    let mut folder = Folder::default();
    files.iter().for_each(|(path, content)| folder.add_text(path, (*content).to_owned()));
    folder
}

fn manifest(more: Value) -> String {
    let mut manifest = json!({"$schema": MANIFEST_SCHEMA, "name": "p"});
    manifest.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    manifest.to_string()
}

fn skipped(outline: &Outline) -> Vec<&str> {
    outline.skipped.iter().map(|skipped| skipped.path.as_str()).collect()
}

#[test]
fn a_folder_must_fit_on_a_disk() {
    for path in ["../a", "/a", "a//b", "a/", "a\\b", "x", "x/y", &"a".repeat(256)] {
        assert!(folder(&[("x", ""), (path, "")]).fault().is_some(), "{path}");
    }
    assert_eq!(folder(&[("x", ""), ("x.d/.y", "")]).fault(), None);
}

#[test]
fn a_bad_manifest_refuses_the_package() {
    let error = |more| Outline::of(&folder(&[("plugin.json", &manifest(more))])).unwrap_err();
    assert_eq!(error(json!({"$schema": "other"})), PluginError::UnknownSchema);
    for (key, value) in [("name", json!("A")), ("name", json!("a--b")), ("version", json!(1)), ("author", json!("me"))]
    {
        assert!(error(json!({key: value})).to_string().starts_with(&format!("'plugin.json#/{key}'")));
    }
    assert!(Outline::of(&folder(&[("nested/plugin.json", &manifest(json!({})))])).is_err());
}

#[test]
fn a_bad_component_is_skipped_alone() {
    let stdio = |field: &str, value: Value| json!({"type": "stdio", "command": "run", field: value});
    let mcp = json!({"$schema": servers::SCHEMA, "mcpServers": {
        "remote": {"type": "streamable-http", "url": "https://example.com/mcp"},
        "local": {"type": "stdio", "command": "./bin/x", "args": ["${PLUGIN_DATA}"], "cwd": "${PLUGIN_DATA}/x"},
        "a/b": {"type": "pigeon"},
        "outside": stdio("command", json!("./../x")),
        "shell": stdio("command", json!("sh -c x")),
        "cwd": stdio("cwd", json!("/etc")),
        "env": stdio("env", json!({"PLUGIN_ROOT": "/"})),
    }});
    let outline = Outline::of(&folder(&[
        ("plugin.json", &format!("\u{feff}{}", manifest(json!({"vendor": 1})))),
        ("mcp.json", &mcp.to_string()),
        ("skills/good/SKILL.md", "---\r\nname: good\r\ndescription: >\r\n  Folded.\r\nlicense: MIT\r\n---\r\n"),
        ("skills/good/deeper/SKILL.md", ""),
        ("skills/other/SKILL.md", "---\nname: good\ndescription: d\n---\n"),
    ]))
    .unwrap();
    let servers = ["a~1b", "outside", "shell", "cwd", "env"].map(|name| format!("mcp.json#/mcpServers/{name}"));
    assert_eq!(
        skipped(&outline),
        [&["plugin.json#/vendor".to_owned()][..], &servers, &["skills/other".to_owned()]].concat()
    );
    assert_eq!(outline.skills[0].description.trim(), "Folded.");

    let stored: Outline = serde_json::from_value(json!(outline)).unwrap();
    let remote = json!({"name": "remote", "transport": "http", "url": "https://example.com/mcp", "enabled": true});
    assert_eq!((json!(stored.mcp_servers[0]), stored.mcp_servers.len()), (remote, 2));
}

#[test]
fn a_name_is_derived_as_the_protocol_says() {
    assert_eq!(export::plugin_name(" Contract  Review..v2! "), "contract-review.v2");
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn any_harness_exports_as_a_valid_plugin(name in "[aZ9. é-]{0,90}") {
        prop_assert!(export([&name, "chrn_1"], &[], Vec::new()).is_ok());
    }
}
