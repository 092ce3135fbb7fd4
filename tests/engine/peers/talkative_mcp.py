"""An MCP server on the official SDK whose tools talk back. Usage: talkative_mcp.py FOLDER PORT

It has Streamable HTTP at /mcp, the same for 2026-07-28 alone at /stateless, and SSE at /sse.
Its tools leave their traces in FOLDER.
"""

import os
import sys
from pathlib import Path
from typing import Annotated
from urllib.parse import parse_qs

import anyio
import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.types import InputRequiredResult
from pydantic import BaseModel, Field
from starlette.responses import PlainTextResponse

folder = Path(sys.argv[1])
server = MCPServer("talkative", instructions="Be brief.", log_level="CRITICAL")


class Name(BaseModel):
    name: str


@server.tool()
def version(context: Context, region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
    """Returns the version of MCP that the call came in, and its region header."""
    return f"{context.protocol_version} {context.request_context.request.headers.get('mcp-param-region')}"


@server.tool()
async def greet(context: Context) -> str:
    """Reports progress, and asks for a name."""
    await context.report_progress(1, 2)
    answer = await context.elicit("Who?", Name)
    return f"hello {answer.data.name}"


@server.tool()
def greet_in_rounds(context: Context) -> str | InputRequiredResult:
    """Asks for a name as 2026-07-28 does, in its result."""
    if context.input_responses:
        return f"hello {context.input_responses['who'].content['name']}"
    params = {"mode": "form", "message": "Who?", "requestedSchema": Name.model_json_schema()}
    question = {"method": "elicitation/create", "params": params}
    return InputRequiredResult.model_validate({"inputRequests": {"who": question}})


@server.tool()
async def wait() -> str:
    """Runs until it is cancelled."""
    (folder / "waiting").touch()
    try:
        await anyio.sleep(600)
    finally:
        (folder / "cancelled").touch()
    return "never"


@server.tool()
def crash() -> str:
    """Ends the server."""
    with (folder / "crashes").open("a") as log:
        log.write("x")
    os._exit(1)


streamable, sse = server.streamable_http_app(), server.sse_app()


async def app(scope, receive, send):
    if scope.get("path") == "/stateless":
        if (b"mcp-protocol-version", b"2026-07-28") not in scope["headers"]:
            await PlainTextResponse("unsupported version", 400)(scope, receive, send)
            return
        scope = {**scope, "path": "/mcp"}
    elif scope.get("path") == "/sse" and scope["method"] == "POST":
        # As the broker does, it takes an SSE server's endpoint from the query.
        path, _, query = parse_qs(scope["query_string"].decode())["endpoint"][0].partition("?")
        scope = {**scope, "path": path, "query_string": query.encode()}
    await (streamable if scope.get("path", "/mcp") == "/mcp" else sse)(scope, receive, send)


uvicorn.run(app, port=int(sys.argv[2]), log_level="critical")
