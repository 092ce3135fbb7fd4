"""What all pages of the console share."""

from playwright.sync_api import expect

from support import unique
from support.uhp import ok


def test_the_keyboard_gets_around(console):
    page = console.page
    console.sign_in()
    expect(page.get_by_role("textbox", name="Task")).to_be_focused()
    for keys in ["Escape", "g", "s"]:
        page.keyboard.press(keys)
    expect(page.get_by_role("searchbox")).to_be_visible()
    page.keyboard.press("?")
    expect(console.dialog).to_contain_text("Keyboard shortcuts")
    console.close_dialog()
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()


def test_the_theme_survives_a_reload(console):
    page = console.page
    console.sign_in()
    console.button("Switch between light and dark").click()
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")


def test_controls_are_large_enough_for_a_finger(phone, api, create_harness, request):
    harness, key = ok(create_harness(name=unique("Touched"))), unique("key")
    request.addfinalizer(lambda: api.delete(f"/v1/keys/{key}"))
    ok(api.post("/v1/keys", json={"name": key, "role": "viewer"}))
    phone.sign_in()
    for route, last_to_load in [
        (f"/harnesses/{harness['id']}", phone.button("Delete harness")),
        ("/new-harness", phone.button("Create harness")),
        ("/keys", phone.button("Revoke", phone.row(key))),
        ("/usage", phone.button("7 days")),
    ]:
        phone.open(route)
        expect(last_to_load).to_be_visible()
        controls = phone.page.locator(":is(button, .button, select, input:not([type=checkbox]), .check):visible")
        small = (
            "all => all.filter(each => Math.min(each.offsetWidth, each.offsetHeight) < 40).map(each => each.outerHTML)"
        )
        assert controls.evaluate_all(small) == []


def test_a_phone_has_room_for_a_long_value_and_a_contenders_model(phone, kube):
    prompt = "Bugs before style. " * 5
    phone.sign_in(route=f"/harnesses/{kube.harness(systemPrompt=prompt)}")
    assert phone.main.get_by_role("definition").filter(has_text=prompt).bounding_box()["width"] > 300
    phone.open("/arena")
    assert phone.select("Model").first.bounding_box()["width"] > 200
