"""Git's own HTTP server, with Git LFS and the pull-request APIs of GitHub, GitLab and Gitea.

`POST /repositories/NAME` makes /acme/NAME.git with the branches main and dev and the tag v1, or with
nothing if its name starts with `empty`. It needs the key or an
App's token, unless its name starts with `public`. `GET /repositories/NAME` gives its refs and pull requests.

Gitea's API and the LFS server answer as Gitea 1.25 does, except that a download is redirected, as at GitLab.
"""

import base64
import hashlib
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
LFS_TYPE = "application/vnd.git-lfs+json"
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


def may_use(request: Request, writes: bool) -> bool:
    token = base64.b64decode(request.headers.get("authorization", "").removeprefix("Basic ")).decode().partition(":")[2]
    return is_known(token, request.parts[0]) or (request.parts[0].startswith("public") and not writes)


def git(request: Request) -> Reply:
    url = urlsplit(request.target)
    if not may_use(request, writes="receive" in request.target):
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


def gitea_pull_requests(request: Request) -> Reply:
    """The list has no filter by branch, and comes in pages, newest first."""
    name = request.parts[0]
    if request.bearer != KEY:
        return Reply({"message": "invalid username, password or token"}, 401)
    if request.method == "GET":
        size, page = min(int(request.query.get("limit", 30)), 50), int(request.query.get("page", 1))
        return Reply(PULLS[name][::-1][(page - 1) * size : page * size])
    asked = request.json()
    if not asked.get("title"):
        return Reply({"message": "[Title]: Required"}, 422)
    if not {asked["head"], asked["base"]} <= branches(name):
        return Reply({"message": "not found"}, 404)
    ends = {end: {"ref": asked[end], "repo_id": 1} for end in ("head", "base")}
    if any(ends.items() <= pull.items() for pull in PULLS[name]):
        return Reply({"message": "pull request already exists for these targets"}, 409)
    link = f"https://forge.test/acme/{name}/pulls/{len(PULLS[name]) + 1}"
    text = {"title": asked["title"], "body": asked.get("body", ""), "draft": asked["title"].startswith("WIP:")}
    PULLS[name].append({**ends, **text, "html_url": link})
    return Reply(PULLS[name][-1], 201)


def lfs_file(name: str, oid: str) -> Path:
    """Where Git LFS itself puts it, in a push to the repository's folder."""
    return ROOT / f"acme/{name}.git/lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}"


def lfs_batch(request: Request) -> Reply:
    """Each action repeats the caller's credential."""
    if LFS_TYPE not in request.headers.get("accept", ""):
        return Reply({"message": "Unsupported Media Type"}, 415)
    name, is_upload = request.parts[0], request.json()["operation"] == "upload"
    if not may_use(request, writes=is_upload):
        return REFUSED
    root = f"http://{request.headers['host']}/acme/{name}.git/info/lfs"
    header = {"Authorization": request.headers["authorization"]} if "authorization" in request.headers else {}

    def offer(wanted: dict[str, Any]) -> dict[str, Any]:
        action = {"href": f"{root}/objects/{wanted['oid']}", "header": header}
        if lfs_file(name, wanted["oid"]).exists():
            return {} if is_upload else {"actions": {"download": action}}
        if is_upload:
            return {"actions": {"upload": action, "verify": {**action, "href": f"{root}/verify"}}}
        return {"error": {"code": 404, "message": "Not Found"}}

    objects = [wanted | offer(wanted) for wanted in request.json()["objects"]]
    return Reply({"objects": objects}, 200, {"content-type": LFS_TYPE})


def lfs_object(request: Request) -> Reply:
    file = lfs_file(*request.parts)
    if not may_use(request, writes=request.method == "PUT"):
        return REFUSED
    if request.method == "PUT":
        if hashlib.sha256(request.body).hexdigest() != file.name:
            return Reply({"message": "content hash does not match OID"}, 422)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(request.body)
        return Reply({})
    if "stored" not in request.query:
        return Reply(b"", 302, {"location": f"{request.target}?stored=1"})
    return Reply(file.read_bytes(), 200, {"content-type": "application/octet-stream"})


def lfs_verify(request: Request) -> Reply:
    if not may_use(request, writes=True):
        return REFUSED
    return Reply({}, 200 if lfs_file(request.parts[0], request.json()["oid"]).exists() else 404)


GITEA, LFS = r"/api/v1/repos/acme/([\w-]+)", r"/acme/([\w-]+)\.git/info/lfs"
GITHUB, GITLAB = r"/api/v3/repos/acme/([\w-]+)", r"/api/v4/projects/acme%2F(\w+)"
ROUTES: list[Route] = [
    (r"POST /repositories/([\w-]+)", create),
    (
        r"GET /repositories/([\w-]+)",
        lambda asked: Reply({"refs": refs(asked.parts[0]), "pulls": PULLS[asked.parts[0]]}),
    ),
    (f"POST {LFS}/objects/batch", lfs_batch),
    (rf"(?:GET|PUT) {LFS}/objects/([0-9a-f]{{64}})", lfs_object),
    (f"POST {LFS}/verify", lfs_verify),
    (r"\w+ /acme/([\w-]+)\.git/.+", git),
    ("GET /app-key", app_key),
    ("POST /api/v3/app/installations/7/access_tokens", app_token),
    (f"GET (?:{GITHUB}|{GITLAB}|{GITEA})", lambda _: Reply({"default_branch": "main"})),
    (f"GET {GITHUB}/branches/(.+)", branch),
    (f"GET {GITEA}/branches/(.+)", branch),
    (rf"\w+ {GITEA}/pulls", gitea_pull_requests),
    (f"GET {GITLAB}/repository/branches/(.+)", branch),
    (rf"\w+ {GITHUB}/pulls", lambda asked: pull_requests(asked, "head", "base", "html_url")),
    (rf"\w+ {GITLAB}/merge_requests", lambda asked: pull_requests(asked, "source_branch", "target_branch", "web_url")),
]
