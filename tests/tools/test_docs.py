"""The manual's links lead somewhere, what it names exists, and it leaves out no chart value."""

import re
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_has_its_page_and_heading():
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]:
        prose = re.sub(r"`[^`\n]+`", "", page.read_text())
        for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors(target), (page.name, path, anchor)


def test_each_test_that_the_security_page_names_exists():
    named = re.findall(r"`(\w+)`: `(\w+)`", (ROOT / "docs/security.md").read_text())
    assert len(named) > 20
    for file, test in named:
        assert f"def test_{test}(" in (ROOT / f"tests/cluster/test_{file}.py").read_text(), test


def test_the_install_page_lists_every_chart_value():
    table = (ROOT / "docs/install.md").read_text().partition("## Chart values")[2]
    listed = set()
    for row in re.findall(r"^\| (`.*?) \|", table, re.MULTILINE):
        path = ()
        for name in re.findall(r"`(.+?)`", row):
            # `.b` after `x.a` is `x.b`.
            parent = path[:-1] if name.startswith(".") else ()
            path = (*parent, *name.removesuffix(".<name>").strip(".").split("."))
            listed.add(path)

    def unlisted(path, value):
        if path in listed:
            return []
        if not (isinstance(value, dict) and value):
            return [".".join(path)]
        return [name for key, inner in value.items() for name in unlisted((*path, key), inner)]

    assert unlisted((), yaml.safe_load((ROOT / "charts/uhp-operator/values.yaml").read_text())) == []


def test_the_release_publishes_the_bases_that_the_install_page_names_and_never_claude_code():
    workflow = yaml.safe_load((ROOT / ".github/workflows/release.yaml").read_text())
    published = workflow["env"]["PUBLISHED_BASES"].split(",")
    (row,) = re.findall(r"^\| The images of (.+?) \|", (ROOT / "docs/install.md").read_text(), re.MULTILINE)
    assert re.findall(r"`(.+?)`", row) == published
    assert set(published) <= {folder.name for folder in (ROOT / "images").iterdir()} - {"claude-code"}
