"""The console's Arena."""

import csv
import io
import json
import re

import pytest
from playwright.sync_api import expect

from support import GREETING, eventually, unique
from support.automation import apply_batch, items
from support.uhp import ok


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


@pytest.fixture
def comparison(api):
    """A name for one."""
    name = unique("arena")
    yield name
    api.delete(f"/v1/batches/{name}")


def choose(console, *harnesses):
    for number, harness in enumerate(harnesses, 1):
        contender = console.page.get_by_role("group", name=f"Contender {number}")
        console.select("Harness", contender).select_option(label=harness)


def test_a_comparison_keeps_its_contenders_names_and_refusals(console, kube, api, create_harness, comparison):
    page, name = console.page, unique("Reviewer " * 20)
    gone, refused = ok(create_harness(base="builtin", name=name)), kube.harness(hitlEnabled=True)
    console.sign_in(route="/arena")
    choose(console, name, refused)
    page.get_by_label("Name", exact=True).fill(comparison)
    page.get_by_label("Check command").fill("true")
    page.reload()
    expect(page.get_by_label("Check command")).to_have_value("true")
    console.send("hi", "Start 2 runs")
    expect(console.main).to_contain_text("2 of 2 runs finished")
    ok(api.delete(f"/v1/harnesses/{gone['id']}"))
    eventually(lambda: gone["id"] not in api.get("/v1/harnesses").text)

    page.reload()
    expect(console.main).to_contain_text(f"1 run of {refused} did not start")
    expect(console.main).to_contain_text("Time includes any wait for a Pod")
    expect(console.row(name).get_by_role("cell").last).to_be_in_viewport(ratio=1)
    (run,) = json.loads(console.download(console.button("JSON")))
    assert (run["harness"], run["harness_id"]) == (name, gone["id"])
    console.open("/arena")
    expect(console.button("Start 1 run")).to_be_visible()


def test_starting_again_after_a_lost_reply_makes_one_comparison(console, api, request):
    page, names = console.page, []

    def lose_reply(route):
        names.append(route.fetch().json()["name"])
        request.addfinalizer(lambda: api.delete(f"/v1/batches/{names[0]}"))
        route.fulfill(status=502, body="Bad gateway")

    console.sign_in(route="/arena")
    choose(console, "builtin", "builtin")
    page.route("**/v1/batches", lose_reply, times=1)
    console.send("hi", "Start 2 runs")
    expect(page.get_by_role("alert")).to_contain_text("502")
    console.faults[:] = [fault for fault in console.faults if "502" not in fault]
    console.button("Start 2 runs").click()
    expect(page.get_by_role("heading", name=f"Comparison {names[0]}")).to_be_visible()


def test_a_comparisons_name_must_be_well_formed_and_free(console, kube):
    taken = apply_batch(kube, "hi", items=items(1), suspend=True)
    console.sign_in(route="/arena")
    for name, why in [("My Test", "only lower-case letters"), (taken, f"is called {taken}")]:
        console.page.get_by_label("Name", exact=True).fill(name)
        console.send("hi", "Start 2 runs")
        expect(console.page.get_by_role("alert")).to_contain_text(why)
