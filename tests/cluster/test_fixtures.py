"""Sessions that earlier versions stored go on, with their checkpoints, conversations, memories and skills."""

import gzip
import io
import json
import time

import pytest

from chaos import setups
from support import ROOT
from support.stack import chart_values, operator_command
from support.uhp import answer, ok, tool_output

pytestmark = pytest.mark.alone


def with_later_expiry(archive, seconds):
    """Postpones every `expires_at`, so that a fixture's memories and uploads last however old it gets."""
    source, result, columns = io.BytesIO(archive), io.BytesIO(), []
    for line in source:
        match json.loads(line):
            case {"table": table}:
                columns = table["columns"]
            case {"row": row} if "expires_at" in columns and row[columns.index("expires_at")]:
                row[columns.index("expires_at")] += seconds * 1000
                line = json.dumps({"row": row}).encode() + b"\n"
            case {"blob": blob}:
                line += source.read(blob["bytes"])
        result.write(line)
    return result.getvalue()


@pytest.mark.parametrize("folder", sorted((ROOT / "tests/fixtures").iterdir()), ids=lambda folder: folder.name)
def test_a_stored_installation_goes_on(kube, api, folder):
    told = json.loads((folder / "told.json").read_text())
    age = int(time.time()) - told["ended"][0]["created_at"]
    archive = with_later_expiry(gzip.decompress((folder / "archive.gz").read_bytes()), age)
    with setups.volume() as volume, chart_values({**volume.values, "retention": {"sessionSeconds": 0}}):
        harness = kube.harness(**told["harness"])
        imported = operator_command("import", archive)
        assert imported.returncode == 0, imported.stderr

        assert [api.finish(response, response["status"]) for response in told["ended"]] == told["ended"]
        assert api.finish({"id": told["running"]}, "failed")["error"]["code"] == "uhpop_interrupted"
        later = api.shell("cat link $(find . -name given.txt)", after=told["ended"][0])
        assert tool_output(later).split() == ["made", "given"]
        assert "MARK-earlier" in answer(api.run("MOCK:recall", after=later))
        assert "MARK-tea" in answer(api.run("Which tea? MOCK:recall", user="ada"))
        assert len(ok(api.get(f"/v1/harnesses/{harness}/skills/tides/files"))["files"]) == 2
        if environment := told.get("environment"):
            on_it = api.shell("cat $PROJECT_ROOT/note", metadata={"environment": environment["id"]})
            assert "MARK-built" in tool_output(on_it)
        if record := told.get("record"):
            path = f"/v1/memories/{record['memory_id']}"
            assert ok(api.post(f"{path}/recall", json={"text": "tides"}))["results"][0]["record"] == record
            assert api.get(f"{path}/records/{record['id']}/content/0").content == b"given\n"
