"""Makes a stdio MCP server one that speaks only 2026-07-28. Usage: without_initialize.py SERVER [ARGUMENT...]"""

import json
import subprocess
import sys

with subprocess.Popen([sys.executable, *sys.argv[1:]], stdin=subprocess.PIPE, text=True) as server:
    for line in sys.stdin:
        request = json.loads(line)
        if request.get("method") == "initialize":
            error = {"code": -32601, "message": "Method not found"}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "error": error}), flush=True)
        else:
            print(line, end="", file=server.stdin, flush=True)
