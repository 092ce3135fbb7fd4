"""Starts a real Gitea with one user, `acme`."""

import os
import secrets

from support import ROOT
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
    options = ["--must-change-password=false", "--access-token", "--access-token-scopes", "all"]
    alone = ["env", "-i", f"PATH={os.environ['PATH']}", f"HOME={server.folder}"]
    said = run(*alone, *program, "admin", "user", "create", *user, *options).stdout
    return password, next(line.split()[-1] for line in said.splitlines() if "Access token" in line)
