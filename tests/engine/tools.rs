//! Skills, to-do lists, project surveys and the clock.

use serde_json::json;
use uhp_operator::engine::*;

use crate::support::*;

#[tokio::test]
async fn less_of_skills_is_shown_the_more_there_are() {
    let fixture = Fixture::new().await;
    let add = |count| {
        (0..count).for_each(|n| {
            fixture.write(&format!("outside/set/s{n}/SKILL.md"), format!("---\ndescription: about{n}x: y\n---\nBody"))
        })
    };
    add(1);
    fixture.write("outside/set/s0/go.sh", "");
    let engine =
        fixture.builder().mount(Mount::new("@kit", fixture.path("outside"), MountKind::Skills)).build().unwrap();
    has(
        fixture.call(&engine, "skillread", json!({"name": "set/s0"})).await,
        "Body\n\nThe files of this skill:\n@kit/set/s0/go.sh",
    );
    has(fixture.last(), "set/s0: about0x");
    add(31);
    has(fixture.call(&engine, "skillrefresh", json!({})).await, "31 skills");
    has(fixture.call(&engine, "skilllist", json!({})).await, "about30x");
    lacks(&fixture.requests()[0], "about30x");
    add(101);
    engine.refresh_mount(None);
    assert_eq!(
        fixture.call(&engine, "skillsearch", json!({"query": "about7x nothing"})).await,
        "- set/s7: about7x: y\n"
    );
}

#[tokio::test]
async fn todo_code_and_clock() {
    let fixture = Fixture::new().await;
    fixture.write("work/sub/Cargo.toml", "edition = \"2024\"");
    let options = Options { workspace: Some("sub".into()), harness_home: Some("state".into()), ..Options::default() };
    let engine = fixture.builder().options(options).build().unwrap();
    assert_eq!(
        fixture.call(&engine, "todowrite", json!({"todos": "- [x] a\n- [/] b\n- [ ] c"})).await,
        "1 done, 1 under way, 1 open. Next: b"
    );
    has(fixture.call(&engine, "todoread", json!({})).await, &fixture.read("work/sub/state/sessions/s/TODO.md"));
    has(fixture.last(), "Read state/CODE.md");
    has(fixture.read("work/sub/state/CODE.md"), "`cargo test`\n- Version: `edition = \"2024\"`");
    has(fixture.call(&engine, "wait", json!({"seconds": 0.01})).await, "day, 20");
    has(fixture.call(&engine, "wait", json!({"seconds": 61})).await, "from 0 to 60");
}

#[tokio::test]
async fn each_kind_of_project_is_surveyed() {
    let fixture = Fixture::new().await;
    let projects = [
        ("pom.xml", "<java.version>21</java.version>", "mvn -q test"),
        ("build.gradle.kts", "jvmToolchain(21)", "gradle test"),
        ("package.json", r#""node": ">=22""#, "npm test"),
        ("go.mod", "go 1.24", "go test ./..."),
        ("pyproject.toml", r#"requires-python = ">=3.12""#, "python -m pytest"),
        ("cjpm.toml", r#"cjc-version = "1.0""#, "cjpm test"),
        ("CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)", "ctest --test-dir build"),
        ("pubspec.yaml", "sdk: ^3.5.0", "flutter test"),
        ("composer.json", r#""php": "^8.3""#, "vendor/bin/phpunit"),
        ("App.csproj", "<TargetFramework>net9.0</TargetFramework>", "dotnet test"),
    ];
    for (index, (file, version, _)) in projects.iter().enumerate() {
        fixture.write(&format!("work/p{index}/{file}"), version);
    }
    fixture.write("work/node_modules/package.json", "");
    fixture.play(&fixture.engine(), []).await;
    let survey = fixture.read("work/.solon/CODE.md");
    projects.iter().for_each(|(_, version, test)| has(&survey, &format!("`{test}`\n- Version: `{version}`")));
    lacks(survey, "node_modules");
}

#[tokio::test]
async fn a_projects_instructions_are_in_the_prompt_as_they_are_now() {
    let fixture = Fixture::new().await;
    let engine = fixture.engine();
    fixture.write("work/CLAUDE.md", "\u{feff}Indent\r\nwith tabs.\r\n");
    fixture.write("outside/AGENTS.md", "Not the project's.");
    std::os::unix::fs::symlink(fixture.path("outside/AGENTS.md"), fixture.path("work/AGENTS.md")).unwrap();
    fixture.play(&engine, []).await;
    has(fixture.last(), "from CLAUDE.md");
    has(fixture.last(), "Indent\\nwith tabs.");
    lacks(fixture.last(), "Not the project");

    std::fs::remove_file(fixture.path("work/AGENTS.md")).unwrap();
    fixture.write("work/AGENTS.md", format!("Use spaces.{}The end.", " ".repeat(70_000)));
    fixture.play(&engine, []).await;
    has(fixture.last(), "Use spaces.\\n[The file goes on.");
    lacks(fixture.last(), "with tabs");
}

#[tokio::test]
async fn a_projects_skills_come_after_those_that_are_mounted() {
    let fixture = Fixture::new().await;
    for folder in ["outside/both", "work/.agents/skills/both", "work/.agents/skills/one", "work/.claude/skills/two"] {
        fixture.write(&format!("{folder}/SKILL.md"), format!("---\ndescription: in {folder}\n---\nFrom {folder}"));
    }
    fixture.write("work/.claude/skills/two/go.sh", "");
    std::os::unix::fs::symlink(fixture.path("outside/both"), fixture.path("work/.claude/skills/linked")).unwrap();
    has(fixture.call(&fixture.engine(), "skillread", json!({"name": "two"})).await, "\n.claude/skills/two/go.sh");
    has(fixture.last(), "one: in work/.agents/skills/one");
    lacks(fixture.last(), "linked");

    let engine =
        fixture.builder().mount(Mount::new("@kit", fixture.path("outside"), MountKind::Skills)).build().unwrap();
    has(fixture.call(&engine, "skillread", json!({"name": "both"})).await, "From outside/both");
}
