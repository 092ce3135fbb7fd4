"""What the broker tells a harness's MCP servers and APIs: who is calling, and a token from an OAuth server."""

import base64
import json
import os
from urllib.parse import parse_qsl

import jwt
import pytest

from support import unique
from support.host_servers import serving
from support.stack import operator_killed
from support.tools import call
from support.uhp import ok, tool_output

CLIENT_SECRET = "the-clients-secret"
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "own", "version": "1"},
    },
    "tools/list": {"tools": [{"name": "whoami", "inputSchema": {"type": "object"}}]},
}


class Servers:
    """An MCP server, an API, and an OAuth server whose refresh tokens each work once."""

    def __init__(self):
        self.calls, self.grants, self.access_tokens, self.refresh_tokens = [], [], set(), set()

    def respond(self, request):
        if request.path == "/token":
            return self.issue(request)
        if request.path == "/api.json":
            paths = {"/whoami": {"get": {"operationId": "whoami", "responses": {}}}}
            return 200, {"openapi": "3.0.0", "info": {"title": "own", "version": "1"}, "paths": paths}
        if request.path == "/whoami":
            self.calls.append(request)
            return 200, request.headers
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if request.path == "/protected" and token not in self.access_tokens:
            return 401, None
        return self.answer(request) if request.body else (405, None)

    def answer(self, request):
        message = json.loads(request.body)
        reply = {"jsonrpc": "2.0", "id": message.get("id")}
        if message["method"] == "tools/call":
            self.calls.append(request)
            return 200, {**reply, "result": {"content": [{"type": "text", "text": json.dumps(request.headers)}]}}
        if message["method"] in RESULTS:
            return 200, {**reply, "result": RESULTS[message["method"]]}
        return (200, {**reply, "error": {"code": -32601, "message": "unknown"}}) if "id" in message else (202, None)

    def issue(self, request):
        form = dict(parse_qsl(request.body.decode()))
        if (
            request.headers.get("authorization")
            != f"Basic {base64.b64encode(f'app:{CLIENT_SECRET}'.encode()).decode()}"
        ):
            return 401, {"error": "invalid_client"}
        issued = {"access_token": unique("access"), "token_type": "Bearer", "expires_in": 3600}
        if form["grant_type"] == "refresh_token":
            if form["refresh_token"] not in self.refresh_tokens:
                return 400, {"error": "invalid_grant"}
            issued["refresh_token"] = unique("refresh")
            self.refresh_tokens = {issued["refresh_token"]}
        self.grants.append(form)
        self.access_tokens.add(issued["access_token"])
        return 200, issued


@pytest.fixture
def servers():
    servers = Servers()
    with serving(servers.respond) as servers.url:
        yield servers


def oauth_harness(kube, servers, client_secret=CLIENT_SECRET, **secrets):
    secret = kube.secret(unique(), use="harness", clientSecretRef=client_secret, **secrets)
    oauth = {"tokenUrl": f"{servers.url}/token", "clientId": "app", "scopes": ["read"]}
    oauth |= {field: {"name": secret, "key": field} for field in ["clientSecretRef", *secrets]}
    return kube.harness(mcpServers=[{"name": "own", "url": f"{servers.url}/protected", "oauth": oauth}])


def test_servers_and_apis_are_told_who_is_calling_in_a_token_that_the_pod_never_sees(api, anyone, kube, servers):
    keys = jwt.PyJWKSet.from_dict(ok(anyone.get("/.well-known/jwks.json")))
    forged = {"Uhpop-Identity": "forged"}
    own = {"name": "own", "url": f"{servers.url}/mcp", "headers": forged}
    own_api = {"name": "api", "docUrl": f"{servers.url}/api.json", "headers": forged}
    harness = kube.harness(mcpServers=[own], engine={"apiServers": [own_api]})
    first = api.run(call("own__whoami"), harness=harness, user="ann")
    second = api.run(call("call_api", api_name="whoami"), after=first)
    for response, request in zip([first, second], servers.calls, strict=True):
        token = request.headers["uhpop-identity"]
        key = keys[jwt.get_unverified_header(token)["kid"]]
        claims = jwt.decode(token, key, audience=servers.url, issuer=os.environ["UHP_URL"])
        told = [claims[name] for name in ("tenant", "harness", "session", "response", "user")]
        assert told == [kube.namespace, harness, first["metadata"]["session_id"], response["id"], "ann"]
        assert "uhpop-identity" in tool_output(response)
        assert token not in tool_output(response)


def test_a_client_gets_one_token_and_another_once_that_is_revoked(api, kube, servers):
    first = api.run(call("whoami"), harness=oauth_harness(kube, servers))
    (token,) = servers.access_tokens
    assert token not in tool_output(first)
    servers.access_tokens.clear()
    api.run(call("whoami"), after=first)
    grant = {"grant_type": "client_credentials", "scope": "read", "resource": f"{servers.url}/protected"}
    assert (servers.grants, len(servers.calls)) == ([grant] * 2, 2)


def test_a_refusal_of_the_oauth_server_is_named(api, kube, servers):
    response = api.run(harness=oauth_harness(kube, servers, client_secret="a-wrong-secret"))
    assert "invalid_client" in response["metadata"]["uhpop_mcp_unavailable"][0]["reason"]


@pytest.mark.alone
def test_a_refresh_token_that_was_replaced_outlasts_the_operator(api, kube, servers):
    servers.refresh_tokens.add(granted := unique("granted"))
    first = api.run(call("whoami"), harness=oauth_harness(kube, servers, refreshTokenSecretRef=granted))
    (replacement,) = servers.refresh_tokens
    with operator_killed():
        servers.access_tokens.clear()
    api.run(call("whoami"), after=first)
    assert [grant["refresh_token"] for grant in servers.grants] == [granted, replacement]
    assert len(servers.calls) == 2
