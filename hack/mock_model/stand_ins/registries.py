"""A Python index at /simple/, an npm registry at /npm/ and a Debian repository at /apt/, each with one `greeter`."""

import functools
import hashlib
import io
import json
import tarfile
import zipfile

from mock_model.stand_ins.web import Reply, Request, Route

WHEEL = "greeter-1.0-py3-none-any.whl"
MANIFEST = {"name": "greeter", "version": "1.0.0", "bin": {"greet-npm": "index.js"}}
CONTROL = "Package: greeter\nVersion: 1.0\nArchitecture: all\nMaintainer: none\nDescription: Greets.\n"


def wheel(_: Request) -> Reply:
    files = {
        "greeter.py": "def main():\n    print('hello from pip')\n",
        "greeter-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greeter\nVersion: 1.0\n",
        "greeter-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "greeter-1.0.dist-info/entry_points.txt": "[console_scripts]\ngreet-pip = greeter:main\n",
        "greeter-1.0.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return Reply(buffer.getvalue(), headers={})


def gzipped_tar(files: dict[str, str]) -> bytes:
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(text), 0o755
            archive.addfile(entry, io.BytesIO(text.encode()))
    return buffer.getvalue()


def tarball(_: Request) -> Reply:
    program = "#!/usr/bin/env node\nconsole.log('hello from npm')\n"
    return Reply(gzipped_tar({"package/package.json": json.dumps(MANIFEST), "package/index.js": program}), headers={})


@functools.cache
def deb() -> bytes:
    """An ar archive, as deb(5) describes it. It is made once, since its index has its hash."""
    members = {
        "debian-binary": b"2.0\n",
        "control.tar.gz": gzipped_tar({"./control": CONTROL}),
        "data.tar.gz": gzipped_tar({"./usr/bin/greet-apt": "#!/bin/sh\necho hello from apt\n"}),
    }
    archive = b"!<arch>\n"
    for name, content in members.items():
        header = f"{name:16}{0:<12}{0:<6}{0:<6}{100644:<8}{len(content):<10}`\n"
        archive += header.encode() + content + b"\n" * (len(content) % 2)
    return archive


def deb_index(_: Request) -> Reply:
    fields = f"Filename: greeter.deb\nSize: {len(deb())}\nSHA256: {hashlib.sha256(deb()).hexdigest()}\n"
    return Reply((CONTROL + fields).encode(), headers={})


def packument(request: Request) -> Reply:
    host = request.headers["host"]
    dist = {"tarball": f"{'https' if host.endswith('.corp.test') else 'http'}://{host}/npm/greeter.tgz"}
    return Reply(
        {"name": "greeter", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {**MANIFEST, "dist": dist}}}
    )


ROUTES: list[Route] = [
    (
        "GET /simple/greeter/",
        lambda _: Reply(f'<a href="/{WHEEL}">{WHEEL}</a>'.encode(), 200, {"content-type": "text/html"}),
    ),
    (f"GET /{WHEEL}", wheel),
    ("GET /npm/greeter", packument),
    ("GET /npm/greeter.tgz", tarball),
    ("GET /apt/(?:\\./)?Packages", deb_index),
    ("GET /apt/greeter.deb", lambda _: Reply(deb(), headers={})),
    ("GET /hello", lambda _: Reply(b"hello from outside\n", headers={"content-type": "text/plain"})),
    ("GET /redirect", lambda asked: Reply(b"", 302, {"location": asked.query["to"]})),
]
