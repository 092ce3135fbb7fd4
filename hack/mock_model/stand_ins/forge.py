"""Git's own HTTP server, with GitHub's and GitLab's pull-request APIs in front of its repositories.

`POST /repositories/NAME` makes /acme/NAME.git with the branches main and dev and the tag v1, or with
nothing if its name starts with `empty`. It needs the key or an
App's token, unless its name starts with `public`. `GET /repositories/NAME` gives its refs and pull requests.
"""

import base64
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from mock_model.stand_ins.web import KEY, Reply, Request, Route, is_live, issue

ROOT = Path("/tmp/git")
APP_KEY = rsa.generate_private_key(65537, 2048)
PULLS: dict[str, list[dict[str, Any]]] = defaultdict(list)
SEED = """
case $1 in */empty*) exec git init -q --bare "$1.git" ;; esac
git init -q "$1.work" && cd "$1.work"
echo "# $(basename "$1")" > README.md && mkdir src && echo old > src/a.txt && git add . && git commit -qm First
git tag v1 && git checkout -qb dev && echo dev > DEV && git add . && git commit -qm Second && git checkout -q main
git clone -q --bare . "$1.git" && git -C "$1.git" config receive.advertisePushOptions true
"""
REFUSED = Reply({"message": "Bad credentials"}, 401, {"www-authenticate": 'Basic realm="git"'})


def create(request: Request) -> Reply:
    (ROOT / "acme").mkdir(parents=True, exist_ok=True)
    subprocess.run(["sh", "-ec", SEED, "seed", ROOT / "acme" / request.parts[0]], check=True)
    return Reply({})


def refs(name: str) -> dict[str, dict[str, str]]:
    command = ["git", "for-each-ref", "--format=%(refname:short) %(objectname) %(subject)"]
    lines = subprocess.check_output(command, cwd=ROOT / f"acme/{name}.git", text=True).splitlines()
    return {ref: {"commit": commit, "subject": subject} for ref, commit, subject in (x.split(" ", 2) for x in lines)}


def branches(name: str) -> set[str]:
    return {ref for ref in refs(name) if ref != "v1"}


def branch(request: Request) -> Reply:
    name, wanted = request.parts
    return Reply({"name": wanted}) if unquote(wanted) in branches(name) else Reply({"message": "Not Found"}, 404)


def is_known(token: str, name: str) -> bool:
    return token == KEY or is_live(f"app-{name}", token)


def git(request: Request) -> Reply:
    name, url = request.parts[0], urlsplit(request.target)
    token = base64.b64decode(request.headers.get("authorization", "").removeprefix("Basic ")).decode().partition(":")[2]
    if not is_known(token, name) and not (name.startswith("public") and "receive" not in request.target):
        return REFUSED
    variables = {
        "GIT_PROJECT_ROOT": str(ROOT),
        "GIT_HTTP_EXPORT_ALL": "1",
        "REMOTE_USER": "tester",
        "REQUEST_METHOD": request.method,
        "PATH_INFO": url.path,
        "QUERY_STRING": url.query,
        "CONTENT_TYPE": request.headers.get("content-type", ""),
        "HTTP_CONTENT_ENCODING": request.headers.get("content-encoding", ""),
        "HTTP_GIT_PROTOCOL": request.headers.get("git-protocol", ""),
    }
    done = subprocess.run(["git", "http-backend"], input=request.body, env=variables, capture_output=True, check=False)
    head, _, body = done.stdout.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return Reply(body, int(headers.pop("Status", "200")[:3]), headers)


def app_token(request: Request) -> Reply:
    try:
        jwt.decode(request.bearer, APP_KEY.public_key(), ["RS256"], issuer="42", options={"require": ["exp", "iat"]})
    except jwt.PyJWTError:
        return REFUSED
    token, expiry = issue(f"app-{request.json()['repositories'][0]}")
    return Reply({"token": token, "expires_at": expiry}, 201)


def app_key(_: Request) -> Reply:
    form = serialization.PrivateFormat.TraditionalOpenSSL
    return Reply(APP_KEY.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode())


def pull_requests(request: Request, head: str, base: str, link: str) -> Reply:
    name = request.parts[0]
    if not is_known(request.bearer, name):
        return REFUSED
    if request.method == "GET":
        return Reply([pull for pull in PULLS[name] if pull[head] == request.query[head].removeprefix("acme:")])
    pull = {**request.json(), link: f"https://forge.test/acme/{name}/{len(PULLS[name]) + 1}"}
    if not {pull[head], pull[base]} <= branches(name):
        return Reply({"message": "Validation Failed"}, 422)
    PULLS[name].append(pull)
    return Reply(pull, 201)


GITHUB, GITLAB = r"/api/v3/repos/acme/([\w-]+)", r"/api/v4/projects/acme%2F(\w+)"
ROUTES: list[Route] = [
    (r"POST /repositories/([\w-]+)", create),
    (
        r"GET /repositories/([\w-]+)",
        lambda asked: Reply({"refs": refs(asked.parts[0]), "pulls": PULLS[asked.parts[0]]}),
    ),
    (r"\w+ /acme/([\w-]+)\.git/.+", git),
    ("GET /app-key", app_key),
    ("POST /api/v3/app/installations/7/access_tokens", app_token),
    (f"GET (?:{GITHUB}|{GITLAB})", lambda _: Reply({"default_branch": "main"})),
    (f"GET {GITHUB}/branches/(.+)", branch),
    (f"GET {GITLAB}/repository/branches/(.+)", branch),
    (rf"\w+ {GITHUB}/pulls", lambda asked: pull_requests(asked, "head", "base", "html_url")),
    (rf"\w+ {GITLAB}/merge_requests", lambda asked: pull_requests(asked, "source_branch", "target_branch", "web_url")),
]
