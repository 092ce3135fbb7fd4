"""Records what the dev stack stores, for tests/fixtures/. Run it when a format gets a new version.

Usage: record_fixtures.py FOLDER
"""

import gzip
import json
import shutil
import subprocess
import sys
from pathlib import Path

from chaos import setups
from support import ROOT
from support.automation import Trigger, items
from support.environments import Environment
from support.host_servers import webhook
from support.kube import TEST_LABEL, Kube, run
from support.memories import Memory
from support.stack import chart_values, operator_command
from support.tools import call, skill
from support.uhp import Uhp, ok, with_files


def populate() -> setups.Json:
    """Returns what a client was told, and leaves one task running."""
    with Uhp.of_tenant() as api:
        upload = {"type": "input_file", "file_id": api.upload("given.txt", b"given\n")["id"]}
        first = api.run(with_files("MARK-earlier MOCK:sh<<echo made > made.txt; ln -s made.txt link>>", upload))
        remembered = api.run(call("memory_extract", key="drink", fact="MARK-tea", importance=3), user="ada")
        failed = api.run("MOCK:400", expect="failed")
        # Long enough to be stored in pieces and blocks.
        long = api.run("MOCK:flood<<260>>")
        harness = ok(api.post("/v1/harnesses", json={"base": "builtin", "skills": [skill("tides", "Of tides.")]}))
        resource = json.loads(
            run("kubectl", "-n", "team-a", "get", "uhph", harness["uhpop_resource"], "-o=json").stdout
        )
        # A user with labels, a transcript, a function's call, and a webhook that is still being tried.
        kube = Kube("team-a")
        request = {
            "model": kube.harness(notify=[webhook(kube, "http://127.0.0.1/")], keepModelCalls={"hours": 720}),
            "input": call("get_weather", city="Oslo"),
            "tools": [{"type": "function", "name": "get_weather"}],
            "user": "ada",
            "metadata": {"project": "tides"},
        }
        calling = api.read(ok(api.post("/openai/v1/responses", json=request)))
        # It stays queued, since its session waits for the function's result.
        ok(api.post(f"/v1/responses/{calling['id']}/messages", json={"input": "And in Bergen?"}))
        ok(api.patch(f"/v1/sessions/{calling['metadata']['session_id']}", json={"title": "Weather"}))
        # A batch and a trigger, with an item and a firing that have ended.
        trigger = Trigger(kube, api, "{{ item.name }}", webhook={}, batch={"items": items("hi")})
        trigger.await_end(trigger.send({})["firing"])
        environment = Environment(api, {"note": b"MARK-built"}, name="stored")
        environment.build()
        memory = Memory(api, name="stored")
        memory.grant("group:runner", "read")
        memory.remember("Tide tables", content=[{"type": "file", "file": {"id": upload["file_id"]}}])
        kept = {"environment": environment.read(), "record": memory.records()[0]}
        kube("delete", "uhph,secret", "-l", TEST_LABEL)
        running = api.start("MOCK:slow")
        api.await_event(running)
        ended = [first, remembered, failed, long, calling]
        return {"ended": ended, "running": running["id"], "harness": resource["spec"], **kept}


def output_of(*command: str | Path) -> bytes:
    return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True).stdout


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder, files = Path(sys.argv[1]), {}
    with setups.volume() as volume, chart_values(volume.values):
        told = populate()
        files["archive"] = operator_command("export").stdout
        volume.python(f"ledger.execute(\"VACUUM INTO '{volume.folder}/copy'\")")
        files["sqlite"] = output_of(ROOT / "hack/cluster", "node-exec", "cat", f"{volume.folder}/copy")
        Kube("team-a").clear()
        run("kubectl", "-n", "team-a", "delete", "uhph", "-l", "app.kubernetes.io/managed-by=uhp-operator")
    with setups.shared() as shared, chart_values(shared.values):
        operator_command("import", files["archive"]).check_returncode()
        pg_dump = Path(shutil.which("psql") or "psql").resolve().with_name("pg_dump")
        files["postgres"] = output_of(pg_dump, "--inserts", "--no-owner", shared.postgres.url)
    folder.mkdir(parents=True)
    (folder / "told.json").write_text(json.dumps(told, indent=1) + "\n")
    for name, content in files.items():
        (folder / f"{name}.gz").write_bytes(gzip.compress(content, mtime=0))


main()
