"""An ACP agent that runs its prompt in a terminal of the client's, and answers with what the client told it.

Its arguments are a model and that model's address. A prompt is a JSON object: the parameters of
`terminal/create`, and under `then` the terminal methods to call after it.
"""

import json
import sys
import urllib.request

SESSION = {"sessionId": "only"}
RESULTS = {"initialize": {"protocolVersion": 1}, "session/new": SESSION, "session/prompt": {"stopReason": "end_turn"}}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def ask(method, **params):
    send(id=method, method=f"terminal/{method}", params={**SESSION, **params})
    reply = json.loads(sys.stdin.readline())
    return reply["result"] if "result" in reply else {"error": reply["error"]["message"]}


def update(kind, **fields):
    send(method="session/update", params={**SESSION, "update": {"sessionUpdate": kind, **fields}})


def run(then, **command):
    terminal = ask("create", **command)
    if "error" in terminal:
        return {"create": terminal}
    update("tool_call", toolCallId="call", title="run", content=[{"type": "terminal", **terminal}])
    results = {method: ask(method, **terminal) for method in then}
    update("tool_call_update", toolCallId="call", status="completed")
    return results


for request in map(json.loads, sys.stdin):
    if request["method"] == "session/prompt":
        # A task fails if its agent never calls the model.
        greeting = {"model": sys.argv[1], "messages": [{"role": "user", "content": "hi"}]}
        urllib.request.urlopen(f"{sys.argv[2]}/chat/completions", json.dumps(greeting).encode()).read()
        results = run(**json.loads(request["params"]["prompt"][0]["text"]))
        update("agent_message_chunk", content={"type": "text", "text": json.dumps(results)})
    if "id" in request:
        send(id=request["id"], result=RESULTS[request["method"]])
