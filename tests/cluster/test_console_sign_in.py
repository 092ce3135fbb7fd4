"""Signing in to the console, and the keys for it."""

import os
import re

import pytest
from playwright.sync_api import expect

from support import eventually, unique
from support.browser import Console
from support.uhp import Uhp, refusal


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


def test_the_next_person_to_sign_in_sees_no_draft(console):
    task = console.page.get_by_role("textbox", name="Task")
    console.sign_in()
    task.fill("An unsent draft")
    for key, draft in [("UHP_API_KEY", "An unsent draft"), ("UHP_OTHER_API_KEY", "")]:
        console.context.clear_cookies()
        console.page.reload()
        console.sign_in(os.environ[key])
        expect(task).to_have_value(draft)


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


@pytest.mark.parametrize("groups", [["auditors"], ["nobody", "auditors"]])
def test_single_sign_on_returns_to_the_address_that_was_opened(console, groups):
    console.open("/usage?days=7")
    for group in groups:
        console.link("Continue with single sign-on").click()
        console.link(group, console.page).click()
    expect(console.button("7 days")).to_have_attribute("aria-pressed", "true")
    console.open("/bases")
    console.page.reload()
    expect(console.page.get_by_role("heading", name="Bases and models")).to_be_visible()


def test_a_key_returns_to_the_address_after_a_failed_single_sign_on(console):
    console.open("/bases")
    console.link("Continue with single sign-on").click()
    console.link("nobody", console.page).click()
    console.page.get_by_label("API key").fill(os.environ["UHP_API_KEY"])
    console.button("Sign in").click()
    expect(console.page.get_by_role("heading", name="Bases and models")).to_be_visible()


def test_a_second_window_follows_the_first_without_being_touched(console):
    console.open("/bases")
    console.link("Continue with single sign-on").click()
    console.link("auditors", console.page).click()
    tenant = console.select("Tenant", console.page)
    (other,) = {"team-a", "team-b"} - {tenant.input_value()}
    second = console.context.new_page()
    second.goto(console.page.url)
    expect(console.select("Tenant", second)).to_have_value(tenant.input_value())
    tenant.select_option(other)
    expect(console.select("Tenant", second)).to_have_value(other)
    console.button("Sign out").click()
    expect(second.get_by_label("API key")).to_be_visible()


def test_a_keys_wrong_name_is_refused_in_the_forms_words(console):
    console.sign_in(route="/keys")
    console.button("New key").click()
    console.dialog.get_by_label("Name").fill("Not a name")
    console.button("Create key").click()
    expect(console.dialog.get_by_role("alert")).to_contain_text("The name must be")


def test_a_keys_problem_hides_no_column(console, kube):
    name = kube.secret(unique("key"), use="api-key", role="x")
    console.sign_in(route="/keys")
    expect(console.row(name)).to_contain_text(re.compile("role.*Unusable"))
    assert console.hidden_columns() == []
