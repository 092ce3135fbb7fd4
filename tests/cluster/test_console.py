"""The console, in Chromium."""

import csv
import io
import json
import os
import re
import zipfile

import pytest
from playwright.sync_api import expect

from support import GREETING, eventually, mark, unique
from support.automation import Trigger, apply_batch, items
from support.browser import PIXEL, SCRIPT, Console, open_session, route_of
from support.tools import MCP, call, skill
from support.uhp import Uhp, ok, refusal, session_path

HOSTILE = f"""# Findings

**Bold** &amp; [safe](https://example.invalid/page), [script](javascript:void(0)), [local](/v1/auth/oidc)

![tracker](https://example.invalid/pixel.png) <img src="x" onerror="{SCRIPT}">

<script>{SCRIPT}</script>

| a | b |
|---|---|
| 1 | 2 |
"""


def test_a_wrong_key_does_not_sign_in(console):
    page = console.page
    console.open("/")
    page.get_by_label("API key").fill("not-a-key")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_be_visible()


def test_the_browser_keeps_no_key(console):
    key = os.environ["UHP_API_KEY"]
    console.sign_in(key)
    assert key not in console.stored()
    assert [(cookie["httpOnly"], key in cookie["value"]) for cookie in console.context.cookies()] == [(True, False)]


def test_a_draft_survives_a_reload(console):
    page = console.page
    console.sign_in()
    task = page.get_by_role("textbox", name="Task")
    expect(task).to_be_focused()
    page.keyboard.type("An unsent draft")
    page.reload()
    expect(task).to_have_value("An unsent draft")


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


def test_signing_out_leaves_nothing_in_the_browser(console):
    page = console.page
    console.sign_in()
    page.get_by_role("textbox", name="Task").fill("An unsent draft")
    eventually(lambda: "draft" in console.stored())
    console.button("Sign out").click()
    expect(page.get_by_label("API key")).to_be_visible()
    assert console.context.cookies() == []
    assert "draft" not in console.stored()


def test_single_sign_on_gives_the_roles_of_its_claims(console):
    page = console.page
    console.open("/")
    console.link("Continue with single sign-on").click()
    console.link("nobody", page).click()
    expect(page.get_by_role("alert")).to_contain_text("no role")

    console.link("Continue with single sign-on").click()
    console.link("auditors", page).click()
    pages = page.get_by_role("navigation", name="Pages").get_by_role("link")
    expect(pages).to_have_text(
        ["Sessions", "Batches", "Triggers", "Harnesses", "Environments", "Memories", "Bases and models", "Usage"]
    )
    tenant = console.select("Tenant", page)
    (other,) = {"team-a", "team-b"} - {tenant.input_value()}
    with page.expect_response("**/v1/auth/session") as switched:
        tenant.select_option(other)
    assert switched.value.ok
    page.reload()
    expect(tenant).to_have_value(other)


def test_a_turn_shows_what_went_into_it(console):
    content = mark()
    console.sign_in()
    console.select("Model").select_option("claude-haiku-4-5")
    console.attach("notes.txt", content.encode())
    console.send("MOCK:sh<<cat notes.txt>>", "Run")
    first = console.await_turn(1)
    expect(first.get_by_role("listitem")).to_have_text("notes.txt")
    expect(first).to_contain_text("claude-haiku-4-5")
    expect(first).not_to_contain_text(content)
    first.locator("summary", has_text="cat notes.txt").click()
    expect(first).to_contain_text(content)
    expect(first.locator("summary", has_text="Reasoning").first).to_be_visible()


def test_a_running_turn_is_followed_across_a_reload_until_it_is_stopped(console, api):
    page = console.page
    open_session(console, api)
    console.send("MOCK:slow")
    streamed = console.turns.nth(1).locator("> .markdown")
    expect(streamed).to_contain_text("tick1")
    page.reload()
    expect(streamed).to_contain_text("tick1")
    expect(streamed).to_contain_text(f"tick{len(streamed.inner_text().split())}")
    console.button("Stop").click()
    console.await_turn(2, "Cancelled")
    ticks = streamed.inner_text().split()
    assert ticks == [f"tick{number}" for number in range(len(ticks))]


