"""Agents' text and files in the console."""

import io
import re
import zipfile

import pytest
from playwright.sync_api import expect

from support.browser import PIXEL, SCRIPT, Console, route_of

HOSTILE = f"""# Findings

**Bold** &amp; [safe](https://example.invalid/page), [script](javascript:void(0)), [local](/v1/auth/oidc)

![tracker](https://example.invalid/pixel.png) <img src="x" onerror="{SCRIPT}">

<script>{SCRIPT}</script>

| a | b |
|---|---|
| 1 | 2 |
"""


def test_a_sheet_previews_as_a_german_excel_saves_it(console, api):
    content = "Artikel;Größe;Preis;Menge\r\nÄpfel;groß;1,50;3\r\n"
    made = api.python(f"for name in ['utf-8-sig', 'cp1252']: open(name + '.csv', 'wb').write({content!r}.encode(name))")
    console.sign_in(route=route_of(made))
    console.button("utf-8-sig.csv").click()
    expect(console.dialog.locator("th, td")).to_have_text(re.split(r"[;\s]+", content.strip()))
    expect(console.dialog).not_to_contain_text("not in UTF-8")
    console.close_dialog()
    console.button("cp1252.csv").click()
    expect(console.dialog).to_contain_text("not in UTF-8")
    expect(console.dialog.get_by_role("cell").nth(2)).to_have_text("1,50")


FILES = {
    "report.md": HOSTILE.encode(),
    "page.html": f"<script>{SCRIPT}</script>".encode(),
    "chart.svg": f'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="{SCRIPT}"/>'.encode(),
    "pixel.gif": PIXEL,
    "table.csv": b'name,note\nAda,"one, two"\n',
    "data.bin": b"\0\1\2",
}


@pytest.fixture(scope="module")
def hostile(shared_api):
    """The route of a session whose first turn writes the files, and whose second answers with the Markdown."""
    made = shared_api.python(f"for name, content in {FILES!r}.items(): open(name, 'wb').write(content)")
    shared_api.run(f"MOCK:say<<{HOSTILE}>>", after=made)
    return route_of(made)


def check_markdown(visitor, place):
    text = place.locator(".markdown").last
    expect(text.get_by_role("heading")).to_have_text("Findings")
    expect(text.get_by_role("cell")).to_have_text(["1", "2"])
    expect(text).to_contain_text(f"<script>{SCRIPT}</script>")
    expect(text.get_by_role("link")).to_have_text(["safe", "Image: tracker"])
    expect(visitor.link("safe", text)).to_have_attribute("rel", "noopener noreferrer")
    expect(text.locator("img, script")).to_have_count(0)


def test_a_hostile_answer_is_shown_but_never_run(console, hostile):
    console.sign_in(route=hostile)
    check_markdown(console, console.await_turn(2))
    assert console.page.evaluate("window.hijacked") is None


def test_hostile_files_are_shown_but_never_run(console, hostile):
    console.sign_in(route=hostile)
    console.await_turn(2)
    console.button("Files 6").click()
    panel, dialog = console.page.get_by_role("complementary", name="Files"), console.dialog
    checks = {
        "report.md": lambda: check_markdown(console, dialog),
        "page.html": lambda: expect(dialog.locator("pre")).to_have_text(FILES["page.html"].decode()),
        "chart.svg": lambda: expect(dialog.locator("img")).to_have_js_property("naturalWidth", 9),
        "pixel.gif": lambda: expect(dialog.locator("img")).to_have_js_property("naturalWidth", 1),
        "table.csv": lambda: expect(dialog.get_by_role("cell")).to_have_text(["Ada", "one, two"]),
        "data.bin": lambda: expect(dialog).to_contain_text("not a text file"),
    }
    for name, check in checks.items():
        console.button(name, panel).click()
        check()
        console.close_dialog()
    assert console.page.evaluate("window.hijacked") is None


def test_files_are_downloaded_as_they_are(console, hostile):
    console.sign_in(route=hostile)
    console.await_turn(2)
    console.button("Files 6").click()
    assert console.download(console.link("Download page.html")) == FILES["page.html"]
    assert set(zipfile.ZipFile(io.BytesIO(console.download(console.link("Download all")))).namelist()) == set(FILES)


def test_a_shared_link_works_until_it_is_revoked(console, browser, hostile):
    console.sign_in(route=hostile)
    console.await_turn(2)
    console.button("Share").click()
    console.button("Create a link").click()
    with Console(browser) as stranger:
        stranger.page.goto(console.dialog.get_by_role("textbox", name="Link").input_value())
        check_markdown(stranger, stranger.await_turn(2))
        assert stranger.download(stranger.link("Download table.csv")) == FILES["table.csv"]
        console.button("Revoke the link").click()
        expect(console.button("Create a link")).to_be_visible()
        stranger.page.reload()
        expect(stranger.main).to_contain_text("This link does not work")
