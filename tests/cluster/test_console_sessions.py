"""Finding, following, steering and reviewing sessions in the console."""

import os
import re

from playwright.sync_api import expect

from support import eventually, mark, unique
from support.browser import SCRIPT, open_session, route_of
from support.stand_ins import URL, ask
from support.tools import call, reply
from support.uhp import inline, ok, session_path, with_files

WHICH_COLOUR = call("ask_user", kind="choice", prompt="Which colour?", options=[{"id": "b", "label": "Blue"}])
HELD = "until test -e go; do sleep 0.2; done"


def start_held(api, **fields):
    """A task whose command runs until `release`."""
    running = api.start(f"MOCK:sh<<{HELD}>>", **fields)
    api.await_event(running, "response.function_call_arguments.done")
    return running


def release(kube, running):
    kube.shell(kube.pod(running), "touch /session/workspace/go")


def messages(api, response):
    return ok(api.get(f"{session_path(response)}/messages"))["messages"]


def open_share(console, api, response):
    console.open(f"/shared/{ok(api.post(f'{session_path(response)}/share'))['id']}")


def test_a_session_that_waits_is_marked_counted_and_listed_by_its_last_activity(console, api):
    word = mark()
    older = api.run(f"{word} older")
    api.run(f"{word} newer")
    api.run(WHICH_COLOUR, after=older, expect="incomplete")
    console.sign_in(route=f"/sessions?search={word}")
    expect(console.row(word)).to_have_text([re.compile("older.*Needs an answer"), re.compile("newer.*Completed")])
    console.select("Status").select_option(label="Incomplete")
    expect(console.main).to_contain_text("No session matches")
    console.page.get_by_role("link", name=re.compile(r"^Needs an answer \d+\+?$")).click()
    expect(console.row(word)).to_have_text([re.compile("older")])


def test_a_search_finds_later_requests_and_survives_a_deletion(console, api):
    first, second = mark(), mark()
    response = api.run(second, after=api.run(first))
    console.sign_in(route="/sessions")
    search = console.page.get_by_role("searchbox", name="Search sessions")
    search.fill(f"{second} {first}")
    expect(console.main.get_by_role("row")).to_have_count(2)
    console.row(first).get_by_role("link").click()
    expect(console.page).to_have_url(re.compile(f"{route_of(response)}$"))
    console.button("Delete session").click()
    console.button("Delete", console.dialog).click()
    expect(search).to_have_value(f"{second} {first}")
    expect(console.main).to_contain_text("No session matches")


def test_a_session_is_renamed_and_gets_its_own_title_back(console, api):
    word, title = mark(), f"<img src=x onerror='{SCRIPT}'>"
    console.sign_in(route=route_of(api.run(word)))
    for typed, shown in [(title, title), ("", word)]:
        console.button("Rename session").click()
        console.dialog.get_by_label("Title").fill(typed)
        console.button("Rename", console.dialog).click()
        expect(console.main.get_by_role("heading", level=1)).to_have_text(shown)
        expect(console.dialog).to_have_count(0)


def test_a_branch_and_its_source_link_to_each_other(console, api):
    source = api.run(mark())
    branch = api.run(after=source, branch=True)
    console.sign_in(route=route_of(source))
    console.main.get_by_role("navigation", name="Branches and handoffs").get_by_role("link").click()
    expect(console.main.locator(".session-head .tag").first).to_have_text("branch")
    assert console.page.url.endswith(route_of(branch))
    console.link("See its tool calls and files").click()
    expect(console.page).to_have_url(re.compile(f"{route_of(source)}$"))


def test_a_file_that_is_dropped_on_the_transcript_is_sent_and_can_be_opened(console, api):
    page, content = console.page, mark()
    open_session(console, api)
    dragged = page.evaluate_handle(
        "text => { const data = new DataTransfer(); data.items.add(new File([text], 'notes.txt')); return data }",
        content,
    )
    console.turns.first.dispatch_event("drop", {"dataTransfer": dragged})
    expect(console.button("Remove notes.txt")).to_be_visible()
    console.send("Read it")
    console.button("notes.txt", console.await_turn(2).locator(".request")).click()
    expect(console.dialog.locator("pre")).to_have_text(content)