def test_a_choice_is_answered_with_a_button(console, api):
    open_session(console, api)
    console.send(call("ask_user", kind="choice", prompt="Which colour?", options=[{"id": "b", "label": "Blue"}]))
    console.button("Blue").click()
    expect(console.await_turn(3)).to_contain_text("Answer: Blue")
    expect(console.button("Blue")).to_have_count(0)


def test_a_secret_answer_is_not_kept(console, api):
    page = console.page
    open_session(console, api)
    console.send(call("ask_user", kind="secret", prompt="The token?"))
    expect(page.get_by_label("Answer", exact=True)).to_be_focused()
    page.keyboard.insert_text(secret := mark())
    page.keyboard.press("Enter")
    expect(console.await_turn(3)).to_contain_text("Answer: a secret")
    assert secret not in page.content() + console.stored()


def test_a_session_is_found_by_the_lists_filters(console, api):
    page, word = console.page, mark()
    response = api.run(word)
    console.sign_in()
    console.link("Sessions", page).click()
    page.get_by_role("searchbox").fill(word)
    expect(console.main.get_by_role("row")).to_have_text(["SessionStatusHarnessUpdated", re.compile(word)])
    for name, wrong, right in [("Status", "Failed", "Completed"), ("Harness", "codex", "builtin")]:
        console.select(name).select_option(label=wrong)
        expect(console.main).to_contain_text("No session matches")
        console.select(name).select_option(label=right)
        expect(console.row(word)).to_be_visible()
    console.row(word).get_by_role("link").click()
    console.await_turn(1)
    assert page.url.endswith(route_of(response))


def test_a_session_is_deleted(console, api):
    page, response = console.page, api.run()
    console.sign_in(route=route_of(response))
    console.await_turn(1)
    console.button("Delete session").click()
    console.button("Delete", console.dialog).click()
    expect(page.get_by_role("searchbox")).to_be_visible()
    refusal(api.get(session_path(response)), 404, "session_not_found")


def test_an_approval_can_edit_the_arguments(console, kube, api):
    harness = kube.harness(hitlEnabled=True)
    asked = api.run("MOCK:sh<<echo asked | tee log.txt>>", harness=harness, expect="incomplete")
    console.sign_in(route=route_of(asked))
    approval = console.main.get_by_role("region", name="Approval")
    expect(approval).to_contain_text("echo asked | tee log.txt")
    console.button("Edit arguments").click()
    approval.get_by_role("textbox").fill(json.dumps({"command": "echo edited | tee log.txt"}))
    console.button("Approve").click()
    console.await_turn(2)
    assert api.archive(asked) == {"log.txt": b"edited\n"}


@pytest.mark.parametrize("base", ["builtin", "claude-code"])
def test_an_argument_that_an_approval_deletes_does_not_run(console, kube, api, base):
    command, tool = "sleep 2; echo slept | tee log.txt", {"builtin": "bash", "claude-code": "Bash"}[base]
    asked = api.run(
        call(tool, command=command, timeout=1), harness=kube.harness(base, hitlEnabled=True), expect="incomplete"
    )
    console.sign_in(route=route_of(asked))
    console.button("Edit arguments").click()
    console.page.get_by_role("textbox", name="Arguments").fill(json.dumps({"command": command}))
    console.page.reload()
    expect(console.page.get_by_role("textbox", name="Arguments")).to_have_value(json.dumps({"command": command}))
    console.button("Approve").click()
    console.await_turn(2)
    assert api.archive(asked) == {"log.txt": b"slept\n"}


def test_a_question_cannot_be_answered_once_its_harness_is_gone(console, kube, api):
    harness = kube.harness(hitlEnabled=True)
    asked = api.run("MOCK:write", harness=harness, expect="incomplete")
    kube("delete", "uhph", harness)
    console.sign_in(route=route_of(asked))
    expect(console.main).to_contain_text("harness was deleted")
    expect(console.main.get_by_role("region", name="Approval")).to_be_visible()
    expect(console.button("Approve")).to_have_count(0)


