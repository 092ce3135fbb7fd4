"""Memories that a test makes through the API."""

from support import unique
from support.uhp import ok

# Every route of a memory or an environment takes this, so only who is asking can be wrong with a request.
FITTING_BODY = {
    "name": "a",
    "path": "a",
    "text": "a",
    "title": "a",
    "principal": "member:a",
    "privileges": ["read"],
    "episodes": [{"content": "a"}],
    "record_ids": ["a"],
}


class Memory:
    def __init__(self, api, **fields):
        self.api = api
        self.created = ok(api.post("/v1/memories", json={"name": unique("memory"), **fields}))
        self.id = self.created["id"]
        self.path = f"/v1/memories/{self.id}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        assert self.api.delete(self.path).status_code in (200, 404)

    def child(self, **fields):
        return Memory(self.api, parent_id=self.id, **fields)

    def get(self, route, **query):
        return ok(self.api.get(f"{self.path}/{route}", params=query))

    def post(self, route, **body):
        return ok(self.api.post(f"{self.path}/{route}", json=body))

    def remember(self, title=None, **fields):
        return self.post("records", title=title, **fields)

    def records(self, **query):
        return self.get("records", **query)["data"]

    def titles(self, **request):
        return [each["record"]["title"] for each in self.post("recall", **request)["results"]]

    def grant(self, principal, *privileges):
        return self.post("grants", principal=principal, privileges=privileges)

    def give(self, harness, *privileges, **settings):
        """Grants to a harness's agent, and sets what `settings` has on the harness."""
        path = f"/v1/harnesses/{harness}/memories"
        grant = self.grant(ok(self.api.get(path))["principal"], *privileges)
        ok(self.api.put(path, json=settings))
        return grant
