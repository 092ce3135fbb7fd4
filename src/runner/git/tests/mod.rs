//! Real git, between a workspace and a bare repository behind the relay's check of a push.

mod cases;
mod sequences;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::Router;
use axum::body::to_bytes;
use axum::extract::{Request, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use tempfile::TempDir;

use super::command::Shell;
use super::publish::Published;
use super::{DIFF_FILE, Git, Interceptor};
use crate::link::GitOrder;

const BRANCH: &str = "uhp/work";
const REPOSITORIES: [&str; 2] = ["shop", "lib"];
/// `shop` has the branches main and dev, and `lib` has two commits. The reviewer has a clone of each.
const SEED: &str = r#"
git config --global user.name Agent; git config --global user.email agent@example.com
git config --global init.defaultBranch main; git config --global core.fsync none; git config --global gc.auto 0
for name in lib shop; do
  git init -q --bare $name.git; git init -q $name; cd $name; git remote add origin ../$name.git
  git config user.name Reviewer; git config user.email reviewer@example.com
  seq 9 > README.md; echo old > shared.txt; git add .; git commit -qm First
  git checkout -qb dev; echo dev > DEV; git add .; git commit -qm Dev; git push -q origin main dev; cd ..
done
mkdir workspace
"#;

struct Forge {
    shell: Shell,
    order: Mutex<GitOrder>,
    interceptor: Interceptor,
}

struct World {
    folder: TempDir,
    forge: Arc<Forge>,
}

impl World {
    async fn new() -> Self {
        let world = Self::before_clone().await;
        world.clone_workspace().await;
        world
    }

    async fn before_clone() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let set = [
            ("HOME", folder.path().as_os_str()),
            ("GIT_CONFIG_NOSYSTEM", "1".as_ref()),
            ("GIT_EDITOR", "true".as_ref()),
            ("GIT_ALLOW_PROTOCOL", "http:file".as_ref()),
        ];
        let unset = std::env::vars_os().filter(|(name, _)| name != "PATH").map(|(name, _)| (name, None));
        let shell = Shell {
            workspace: folder.path().join("workspace"),
            config_file: folder.path().join("routes"),
            relay_url: format!("http://{}", listener.local_addr().unwrap()),
            environment: unset.chain(set.map(|(name, value)| (name.into(), Some(OsString::from(value))))).collect(),
            reaper: None,
        };
        let order = serde_json::from_value(serde_json::json!({
            // Were a request ever to miss its route, it would still come to this server.
            "urls": REPOSITORIES.map(|name| format!("{}/acme/{name}.git", shell.relay_url)),
            "branch": BRANCH, "branch_prefix": "uhp/", "session": "first", "commit_message": "Work",
            "hooks": true, "submodules": true,
        }));
        let forge = Arc::new(Forge { shell, order: Mutex::new(order.unwrap()), interceptor: Interceptor::default() });
        forge.interceptor.shell.get_or_init(|| forge.shell.clone());
        let router = Router::new().fallback(serve).with_state(forge.clone());
        tokio::spawn(async { axum::serve(listener, router).await });
        let world = Self { folder, forge };
        world.sh("", SEED).await.unwrap();
        world
    }

    async fn clone_workspace(&self) -> super::clone::Prepared {
        self.with_git(async |git| git.prepare(false, &[]).await.unwrap()).await
    }

    async fn with_git<T>(&self, work: impl AsyncFnOnce(Git<'_>) -> T) -> T {
        let order = self.forge.order.lock().clone();
        work(Git { shell: self.forge.shell.clone(), order: &order }).await
    }

    /// The output of a script that stops at its first failure.
    async fn sh(&self, folder: &str, script: &str) -> Result<String, String> {
        let mut command = tokio::process::Command::from(self.forge.shell.command("sh"));
        let command =
            command.args(["-ec", &format!("exec 2>&1; {script}")]).current_dir(self.folder.path().join(folder));
        let done = command.stdin(std::process::Stdio::null()).output().await.unwrap();
        let output = String::from_utf8_lossy(&done.stdout).trim().to_owned();
        if done.status.success() { Ok(output) } else { Err(output) }
    }

    async fn agent(&self, script: &str) -> Result<String, String> {
        self.sh("workspace", script).await
    }

    /// A reviewer runs the script at the tip of a branch, and pushes the result with one more commit if it leaves changes.
    async fn review(&self, branch: &str, script: &str) {
        let script = format!(
            "git fetch -q; git checkout -q --detach origin/{branch}; {script}
             git add -A; git diff --cached --quiet || git commit -qm 'Reviewer fix'; git push -qf origin HEAD:refs/heads/{branch}"
        );
        self.sh("shop", &script).await.unwrap();
    }

    async fn begin_turn(&self) -> String {
        self.with_git(async |git| git.prepare(true, &[]).await.unwrap().notes.join(" ")).await
    }

    async fn publish(&self) -> Result<Published, String> {
        self.with_git(async |git| git.publish("Work", &[]).await.map_err(|error| format!("{error:#}"))).await
    }

    /// A whole turn, whose script may fail.
    async fn turn(&self, script: &str) -> Result<Published, String> {
        self.begin_turn().await;
        let _ = self.agent(script).await;
        self.publish().await
    }

    /// The files in the diff, and those that are kept from the artifacts.
    async fn changes(&self) -> (Vec<String>, Vec<PathBuf>) {
        let mut taken_in = self.with_git(async |git| git.write_diff(&[]).await.unwrap().taken_in).await;
        taken_in.sort();
        let diff = std::fs::read_to_string(self.forge.shell.workspace.join(DIFF_FILE)).unwrap_or_default();
        let names =
            diff.lines().filter_map(|line| Some(line.strip_prefix("diff --git a/")?.split_once(' ')?.0.to_owned()));
        (names.collect(), taken_in)
    }

    async fn tip(&self) -> Option<String> {
        self.sh("shop.git", &format!("git rev-parse --verify -q {BRANCH}")).await.ok()
    }

    /// Every line of the branch at the forge, as `file:line`.
    async fn pushed(&self) -> Vec<String> {
        let lines = self.sh("shop.git", &format!("git grep '' {BRANCH}")).await.unwrap_or_default();
        lines.lines().filter_map(|line| Some(line.split_once(':')?.1.to_owned())).collect()
    }

    async fn has_pushed(&self, line: &str) -> bool {
        self.pushed().await.iter().any(|pushed| pushed == line)
    }

    /// A hash of the workspace's files.
    async fn files(&self) -> String {
        self.agent("find . -name .git -prune -o -type f -exec cksum {} + | sort | cksum").await.unwrap()
    }
}

/// The relay and git's own HTTP server in one.
async fn serve(State(forge): State<Arc<Forge>>, request: Request) -> Response {
    let (head, mut body) = request.into_parts();
    let Some((position, route)) = head.uri.path().strip_prefix("/git/").and_then(|path| path.split_once("/r.git/"))
    else {
        return axum::http::StatusCode::NOT_FOUND.into_response();
    };
    if route == "git-receive-pack" {
        let order = forge.order.lock().clone();
        body = match forge.interceptor.intercept(&order, body).await.unwrap() {
            Ok(body) => body,
            Err(refusal) => return refusal,
        };
    }
    let mut input = tempfile::tempfile().unwrap();
    std::io::Write::write_all(&mut input, &to_bytes(body, usize::MAX).await.unwrap()).unwrap();
    std::io::Seek::rewind(&mut input).unwrap();
    let value = |name| head.headers.get(name).map_or("", |value| value.to_str().unwrap());
    let root = forge.shell.workspace.parent().unwrap_or(Path::new("/"));
    let mut command = tokio::process::Command::from(forge.shell.command("git"));
    command.arg("http-backend").current_dir(root).stdin(input).env("GIT_PROJECT_ROOT", root).envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REMOTE_USER", "tester"),
        ("REQUEST_METHOD", head.method.as_str()),
        ("PATH_INFO", &format!("/{}.git/{route}", REPOSITORIES[position.parse::<usize>().unwrap()])),
        ("QUERY_STRING", head.uri.query().unwrap_or_default()),
        ("CONTENT_TYPE", value("content-type")),
        ("HTTP_CONTENT_ENCODING", value("content-encoding")),
    ]);
    let output = command.output().await.unwrap().stdout;
    let (headers, body) = output.split_at(memchr::memmem::find(&output, b"\r\n\r\n").unwrap());
    let kind = str::from_utf8(headers).unwrap().lines().find_map(|line| line.strip_prefix("Content-Type: "));
    ([(header::CONTENT_TYPE, kind.unwrap_or("text/plain").to_owned())], body[4..].to_vec()).into_response()
}
