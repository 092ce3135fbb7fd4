//! The sandbox and its mounts.

use serde_json::json;
use uhp_operator::engine::*;

use crate::support::*;

#[tokio::test]
async fn each_sandbox_flag_has_its_effect() {
    let fixture = Fixture::new().await;
    let write = async |engine: &Engine, path: &str| {
        fixture.call(engine, "write", json!({"file_path": path, "content": "x"})).await
    };
    let engine = fixture.engine();
    let absolute = fixture.path("outside/a").display().to_string();
    std::os::unix::fs::symlink("../outside/new", fixture.path("work/link")).unwrap();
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
    has(fixture.sh(&engine, &format!("cat {absolute}")).await, "refuses the absolute path");
    has(fixture.sh(&engine, "echo >link").await, "Permission denied");
    has(
        fixture
            .sh(&engine, &format!("touch a ~/c >/dev/null && find {} -name c", fixture.path("home").display()))
            .await,
        "home/c\n[Exit code: 0]",
    );

    let homeless = fixture.builder().sandbox_allow_user_home(false).build().unwrap();
    has(write(&homeless, "~/a").await + &fixture.sh(&homeless, "ls ~").await, "home folderError: the sandbox");
    has(fixture.sh(&homeless, "touch $HOME/d").await, "Permission denied");
    has(
        fixture.sh(&fixture.builder().sandbox_system_restrict(false).build().unwrap(), "echo >link").await,
        "Exit code: 0",
    );
    engine.set_sandbox_enabled(false);
    has(write(&engine, &absolute).await, "Wrote");
}

#[tokio::test]
async fn mounts_have_aliases_and_are_read_only_by_default() {
    let fixture = Fixture::new().await;
    fixture.write("outside/a", "data");
    let engine = fixture.engine();
    let mount = Mount::new("@my-data", fixture.path("outside"), MountKind::Files);
    engine.add_mount(mount.clone()).unwrap();
    has(
        fixture.sh(&engine, "cat @my-data/a '@my-data/a' $MY_DATA/a; touch @my-data/b").await,
        "datadatadatatouch: cannot",
    );
    engine.add_mount(Mount { writeable: true, ..mount.clone() }).unwrap();
    has(fixture.sh(&engine, "touch @my-data/b").await, "Exit code: 0");
    engine.add_mount(mount).unwrap();
    engine.set_sandbox_enabled(false);
    has(fixture.call(&engine, "write", json!({"file_path": "@my-data/a", "content": ""})).await, "read-only");
    engine.remove_mount("@my-data");
    has(fixture.call(&engine, "read", json!({"file_path": "@my-data/a"})).await, "no mount");
    assert!(engine.add_mount(Mount::new("data", ".", MountKind::Files)).is_err());
}

#[tokio::test]
async fn only_an_enabled_mount_is_described_and_reached() {
    let fixture = Fixture::new().await;
    fixture.write("outside/a", "data");
    for (enabled, expected) in [(true, "1\tdata"), (false, "no mount")] {
        let mount = Mount::new("@kit", fixture.path("outside"), MountKind::Files);
        let engine =
            fixture.builder().mount(Mount { enabled, description: "Tide tables.".into(), ..mount }).build().unwrap();
        has(fixture.call(&engine, "read", json!({"file_path": "@kit/a"})).await, expected);
        assert_eq!(fixture.system_prompt().contains("Tide tables."), enabled);
    }
}

#[test]
fn a_command_that_cannot_be_confined_does_not_run() {
    use landlock::{AccessFs, Ruleset, RulesetAttr};

    let refusing_thread = std::thread::spawn(|| {
        // The kernel takes only so many rulesets for a thread and its children.
        let add_layer = || Ruleset::default().handle_access(AccessFs::MakeBlock)?.create()?.restrict_self();
        assert!((0..100).any(|_| add_layer().is_err()));
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let fixture = Fixture::new().await;
            has(fixture.sh(&fixture.engine(), "touch ran").await, "sandboxSystemRestrict cannot be enforced");
            assert!(!fixture.path("work/ran").exists());
        });
    });
    refusing_thread.join().unwrap();
}
