"""Environments: their source, their builds, and what a session gets of them."""

import io
import os
import tarfile
import zipfile

import pytest

from support import eventually, mark, unique
from support.credentials import as_user
from support.environments import Environment
from support.kube import condition
from support.stack import model_requests
from support.stand_ins import URL, ask
from support.uhp import Uhp, ok, refusal, session_path, tool_output
from support.uhpctl import as_json, uhpctl

BINARY = bytes(range(256)) * 40


@pytest.fixture
def empty(api):
    with Environment(api) as environment:
        yield environment


@pytest.fixture(scope="module")
def built():
    """With a package of each manager, and a script as an editor on Windows saves it."""
    files = {
        "requirements.txt": b"greeter\r\n",
        "setup.sh": b"\xef\xbb\xbfgreet-pip > made.txt\r\n",
        "run.sh": b"#!/bin/sh\necho ran\n",
        "shop/prices.py": b"TEA = 3\n",
    }
    packages = {"npm": ["greeter@1.0.0"], "apt": ["greeter"]}
    with Uhp.of_tenant() as api, Environment(api, files, packages=packages, entry="MARK-entry ./run.sh") as environment:
        environment.first_build = environment.build()
        yield environment


def on(environment):
    return {"environment": environment.id}


def test_a_new_environment_is_empty_and_keeps_its_folder_when_renamed(api, other_api):
    word = unique("Studio")
    with Environment(api, name=f"Content {word}", packages={"pip": ["numpy>=1", "rich==13.0"]}) as new:
        assert (new.id[:5], new.created["status"], new.created["version"]) == ("henv_", "empty", None)
        assert new.mount == f"/env/content-{word.lower()}"
        renamed = ok(api.put(new.path, json={"name": "Other"}))
        assert (renamed["name"], renamed["mount"]) == ("Other", new.mount)
        assert [(each["name"], each["version"]) for each in renamed["declared"]["pip"]] == [
            ("numpy", ""),
            ("rich", "13.0"),
        ]
        assert renamed in ok(api.get("/v1/environments"))["environments"]
        refusal(api.post("/v1/environments", json={"name": new.slug}), 409, "environment_exists")
        refusal(other_api.get(new.path), 404, "environment_not_found")
    refusal(api.get(new.path), 404, "environment_not_found")


@pytest.mark.parametrize(
    ("fields", "words"),
    [({}, "name"), ({"name": "../a"}, "name"), ({"name": "a", "packages": {"pip": ["--index-url=x"]}}, "--index-url")],
)
def test_bad_settings_are_refused_with_their_cause(api, fields, words):
    assert words in refusal(api.post("/v1/environments", json=fields), 422, "environment_invalid")["message"]


def test_files_are_kept_exactly_and_stay_under_the_root(api, empty):
    assert empty.write("assets/a b/é.bin", BINARY)["bytes"] == len(BINARY)
    empty.write("nothing", b"")
    ok(api.post(f"{empty.path}/directories", json={"path": "out"}))
    assert api.get(f"{empty.path}/files/assets/a b/é.bin").content == BINARY
    assert empty.paths() == ["assets", "assets/a b", "assets/a b/é.bin", "nothing", "out"]
    assert empty.read()["files"] == {"count": 2, "bytes": len(BINARY)}

    for path in ["..%2Fescape", "nothing/below", "assets"]:
        refusal(api.put(f"{empty.path}/files/{path}", content=b"x"), 422, "environment_invalid")
    too_large = api.put(f"{empty.path}/files/large", content=bytes((64 << 20) + 1))
    assert refusal(too_large, 413, "file_too_large")["detail"] == {"max_bytes": 64 << 20}
    assert ok(api.delete(f"{empty.path}/files/assets")) == {"path": "assets", "deleted": True}
    assert empty.paths() == ["nothing", "out"]


