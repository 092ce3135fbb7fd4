"""Environments in the console."""

from playwright.sync_api import expect

from support import unique
from support.browser import SCRIPT
from support.environments import Environment
from support.uhp import ok


def test_an_environment_is_made_filled_built_and_rolled_back(console):
    page, dialog, name = console.page, console.dialog, unique("project")
    console.sign_in(route="/environments")
    console.button("New environment").click()
    dialog.get_by_label("Name").fill(name)
    console.button("Create environment").click()
    with page.expect_file_chooser() as chooser:
        console.button("Add files").click()
    script = f"echo '<script>{SCRIPT}</script>'".encode()
    chooser.value.set_files({"name": "setup.sh", "mimeType": "text/plain", "buffer": script})
    assert console.download(console.button("Download", console.row("setup.sh"))) == script

    for version in (1, 2):
        console.button("Build").click()
        expect(console.row(f"Version {version}")).to_contain_text("Active")
    console.button("Activate", console.row("Version 1")).click()
    expect(console.row("Version 2")).to_contain_text("Ready")
    console.button("Log", console.row("Version 1")).click()
    expect(dialog).to_contain_text(f"<script>{SCRIPT}</script>")
    console.close_dialog()

    console.button("Delete").click()
    console.button("Delete", dialog).click()
    expect(page.get_by_role("heading", name="Environments", exact=True)).to_be_visible()
    expect(console.row(name)).to_have_count(0)


def test_a_dropped_file_is_added_and_a_filter_says_that_nothing_matches(console, api):
    page = console.page
    with Environment(api) as environment:
        console.sign_in(route=f"/environments/{environment.id}")
        expect(console.button("Add files")).to_be_visible()
        dropped = page.evaluate_handle(
            "() => { const data = new DataTransfer(); data.items.add(new File(['hello'], 'Notes.txt')); return data; }"
        )
        page.get_by_role("heading", level=1).dispatch_event("drop", {"dataTransfer": dropped})
        page.get_by_role("searchbox").fill("absent")
        expect(console.main).to_contain_text("No file matches")
        page.get_by_role("searchbox").fill("notes")
        expect(console.row("Notes.txt")).to_be_visible()
        assert environment.paths() == ["Notes.txt"]


def test_a_harness_links_to_its_environment_by_name(console, api, create_harness):
    with Environment(api) as environment:
        harness = ok(create_harness(environment=environment.id))
        console.sign_in(route=f"/harnesses/{harness['id']}")
        console.link(environment.created["name"]).click()
        expect(console.page.get_by_role("heading", name="Source")).to_be_visible()
