"""Runs config/samples and the API page's examples, with the scripted model and stand-ins for what they reach."""

import os
import re
import sys

import pytest
import yaml

from support import GREETING, ROOT, eventually, mark, unique
from support.automation import await_batch, results
from support.kube import TEST_LABEL, condition, run
from support.stack import SYSTEM, last_request
from support.stand_ins import URL, ask
from support.tools import MCP
from support.uhp import tool_output
from support.uhpctl import uhpctl

SAMPLES = ROOT / "config/samples"


@pytest.fixture
def own():
    """Gives a sample's name a suffix, since someone may have applied the sample to this stack."""
    suffix = unique("")
    return lambda name: name + suffix


@pytest.fixture
def apply(kube, own):
    def apply(*files, replacing=None):
        text = "---\n".join((SAMPLES / file).read_text() for file in files)
        for old, new in (replacing or {}).items():
            assert old in text
            text = text.replace(old, new)
        resources = list(yaml.safe_load_all(text))
        for resource in resources:
            resource["metadata"].update(name=own(resource["metadata"]["name"]), labels={TEST_LABEL: "true"})
            spec = resource.get("spec", {})
            if "template" in spec:
                spec["template"]["harness"] = own(spec["template"]["harness"])
            for needed in spec.get("needs", []):
                spec.update(needs=[own(needed)], input=spec["input"].replace(needed, own(needed)))
            spec.update({field: own(spec[field]) for field in ("harness", "continues") if field in spec})
        kube("apply", "-f", "-", stdin=yaml.safe_dump_all(resources))

    return apply


def token(kube):
    return kube.secret(unique(), use="harness", token=os.environ["UHP_PROVIDER_KEY"])


def test_the_plain_samples_run(kube, api, apply, own):
    word = mark()
    directives = {
        "into seconds.": f"into seconds. MOCK:sh<<echo {word} > duration.py>>",
        "and run them.": "and run them. MOCK:sh<<cat duration.py>>",
    }
    apply("chain.yaml", "task.yaml", "harness.yaml", replacing=directives)
    second, first, hello = (
        kube.await_task(own(name), "Completed")["status"] for name in ["add-tests", "write-parser", "hello"]
    )
    assert hello["output"] == GREETING
    assert first["sessionId"] == second["sessionId"] != hello["sessionId"]
    assert word in tool_output(api.read({"id": second["responseId"]}))


def test_the_equipped_harness_waits_for_its_approval(kube, apply, own):
    word = mark()
    changes = {
        "https://tracker.example.com": MCP,
        "{name: tracker, key": f"{{name: {token(kube)}, key",
        "to NOTES.md.": f"to NOTES.md. MOCK:sh<<echo {word} > NOTES.md>>",
    }
    apply("equipped-harness.yaml", "approval.yaml", replacing=changes)
    asked = kube.await_task(own("draft-notes"), "InputRequired")["status"]
    assert "NOTES.md" in asked["inputRequest"]["prompt"]
    assert not asked.get("artifacts")
    offered = last_request(word)["tools"]
    assert "mcp__tracker__reverse" in offered
    assert "WebFetch" not in offered

    apply("approval-answer.yaml")
    assert "NOTES.md" in str(kube.await_task(own("approve-notes"), "Completed")["status"]["artifacts"])


def test_the_builtin_harness_runs_only_npm_test_without_asking(api, apply, own):
    apply("builtin-harness.yaml")
    eventually(lambda: api.get(f"/v1/harnesses/{own('fixer')}").is_success)
    tested = api.shell("npm test --version", harness=own("fixer"))
    assert re.match(r"\d+\.\d+", tool_output(tested))
    asked = api.shell("touch other", after=tested, expect="incomplete")
    assert asked["incomplete_details"] == {"reason": "input_required"}


