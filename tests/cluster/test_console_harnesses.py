"""Harnesses and bases in the console."""

import re

import pytest
from playwright.sync_api import expect

from support import unique
from support.browser import PIXEL
from support.tools import MCP, skill
from support.uhp import ok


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
    console.open(f"/harnesses/{broken}/edit")
    expect(console.main.get_by_role("alert")).to_have_text(re.compile(r"owns this harness\. Change it there\.$"))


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
    expect(console.row("claude-haiku-4-5")).to_contain_text("Claude Code")
    assert console.hidden_columns() == []


def test_the_form_refuses_a_blank_or_taken_name(console):
    name = console.page.get_by_label("Name", exact=True)
    console.sign_in(route="/harnesses")
    expect(console.link("codex")).to_be_visible()
    console.link("New harness").click()
    name.fill("  ")
    assert name.evaluate("input => input.validity.patternMismatch")
    name.fill("Codex ")
    console.button("Create harness").click()
    expect(console.page.get_by_role("alert")).to_contain_text("Another harness is called codex")


def test_a_skills_faults_are_told_in_the_forms_words(console):
    page = console.page
    console.sign_in(route="/new-harness")
    page.get_by_label("Name", exact=True).fill(unique("Unsaved"))
    console.button("Write a skill").click()
    page.get_by_label("Skill name").fill("two words")
    text = page.get_by_label("SKILL.md")
    expect(text).to_have_value(re.compile("name: two words"))
    console.button("Create harness").click()
    expect(page.get_by_role("alert")).to_contain_text("The skill two words needs a description")
    text.fill(text.input_value().replace("description: ", "description: Greets."))
    console.button("Create harness").click()
    expect(page.get_by_role("alert")).to_contain_text("The name of skill 1 must be")


def test_a_deny_rule_without_effect_is_a_warning(console, kube):
    harness = kube.harness("claude-code", disabledTools=["Bash(rm:*)", "bsah", "WebSearch"])
    console.sign_in(route="/harnesses")
    expect(console.row(harness)).to_contain_text("Some settings have no effect")
    console.link(harness).click()
    warning = console.main.get_by_role("status").filter(has_text="have no effect")
    expect(warning.get_by_role("listitem")).to_contain_text(["Bash(rm:*)", "bsah"])
    expect(warning).not_to_contain_text("WebSearch")


def test_a_spent_budget_is_a_warning_until_it_is_raised(console, kube, api):
    harness = kube.harness(budget={"month": {"tokens": 110}})
    ok(api.submit(harness=harness))
    console.sign_in(route="/harnesses")
    expect(console.row(harness)).to_contain_text("A budget is spent")
    console.link(harness).click()
    expect(console.main).to_contain_text("This harness's budget of 110 tokens for this month is spent")
    kube.patch("uhph", harness, {"budget": {"month": {"tokens": 9000}}})
    expect(console.main).not_to_contain_text("is spent")
