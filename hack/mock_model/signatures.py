"""Signatures of reasoning. Each carries its own claims, so a restarted server still knows them."""

import base64
import hmac
import json
import secrets

from mock_model.conversation import Json

# It tells the server's own signatures from mangled or made-up ones, and guards nothing.
KEY = b"scripted model"
# The sessions in tests/fixtures were recorded with this signature on all reasoning.
RECORDED = "c2ln"


def sign(vendor: str, **claims: str | None) -> str:
    payload = json.dumps({"id": secrets.token_hex(6), **claims}).encode()
    return base64.b64encode(seal(vendor, payload) + payload).decode()


def verify(vendor: str, signature: str) -> Json | None:
    """The claims, or None if the signature is not that vendor's."""
    if signature == RECORDED:
        return {}
    try:
        decoded = base64.b64decode(signature, altchars=b"-_")
    except ValueError:
        return None
    return dict(json.loads(decoded[16:])) if decoded[:16] == seal(vendor, decoded[16:]) else None


def seal(vendor: str, payload: bytes) -> bytes:
    return hmac.digest(KEY + vendor.encode(), payload, "sha256")[:16]
