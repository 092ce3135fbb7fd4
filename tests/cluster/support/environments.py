"""Environments that a test makes through the API."""

from support import eventually, unique
from support.uhp import ok


class Environment:
    def __init__(self, api, files=None, **fields):
        self.api = api
        self.created = ok(api.post("/v1/environments", json={"name": unique("env"), **fields}))
        self.id, self.slug, self.mount = (self.created[field] for field in ("id", "slug", "mount"))
        self.path = f"/v1/environments/{self.id}"
        for path, content in (files or {}).items():
            self.write(path, content)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """A deletion is refused while a build runs."""
        eventually(lambda: self.api.delete(self.path).status_code in (200, 404), 120)

    def read(self):
        return ok(self.api.get(self.path))

    def write(self, path, content):
        return ok(self.api.put(f"{self.path}/files/{path}", content=content))

    def paths(self):
        return [entry["path"] for entry in ok(self.api.get(f"{self.path}/files"))["entries"]]

    def await_build(self, version, expect="ready", seconds=120):
        def ended():
            build = ok(self.api.get(f"{self.path}/builds/{version}"))
            return build["status"] != "building" and build

        build = eventually(ended, seconds)
        assert build["status"] == expect, build
        return build

    def build(self, expect="ready", seconds=120):
        return self.await_build(ok(self.api.post(f"{self.path}/build"))["version"], expect, seconds)
