"""A language server that answers each request with what it was asked and how it was started."""

import json
import os
import sys

options = None

while header := sys.stdin.buffer.readline():
    sys.stdin.buffer.readline()
    request = json.loads(sys.stdin.buffer.read(int(header.split(b":")[1])))
    if "id" not in request:
        continue
    options = request["params"].get("initializationOptions", options)
    echo = {"method": request["method"], "params": request["params"], "options": options, "env": os.getenv("MARK")}
    body = json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": [echo]})
    print(f"Content-Length: {len(body)}\r\n\r\n{body}", end="", flush=True)
