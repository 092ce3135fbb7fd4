"""Memories in the console."""

from playwright.sync_api import expect

from support import unique
from support.browser import SCRIPT
from support.memories import Memory
from support.uhp import ok


def test_a_memory_is_made_written_searched_shared_and_erased(console, api, kube):
    page, dialog, harness = console.page, console.dialog, kube.harness()
    console.sign_in(route="/memories")
    console.button("New memory").click()
    dialog.get_by_label("Name").fill(unique("team"))
    console.button("Create memory").click()
    for text in ["Unrelated", f"Prefers green tea <script>{SCRIPT}</script>"]:
        console.button("New record").click()
        dialog.get_by_label("Content").fill(text)
        console.button("Save").click()
        expect(console.row(text)).to_be_visible()
    page.get_by_role("searchbox", name="Search").fill("teas")
    page.keyboard.press("Enter")
    expect(console.row("Unrelated")).to_have_count(0)

    console.button("Open", console.row("green tea")).click()
    console.button("Revise").click()
    dialog.get_by_label("Content").fill("Prefers black tea")
    console.button("Save").click()
    console.button("Open", console.row("black tea")).click()
    expect(dialog).to_contain_text("1, superseded")
    console.button("Erase").click()
    console.button("Erase").click()
    expect(console.main).to_contain_text("Nothing matches")

    console.button("Grant access").click()
    dialog.get_by_label("Who").fill(harness)
    dialog.get_by_label("write", exact=True).check()
    dialog.get_by_label("Keep this harness").check()
    console.button("Grant").click()
    expect(dialog).to_have_count(0)
    expect(console.row(harness)).to_contain_text("read, write")
    assert ok(api.get(f"/v1/harnesses/{harness}/memories"))["default_memory_id"] in page.url
    console.button("Delete").click()
    console.button("Delete", dialog).click()
    expect(page.get_by_role("heading", name="Memories", exact=True)).to_be_visible()


def test_a_long_description_hides_no_column(console, api):
    with Memory(api) as memory:
        child = memory.child(description="What the team has learnt. " * 15)
        console.sign_in(route=f"/memories/{memory.id}")
        expect(console.row(child.created["name"])).to_be_visible()
        assert console.hidden_columns() == []


def test_a_search_survives_a_reload(console, api):
    with Memory(api) as memory:
        memory.remember("Unrelated")
        console.sign_in(route=f"/memories/{memory.id}")
        console.page.get_by_role("searchbox").fill("coffee")
        console.button("Search").click()
        console.page.reload()
        expect(console.page.get_by_role("searchbox")).to_have_value("coffee")
        expect(console.main).to_contain_text("Nothing matches")


def test_a_wrong_grant_is_refused_in_the_forms_words(console, api):
    with Memory(api) as memory:
        console.sign_in(route=f"/memories/{memory.id}")
        console.button("Grant access").click()
        console.dialog.get_by_label("Who").fill("nobody")
        console.button("Grant").click()
        expect(console.dialog.get_by_role("alert")).to_contain_text("“Who”, unless it names a harness, must be")
