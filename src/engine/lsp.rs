//! The tool `lsp`, and the language servers behind it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;
use url::Url;

use super::config::Config;
use super::rpc::Peer;
use super::sandbox::Access;
use super::tools::schema;
use super::{LspServer, Tool, ToolContext};
use crate::text::without_middle;

const TIMEOUT: Duration = Duration::from_secs(15);
const MAX_RESULT_CHARS: usize = 32_000;
const OPERATIONS: &str = "One of goToDefinition, findReferences, hover, documentSymbol, workspaceSymbol, goToImplementation, prepareCallHierarchy, incomingCalls, outgoingCalls and diagnostics.";

#[derive(Default)]
pub struct Servers(Mutex<HashMap<String, Arc<tokio::sync::Mutex<Option<Server>>>>>);

impl Servers {
    pub fn stop(&self, name: &str) {
        self.0.lock().remove(name);
    }
}

struct Server {
    peer: Peer,
    /// The version and the text that the server has of each file.
    open: HashMap<PathBuf, (u32, String)>,
    diagnostics: watch::Sender<HashMap<PathBuf, Value>>,
}

pub fn tool(config: &Config) -> Option<Tool> {
    let extensions: Vec<_> = enabled(config).flat_map(|server| server.extensions.iter().map(String::as_str)).collect();
    let description =
        format!("Asks a language server about code, more exactly than grep can. For files: {}.", extensions.join(" "));
    let parameters = schema(&[
        ("operation", "string", OPERATIONS),
        ("filePath", "string", "A file in the workspace."),
        ("line?", "integer", "From 1."),
        ("character?", "integer", "From 1."),
        ("query?", "string", "For workspaceSymbol: part of a name."),
    ]);
    (!extensions.is_empty()).then(|| Tool::new("lsp", &description, parameters, run).read_only())
}

