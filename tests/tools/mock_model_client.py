"""Runs the scripted model in the test's process, and talks to it in any of its four APIs."""

import base64
import contextlib
import io
import threading
import uuid

import httpx
from PIL import Image

from mock_model.server import Server

KEY = "test-key"
CURRENT = {"anthropic": "claude-opus-5-5", "responses": "gpt-6-sol", "chat": "mock-vllm", "gemini": "gemini-3.8-flash"}
APIS = list(CURRENT)
SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}}
TOOLS = {
    "anthropic": [{"name": "Bash", "input_schema": SCHEMA}],
    "responses": [{"type": "function", "name": "Bash", "parameters": SCHEMA}],
    "chat": [{"type": "function", "function": {"name": "Bash", "parameters": SCHEMA}}],
    "gemini": [{"functionDeclarations": [{"name": "Bash", "parametersJsonSchema": SCHEMA}]}],
}
PATHS = {"anthropic": "/v1/messages", "responses": "/v1/responses", "chat": "/v1/chat/completions"}


@contextlib.contextmanager
def running_model():
    with Server(("127.0.0.1", 0), KEY) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        with httpx.Client(base_url=url, headers={"authorization": f"Bearer {KEY}"}, trust_env=False) as client:
            yield client
        server.shutdown()


def png(width=8, height=8):
    file = io.BytesIO()
    Image.new("1", (width, height)).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


class Dialogue:
    """A conversation as a correct client keeps it. A field whose value is None is left out."""

    def __init__(self, client, api, model=None, betas="", **fields):
        self.client, self.api, self.model = client, api, model or CURRENT[api]
        self.history, self.fields = [], {"tools": TOOLS[api], **fields}
        self.headers = {"x-dialogue": uuid.uuid4().hex, "anthropic-beta": betas}

    def say(self, text, *images):
        urls = [f"data:image/png;base64,{data}" for data in images]
        match self.api:
            case "anthropic":
                sources = [{"type": "base64", "media_type": "image/png", "data": data} for data in images]
                parts = [{"type": "text", "text": text}, *({"type": "image", "source": one} for one in sources)]
            case "responses":
                parts = [{"type": "input_text", "text": text}, *({"type": "input_image", "image_url": u} for u in urls)]
            case "chat":
                parts = [
                    {"type": "text", "text": text},
                    *({"type": "image_url", "image_url": {"url": u}} for u in urls),
                ]
            case "gemini":
                parts = [{"text": text}, *({"inlineData": {"mimeType": "image/png", "data": data}} for data in images)]
        self.history.append({"role": "user", "parts" if self.api == "gemini" else "content": parts})
        return self

    def body(self, **fields):
        body = {
            "anthropic": {"model": self.model, "max_tokens": 4096, "messages": self.history},
            "responses": {"model": self.model, "store": False, "input": self.history},
            "chat": {"model": self.model, "messages": self.history},
            "gemini": {"contents": self.history},
        }[self.api]
        return {name: value for name, value in (body | self.fields | fields).items() if value is not None}

    def post(self, **content):
        path = PATHS.get(self.api, f"/v1beta/models/{self.model}:generateContent")
        return self.client.post(path, headers=self.headers, **content)

    def send(self, **fields):
        return self.post(json=self.body(**fields))

    def take(self, response):
        """Adds the answer to the history. Returns its text, or adds a result if it calls a tool."""
        assert response.is_success, response.text
        answer = response.json()
        match self.api:
            case "anthropic":
                said, last = [{"role": "assistant", "content": answer["content"]}], answer["content"][-1]
                result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": last.get("id")}]}
            case "responses":
                said, last = answer["output"], answer["output"][-1].get("content", [{}])[0]
                result = {"type": "function_call_output", "call_id": said[-1].get("call_id"), "output": "ok"}
            case "chat":
                said = [answer["choices"][0]["message"]]
                last = said[0].get("tool_calls", [{"text": said[0]["content"]}])[0]
                result = {"role": "tool", "tool_call_id": last.get("id"), "content": "ok"}
            case "gemini":
                said = [answer["candidates"][0]["content"]]
                last = said[0]["parts"][0]
                result = {"role": "user", "parts": [{"functionResponse": {"name": "Bash", "response": {}}}]}
        self.history += said if "text" in last else [*said, result]
        return last.get("text")

    def step(self):
        self.take(self.send())
        return self

    def finish(self):
        while (text := self.take(self.send())) is None:
            pass
        return text

    def calls(self):
        return self.client.get("/calls", params={"contains": self.headers["x-dialogue"]}).json()
