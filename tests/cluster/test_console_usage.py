"""Usage and budgets in the console."""

import csv
import io
import re

from playwright.sync_api import expect

from support import unique
from support.uhp import ok


def test_usage_is_shown_by_each_grouping(console, kube, api):
    page, harness = console.page, kube.harness()
    response = api.run("MOCK:write", after=api.run("MOCK:write", harness=harness))
    console.sign_in()
    console.link("Usage", page).click()
    expect(console.row(harness).get_by_role("cell")).to_have_text([harness, "4", "400", "40", re.compile(r"\$0\.00")])
    expect(page.get_by_role("list", name="Usage by day").get_by_role("listitem")).to_have_count(30)
    console.button("By model").click()
    expect(console.row(response["model"])).to_be_visible()


def test_a_harness_is_exported_by_its_name_and_a_long_one_hides_no_cost(console, api, create_harness):
    name = unique("Reviewer " * 20)
    harness = ok(create_harness(base="builtin", name=name))
    api.run(harness=harness["id"])
    console.sign_in(route="/usage")
    console.row(name).scroll_into_view_if_needed()
    expect(console.row(name)).to_contain_text("$")
    assert console.hidden_columns() == []
    rows = csv.DictReader(io.StringIO(console.download(console.button("CSV")).decode()))
    assert {row["harness_resource"] for row in rows if row["harness"] == name} == {harness["uhpop_resource"]}


def test_what_is_left_of_each_budget_is_shown(console, kube, api):
    harness = kube.harness(budget={"day": {"tokens": 110}, "month": {"tokens": 1000}})
    ok(api.submit(harness=harness))
    console.sign_in(route="/usage")
    rows = console.page.get_by_role("region", name="Budgets").get_by_role("row").filter(has_text=harness)
    for period, limit, left in [("Today", "110 tokens", "Nothing"), ("This month", "1,000 tokens", "890 tokens")]:
        expect(rows.filter(has_text=period).get_by_role("cell")).to_have_text(
            [harness, period, "110 tokens", limit, left]
        )
