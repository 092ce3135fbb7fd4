"""Starts a real Gitea with one user, `acme`, and calls it."""

import hashlib
import os
import secrets
import subprocess

import httpx

from support import ROOT, unique
from support.kube import run

SETTINGS = """
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = {server.address}
HTTP_PORT = {server.port}
ROOT_URL = {server.url}/
DISABLE_SSH = true
LFS_START_SERVER = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[api]
; So that a second pull request is enough to need a second page.
MAX_RESPONSE_ITEMS = 1
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
"""


def start_gitea(server):
    """Returns the user's password and access token."""
    run(ROOT / "hack/install-tools", "gitea", seconds=900)
    (server.folder / "app.ini").write_text(SETTINGS.format(server=server))
    program = ["gitea", "--work-path", server.folder, "--config", server.folder / "app.ini"]
    server.start([*program, "web"], ready_path="/api/healthz")
    password = secrets.token_hex(16)
    user = ["--username", "acme", "--email", "acme@example.com", "--password", password]
    options = ["--admin", "--must-change-password=false", "--access-token", "--access-token-scopes", "all"]
    alone = ["env", "-i", f"PATH={os.environ['PATH']}", f"HOME={server.folder}"]
    said = run(*alone, *program, "admin", "user", "create", *user, *options).stdout
    return password, next(line.split()[-1] for line in said.splitlines() if "Access token" in line)


class Gitea:
    """The server, as its one user `acme` sees it."""

    def __init__(self, server, token):
        self.server, self.token = server, token
        headers = {"Authorization": f"Bearer {token}"}
        self.http = httpx.Client(base_url=server.url, headers=headers, timeout=60, trust_env=False)

    def call(self, method, path, body=None, user=None):
        """As `acme`, or as another `user`."""
        reply = self.http.request(method, f"/api/v1/{path}", json=body, headers={"Sudo": user} if user else None)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def url(self, name):
        return f"{self.server.url}/acme/{name}.git"

    def create(self, name, script):
        self.call("POST", "user/repos", {"name": name, "private": True, "auto_init": True, "default_branch": "main"})
        self.review(name, "main", script)

    def review(self, name, branch, script):
        """A reviewer runs the script in a fresh clone, and pushes what it changes. Returns its output."""
        home = self.server.folder / unique("reviewer")
        home.mkdir()
        (home / ".git-credentials").write_text(self.server.url.replace("://", f"://acme:{self.token}@"))
        script = f"""
            git config --global user.name Reviewer; git config --global user.email reviewer@example.com
            git config --global credential.helper store; git lfs install >&2
            git clone -q --recurse-submodules -b {branch} {self.url(name)} clone; cd clone
            {script}
            git add -A; git diff --cached --quiet || {{ git commit -qm 'Reviewer fix'; git push -q >&2; }}"""
        variables = {"PATH": os.environ["PATH"], "HOME": str(home), "GIT_TERMINAL_PROMPT": "0"}
        done = subprocess.run(["sh", "-ec", script], cwd=home, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def branches(self, name):
        listed = self.review(name, "main", "git for-each-ref --format='%(refname:lstrip=3) %(objectname)' refs/remotes")
        return dict(line.split() for line in listed.splitlines())

    def publish(self, wheel):
        name, version = wheel.name.split("-")[:2]
        fields = {"name": name, "version": version, "sha256_digest": hashlib.sha256(wheel.read_bytes()).hexdigest()}
        files = {"content": (wheel.name, wheel.read_bytes())}
        self.http.post("/api/packages/acme/pypi", data=fields, files=files).raise_for_status()