def test_an_abandoned_answer_is_marked(console, api):
    console.sign_in(route=route_of(api.run(f"MOCK:break<<{mark()}>>")))
    turn = console.await_turn(1)
    expect(turn.locator(".cut-off")).to_have_text(re.compile("^Hello from ?This answer was cut off.$"))
    expect(turn.locator("> .markdown")).to_have_text(GREETING)


def test_an_unavailable_mcp_server_is_a_warning(console, kube, api):
    harness = kube.harness(mcpServers=[{"name": "locked", "url": f"{MCP}/mcp"}])
    console.sign_in(route=route_of(api.run(harness=harness)))
    expect(console.await_turn(1)).to_contain_text("The MCP server locked was unavailable")


def test_stopping_twice_sends_no_draft(console, api):
    console.sign_in(route=route_of(api.start("MOCK:slow")))
    console.page.get_by_role("textbox", name="Task").fill("An unsent draft")
    stop = console.button("Stop").bounding_box()
    middle = (stop["x"] + stop["width"] / 2, stop["y"] + stop["height"] / 2)
    console.page.mouse.click(*middle)
    console.await_turn(1, "Cancelled")
    expect(console.button("Send")).to_be_enabled()
    assert console.page.evaluate("([x, y]) => document.elementFromPoint(x, y).closest('button')", middle) is None


def hold_uploads(console):
    held = []
    console.page.route("**/v1/files", lambda route: held.append(route))
    return held


def test_a_slow_upload_leaves_the_next_draft_alone(console, api):
    page, word, held = console.page, mark(), hold_uploads(console)
    console.sign_in()
    console.attach("notes.txt", b"notes")
    console.send(word, "Run")
    expect(page.get_by_role("status", name="Uploading notes.txt")).to_be_visible()
    expect(console.button("Remove notes.txt")).to_have_count(0)
    console.link("Sessions", page).click()
    console.link("New task").click()
    page.get_by_role("textbox", name="Task").fill("The next draft")
    with page.expect_response("**/v1/responses") as started:
        held[0].continue_()
    api.finish(started.value.json())
    page.reload()
    expect(page.get_by_role("textbox", name="Task")).to_have_value("The next draft")
    assert "/sessions/" not in page.url


def test_a_cancelled_upload_keeps_its_draft(console):
    hold_uploads(console)
    console.sign_in()
    console.attach("notes.txt", b"notes")
    console.send("A draft", "Run")
    console.button("Cancel the upload").click()
    expect(console.button("Remove notes.txt")).to_be_visible()
    expect(console.page.get_by_role("textbox", name="Task")).to_have_value("A draft")
    expect(console.page.get_by_role("alert")).to_have_count(0)


def test_running_again_after_a_lost_reply_makes_one_task(console, api):
    page, word = console.page, mark()

    def lose_reply(route):
        route.fetch()
        route.fulfill(status=502, body="Bad gateway")

    console.sign_in()
    page.route("**/v1/responses", lose_reply)
    console.attach("notes.txt", b"notes")
    console.send(word, "Run")
    expect(page.get_by_role("alert")).to_contain_text("502")
    page.unroute("**/v1/responses")
    console.faults[:] = [fault for fault in console.faults if "502" not in fault]
    console.button("Run").click()
    console.await_turn(1)
    assert len(ok(api.get("/v1/sessions", params={"uhpop_search": word}))["sessions"]) == 1


def test_the_next_person_to_sign_in_sees_no_draft(console):
    task = console.page.get_by_role("textbox", name="Task")
    console.sign_in()
    task.fill("An unsent draft")
    for key, draft in [("UHP_API_KEY", "An unsent draft"), ("UHP_OTHER_API_KEY", "")]:
        console.context.clear_cookies()
        console.page.reload()
        console.sign_in(os.environ[key])
        expect(task).to_have_value(draft)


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


def test_a_turn_is_branched_from(console, api):
    word = mark()
    console.sign_in(route=route_of(api.run(word)))
    console.button("Branch", console.await_turn(1)).click()
    console.send("MOCK:recall", "Branch", console.dialog)
    expect(console.link("branched from another session")).to_be_visible()
    expect(console.turns.first).to_contain_text("From an earlier conversation")
    expect(console.turns.last).to_contain_text(f"Recalled: {word}")