def test_files_are_a_tree_and_their_code_is_highlighted_as_text(console, api):
    source = f'def total():\n    return "<script>{SCRIPT}</script>"\n'
    made = api.python(f"""
        import os
        os.makedirs("src/main/billing")
        for name in ["invoice.py", "tax.py"]:
            open("src/main/billing/" + name, "w").write({source!r})
    """)
    console.sign_in(route=route_of(made))
    console.button("Files 2").click()
    panel = console.page.get_by_role("complementary", name="Files")
    console.button("tax.py", panel).click()
    expect(console.dialog.locator(".hljs-keyword")).to_have_text(["def", "return"])
    assert console.dialog.locator("pre").text_content() == source
    assert console.page.evaluate("window.hijacked") is None
    console.close_dialog()
    panel.locator("summary", has_text="src/main/billing").click()
    expect(panel.get_by_role("button")).to_have_count(0)


def test_an_approval_says_why_and_a_skipped_call_is_marked(console, kube, api):
    asked = api.run("MOCK:sh<<sudo true>>", harness=kube.harness(hitlEnabled=True), expect="incomplete")
    console.sign_in(route=route_of(asked))
    expect(console.main.get_by_role("region", name="Approval")).to_contain_text("Reason for the review:")
    console.button("Skip this call").click()
    expect(console.await_turn(2).locator("summary", has_text="sudo true")).to_contain_text("Skipped bash")


def test_the_changes_are_shown_with_their_pull_request_and_check(console, kube, api):
    name = unique("private").replace("-", "")
    ask(f"/repositories/{name}", {})
    secret = kube.secret(unique(), use="harness", token=os.environ["UHP_PROVIDER_KEY"])
    git = {"url": f"{URL}/acme/{name}.git", "secretRef": {"name": secret, "key": "token"}, "forge": "GitLab"}
    pushed = api.shell(
        "echo new > src/a.txt; head -c 9 /dev/zero > zero.bin",
        harness=kube.harness(git={**git, "ref": "dev"}),
        uhpop_git={"pull_request": {"title": "Renew"}},
        uhpop_check="grep new src/a.txt",
    )
    console.sign_in(route=route_of(pushed))
    console.button("Changes").click()
    dialog = console.dialog
    expect(dialog.locator(".diff > summary")).to_have_text([re.compile(r"src/a\.txt"), "zero.bin new, binary"])
    expect(dialog.locator("tr.removed td").last).to_have_text("old")
    expect(dialog.locator("tr.added td").last).to_have_text("new")
    expect(dialog).to_contain_text("Check passed")
    url = pushed["metadata"]["uhpop_git"]["pull_request_url"]
    expect(console.link("Open the pull request", dialog)).to_have_attribute("href", url)


def test_a_running_task_says_what_it_does_and_takes_a_message(console, kube, api):
    word, running = mark(), start_held(api, harness="builtin")
    console.sign_in(route=route_of(running))
    expect(console.turns.first.locator(".activity")).to_contain_text(re.compile(r"Running bash.*until test.*for \d+"))
    console.send(word)
    expect(console.main).to_contain_text(word)
    expect(console.main.get_by_role("textbox", name="Task")).to_have_value("")
    release(kube, running)
    expect(console.await_turn(1).locator(".message")).to_have_text(f"{word}Delivered during this task")
    expect(console.main.get_by_role("region", name="Waiting messages")).to_have_count(0)
    assert [message["status"] for message in messages(api, running)] == ["delivered"]


