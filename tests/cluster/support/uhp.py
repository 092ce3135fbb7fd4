"""A UHP client that checks every stream it reads."""

import base64
import io
import json
import os
import textwrap
import zipfile

import httpx

from support import eventually

TERMINAL = {"response.completed", "response.incomplete", "response.failed"}


def items(response, kind):
    return [item for item in response["output"] if item["type"] == kind]


def answer(response):
    return items(response, "message")[-1]["content"][0]["text"]


def tool_output(response):
    return "\n".join(item["output"].removesuffix("[Exit code: 0]") for item in items(response, "function_call_output"))


def citations(response):
    parts = (part for item in items(response, "message") for part in item["content"])
    return {annotation["filename"]: annotation for part in parts for annotation in part["annotations"]}


def session_path(response):
    return f"/v1/sessions/{response['metadata']['session_id']}"


def inline(name, content, kind="input_file"):
    data = f"data:application/octet-stream;base64,{base64.b64encode(content).decode()}"
    return {"type": kind, "filename": name, "file_data" if kind == "input_file" else "image_url": data}


def with_files(text, *parts):
    return [{"role": "user", "content": [{"type": "input_text", "text": text}, *parts]}]


def ok(reply):
    assert reply.status_code == 200, reply.text
    return reply.json()


def refusal(reply, status, code):
    assert reply.status_code == status, reply.text
    assert reply.headers["content-type"] == "application/json"
    assert reply.headers["uhp-version"]
    error = reply.json()["error"]
    assert error["code"] == code, error
    assert error["type"]
    assert error["message"]
    return error


def read_events(reply):
    assert reply.status_code == 200, reply.read()
    assert reply.headers["content-type"].startswith("text/event-stream")
    for line in reply.iter_lines():
        if line.startswith("data: "):
            yield json.loads(line.removeprefix("data: "))


def whole(events):
    """Checks that a stream is gapless and adds up to its last event's response, and returns that."""
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    assert events[0]["type"] == "response.created"
    assert [event for event in events if event["type"] in TERMINAL] == events[-1:]
    response = events[-1]["response"]
    assert [event["item"] for event in events if event["type"] == "response.output_item.done"] == response["output"]
    for item in items(response, "message"):
        deltas = (event["delta"] for event in events if "delta" in event and event["item_id"] == item["id"])
        assert "".join(deltas) == item["content"][0]["text"]
    return response


def task_body(text, /, harness=None, after=None, **fields):
    if harness:
        fields["metadata"] = {**fields.get("metadata", {}), "harness_id": harness}
    if after:
        fields["previous_response_id"] = after["id"]
    return {"input": text, **fields}


class Uhp(httpx.Client):
    def __init__(self, key=None, **options):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        super().__init__(base_url=os.environ["UHP_URL"], headers=headers, timeout=120, trust_env=False, **options)

    @classmethod
    def of_tenant(cls):
        return cls(os.environ["UHP_API_KEY"])

    def submit(self, text="hi", /, headers=None, **fields):
        return self.post("/v1/responses", json=task_body(text, **fields), headers=headers)

    def run(self, text="hi", /, expect="completed", **fields):
        response = ok(self.submit(text, **fields))
        assert response["status"] == expect, response
        return response

    def start(self, text="hi", /, **fields):
        return self.run(text, expect="in_progress", background=True, **fields)

    def shell(self, command, **fields):
        return self.run(f"MOCK:sh<<{command}>>", **fields)

    def read(self, response):
        return ok(self.get(f"/v1/responses/{response['id']}"))

    def cancel(self, response):
        return ok(self.post(f"/v1/responses/{response['id']}/cancel"))

    def run_streamed(self, text="hi", /, **fields):
        with self.stream("POST", "/v1/responses", json=task_body(text, stream=True, **fields)) as reply:
            yield from read_events(reply)

    def follow(self, response, headers=None, **query):
        path = f"/v1/responses/{response['id']}"
        with self.stream("GET", path, params={"stream": "true", **query}, headers=headers) as reply:
            yield from read_events(reply)

    def await_event(self, response, kind="response.output_text.delta"):
        assert any(event["type"] == kind for event in self.follow(response)), self.read(response)

    def finish(self, response, expect="completed"):
        ended = whole(list(self.follow(response)))
        assert ended == self.read(response)
        assert ended["status"] == expect, {**ended, "output": "…"}
        return ended

    def await_server(self):
        def answers():
            try:
                return self.get("/readyz", timeout=2).is_success
            except httpx.TransportError:
                return False

        eventually(answers, 120)

    def turns(self, response):
        return ok(self.get(f"{session_path(response)}/turns"))["turns"]

    def files(self, response):
        """The artifacts of a response's session, by name."""
        return {file["filename"]: file for file in ok(self.get(f"{session_path(response)}/files"))["files"]}

    def download(self, file):
        reply = self.get(file["download_url"])
        assert reply.status_code == 200, reply.text
        return reply.content

    def archive(self, response):
        with zipfile.ZipFile(io.BytesIO(self.get(f"{session_path(response)}/files/archive").content)) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    def upload(self, name, content):
        return ok(self.post("/v1/files", files={"file": (name, content)}, data={"purpose": "user_data"}))

    def python(self, source, **fields):
        """Runs a script in the session, encoded so that no CLI takes offence at it."""
        encoded = base64.b64encode(textwrap.dedent(source).encode()).decode()
        return self.shell(f"echo {encoded} | base64 -d | python3", **fields)


def installed_bases():
    """The bases that are deployed, by their names."""
    with Uhp(os.environ["UHP_API_KEY"]) as api:
        return {base["id"]: base for base in ok(api.get("/v1/bases"))["bases"]}
