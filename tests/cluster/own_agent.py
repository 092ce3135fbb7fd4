"""The least that an ACP agent can be. Its arguments are a model and that model's address."""

import json
import sys
import urllib.request


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def ask_model(text):
    body = json.dumps({"model": sys.argv[1], "messages": [{"role": "user", "content": text}]}).encode()
    with urllib.request.urlopen(f"{sys.argv[2]}/chat/completions", body) as reply:
        return json.load(reply)["choices"][0]["message"]["content"]


RESULTS = {
    "initialize": {"protocolVersion": 1},
    "session/new": {"sessionId": "only"},
    "session/prompt": {"stopReason": "end_turn"},
}

for request in map(json.loads, sys.stdin):
    if request["method"] == "session/prompt":
        content = {"type": "text", "text": ask_model(request["params"]["prompt"][0]["text"])}
        update = {"sessionUpdate": "agent_message_chunk", "content": content}
        send(method="session/update", params={"sessionId": "only", "update": update})
    if "id" in request:
        send(id=request["id"], result=RESULTS[request["method"]])
