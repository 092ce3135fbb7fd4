"""Stand-ins for GitHub's and GitLab's webhooks, and for the parts of their APIs that a trigger calls.

Each has one repository, acme/shop, with one issue. `writer` may write to it, and `reader` may not.
"""

import json
import re
from urllib.parse import parse_qs, urlsplit

from support import unique
from support.automation import SECRET, hex_tag

TOKEN = "the-bots-token"
USERS = {"bot": 1, "writer": 2, "reader": 3, "stranger": 4}
NOT_FOUND = 404, {"message": "Not Found"}


class Tracker:
    def __init__(self):
        self.comments = {}
        self.is_down = False

    def respond(self, request):
        if self.is_down:
            return 502, None
        if request.headers.get("authorization") != f"Bearer {TOKEN}":
            return 401, {"message": "Bad credentials"}
        url = urlsplit(request.path)
        for pattern, handle in self.routes().items():
            if match := re.fullmatch(pattern, f"{request.method} {url.path}"):
                status, content = handle(json.loads(request.body or "{}"), *match.groups())
                is_past_end = isinstance(content, list) and parse_qs(url.query).get("page", ["1"]) != ["1"]
                return status, [] if is_past_end else content
        return NOT_FOUND

    def write(self, body, number=None):
        if number and int(number) not in self.comments:
            return NOT_FOUND
        if not 0 < len(body.get("body", "")) <= 65536:
            return 422, {"message": "Validation Failed"}
        key = int(number or max(self.comments, default=100) + 1)
        self.comments[key] = body["body"]
        return (200 if number else 201), {"id": key}

    def listed(self, author_field):
        return 200, [
            {"id": key, "body": text, author_field: {"id": USERS["bot"]}} for key, text in self.comments.items()
        ]


class GitHub(Tracker):
    kind, filter, title = "GitHub", "eventType == 'issues' && event.label.name == 'agent'", "event.issue.title"

    def routes(self):
        home = "/api/v3/repos/acme/shop"
        rights = {"writer": "write", "reader": "read", "stranger": "none"}
        on_line = {"id": 9, "path": "a.py", "line": 3, "position": 1, "body": "MOCK:say<<Renamed.>>"}
        return {
            "GET /api/v3/user": lambda _: (200, {"id": USERS["bot"], "login": "bot"}),
            rf"GET {home}/collaborators/(\w+)/permission": lambda _, login: (200, {"permission": rights[login]}),
            f"GET {home}/issues/7/comments": lambda _: self.listed("user"),
            f"POST {home}/issues/7/comments": self.write,
            rf"PATCH {home}/issues/comments/(\d+)": self.write,
            f"GET {home}/pulls/7/reviews/5/comments": lambda _: (200, [on_line]),
        }

    def event(self, kind, sender, project="acme/shop", **fields):
        repository = {"full_name": project, "html_url": f"https://github.test/{project}"}
        body = json.dumps(
            {**fields, "repository": repository, "sender": {"login": sender, "id": USERS[sender], "type": "User"}}
        ).encode()
        return body, {
            "X-GitHub-Event": kind,
            "X-GitHub-Delivery": unique(),
            "X-Hub-Signature-256": f"sha256={hex_tag(body)}",
        }

    def labelled(self, sender, title, **options):
        return self.event(
            "issues", sender, action="labeled", label={"name": "agent"}, issue={"number": 7, "title": title}, **options
        )

    def commented(self, sender, text):
        return self.event("issue_comment", sender, action="created", issue={"number": 7}, comment={"body": text})


class GitLab(Tracker):
    kind, title = "GitLab", "event.object_attributes.title"
    filter = "eventType == 'Issue Hook' && event.changes.labels.current.exists(label, label.title == 'agent')"

    def routes(self):
        home = "/api/v4/projects/acme%2Fshop"
        levels = {"2": (200, {"access_level": 30}), "3": (200, {"access_level": 20})}
        return {
            "GET /api/v4/user": lambda _: (200, {"id": USERS["bot"], "username": "bot"}),
            rf"GET {home}/members/all/(\d+)": lambda _, user: levels.get(user, NOT_FOUND),
            f"GET {home}/issues/7/notes": lambda _: self.listed("author"),
            f"POST {home}/issues/7/notes": self.write,
            rf"PUT {home}/issues/7/notes/(\d+)": self.write,
        }

    def event(self, kind, sender, project="acme/shop", **fields):
        about = {"path_with_namespace": project, "web_url": f"https://gitlab.test/{project}"}
        body = json.dumps(
            {**fields, "object_kind": kind.lower(), "project": about, "user": {"username": sender, "id": USERS[sender]}}
        ).encode()
        return body, {"X-Gitlab-Event": f"{kind} Hook", "Idempotency-Key": unique(), "X-Gitlab-Token": SECRET}

    def labelled(self, sender, title, **options):
        changes = {"labels": {"previous": [], "current": [{"title": "agent"}]}}
        return self.event("Issue", sender, object_attributes={"iid": 7, "title": title}, changes=changes, **options)

    def commented(self, sender, text):
        return self.event(
            "Note", sender, issue={"iid": 7}, object_attributes={"note": text, "system": False, "action": "create"}
        )
