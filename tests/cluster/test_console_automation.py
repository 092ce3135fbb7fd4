"""Batches and triggers in the console."""

import csv
import io

from playwright.sync_api import expect

from support.automation import Trigger, apply_batch, items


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


def test_back_returns_to_a_listings_page_and_position(console, kube):
    page, name = console.page, apply_batch(kube, "hi", items=items(*range(1, 101)), suspend=True)
    console.sign_in(route=f"/batches/{name}")
    expect(console.row("1. 1").first).to_be_visible()
    console.button("Next").click()
    expect(console.row("51. 51")).to_be_visible()
    console.row("90. 90").scroll_into_view_if_needed()
    expect(console.row("90. 90")).to_be_in_viewport()
    console.link("Bases and models", page).click()
    expect(page.get_by_role("heading", name="Bases and models")).to_be_in_viewport()
    page.go_back()
    expect(console.row("90. 90")).to_be_in_viewport()


def test_a_batchs_filter_survives_a_reload_and_says_that_nothing_matches(console, kube):
    name = apply_batch(kube, "hi", items=items(1), suspend=True)
    console.sign_in(route=f"/batches/{name}")
    console.button("Failed").click()
    console.page.reload()
    expect(console.main).to_contain_text("No failed items")


def test_an_item_shows_the_end_of_a_long_url(phone, kube):
    url = "https://git.example.com/platform/services/billing/invoice-adjustments"
    phone.sign_in(route=f"/batches/{apply_batch(kube, 'hi', items=items(url), suspend=True)}")
    cell = phone.main.get_by_text(url)
    assert cell.evaluate("cell => cell.scrollWidth <= cell.clientWidth && cell.scrollHeight <= cell.clientHeight")