def test_a_session_is_handed_off(console, kube, api):
    console.sign_in(route=route_of(api.shell("echo edited | tee log.txt", harness=kube.harness())))
    console.await_turn(1)
    console.button("Hand off").click()
    console.select("Harness", console.dialog).select_option(label="builtin")
    console.send("MOCK:sh<<cp log.txt copy.txt>>", "Hand off", console.dialog)
    expect(console.link("handed off from another session")).to_be_visible()
    expect(console.link("builtin")).to_be_visible()
    console.button("copy.txt").click()
    expect(console.dialog).to_contain_text("edited")


def test_an_interrupted_task_is_resumed(console, kube, api):
    running = api.start("MOCK:sh<<test -e begun || { touch begun; sleep 60; }>>")
    console.sign_in(route=route_of(running))
    eventually(lambda: "begun" in kube.shell(kube.pod(running), "ls /session/workspace"))
    kube.delete_pod(running, "--wait=false")
    expect(console.await_turn(1, "Failed")).to_contain_text("uhpop_interrupted")
    console.button("Resume the task").click()
    console.await_turn(2)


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


def test_a_harness_that_kubernetes_owns_is_read_only(console, kube):
    page = console.page
    secret = {"name": "absent-secret", "key": "token"}
    broken = kube.harness(mcpServers=[{"name": "tools", "url": f"{MCP}/mcp", "authSecretRef": secret}])
    console.sign_in(route="/harnesses")
    expect(console.row(broken)).to_contain_text(re.compile("absent-secret.*Not ready"))
    console.link(broken).click()
    expect(page.get_by_role("figure")).to_contain_text(re.compile(f"kind: Harness.*name: {broken}", re.DOTALL))
    expect(console.main).to_contain_text("Read-only here")
    expect(console.link("Edit")).to_have_count(0)


def test_a_harness_is_managed_from_creation_to_deletion(console, api, request, tmp_path):
    page, name = console.page, unique("Reviewer")
    folder = tmp_path / "greet"
    folder.mkdir()
    (folder / "SKILL.md").write_text("---\nname: greet\ndescription: Greets.\n---\nSay hello.\n")
    (folder / "logo.gif").write_bytes(PIXEL)
    console.sign_in(route="/harnesses")
    console.link("New harness").click()
    page.get_by_label("Name", exact=True).fill(name)
    console.select("Base").select_option("claude-code")
    page.get_by_label("System prompt").fill("Bugs before style.")
    page.get_by_label("WebSearch").uncheck()
    with page.expect_file_chooser() as chooser:
        console.button("Add a folder", page.get_by_role("region", name="Skills")).click()
    chooser.value.set_files(folder)
    expect(page.get_by_label("Skill name")).to_have_value("greet")
    console.button("Create harness").click()
    expect(page.get_by_role("heading", name=name)).to_be_visible()
    path = f"/v1{page.url.split('#')[1]}"
    request.addfinalizer(lambda: api.delete(path))
    created = ok(api.get(path))
    assert (created["systemPrompt"], created["disabledTools"]) == ("Bugs before style.", ["WebSearch"])
    assert sorted(file["path"] for file in created["skills"][0]["files"]) == ["SKILL.md", "logo.gif"]

    console.link("Edit").click()
    page.get_by_label("Step limit").fill("7")
    console.button("Save").click()
    expect(page.get_by_role("figure")).to_contain_text("maxStep: 7")
    assert ok(api.get(path))["skills"] == created["skills"]
    console.button("Delete harness").click()
    console.button("Delete", console.dialog).click()
    expect(console.link("New harness")).to_be_visible()
    expect(console.row("codex").first).to_be_visible()
    expect(console.row(name)).to_have_count(0)