def test_an_import_strips_the_wrapper_and_counts_what_it_leaves_out(api, empty):
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        for name in ["shop/src/a.py", "shop/README", "../outside", "__MACOSX/shop/._README"]:
            archive.writestr(name, name)
    done = ok(api.post(f"{empty.path}/import", content=zipped.getvalue()))
    assert (done["written"], done["count"], empty.paths()) == (2, 2, ["README", "src", "src/a.py"])
    assert done["skipped"] > 0

    with tarfile.open(fileobj=(tarred := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("./only"))
        link = tarfile.TarInfo("./link")
        link.type, link.linkname = tarfile.SYMTYPE, "/etc/passwd"
        archive.addfile(link)
    done = ok(api.post(f"{empty.path}/import?replace=1", content=tarred.getvalue()))
    assert (done["written"], done["skipped"], empty.paths()) == (1, 1, ["only"])

    refusal(api.post(f"{empty.path}/import?replace=1", content=b"not an archive"), 422, "environment_invalid")
    assert empty.paths() == ["only"]


def test_a_repository_is_imported_with_the_harnesss_credential_and_without_its_history(api, kube):
    name = unique("private").replace("-", "")
    ask(f"/repositories/{name}", {})
    url = f"{URL}/acme/{name}.git"
    secret = kube.secret(unique(), use="harness", token=os.environ["UHP_PROVIDER_KEY"])
    harness = kube.harness(git={"url": url, "secretRef": {"name": secret, "key": "token"}})
    with Environment(api, uhpop_harness=harness) as environment:
        refusal(
            api.post(f"{environment.path}/import", json={"git": {"url": "file:///etc"}}), 422, "environment_invalid"
        )
        assert ok(api.post(f"{environment.path}/import", json={"git": {"url": url}}))["written"] > 0
        assert "README.md" in environment.paths()
        assert ".git" not in environment.paths()


def test_a_build_reports_its_steps_and_its_packages(built):
    build, environment = built.first_build, built.read()
    assert (environment["status"], environment["version"], environment["build"]["packages"]) == (
        "ready",
        1,
        len(build["packages"]),
    )
    assert {each["manager"] for each in build["packages"] if each["name"] == "greeter"} == {"pip", "npm", "apt"}
    assert environment["packages"] == build["packages"]
    assert "Successfully installed greeter" in build["log"]


def test_a_session_runs_what_is_installed_and_cannot_change_it(api, built):
    word = mark()
    script = (
        f"greet-pip; greet-npm; greet-apt; cd {built.mount}; ./run.sh; cat made.txt; cd - >/dev/null; "
        "python3 -c 'from shop.prices import TEA; print(TEA)'; ls /env; "
        "chmod -R u+w $PROJECT_ROOT 2>/dev/null; echo x > $PROJECT_ROOT/made.txt; echo mine > own.txt"
    )
    response = api.run(f"{word} MOCK:sh<<{script}>>", harness="claude-code", metadata=on(built))
    expected = f"hello from pip\nhello from npm\nhello from apt\nran\nhello from pip\n3\n{built.slug}\n"
    assert expected in tool_output(response)
    assert "Read-only file system" in tool_output(response)
    assert list(api.files(response)) == ["own.txt"]
    assert response["metadata"]["environment"] == ok(api.get(session_path(response)))["environment"] == built.id
    assert api.turns(response)[0]["environment_version"] == 1
    assert "MARK-entry ./run.sh" in str(model_requests(word))


def test_a_warm_pod_has_it_in_place(api, kube, built):
    harness = kube.harness("claude-code", pool={"warm": 1}, environment={"name": built.slug})
    (pod,) = kube.await_pool(harness, 1)
    assert kube.shell(pod, f"cat {built.mount}/made.txt").strip() == "hello from pip"
    assert kube.pod(api.run(harness=harness)) == pod
    assert [each["name"] for each in ok(api.get(f"{built.path}/harnesses"))["harnesses"]] == [harness]


def test_new_sessions_get_the_active_version_and_old_ones_keep_theirs(api, kube, create_harness):
    with Environment(api, {"version": b"one"}) as environment:
        environment.build()
        harness = ok(create_harness(base="builtin", environment=environment.id))
        assert harness["environment"] == environment.id

        def read(**fields):
            response = api.shell(f"cat {environment.mount}/version", harness=harness["id"], **fields)
            return response, tool_output(response).strip()

        environment.write("version", b"two")
        first, seen = read()
        assert (seen, environment.build()["version"], read()[1]) == ("one", 2, "two")
        kube.delete_pod(first)
        assert read(after=first)[1] == "one"

        environment.write("setup.sh", b"echo MARK-why; sleep 2; exit 3")
        started = ok(api.post(f"{environment.path}/build"))
        refusal(api.post(f"{environment.path}/build"), 409, "environment_busy")
        refusal(api.delete(environment.path), 409, "environment_busy")
        failed = environment.await_build(started["version"], "failed")
        assert "MARK-why" in failed["log"]
        assert "setup.sh" in failed["error"]
        assert (environment.read()["status"], environment.read()["version"]) == ("ready", 2)

        for version in (3, 99):
            refusal(api.post(f"{environment.path}/versions/{version}/activate"), 409, "environment_not_ready")
        assert ok(api.post(f"{environment.path}/versions/1/activate"))["version"] == 1
        assert read()[1] == "one"
    refusal(api.submit(harness=harness["id"]), 404, "environment_not_found")


def test_a_task_needs_a_built_environment_and_its_own_choice_decides(api, kube, built, empty):
    harness = kube.harness(environment={"name": built.slug})
    refusal(api.submit(harness=harness, metadata=on(empty)), 409, "environment_not_ready")
    refusal(api.submit(metadata={"environment": "henv_none"}), 404, "environment_not_found")
    with as_user(api, "ann") as ann:
        assert ann.submit(metadata=on(built)).status_code == 403


def test_a_build_has_no_key_and_reaches_only_the_registries(api):
    script = b"env; ls -A /env; curl -sS --max-time 9 http://mock-model.uhp-mock.svc:8081/ | grep -q jsonrpc"
    with Environment(api, {"setup.sh": script}) as environment:
        build = environment.build("failed")
        assert os.environ["UHP_PROVIDER_KEY"] not in build["log"]
        assert "mock-model.uhp-mock.svc:8081" in build["error"]
        assert environment.read()["status"] == "failed"


def test_a_manifest_defines_one_and_a_change_of_it_builds_again(api, kube):
    slug = unique("defined")

    def defining(content):
        return {"name": slug, "definition": {"files": [{"path": "note", "content": content}]}}

    harness = kube.harness(environment=defining("first"))
    path = f"/v1/environments/{slug}"
    try:
        task = kube.await_task(kube.task(f"MOCK:sh<<cat /env/{slug}/note>>", harness=harness), "Completed", 120)
        assert "first" in tool_output(api.read({"id": task["status"]["responseId"]}))
        refusal(api.put(f"{path}/files/note", content=b"x"), 409, "uhpop_environment_read_only")
        refusal(api.delete(path), 409, "uhpop_environment_read_only")

        kube.patch("uhph", harness, {"environment": defining("second")})
        eventually(
            lambda: "2 is active" in condition(kube.read("harnesses", harness), "EnvironmentBuilt")["message"], 90
        )
        assert "second" in tool_output(api.shell(f"cat /env/{slug}/note", harness=harness))
    finally:
        kube("delete", "uhph", harness)
        eventually(lambda: api.delete(path).status_code in (200, 404), 90)


def test_an_environment_counts_towards_storage_until_it_is_deleted(api):
    def used():
        return ok(api.get("/v1/usage"))["storage"]["used_bytes"]

    before = used()
    with Environment(api, {"noise": os.urandom(20_000_000)}):
        eventually(lambda: used() > before + 15_000_000)
    eventually(lambda: used() < before + 5_000_000, 90)


def test_the_package_check_asks_the_platforms_registries(api):
    def check(manager, spec):
        return api.get("/v1/environments/packages/check", params={"manager": manager, "spec": spec})

    for manager, spec, told in [
        ("pip", "Greeter", (True, "1.0", "")),
        ("npm", "greeter@1.0.0", (True, "1.0.0", "1.0.0")),
        ("pip", "greeter==9", (True, "1.0", "")),
        ("pip", unique("absent"), (False, "", "")),
        ("apt", "greeter", (None, "", "")),
    ]:
        found = ok(check(manager, spec))
        assert (found["exists"], found["latest"], found["version"]) == told, found
    refusal(check("cargo", "serde"), 400, "environment_invalid")
    assert ok(api.get("/v1/environments/runtimes"))["apt"] is True


def test_uhpctl_imports_a_folder_builds_it_and_runs_on_it(api, tmp_path):
    for name, text in {"src/note": "kept", "node_modules/x": "", "setup.sh": "echo MARK-built"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    name = unique("cli")
    uhpctl("environments", "create", name)
    try:
        uhpctl("environments", "import", name, tmp_path)
        assert [file["path"] for file in as_json("environments", "files", name)] == ["setup.sh", "src/note"]
        assert "MARK-built" in uhpctl("environments", "build", name)[0]
        assert "active" in uhpctl("environments", "versions", name)[0]
        assert "kept" in tool_output(as_json("run", "--environment", name, "MOCK:sh<<cat $PROJECT_ROOT/src/note>>"))
        assert "no version 7" in uhpctl("environments", "rollback", name, 7, code=1)[1]
    finally:
        uhpctl("environments", "delete", name)
    assert name not in uhpctl("environments")[0]
