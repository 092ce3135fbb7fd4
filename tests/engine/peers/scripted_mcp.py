"""An MCP server that misbehaves on request. Usage: scripted_mcp.py LABEL

It lists the tools in LABEL.json, and logs each call in LABEL.log. `fail` answers with an error, and `hang` not at all.
"""

import json
import sys
from pathlib import Path

label = sys.argv[1]

for line in sys.stdin:
    request = json.loads(line)
    reply = {"result": {}}
    if request["method"] == "initialize":
        info = {"name": label, "version": "1"}
        reply = {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}}
    elif request["method"] == "tools/list":
        reply = {"result": {"tools": json.loads(Path(f"{label}.json").read_text())}}
    elif request["method"] == "tools/call":
        name = request["params"]["name"]
        with Path(f"{label}.log").open("a") as log:
            print(name, file=log)
        if name == "hang":
            continue
        reply = {"result": {"content": [{"type": "text", "text": f"{label} ran {name}"}]}}
        if name == "fail":
            reply = {"error": {"code": -32603, "message": "broken"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