def test_a_pull_request(kube, apply, own):
    repository = unique("private").replace("-", "")
    ask(f"/repositories/{repository}", {})
    changes = {
        "https://github.com/example/shop.git": f"{URL}/acme/{repository}.git\n    forge: GitHub",
        "{name: github, key": f"{{name: {token(kube)}, key",
        "run the tests.": "run the tests. MOCK:write",
    }
    apply("pull-request.yaml", replacing=changes)
    pushed = kube.await_task(own("fix-totals"), "Completed")["status"]["git"]
    [pull] = ask(f"/repositories/{repository}")["pulls"]
    assert (pull["head"], pull["title"], pull["draft"]) == (pushed["branch"], "Fix the rounding of order totals", True)


def test_the_pipeline_and_the_scheduled_trigger(kube, apply, own):
    choice = {
        "deserves a tutorial.": 'deserves a tutorial. MOCK:say<<{"module":"MARK-bisect"}>>',
        "tutorial.md": "MOCK:recall",
    }
    apply("harness.yaml", "pipeline.yaml", "scheduled-trigger.yaml", replacing=choice)
    assert "MARK-bisect" in kube.await_task(own("write-tutorial"), "Completed")["status"]["output"]
    kube.await_task(own("explain-failure"), "NothingFailed")
    kube.await_task(uhpctl("triggers", "run", own("nightly-packages"))[0].strip(), "Completed")


def test_the_batch_opens_a_pull_request_in_each_repository(kube, api, apply, own):
    names = {name: unique(name).replace("-", "") for name in ("shop", "billing", "search")}
    for name in names.values():
        ask(f"/repositories/{name}", {})
    changes = {
        **{f"{{name: {old}}}": f"{{name: {new}}}" for old, new in names.items()},
        "https://github.com/example": f"{URL}/acme",
        "secretRef: {name: github, key": f"forge: GitHub\n    secretRef: {{name: {token(kube)}, key",
        "run its tests.": "run its tests. MOCK:write",
    }
    apply("batch.yaml", replacing=changes)
    await_batch(kube, own("upgrade-python"), "Completed")
    links = [item["details"]["pull_request_url"] for item in results(api, own("upgrade-python"))]
    assert links == [f"https://forge.test/acme/{name}/1" for name in names.values()]


def test_the_nightly_job_fails_when_its_task_does(kube, request):
    image = SYSTEM.get("deployment", "uhp-operator")["spec"]["template"]["spec"]["containers"][0]["image"]
    name = unique("nightly")
    text = (SAMPLES / "nightly.yaml").read_text().replace("nightly-review", name).replace("reviewer", "builtin")
    *access, cron_job = yaml.safe_load_all(re.sub(r"registry\.example\.com/\S+", image, text))
    for resource in access:
        kube.apply(resource)
    # Their Jobs go with them.
    request.addfinalizer(lambda: kube("delete", "cronjob", "-l", TEST_LABEL, "--wait=false"))

    def start(job, directive):
        cron_job["metadata"]["name"] = job
        cron_job["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"][0]["args"][0] += directive
        kube("create", "job", job, "--from", f"cronjob/{kube.apply(cron_job)}")
        return job

    def outcome(job):
        ended = eventually(lambda: [end for end in ["Complete", "Failed"] if condition(kube.get("job", job), end)])
        return ended, kube("logs", f"job/{job}").stdout

    good, bad = start(f"{name}-good", ""), start(f"{name}-bad", " MOCK:400")
    ended, log = outcome(good)
    assert (ended, GREETING in log) == (["Complete"], True), log
    ended, log = outcome(bad)
    assert (ended, "provider_error" in log) == (["Failed"], True), log


@pytest.mark.parametrize(
    ("language", "command", "printed"),
    [
        ("python", [sys.executable, "-"], f"{GREETING}\n{GREETING}"),
        ("js", ["env", "-C", ROOT / "tests/cluster", "node", "--input-type=module"], f"{GREETING}completed\n"),
    ],
    ids=["python", "js"],
)
def test_the_sdk_example(language, command, printed):
    (example,) = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs/api.md").read_text(), re.MULTILINE | re.DOTALL)
    assert run("env", "no_proxy=127.0.0.1", *command, stdin=example).stdout == printed
