"""The manual's links lead somewhere, what it names exists, and it leaves out no error code."""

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


def test_the_api_page_lists_every_error_code_that_is_not_uhps_own():
    api = "".join(file.read_text() for file in (ROOT / "src/api").rglob("*.rs"))
    # A refusal's code follows its status, which tells it from a field's name.
    refusals = re.findall(r'(?:StatusCode::\w+|\bstatus),\s*"(uhpop_\w+)"', api)
    missing_resources = [f"uhpop_{noun}_not_found" for noun in re.findall(r'const NOUN: .* = "(\w+)"', api)]
    endings = re.findall(r'"(uhpop_\w+)"', (ROOT / "src/link/outcome.rs").read_text())
    assert refusals
    assert missing_resources
    assert endings
    listed = re.findall(r"`(uhpop_\w+)`", (ROOT / "docs/api.md").read_text())
    assert {*refusals, *missing_resources, *endings} - set(listed) == set()


def test_the_release_publishes_the_bases_that_the_install_page_names_and_never_claude_code():
    workflow = yaml.safe_load((ROOT / ".github/workflows/release.yaml").read_text())
    published = workflow["env"]["PUBLISHED_BASES"].split(",")
    (row,) = re.findall(r"^\| The images of (.+?) \|", (ROOT / "docs/install.md").read_text(), re.MULTILINE)
    assert re.findall(r"`(.+?)`", row) == published
    assert set(published) <= {folder.name for folder in (ROOT / "images").iterdir()} - {"claude-code"}
