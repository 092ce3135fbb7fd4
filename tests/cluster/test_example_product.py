"""examples/product, with a browser for its users."""

import json
import os
import subprocess
import sys

import httpx
import pytest
from playwright.sync_api import expect

from storage_servers import free_ports
from support import ROOT, eventually, mark, unique
from support.browser import chromium
from support.credentials import as_key, key_of
from support.host_servers import WEBHOOK_SECRET, exposed, webhook
from support.uhp import ok

USERS = {unique("ann"): "one", unique("bob"): "two"}


@pytest.fixture
def product(kube):
    """Its origin."""
    (port,), harness = free_ports(1), unique("product")
    environment = {
        "UHP_URL": os.environ["UHP_URL"],
        "UHP_API_KEY": key_of(as_key(kube, role="runner")[1]),
        "HARNESS": harness,
        "PASSWORDS": json.dumps(USERS),
        "WEBHOOK_SECRET": WEBHOOK_SECRET,
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    command = [sys.executable, "-m", "uvicorn", "app:app", "--host", "0.0.0.0", "--port", str(port)]
    with subprocess.Popen(command, cwd=ROOT / "examples/product", env=environment) as server:
        try:
            with exposed(port) as url:
                kube.harness(name=harness, notify=[webhook(kube, f"{url}/webhook")])
                yield f"http://localhost:{port}"
        finally:
            server.terminate()


def test_users_chat_get_their_reports_and_are_erased(api, product):
    (ann, password), (bob, _) = USERS.items()
    word = mark()

    def sessions():
        return ok(api.get("/v1/sessions", params={"user": ann}))["sessions"]

    with chromium() as browser:
        page = browser.new_context(http_credentials={"username": ann, "password": password}).new_page()
        page.goto(product)
        for number, text in enumerate([word, "MOCK:recall"], 1):
            page.get_by_label("Message").fill(text)
            page.get_by_role("button").click()
            expect(page.get_by_role("listitem")).to_have_count(2 * number)
        expect(page.get_by_role("listitem").last).to_have_text(f"Recalled: {word}")
    assert len(sessions()) == 1

    as_ann, as_bob = (httpx.Client(base_url=product, auth=(name, USERS[name]), trust_env=False) for name in (ann, bob))
    ok(as_ann.post("/reports", json={"topic": "MOCK:say<<All is well.>>"}))
    assert eventually(lambda: ok(as_ann.get("/reports"))) == ["All is well."]
    assert ok(as_bob.get("/reports")) == []
    assert as_bob.post("/webhook", json={"type": "response.completed"}).status_code == 400
    ok(as_ann.delete("/me", timeout=60))
    assert sessions() == []
