"""A Python index at /simple/ and an npm registry at /npm/, each with the one package `greeter`."""

import io
import json
import tarfile
import zipfile

from mock_model.stand_ins.web import Reply, Request, Route

WHEEL = "greeter-1.0-py3-none-any.whl"
MANIFEST = {"name": "greeter", "version": "1.0.0", "bin": {"greet-npm": "index.js"}}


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


def tarball(_: Request) -> Reply:
    files = {"package.json": json.dumps(MANIFEST), "index.js": "#!/usr/bin/env node\nconsole.log('hello from npm')\n"}
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return Reply(buffer.getvalue(), headers={})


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
    ("GET /hello", lambda _: Reply(b"hello from outside\n", headers={"content-type": "text/plain"})),
    ("GET /redirect", lambda asked: Reply(b"", 302, {"location": asked.query["to"]})),
]
