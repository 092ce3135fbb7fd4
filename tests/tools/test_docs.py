"""The manual's links lead somewhere, and the tests that it names exist."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_has_its_page_and_heading():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors(target), (page.name, path, anchor)


def test_each_test_that_the_security_page_names_exists():
    named = re.findall(r"`(\w+)`: `(\w+)`", (ROOT / "docs/security.md").read_text())
    assert len(named) > 20
    for file, test in named:
        assert f"def test_{test}(" in (ROOT / f"tests/cluster/test_{file}.py").read_text(), test
