"""Signing in to the console at a real OIDC issuer, Gitea's."""

import os

import httpx
import pytest

from gitea_server import start_gitea
from support import unique
from support.browser import chromium
from support.stack import SYSTEM, chart_values

pytestmark = pytest.mark.timeout(900)


def test_a_member_of_an_organisation_gets_its_tenants_role(host_server):
    server, console = host_server("issuer"), os.environ["UHP_URL"]
    password, token = start_gitea(server)
    headers = {"Authorization": f"Bearer {token}"}
    with httpx.Client(base_url=f"{server.url}/api/v1", headers=headers, trust_env=False) as gitea:
        gitea.post("orgs", json={"username": "team-b"}).raise_for_status()
        client = {"name": "console", "confidential_client": True, "redirect_uris": [f"{console}/v1/auth/oidc/callback"]}
        client = gitea.post("user/applications/oauth2", json=client).raise_for_status().json()
        issuer = gitea.get(f"{server.url}/.well-known/openid-configuration").json()["issuer"]

    secret = {"name": SYSTEM.secret(unique("oidc"), None, key=client["client_secret"]), "key": "key"}
    sign_in = {"clientSecretRef": secret, "scopes": ["openid", "profile", "groups"]}
    oidc = {
        "issuer": issuer,
        "audience": client["client_id"],
        "usernameClaim": "preferred_username",
        "console": sign_in,
    }
    with chart_values({"auth": {"oidc": oidc}}), chromium() as browser:
        page = browser.new_page()
        page.goto(f"{console}/v1/auth/oidc")
        page.get_by_label("Username or Email Address").fill("acme")
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Sign In", exact=True).click()
        page.get_by_role("button", name="Authorize Application").click()
        page.wait_for_url(f"{console}/console/**")
        principal = page.evaluate("fetch('/v1/auth').then((reply) => reply.json())")["principal"]
        assert principal.items() >= {"name": "oidc:acme", "tenant": "team-b", "role": "admin"}.items()
    SYSTEM.clear()
