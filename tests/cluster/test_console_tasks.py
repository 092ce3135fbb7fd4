"""Starting, following and answering tasks in the console."""

import json
import re

import pytest
from playwright.sync_api import expect

from support import GREETING, eventually, mark
from support.browser import open_session, route_of
from support.tools import MCP, call
from support.uhp import ok, refusal, session_path


def test_a_draft_survives_a_reload(console):
    page = console.page
    console.sign_in()
    task = page.get_by_role("textbox", name="Task")
    expect(task).to_be_focused()
    page.keyboard.type("An unsent draft")
    page.reload()
    expect(task).to_have_value("An unsent draft")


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
