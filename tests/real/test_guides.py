"""Follows each guide as its reader does, in one shell with nothing but the dev stack's exports."""

import os
import re
import signal
import subprocess

import pytest

from support import ROOT, api_server, eventually
from support.kube import run

FOLDER = ROOT / "docs/guides"
GUIDES = sorted(page.stem for page in FOLDER.glob("*.md") if page.stem != "README")
EXPORTS = ["KUBECONFIG", "PATH", "UHP_URL", "UHP_NAMESPACE", "UHP_API_KEY", "UHP_OTHER_API_KEY", "UHP_PROVIDER_KEY"]
# By these the scripts in hack/ find the cluster and their cache.
MACHINE = ["HOME", "XDG_CACHE_HOME", "UHP_CACHE", "UHP_CLUSTER_ID"]
RESOURCES = ["harnesstriggers", "harnessbatches", "harnesstasks", "harnesses", "secrets"]
END_OF_STEP = "--- end of step ---"
SECONDS = 200


def steps(guide):
    """Each block of commands, with the lines that the guide shows of its output."""
    found = []
    for language, text in re.findall(r"^```(\w*)\n(.*?)^```", (FOLDER / f"{guide}.md").read_text(), re.M | re.S):
        assert language in ("sh", "text"), f"a block of '{language}' would go untested"
        if language == "sh":
            found.append((text, []))
        else:
            found[-1][1].extend(line for line in text.splitlines() if line.strip())
    return found


def shows(output, line):
    """An ellipsis stands for anything, and the widths of columns do not count."""
    pattern = ".*".join(map(re.escape, " ".join(line.split()).split("…")))
    return any(re.fullmatch(pattern, " ".join(each.split())) for each in output.splitlines())


def follow(commands):
    """The output of each block."""
    script = "".join(f"{block}echo '{END_OF_STEP}'\n" for block in commands)
    environment = {name: os.environ[name] for name in EXPORTS + MACHINE if name in os.environ}
    with subprocess.Popen(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=ROOT,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as shell:
        try:
            output = shell.communicate(timeout=SECONDS)[0]
        except subprocess.TimeoutExpired:
            os.killpg(shell.pid, signal.SIGKILL)
            output = f"{shell.communicate()[0]}\nIt was killed after {SECONDS} s."
    assert shell.returncode == 0, output
    return output.split(f"{END_OF_STEP}\n")[:-1]


@pytest.fixture
def leftovers(kube):
    """Lists what the guides have made. They name it all `guide-…`, and give it no label."""

    def listed():
        return [
            (resource, each["metadata"]["name"])
            for resource in RESOURCES
            for each in api_server.call("GET", kube.namespace, resource)["items"]
            if each["metadata"]["name"].startswith("guide-")
        ]

    yield listed
    for resource, name in listed():
        api_server.call("DELETE", kube.namespace, resource, name)


# The database's image may have to be built first.
@pytest.mark.timeout(1500)
@pytest.mark.parametrize("guide", GUIDES)
def test_a_guide_shows_what_it_says_and_cleans_up(guide, leftovers):
    if guide == "database":
        # Here the build has the machine's proxy and certificates. The guide then finds it in the cache.
        run(ROOT / "hack/dev/build-stem", "postgres", seconds=1200)
    commands, expected = zip(*steps(guide), strict=True)
    assert any(expected)
    for block, lines, output in zip(commands, expected, follow(commands), strict=True):
        assert [line for line in lines if not shows(output, line)] == [], f"{block}\n{output}"
    eventually(lambda: not leftovers())


def test_the_index_lists_every_guide():
    assert sorted(re.findall(r"\]\(([\w-]+)\.md\)", (FOLDER / "README.md").read_text())) == GUIDES
