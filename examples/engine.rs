//! Runs one prompt in a folder, without Kubernetes, and asks before each risky command.
//!
//! ```text
//! cargo run --no-default-features --example engine -- --url http://127.0.0.1:8080 --model qwen3 "Fix the tests."
//! ```

use std::io::Write;
use std::path::PathBuf;

use clap::Parser;
use uhp_operator::engine::{Api, Decision, Ending, Engine, Event, EventKind, FileSessions, Input, Model};

const SESSION: &str = "example";

#[derive(Parser)]
struct Arguments {
    /// The provider's base URL.
    #[arg(long)]
    url: String,
    /// anthropic-messages, openai-responses, openai-chat or gemini.
    #[arg(long, default_value = "openai-chat", value_parser = |name: &str| serde_json::from_value::<Api>(name.into()))]
    api: Api,
    #[arg(long)]
    model: String,
    #[arg(long, env = "ENGINE_API_KEY", hide_env_values = true)]
    key: Option<String>,
    #[arg(long, default_value = "work")]
    workspace: PathBuf,
    #[arg(long, default_value = "*,hitl", value_delimiter = ',')]
    tools: Vec<String>,
    prompt: String,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let Arguments { url, api, model, key, workspace, tools, mut prompt } = Arguments::parse();
    let engine = Engine::builder(FileSessions::new(workspace.join(".solon/sessions")))
        .workspace(workspace)
        .model(Model { key, ..Model::new(api, model).url(url) })
        .tools(tools)
        .hitl_enabled(true)
        .build()?;
    loop {
        let (sender, mut events) = tokio::sync::mpsc::channel(64);
        let input = Input { text: std::mem::take(&mut prompt), events: Some(sender), ..Input::default() };
        let show_all = async {
            while let Some(event) = events.recv().await {
                show(event);
            }
        };
        let (outcome, ()) = tokio::join!(engine.run(SESSION, input), show_all);
        let Ending::Suspended(calls) = outcome?.ending else { return Ok(()) };
        for call in calls {
            println!("{} {}\nPaused, because {}. Run it? [y/N]", call.tool, call.arguments, call.reason);
            let is_approved = std::io::stdin().lines().next().transpose()?.is_some_and(|line| line.trim() == "y");
            engine
                .decide(SESSION, &call.id, if is_approved { Decision::APPROVE } else { Decision::Reject(None) })
                .await?;
        }
    }
}

fn show(event: Event) {
    match event.kind {
        EventKind::Text(piece) if event.subagent.is_none() => print!("{piece}"),
        EventKind::ResponseEnd(_) => println!(),
        EventKind::ToolCall { name, arguments, .. } => println!("> {name} {arguments}"),
        EventKind::ToolResult { output, .. } => println!("< {}", output.lines().next().unwrap_or_default()),
        _ => {}
    }
    let _ = std::io::stdout().flush();
}
