"""An OpenID Connect issuer. `POST /oidc/token?key=ID` signs any claims, with a key that it makes on first use."""

import time

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

from mock_model.stand_ins.web import Reply, Request, Route

ISSUER = "http://mock-model.uhp-mock.svc:8082/oidc"
KEYS = {"first": rsa.generate_private_key(65537, 2048)}


def key_set(_: Request) -> Reply:
    public = [{**RSAAlgorithm.to_jwk(key.public_key(), as_dict=True), "kid": name} for name, key in KEYS.items()]
    return Reply({"keys": [{"kty": "unknown"}, *public]})


def token(request: Request) -> Reply:
    name = request.query.get("key", "first")
    if name not in KEYS:
        KEYS[name] = rsa.generate_private_key(65537, 2048)
    claims = {"iss": ISSUER, "aud": "uhp-operator", "sub": "tester", "exp": int(time.time()) + 600, **request.json()}
    return Reply(jwt.encode(claims, KEYS[name], "RS256", {"kid": name}))


ROUTES: list[Route] = [
    ("GET /oidc/.well-known/openid-configuration", lambda _: Reply({"issuer": ISSUER, "jwks_uri": f"{ISSUER}/keys"})),
    ("GET /oidc/keys", key_set),
    ("POST /oidc/token", token),
]
