"""Chromium on the console, with a watch on everything that its pages do."""

import base64
import contextlib
import os
import shutil
import subprocess
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from support.stand_ins import HOST, URL
from support.uhp import session_path

WAIT_MS = 40_000
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
PIXEL = base64.b64decode("R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==")
SCRIPT = "window.hijacked = true"


@contextlib.contextmanager
def chromium():
    """It reaches the stand-in issuer under its name in the cluster."""
    program = shutil.which("chromium")
    assert program, "The console's tests need chromium on PATH."
    expect.set_options(timeout=WAIT_MS)
    command = ["kubectl", "-n", "uhp-mock", "port-forward", "service/mock-model", ":8082"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as forward, sync_playwright() as playwright:
        try:
            issuer = f"--host-resolver-rules=MAP {HOST}:8082 {forward.stdout.readline().split()[2]}"
            arguments = [*QUIET, "--disable-gpu", "--no-proxy-server", issuer]
            with contextlib.closing(playwright.chromium.launch(executable_path=program, args=arguments)) as browser:
                yield browser
        finally:
            forward.terminate()


class Console:
    """One visitor. On leaving, it fails for a script error, a broken policy or a request to another origin."""

    def __init__(self, browser, device=DESKTOP):
        self.origin = os.environ["UHP_URL"]
        self.context = browser.new_context(**device, reduced_motion="reduce")
        self.context.set_default_timeout(WAIT_MS)
        self.faults = []
        self.context.on("request", self._check_request)
        self.context.on("console", self._check_message)
        self.context.on("weberror", lambda error: self.faults.append(str(error.error)))
        self.page = self.context.new_page()
        self.main = self.page.get_by_role("main")
        self.dialog = self.page.get_by_role("dialog")
        self.turns = self.page.get_by_role("article")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.context.close()
        assert self.faults == []

    def _check_request(self, request):
        is_sign_in = request.url.startswith(f"{URL}/") and request.resource_type in ("document", "other")
        if not (request.url.startswith((f"{self.origin}/", f"blob:{self.origin}/", "data:")) or is_sign_in):
            self.faults.append(f"requested {request.url}")

    def _check_message(self, message):
        # Chromium logs every refusal, and the tests provoke some.
        if message.type == "error" and "responded with a status of 4" not in message.text:
            self.faults.append(message.text)

    def open(self, route):
        self.page.goto(f"{self.origin}/console/#{route}")

    def sign_in(self, key=None, route="/"):
        self.open(route)
        self.page.get_by_label("API key").fill(key or os.environ["UHP_API_KEY"])
        self.page.keyboard.press("Enter")
        # On a phone it is in the closed menu.
        expect(self.page.get_by_label("Sign out", exact=True)).to_be_attached()

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def link(self, name, within=None):
        return (within or self.main).get_by_role("link", name=name, exact=True)

    def select(self, name, within=None):
        return (within or self.main).get_by_role("combobox", name=name, exact=True)

    def row(self, text):
        return self.main.get_by_role("row").filter(has_text=text)

    def attach(self, name, content):
        with self.page.expect_file_chooser() as chooser:
            self.button("Attach files").click()
        chooser.value.set_files({"name": name, "mimeType": "application/octet-stream", "buffer": content})

    def send(self, text, verb="Send", within=None):
        (within or self.main).get_by_role("textbox", name="Task").fill(text)
        self.button(verb, within).click()

    def await_turn(self, number, ending="Completed"):
        """Counts from 1."""
        turn = self.turns.nth(number - 1)
        expect(turn.locator("footer .badge")).to_have_text(ending)
        return turn

    def download(self, control):
        with self.page.expect_download() as download:
            control.click()
        return Path(download.value.path()).read_bytes()

    def close_dialog(self):
        self.page.keyboard.press("Escape")
        expect(self.dialog).to_have_count(0)

    def hidden_columns(self):
        """The headings that are beyond the window's right edge."""
        beyond = (
            "all => all.filter(each => each.getBoundingClientRect().right > innerWidth).map(each => each.innerText)"
        )
        return self.main.locator("th").evaluate_all(beyond)

    def stored(self):
        """All that a script in the page could find."""
        return self.page.evaluate("JSON.stringify([localStorage, sessionStorage, document.cookie, location.href])")


def route_of(response):
    return session_path(response).removeprefix("/v1")


def open_session(console, api):
    console.sign_in(route=route_of(api.run()))
    console.await_turn(1)
