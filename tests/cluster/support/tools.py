"""Skills, MCP servers and answers, as tests give them to a harness."""

import json
import os

MCP = "http://mock-model.uhp-mock.svc:8081"
MOCK = "http://mock-model.uhp-mock.svc:8080"
STDIO_SERVER = """#!/usr/bin/env python3
import json, os, sys
RESULTS = {
    "ping": {},
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                   "serverInfo": {"name": "own", "version": "1"}},
    "tools/list": {"tools": [{"name": "whereabouts", "description": "Says where the server runs.",
                              "inputSchema": {"type": "object", "properties": {}}}]},
    "tools/call": {"content": [{"type": "text", "text": f"{sys.argv[1]} {os.environ['GREETING']}"}]},
}
for message in map(json.loads, sys.stdin):
    if "id" in message:
        unknown = {"error": {"code": -32601, "message": "Method not found"}}
        reply = {"result": RESULTS[message["method"]]} if message["method"] in RESULTS else unknown
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
"""
# What any program in the Pod could do.
CALL_RELAY = """
import sys, urllib.request, urllib.error
call = urllib.request.Request("http://127.0.0.1:7071" + sys.argv[1], sys.argv[2].encode())
try:
    print(urllib.request.urlopen(call).read().decode())
except urllib.error.HTTPError as error:
    print("refused", error.code)
"""
SCHEMAS = "https://agent-plugins.org/schemas/1.0.0"


def skill(name, description):
    return {
        "name": name,
        "files": [
            {"path": "SKILL.md", "content": f"---\nname: {name}\ndescription: {description}\n---\nRun scripts/go.\n"},
            {"path": "scripts/go", "content": f"#!/bin/sh\necho skill {name} ran\n"},
        ],
    }


def plugin(name="pack", servers=None, skills=(), **manifest):
    contents = {"plugin.json": {"$schema": f"{SCHEMAS}/plugin.schema.json", "name": name, **manifest}}
    if servers:
        contents["mcp.json"] = {"$schema": f"{SCHEMAS}/mcp.schema.json", "mcpServers": servers}
    files = [{"path": path, "content": json.dumps(content)} for path, content in contents.items()]
    files += [{**file, "path": f"skills/{each['name']}/{file['path']}"} for each in skills for file in each["files"]]
    return {"files": files}


def mcp_server(kube, name="fixture", path="/mcp", **fields):
    secret = kube.secret("mcp-token", use="harness", token=os.environ["UHP_PROVIDER_KEY"])
    return {"name": name, "url": MCP + path, "authSecretRef": {"name": secret, "key": "token"}, **fields}


def call(tool, **arguments):
    return f"MOCK:call<<{tool} {json.dumps(arguments)}>>"


def question(response):
    assert (response["status"], response["incomplete_details"]) == ("incomplete", {"reason": "input_required"})
    *_, message, asked = response["output"]
    assert asked["type"] == "input_request"
    assert asked["prompt"] in message["content"][0]["text"]
    return asked


def reply(response, text):
    return [{"type": "input_response", "input_request_id": question(response)["id"], "answer": text}]
