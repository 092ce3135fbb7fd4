"""/mcp, through the official MCP client."""

import asyncio
import base64
import os

from mcp import Client
from mcp.client.streamable_http import create_mcp_http_client, streamable_http_client

from support import GREETING, unique
from support.credentials import as_key, as_user
from support.tools import call


def with_client(api, work, **options):
    async def connected():
        async with create_mcp_http_client(headers={"Authorization": api.headers["Authorization"]}) as http:
            transport = streamable_http_client(f"{os.environ['UHP_URL']}/mcp", http_client=http)
            async with Client(transport, **options) as client:
                return await work(client)

    return asyncio.run(connected())


def use(api, tool, **arguments):
    return with_client(api, lambda client: client.call_tool(tool, arguments))


def result(api, tool, **arguments):
    answer = use(api, tool, **arguments)
    assert not answer.is_error, answer.content
    return answer.structured_content


def error(api, tool, **arguments):
    answer = use(api, tool, **arguments)
    assert answer.is_error, answer
    return answer.content[0].text


def test_an_older_client_is_served_too(api):
    listed = with_client(api, lambda client: client.list_tools(), mode="legacy")
    assert {"list_harnesses", "start_task", "get_task", "read_file"} <= {tool.name for tool in listed.tools}


def test_a_task_is_started_followed_and_its_files_fetched(api):
    assert "codex" in [harness["name"] for harness in result(api, "list_harnesses")["harnesses"]]
    command = r"MOCK:sh<<sleep 1; echo hello > a.txt; printf '\377' > b.bin>>"
    started = result(api, "start_task", input=command, harness="builtin", wait_seconds=0)
    assert started["status"] == "in_progress"
    task = result(api, "get_task", task_id=started["task_id"], wait_seconds=55)
    assert (task["status"], task["answer"], task["step_count"]) == ("completed", GREETING, 1)

    session = {"session_id": task["session_id"]}
    assert result(api, "list_files", **session, prefix="a")["files"] == [{"path": "a.txt", "bytes": 6}]
    assert use(api, "read_file", **session, path="a.txt").content[0].text == "hello\n"
    assert base64.b64decode(use(api, "read_file", **session, path="b.bin").content[0].resource.blob) == b"\xff"
    assert error(api, "read_file", **session, path="c").startswith("file_not_found")


def test_a_question_is_answered_and_a_task_cancelled(api):
    asked = result(api, "start_task", input=call("ask_user", kind="confirm", prompt="Sure?"), wait_seconds=55)
    options = [{"id": word, "label": word} for word in ("yes", "no")]
    assert asked["question"] == {"kind": "confirm", "prompt": "Sure?", "options": options}
    assert "must be one of" in error(api, "answer_question", task_id=asked["task_id"], answer="maybe")
    answered = result(api, "answer_question", task_id=asked["task_id"], answer="yes")
    slow = result(api, "start_task", input="MOCK:slow", continues=answered["task_id"], wait_seconds=0)
    assert (answered["status"], slow["session_id"]) == ("completed", asked["session_id"])
    assert result(api, "cancel_task", task_id=slow["task_id"])["status"] == "cancelled"


def test_the_tools_keep_to_the_callers_role_and_scope(api, other_api, kube):
    response = api.run("MOCK:write")
    task, session = {"task_id": response["id"]}, {"session_id": response["metadata"]["session_id"]}
    writes = {"answer_question": {**task, "answer": "a"}, "cancel_task": task}
    writes["start_task"] = {"input": "hi", "continues": response["id"]}
    reads = {"get_task": task, "list_files": session, "read_file": {**session, "path": "out.txt"}}
    viewer = as_key(kube, role="viewer")[1]
    assert result(viewer, "get_task", **task)["status"] == "completed"
    for tool, arguments in writes.items():
        assert error(viewer, tool, **arguments).startswith("insufficient_scope")
    for stranger in (other_api, as_user(api, unique("user"))):
        for tool, arguments in (reads | writes).items():
            assert "_not_found" in error(stranger, tool, **arguments)
