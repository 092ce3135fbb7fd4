"""An OpenID Connect issuer.

`POST /oidc/token?key=ID` signs any claims, with a key that it makes on first use. A browser signs in as a member of
the group that it picks, for a client whose secret is the scripted model's key.
"""

import base64
import hashlib
import html
import secrets
import time
from typing import Any
from urllib.parse import parse_qsl, urlencode

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

from mock_model.stand_ins.web import KEY, Reply, Request, Route

ISSUER = "http://mock-model.uhp-mock.svc:8082/oidc"
KEYS = {"first": rsa.generate_private_key(65537, 2048)}
CLIENT = "uhp-operator"
GROUPS = ["team-a", "team-b", "auditors", "nobody"]
CODES: dict[str, dict[str, str]] = {}
DISCOVERY = {
    "issuer": ISSUER,
    "jwks_uri": f"{ISSUER}/keys",
    "authorization_endpoint": f"{ISSUER}/authorize",
    "token_endpoint": f"{ISSUER}/redeem",
}


def key_set(_: Request) -> Reply:
    public = [{**RSAAlgorithm.to_jwk(key.public_key(), as_dict=True), "kid": name} for name, key in KEYS.items()]
    return Reply({"keys": [{"kty": "unknown"}, *public]})


def signed(claims: dict[str, Any], key: str = "first") -> str:
    if key not in KEYS:
        KEYS[key] = rsa.generate_private_key(65537, 2048)
    usual = {"iss": ISSUER, "aud": CLIENT, "sub": "tester", "exp": int(time.time()) + 600}
    return jwt.encode(usual | claims, KEYS[key], "RS256", {"kid": key})


def authorize(request: Request) -> Reply:
    asked = request.query
    if "group" in asked:
        CODES[code := secrets.token_hex(16)] = asked
        return Reply(
            b"", 302, {"location": f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"}
        )
    links = (f'<li><a href="?{html.escape(urlencode(asked | {"group": group}))}">{group}</a>' for group in GROUPS)
    page = f"<!doctype html><title>Stand-in issuer</title><p>Sign in as a member of:<ul>{''.join(links)}</ul>"
    return Reply(page.encode(), headers={"content-type": "text/html"})


def redeem(request: Request) -> Reply:
    if request.headers.get("authorization") != f"Basic {base64.b64encode(f'{CLIENT}:{KEY}'.encode()).decode()}":
        return Reply({"error": "invalid_client"}, 401)
    form = dict(parse_qsl(request.body.decode()))
    if "client_id" in form:  # as Okta does
        return Reply(
            {"error": "invalid_request", "error_description": "Cannot supply multiple client credentials."}, 400
        )
    asked = CODES.pop(form["code"], {})
    challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode().rstrip("=")
    if (asked.get("code_challenge"), asked.get("redirect_uri")) != (challenge, form["redirect_uri"]):
        return Reply({"error": "invalid_grant"}, 400)
    id_token = signed({"groups": [asked["group"]], "nonce": asked["nonce"]})
    return Reply({"id_token": id_token, "access_token": secrets.token_hex(16), "token_type": "Bearer"})


ROUTES: list[Route] = [
    ("GET /oidc/.well-known/openid-configuration", lambda _: Reply(DISCOVERY)),
    ("GET /oidc/keys", key_set),
    ("GET /oidc/authorize", authorize),
    ("POST /oidc/redeem", redeem),
    ("POST /oidc/token", lambda request: Reply(signed(request.json(), request.query.get("key", "first")))),
]
