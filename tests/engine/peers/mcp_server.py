"""An MCP server on the official SDK. Usage: mcp_server.py EXTRA_TOOLS [PORT]

With a port it has Streamable HTTP at /mcp, the same for 2026-07-28 alone at /stateless, and SSE at /sse.
"""

import os
import sys
from pathlib import Path

import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations
from starlette.responses import JSONResponse

server = MCPServer("fixture")


@server.tool()
def reverse(text: str) -> str:
    """Returns the text backwards."""
    return text[::-1]


@server.tool(annotations=ToolAnnotations.model_validate({"readOnlyHint": True}))
def fragile() -> str:
    """Ends the server the first time that it is called."""
    if not Path("crashed").exists():
        Path("crashed").touch()
        os._exit(1)
    return "survived"


for number in range(int(sys.argv[1])):
    server.add_tool(reverse, name=f"extra{number}", description=f"Filler number{number}.")

if len(sys.argv) > 2:
    streamable, sse = server.streamable_http_app(), server.sse_app()

    async def app(scope, receive, send):
        if scope.get("path") == "/stateless":
            if (b"mcp-protocol-version", b"2026-07-28") not in scope["headers"]:
                error = {"code": -32022, "message": "unsupported version", "data": {"supported": ["2026-07-28"]}}
                await JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, 400)(scope, receive, send)
                return
            scope = {**scope, "path": "/mcp"}
        await (streamable if scope.get("path", "/mcp") == "/mcp" else sse)(scope, receive, send)

    uvicorn.run(app, port=int(sys.argv[2]), log_level="error")
else:
    server.run()
