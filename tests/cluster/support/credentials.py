"""Clients with credentials of their own."""

import hashlib
import os

import httpx
import openai

from support import eventually, unique
from support.uhp import Uhp, ok


def as_key(kube, **fields):
    """The name of a new API key, and a client that has it."""
    key = unique("key")
    kube.secret(key, use="api-key", sha256=hashlib.sha256(f"{key}!".encode()).hexdigest(), **fields)
    client = Uhp(f"{key}!")
    eventually(lambda: client.get("/v1/sessions").is_success)
    return key, client


def as_user(api, user, **fields):
    """A client with a user token."""
    return Uhp(ok(api.post("/v1/tokens", json={"user": user, **fields}))["token"])


def key_of(api):
    return api.headers["Authorization"].removeprefix("Bearer ")


def openai_client(api):
    """OpenAI's SDK at /openai/v1, with the credential of `api`. It refuses an answer that does not fit its types."""
    http = httpx.Client(trust_env=False, timeout=120)
    url = f"{os.environ['UHP_URL']}/openai/v1"
    return openai.OpenAI(base_url=url, api_key=key_of(api), http_client=http, _strict_response_validation=True)