def test_a_manifest_follows_kubectl_and_says_what_it_hides(console, kube):
    harness = kube.harness(env=[{"name": "MAX_TOKENS", "value": "4096"}])
    console.sign_in(route=f"/harnesses/{harness}")
    expect(console.page.get_by_role("figure")).to_contain_text("4096")
    expect(console.main).not_to_contain_text("[redacted]")
    kube.patch("uhph", harness, {"env": [{"name": "API_TOKEN", "value": "hunter2"}]})
    expect(console.main).to_contain_text("Put them back before you apply a copy")
    expect(console.main).not_to_contain_text("hunter2")


@pytest.fixture
def edited(console, api):
    """The path of a harness with a large skill, whose form is open."""
    large = skill("manual", "Explains. " + "x" * 500)
    large["files"][0]["content"] += "A line of the manual.\n" * 400
    made = ok(api.post("/v1/harnesses", json={"name": unique("Edited"), "base": "builtin", "skills": [large]}))
    console.sign_in(route=f"/harnesses/{made['id']}/edit")
    yield f"/v1/harnesses/{made['id']}"
    api.delete(f"/v1/harnesses/{made['id']}")


def test_a_large_skill_is_edited(console, api, edited):
    console.button("Edit its text").click()
    text = console.page.get_by_label("SKILL.md")
    text.fill(changed := text.input_value() + "One more line.\n")
    console.button("Save").click()
    expect(console.link("Edit")).to_be_visible()
    files = {file["path"]: file["content"] for file in ok(api.get(f"{edited}/skills/manual/files"))["files"]}
    assert (files["SKILL.md"], sorted(files)) == (changed, ["SKILL.md", "scripts/go"])


def test_edits_survive_a_stray_click_and_someone_elses_save(console, api, edited):
    page = console.page
    page.get_by_label("Step limit").fill("7")
    page.once("dialog", lambda dialog: dialog.dismiss())
    console.link("Sessions", page).click()
    ok(api.put(edited, json={**ok(api.get(edited)), "systemPrompt": "Theirs."}))
    console.button("Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Someone else")
    expect(page.get_by_label("System prompt")).to_have_value("Theirs.")
    console.button("Save").click()
    expect(page.get_by_role("figure")).to_contain_text("maxStep: 7")
    assert ok(api.get(edited))["systemPrompt"] == "Theirs."


def test_bases_are_shown_with_their_models(console):
    page = console.page
    console.sign_in()
    console.link("Bases and models", page).click()
    expect(console.row("claude-code")).to_contain_text("anthropic-messages")
    expect(console.row("claude-haiku-4-5").get_by_role("img", name="Yes").first).to_be_visible()


def test_a_new_key_has_its_role_until_it_is_revoked(console, browser, api, request):
    name = unique("key")
    request.addfinalizer(lambda: api.delete(f"/v1/keys/{name}"))
    console.sign_in(route="/keys")
    console.button("New key").click()
    console.dialog.get_by_label("Name").fill(name)
    console.select("Role").select_option("viewer")
    console.button("Create key").click()
    key = console.dialog.get_by_role("textbox", name="Key", exact=True).input_value()
    console.button("Done").click()
    assert key not in console.page.content() + console.stored()

    with Console(browser) as viewer, Uhp(key) as client:
        viewer.sign_in(key, "/keys")
        expect(viewer.main).to_contain_text("This page needs the role admin")
        console.button("Revoke", console.row(name)).click()
        console.button("Revoke", console.dialog).click()
        expect(console.row(name)).to_have_count(0)
        refusal(client.get("/v1/harnesses"), 401, "invalid_credential")
        viewer.page.evaluate("location.hash = '/usage'")
        expect(viewer.button("Sign in")).to_be_visible()