fn enabled(config: &Config) -> impl Iterator<Item = &LspServer> {
    config.options.lsp_servers.iter().filter(|server| server.enabled != Some(false))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Question {
    operation: String,
    file_path: String,
    line: Option<usize>,
    character: Option<usize>,
    query: Option<String>,
}

async fn run(context: ToolContext, question: Question) -> anyhow::Result<String> {
    let config = &context.run.config;
    let name = &question.file_path;
    let path = context.resolve(name, Access::Read)?;
    ensure!(path.starts_with(&config.workspace) && path.is_file(), "{name} is not a file in the workspace");
    let serves = |server: &&LspServer| {
        server.extensions.iter().any(|ending| name.ends_with(&format!(".{}", ending.trim_start_matches('.'))))
    };
    let settings = enabled(config).find(serves).with_context(|| format!("no language server is set up for {name}"))?;
    let slot = context.run.engine.0.lsp.0.lock().entry(settings.name.clone()).or_default().clone();
    let work = async {
        let mut slot = slot.lock().await;
        let server = match slot.take().filter(|server| server.peer.is_alive()) {
            Some(server) => server,
            None => Server::start(settings, &config.workspace).await?,
        };
        slot.insert(server).ask(&path, &question).await
    };
    let mut answer =
        tokio::time::timeout(TIMEOUT, work).await.context("the language server did not answer in time")??;
    if answer.is_null() || answer == json!([]) {
        return Ok("Nothing was found.".to_owned());
    }
    simplify(&mut answer, &config.workspace);
    Ok(without_middle(&answer.to_string(), MAX_RESULT_CHARS))
}

impl Server {
    async fn start(settings: &LspServer, workspace: &Path) -> anyhow::Result<Self> {
        let (program, arguments) = settings.command.split_first().context("the command is empty")?;
        let diagnostics = watch::Sender::<HashMap<PathBuf, Value>>::default();
        let published = diagnostics.clone();
        let serve = move |method: &str, params: &Value| match method {
            "textDocument/publishDiagnostics" => {
                let path = file(params["uri"].as_str()?)?;
                published.send_modify(|all| _ = all.insert(path, params["diagnostics"].clone()));
                None
            }
            "workspace/configuration" => Some(params["items"].as_array()?.iter().map(|_| Value::Null).collect()),
            "client/registerCapability" | "window/workDoneProgress/create" => Some(Value::Null),
            _ => None,
        };
        let mut command = tokio::process::Command::new(program);
        let peer = Peer::spawn(command.args(arguments).envs(&settings.env).current_dir(workspace), serve)?;
        let options = settings.initialization.as_deref().map(serde_json::from_str::<Value>).transpose()?;
        let features = json!({"publishDiagnostics": {}, "callHierarchy": {}, "documentSymbol": {"hierarchicalDocumentSymbolSupport": true}});
        let greeting = json!({
            "processId": std::process::id(),
            "rootUri": uri(workspace),
            "workspaceFolders": [{"uri": uri(workspace), "name": "workspace"}],
            "initializationOptions": options,
            "capabilities": {"textDocument": features},
        });
        peer.request("initialize", greeting, TIMEOUT)
            .await
            .with_context(|| format!("cannot start {}", settings.name))?;
        peer.notify("initialized", json!({}))?;
        Ok(Self { peer, open: HashMap::new(), diagnostics })
    }

    /// Tells the server of every open file that has changed on disk, and opens `asked`.
    fn synchronise(&mut self, asked: &Path) -> anyhow::Result<()> {
        for path in
            self.open.keys().filter(|path| *path != asked).cloned().chain([asked.to_owned()]).collect::<Vec<_>>()
        {
            let text = String::from_utf8_lossy(&std::fs::read(&path).unwrap_or_default())
                .trim_start_matches('\u{feff}')
                .to_owned();
            let (version, known) = self.open.entry(path.clone()).or_default();
            if *version > 0 && *known == text {
                continue;
            }
            (*version, *known) = (*version + 1, text);
            self.diagnostics.send_modify(|all| _ = all.remove(&path));
            if *version == 1 {
                let document = json!({"uri": uri(&path), "version": 1, "languageId": language(&path), "text": known});
                self.peer.notify("textDocument/didOpen", json!({"textDocument": document}))?;
            } else {
                let document = json!({"uri": uri(&path), "version": version});
                self.peer.notify(
                    "textDocument/didChange",
                    json!({"textDocument": document, "contentChanges": [{"text": known}]}),
                )?;
                self.peer.notify("textDocument/didSave", json!({"textDocument": {"uri": uri(&path)}}))?;
            }
        }
        Ok(())
    }

    async fn ask(&mut self, path: &Path, question: &Question) -> anyhow::Result<Value> {
        self.synchronise(path)?;
        let [line, column] = [question.line, question.character].map(|number| number.unwrap_or(1).saturating_sub(1));
        let text = self.open[path].1.lines().nth(line).unwrap_or_default();
        let position =
            json!({"line": line, "character": text.chars().take(column).map(char::len_utf16).sum::<usize>()});
        let document = json!({"textDocument": {"uri": uri(path)}});
        let mut at = json!({"textDocument": {"uri": uri(path)}, "position": position});
        let (method, params) = match question.operation.as_str() {
            "goToDefinition" => ("textDocument/definition", at),
            "goToImplementation" => ("textDocument/implementation", at),
            "hover" => ("textDocument/hover", at),
            "prepareCallHierarchy" => ("textDocument/prepareCallHierarchy", at),
            "documentSymbol" => ("textDocument/documentSymbol", document),
            "workspaceSymbol" => ("workspace/symbol", json!({"query": question.query.as_deref().unwrap_or_default()})),
            "findReferences" => {
                at["context"] = json!({"includeDeclaration": true});
                ("textDocument/references", at)
            }
            direction @ ("incomingCalls" | "outgoingCalls") => {
                let items = self.peer.request("textDocument/prepareCallHierarchy", at, TIMEOUT).await?;
                let Some(item) = items.get(0) else { return Ok(Value::Null) };
                return Ok(self
                    .peer
                    .request(&format!("callHierarchy/{direction}"), json!({"item": item}), TIMEOUT)
                    .await?);
            }
            "diagnostics" => {
                let pulled = self.peer.request("textDocument/diagnostic", document, TIMEOUT).await;
                if let Some(items) = pulled.ok().and_then(|report| report.get("items").cloned()) {
                    return Ok(items);
                }
                return Ok(self.diagnostics.subscribe().wait_for(|all| all.contains_key(path)).await?[path].clone());
            }
            other => bail!("there is no operation '{other}'. {OPERATIONS}"),
        };
        Ok(self.peer.request(method, params, TIMEOUT).await?)
    }
}

fn uri(path: &Path) -> String {
    Url::from_file_path(path).map(String::from).unwrap_or_default()
}

fn file(uri: &str) -> Option<PathBuf> {
    Url::parse(uri).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
}

fn language(path: &Path) -> &str {
    match path.extension().and_then(|extension| extension.to_str()).unwrap_or_default() {
        "py" | "pyi" => "python",
        "rs" => "rust",
        "js" | "mjs" | "cjs" => "javascript",
        "jsx" => "javascriptreact",
        "ts" | "mts" => "typescript",
        "tsx" => "typescriptreact",
        "h" | "cc" | "hpp" => "cpp",
        "cs" => "csharp",
        "rb" => "ruby",
        "kt" => "kotlin",
        "sh" => "shellscript",
        other => other,
    }
}

/// Makes positions `line:character` from 1, and URIs paths that the other tools take.
fn simplify(value: &mut Value, workspace: &Path) {
    if let Some((line, character)) = value["line"].as_u64().zip(value["character"].as_u64()) {
        *value = format!("{}:{}", line.saturating_add(1), character.saturating_add(1)).into();
    } else if let Some(path) = value.as_str().and_then(file) {
        *value = path.strip_prefix(workspace).unwrap_or(&path).display().to_string().into();
    } else if let Some(items) = value.as_array_mut() {
        items.iter_mut().for_each(|item| simplify(item, workspace));
    } else if let Some(fields) = value.as_object_mut() {
        fields.values_mut().for_each(|field| simplify(field, workspace));
    }
}
