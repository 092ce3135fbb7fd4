"""An MCP server on the official SDK, with Streamable HTTP at /mcp and SSE at /sse.

/stateless is /mcp for version 2026-07-28 alone, which has no `initialize`.
It wants MOCK_MODEL_KEY as a bearer token, and prints each request's path and query.
"""

import os

import uvicorn
from mcp.server.mcpserver import MCPServer
from starlette.responses import JSONResponse, PlainTextResponse
from starlette.types import Receive, Scope, Send

server = MCPServer("fixture")


@server.tool()
def reverse(text: str) -> str:
    """Returns the text backwards."""
    return f"reversed:{text[::-1]}"


@server.tool()
def forbidden() -> str:
    """A tool for tests to disable."""
    return "ran"


def main() -> None:
    streamable, sse = server.streamable_http_app(host="0.0.0.0"), server.sse_app(host="0.0.0.0")
    wanted = (b"authorization", f"Bearer {os.environ['MOCK_MODEL_KEY']}".encode())

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await streamable(scope, receive, send)
        elif wanted not in scope["headers"]:
            await PlainTextResponse("no key", 401)(scope, receive, send)
        elif scope["path"] == "/stateless":
            if (b"mcp-protocol-version", b"2026-07-28") in scope["headers"]:
                await streamable({**scope, "path": "/mcp"}, receive, send)
            else:
                error = {"code": -32022, "message": "unsupported version", "data": {"supported": ["2026-07-28"]}}
                await JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, 400)(scope, receive, send)
        else:
            await (streamable if scope["path"] == "/mcp" else sse)(scope, receive, send)

    uvicorn.run(app, host="0.0.0.0", port=8081, timeout_graceful_shutdown=1)


if __name__ == "__main__":
    main()