def test_the_arena_compares_runs_by_their_check(console, kube):
    page, idle = console.page, kube.harness(maxStep=9, env=[{"name": "VERDICT", "value": "wrong"}])
    console.sign_in(route="/arena")
    for number, harness in enumerate(["builtin", idle], 1):
        console.select("Harness", page.get_by_role("group", name=f"Contender {number}")).select_option(label=harness)
    console.select("Runs of each").select_option("2")
    page.get_by_label("Check command").fill("cmp given.txt made.txt")
    console.attach("given.txt", b"right\n")
    console.send("MOCK:sh<<echo ${VERDICT:-right} | tee made.txt>>", "Start 4 runs")
    expect(page.get_by_role("heading", name="Comparison")).to_be_visible()
    page.reload()
    expect(console.main).to_contain_text("4 of 4 runs finished")
    expect(console.row("builtin")).to_contain_text("2 of 2")
    expect(console.row(idle)).to_contain_text("0 of 2")
    loser = page.get_by_role("region", name=idle)
    expect(loser).to_contain_text(re.compile(f"Failed the check.*{GREETING}.*made.txt"))

    runs = json.loads(console.download(console.button("JSON")))
    expected = [("builtin", True, 1)] * 2 + [(idle, False, 1)] * 2
    assert [(run["harness"], run["success"], run["steps"]) for run in runs] == expected
    assert all(run["cost_usd"] > 0 and run["input_tokens"] > 0 and run["seconds"] > 0 for run in runs)
    rows = csv.DictReader(io.StringIO(console.download(console.button("CSV")).decode()))
    assert [(row["response_id"], row["output"]) for row in rows] == [(run["response_id"], GREETING) for run in runs]


def test_a_comparison_of_a_set_of_tasks_is_found_again_by_its_name(console, api, request):
    page, name = console.page, unique("arena")
    request.addfinalizer(lambda: api.delete(f"/v1/batches/{name}"))
    console.sign_in(route="/arena")
    console.select("Harness", page.get_by_role("group", name="Contender 1")).select_option(label="builtin")
    console.button("Remove", page.get_by_role("group", name="Contender 2")).click()
    page.get_by_label("Name", exact=True).fill(name)
    console.button("Add another task").click()
    page.get_by_label("Text", exact=True).fill("MOCK:say<<{{ second }}>>")
    page.get_by_label("Its check").fill("false")
    console.send("hi", "Start 2 runs")
    expect(console.main).to_contain_text("2 of 2 runs finished")
    console.open("/arena")
    console.link(name).click()
    expect(console.row("builtin")).to_contain_text("1 of 2")
    expect(page.get_by_role("region", name="builtin").last).to_contain_text("{{ second }}")


def test_a_batchs_failed_items_are_retried_and_its_results_exported(console, kube):
    name = apply_batch(kube, "MOCK:{{ item.name }}", items=items("text", 400))
    console.sign_in(route="/batches")
    console.link(name).click()
    expect(console.row("2. 400")).to_contain_text("Failed")
    kube.patch("uhpb", name, {"template": {"input": "hi"}})
    console.button("Retry failed items").click()
    expect(console.main).to_contain_text("2 of 2 completed")
    rows = csv.DictReader(io.StringIO(console.download(console.button("CSV")).decode()))
    assert [(row["item.name"], row["attempt"]) for row in rows] == [("text", "1"), ("400", "2")]


def test_a_trigger_is_suspended_and_run_by_hand(console, kube, api):
    trigger = Trigger(kube, api, "hi", webhook={"filter": "false"})
    trigger.send({})
    console.sign_in(route="/triggers")
    console.link(trigger.name).click()
    expect(console.row("1. Webhook")).to_contain_text("The filter is false.")
    console.button("Suspend").click()
    expect(console.button("Resume")).to_be_visible()
    console.button("Run now").click()
    console.link("Session", console.row("2. By hand")).click()
    console.await_turn(1)


def test_usage_is_shown_by_each_grouping(console, kube, api):
    page, harness = console.page, kube.harness()
    response = api.run("MOCK:write", after=api.run("MOCK:write", harness=harness))
    console.sign_in()
    console.link("Usage", page).click()
    expect(console.row(harness).get_by_role("cell")).to_have_text([harness, "4", "400", "40", re.compile(r"\$0\.00")])
    expect(page.get_by_role("list", name="Usage by day").get_by_role("listitem")).to_have_count(30)
    console.button("By model").click()
    expect(console.row(response["model"])).to_be_visible()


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
    assert page.url.endswith(ok(api.get(f"/v1/harnesses/{harness}/memories"))["default_memory_id"])
    console.button("Delete").click()
    console.button("Delete", dialog).click()
    expect(page.get_by_role("heading", name="Memories", exact=True)).to_be_visible()