def test_queued_messages_are_withdrawn_or_followed_as_the_next_task(console, api):
    unwanted, wanted = mark(), mark()
    asked = api.run(WHICH_COLOUR, expect="incomplete")
    for text in [unwanted, f"MOCK:say<<{wanted}>>"]:
        ok(api.post(f"/v1/responses/{asked['id']}/messages", json={"input": text}))
    console.sign_in(route=route_of(asked))
    waiting = console.main.get_by_role("region", name="Waiting messages")
    expect(waiting.locator(".badge")).to_have_text(["Queued", "Queued"])
    console.button("Withdraw").first.click()
    expect(waiting).not_to_contain_text(unwanted)
    console.button("Blue").click()
    # The task that answers may take the message in, or else it is the next one.
    expect(waiting).to_have_count(0)
    [message] = messages(api, asked)
    number = [turn["id"] for turn in api.turns(asked)].index(message["response_id"]) + 1
    expect(console.await_turn(number)).to_contain_text(wanted)


def test_a_message_that_outlasts_its_task_is_followed_as_the_next(console, kube, api):
    # While the check runs, the agent takes no further step.
    word, running = mark(), api.start(harness=kube.harness(check={"command": HELD}))
    console.sign_in(route=route_of(running))
    expect(console.turns.first.locator(".activity")).to_contain_text("check")
    console.send(f"MOCK:say<<{word}>>")
    eventually(lambda: messages(api, running))
    release(kube, running)
    expect(console.await_turn(2).locator("> .markdown")).to_have_text(word)


def test_a_timeline_shows_time_money_and_the_kept_model_calls(console, kube, api):
    word = mark()
    response = api.shell(f"sleep 1; echo {word}", harness=kube.harness(keepModelCalls={"hours": 1}))
    console.sign_in(route=route_of(response))
    console.button("Timeline", console.await_turn(1)).click()
    totals = console.dialog.get_by_role("table", name="In total").get_by_role("row")
    expect(totals.filter(has_text="Model")).to_contain_text("$0.00")
    expect(totals.filter(has_text="Tools")).to_contain_text(re.compile(r"[1-9]\d*\.\d s"))
    expect(console.dialog.get_by_role("table", name="In order")).to_contain_text("bash")
    calls = console.dialog.get_by_role("region", name="Model calls")
    expect(calls.locator("summary")).to_have_count(2)
    calls.locator("summary").first.click()
    expect(calls.get_by_role("figure")).to_have_text([re.compile("^request.*{", re.DOTALL), re.compile("^answer.")])


def test_a_shared_page_shows_questions_answers_attachments_and_failures_as_they_come(console, api):
    asked = api.run(with_files(WHICH_COLOUR, inline("notes.txt", b"notes")), expect="incomplete")
    open_share(console, api, asked)
    first = console.await_turn(1, "Asked")
    expect(first.get_by_role("region", name="Question")).to_contain_text("Which colour?")
    expect(first.locator(".request").get_by_role("listitem")).to_have_text("notes.txt")
    failed = api.run("MOCK:400", after=api.run(reply(asked, "b"), after=asked), expect="failed")
    expect(console.await_turn(2).locator(".request")).to_have_text("Answer: Blue")
    expect(console.await_turn(3, "Failed").get_by_role("alert")).to_contain_text(failed["error"]["code"])


def test_a_shared_page_shows_an_approval_and_that_its_call_was_skipped(console, kube, api):
    asked = api.run("MOCK:sh<<sudo true>>", harness=kube.harness(hitlEnabled=True), expect="incomplete")
    api.run(reply(asked, "skip"), after=asked)
    open_share(console, api, asked)
    expect(console.main.get_by_role("region", name="Approval").locator("pre").first).to_have_text("sudo true")
    expect(console.await_turn(2)).to_contain_text(re.compile("Answer: Skip this call.*Skipped bash"))


def test_a_session_fits_a_phone(phone, api):
    phone.sign_in(route=route_of(api.shell(f"touch {'long' * 40}.txt")))
    phone.await_turn(1)
    assert phone.main.locator(".scroller").evaluate("box => box.scrollWidth <= box.clientWidth")
    task = phone.main.get_by_role("textbox", name="Task")
    task.fill("One line")
    task.press("Enter")
    expect(task).to_have_value("One line\n")
