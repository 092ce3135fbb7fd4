"""The command-line client, in pipes and at a terminal."""

import csv
import io
import os
import re
import signal
import socket
import subprocess
import zipfile
from types import SimpleNamespace

import pytest
import yaml

from support import GREETING, eventually, mark, unique
from support.credentials import as_key, key_of
from support.stack import SYSTEM, chart_values, operator_killed
from support.tools import MOCK, call
from support.uhp import ok
from support.uhpctl import as_json, at_terminal, environment, uhpctl


def test_a_pipe_gets_the_answer_alone():
    answer, progress = uhpctl("run", "--harness", "builtin", "-", stdin="\ufeffMOCK:sh<<echo ran>>\r\n".encode())
    assert "ran" not in answer.split()
    assert all(part in progress for part in ["> bash echo ran\n", "  ran\n", answer, "completed\n"])
    assert "\x1b" not in progress


def test_a_terminal_gets_no_escape_of_the_agents():
    hostile = "MOCK:say<<a\x1b]0;title\x07b>>"
    assert uhpctl("run", "--quiet", hostile) == ("a\x1b]0;title\x07b\n", "")
    coloured, plain = at_terminal("run", hostile).read(), at_terminal("run", hostile, NO_COLOR="1").read()
    assert ("\x1b[32m" in coloured, "\x1b]" in coloured, "\x1b" in plain) == (True, False, False)
    assert plain.count("a\ufffd]0;title\ufffdb") == 1


def test_only_success_exits_with_zero(tmp_path):
    for arguments, variables, complaint in [
        (["MOCK:400"], {}, "provider_error"),
        (["MOCK:loop", "--max-step", "1"], {}, "incomplete: max_steps"),
        (["hi", "--check", "echo wrong; false"], {}, "The check failed:\nwrong"),
        (["hi", "--harness", "nonesuch"], {}, "there is no harness 'nonesuch'; there are: "),
        (["hi", "--file", tmp_path / "absent"], {}, "cannot attach"),
        (["-"], {}, "the prompt is empty"),
        (["hi"], {"UHP_API_KEY": "wrong"}, "invalid_credential"),
        (["hi"], {"UHP_URL": "localhost:1"}, "is not an http or https URL"),
        (["hi"], {"UHP_URL": "http://127.0.0.1:1"}, "cannot reach http://127.0.0.1:1"),
    ]:
        assert complaint in uhpctl("run", *arguments, code=1, **variables)[1]


@pytest.fixture(scope="module")
def copied(shared_kube, tmp_path_factory):
    """Two runs in one session, of which the first copies an attached file."""
    source = tmp_path_factory.mktemp("input") / 'données "1".bin'
    source.write_bytes(bytes(range(256)))
    first = as_json("run", "--file", source, "MOCK:sh<<mkdir out; cp donn* out/copy; ls donn*>>")
    session = first["metadata"]["session_id"]
    return SimpleNamespace(
        source=source, session=session, first=first, second=as_json("run", "--continue", session, "again")
    )


def test_a_run_continues_a_session(copied):
    assert copied.second["previous_response_id"] == copied.first["id"]


def test_files_are_listed_with_their_size(copied):
    assert uhpctl("files", copied.first["id"])[0].splitlines()[1].split()[:2] == ["out/copy", "256"]


def test_a_download_overwrites_nothing_unasked(copied, tmp_path):
    uhpctl("files", copied.session, "--to", tmp_path)
    assert (tmp_path / "out/copy").read_bytes() == copied.source.read_bytes()
    assert "--force" in uhpctl("files", copied.session, "--to", tmp_path, code=1)[1]


def test_a_sessions_log_has_its_turns_in_order(copied):
    log = uhpctl("logs", copied.session)[0]
    assert log.index(copied.source.name) < log.index("you> again") < log.rindex(GREETING)


def test_a_session_is_listed_until_it_is_deleted():
    session = as_json("run", "hi")["metadata"]["session_id"]
    assert session in uhpctl("sessions", "--harness", "builtin")[0]
    uhpctl("sessions", "delete", session)
    assert "neither a response nor a session" in uhpctl("logs", session, code=1)[1]


def start(*arguments):
    process = subprocess.Popen(
        ["uhpctl", *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=environment()
    )
    assert process.stdout.read(1)
    return process


def test_a_detached_task_is_followed_until_it_is_cancelled():
    detached = uhpctl("run", "--detach", "MOCK:slow")[0].strip()
    with start("logs", "-f", detached) as following:
        assert uhpctl("cancel", detached)[0] == f"{detached} cancelled\n"
        assert b"cancelled\n" in following.communicate()[0]


def test_ctrl_c_cancels_a_run(api):
    with start("run", "MOCK:slow") as running:
        running.send_signal(signal.SIGINT)
        response_id = re.search(r"resp_\w+", running.communicate()[0].decode())[0]
    assert (running.returncode, api.read({"id": response_id})["status"]) == (130, "cancelled")


def test_ctrl_c_ends_a_wait_for_a_silent_server():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        running = at_terminal("run", "hi", UHP_URL=f"http://127.0.0.1:{silent.getsockname()[1]}")
        with silent.accept()[0]:
            eventually(lambda: not running.isalive() or running.sendintr())
    assert running.exitstatus == 130


def test_ctrl_c_takes_a_temporary_key_along(kube, api):
    following = at_terminal(
        "logs", "-f", api.start("MOCK:slow")["id"], "-n", kube.namespace, UHP_URL=None, UHP_API_KEY=None
    )
    following.expect(r"\w")
    following.sendintr()
    following.read()
    assert (following.wait(), kube.items("secrets", "-l", "app.kubernetes.io/managed-by=uhpctl")) == (130, [])


@pytest.mark.alone
def test_a_run_outlasts_the_operator_that_it_is_forwarded_to():
    running = at_terminal("run", "MOCK:sh<<sleep 2; echo $((6 * 7))>>", UHP_URL=None, NO_COLOR="1")
    running.expect_exact("> bash")
    with operator_killed():
        pass
    rest = running.read()
    assert (running.wait(), rest.count("  42\r\n"), rest.count(GREETING), "> bash" in rest) == (0, 1, 1, False)


def test_a_chat_takes_answers_within_one_session():
    word, secret = mark(), mark()
    chat = at_terminal("chat", NO_COLOR="1")
    for prompt, line in [
        ("you> ", call("ask_user", kind="confirm", prompt="Go on?")),
        ("answer> ", "maybe"),
        ("answer> ", "yes"),
        ("you> ", call("ask_user", kind="secret", prompt=f"The token of {word}?")),
        ("secret> ", secret),
    ]:
        chat.expect_exact(prompt)
        chat.sendline(line)
    chat.expect_exact("you> ")
    assert secret not in chat.before
    chat.sendeof()
    chat.expect(r"chat --continue (\w+)\s")
    assert word in uhpctl("chat", "--continue", chat.match[1], stdin=b"MOCK:recall\n")[0].splitlines()[-1]


def test_a_question_is_answered_by_a_second_run():
    asked = as_json("run", call("ask_user", kind="confirm", prompt="Go on?"), code=1)
    assert as_json("run", "--continue", asked["id"], "--answer", "yes")["status"] == "completed"


def test_an_arena_compares_its_entrants():
    entrants = ["--harness", "codex", "--harness", "builtin:gpt-5.4"]
    runs = as_json("arena", "MOCK:write", *entrants, "--check", "test -e out.txt")
    assert [(run["harness"], run["status"], run["success"], run["steps"]) for run in runs] == [
        ("codex", "completed", True, 1),
        ("builtin", "completed", True, 1),
    ]
    assert all(run["model"] == "gpt-5.4" and run["cost_usd"] > 0 and run["seconds"] > 0 for run in runs)


def test_an_arenas_csv_has_no_formula_of_the_agents():
    exported = uhpctl("arena", "MOCK:say<<=1+1>>", "--harness", "builtin", "--runs", 2, "--check", "false", "-o", "csv")
    rows = [(row["run"], row["success"], row["output"]) for row in csv.DictReader(io.StringIO(exported[0]))]
    assert rows == [("1", "false", "'=1+1"), ("2", "false", "'=1+1")]


def test_an_arena_keeps_a_set_of_tasks_under_its_name(api, tmp_path, request):
    name = unique("arena")
    request.addfinalizer(lambda: api.delete(f"/v1/batches/{name}"))
    (tasks := tmp_path / "tasks.yaml").write_text("- {input: 'MOCK:say<<{{ a }}>>'}\n- {input: hi, check: 'false'}\n")
    runs = as_json("arena", "--tasks", tasks, "--harness", "builtin", "--name", name)
    assert [(run["task"], run["output"], run["success"]) for run in runs] == [
        (1, "{{ a }}", True),
        (2, GREETING, False),
    ]
    assert name in [batch["name"] for batch in ok(api.get("/v1/batches?arena=true"))["batches"]]


def test_an_arena_runs_without_a_batch_for_a_credential_that_has_none(kube):
    _, member = as_key(kube, role="member")
    (run,) = as_json("arena", "hi", "--harness", "builtin", UHP_API_KEY=key_of(member))
    assert run["success"]


def test_an_arena_counts_a_refused_run_as_failed():
    summary = uhpctl("arena", "hi", "--harness", "builtin", "--harness", "builtin:nonesuch", code=1)[0]
    assert [line.split()[2] for line in summary.splitlines()[1:3]] == ["1/1", "0/1"]


def plugin(*arguments, **options):
    return uhpctl(*arguments, program=("kubectl", "uhp"), UHP_URL=None, UHP_API_KEY=None, **options)


def test_a_run_with_a_kubeconfig_alone_leaves_no_key_behind(kube):
    assert plugin("run", "-n", kube.namespace, "hi")[0] == f"{GREETING}\n"
    assert kube.items("secrets", "-l", "app.kubernetes.io/managed-by=uhpctl") == []


def test_a_key_made_with_a_kubeconfig_works_until_it_is_revoked(kube, api, tmp_path):
    name = unique("key")
    (key := tmp_path / "key").write_text(plugin("keys", "create", name, "--role", "viewer", "-n", kube.namespace)[0])
    assert kube.items("secrets", "-l", "app.kubernetes.io/managed-by=uhpctl") == []

    assert "Ready, default" in plugin("harnesses", UHP_API_KEY_FILE=str(key))[0]

    # So that there is some usage to add up.
    api.run()
    assert plugin("usage", UHP_API_KEY_FILE=str(key))[0].splitlines()[-1].startswith("total")
    assert name in uhpctl("keys")[0]
    uhpctl("keys", "revoke", name)
    assert "invalid_credential" in plugin("harnesses", code=1, UHP_API_KEY_FILE=str(key))[1]


ABSENT_VARIABLE = {"name": "A", "valueFrom": {"secretKeyRef": {"name": "absent", "key": "k"}}}


@pytest.fixture(scope="module")
def examined(shared_kube, shared_api, tmp_path_factory):
    """What is said of a harness that has a private value and lacks a Secret."""
    kube, api = shared_kube, shared_api
    seen = SimpleNamespace(private=mark())
    seen.harness = kube.harness(env=[{"name": "TOKEN", "value": seen.private}, ABSENT_VARIABLE])
    kube.await_task(kube.task(f"MOCK:say<<{seen.private}>>"), "Completed")
    path = tmp_path_factory.mktemp("doctor") / "support.zip"
    seen.findings = as_json("doctor", "-n", kube.namespace, "--archive", path, code=1)
    with zipfile.ZipFile(path) as archive:
        seen.names = archive.namelist()
        seen.archived = b"".join(map(archive.read, seen.names)).decode()
    seen.shown = ok(api.get(f"/v1/harnesses/{seen.harness}"))
    seen.manifest = yaml.safe_load(api.get(f"/v1/harnesses/{seen.harness}/manifest").text)
    return seen


def test_doctor_names_a_fault_with_its_remedy(examined):
    (fault,) = [finding for finding in examined.findings if examined.harness in finding["message"]]
    assert (fault["level"], "'absent'" in fault["message"], "label" in fault["remedy"]) == ("problem", True, True)


def test_doctors_archive_describes_the_installation(examined):
    assert any(name.endswith(".log") for name in examined.names)
    assert examined.harness in examined.archived


def test_doctors_archive_keeps_secrets(examined):
    secrets = [examined.private, os.environ["UHP_API_KEY"], os.environ["UHP_PROVIDER_KEY"]]
    assert not any(secret in examined.archived for secret in secrets)


def test_the_api_says_why_a_harness_is_not_ready(examined):
    assert examined.shown["uhpop_status"]["reason"] == "SecretNotFound"


def test_a_harnesss_manifest_hides_its_variables_values(examined):
    assert examined.manifest["spec"]["env"] == [{"name": "TOKEN", "value": "[redacted]"}, ABSENT_VARIABLE]


def test_doctor_passes_once_a_fault_is_gone(kube, api):
    harness = kube.harness(env=[ABSENT_VARIABLE])
    kube("delete", "uhph", harness)
    eventually(lambda: api.get(f"/v1/harnesses/{harness}").status_code == 404)
    assert "The credential is accepted." in uhpctl("doctor", "-n", kube.namespace, UHP_URL=None, UHP_API_KEY=None)[0]


@pytest.mark.alone
def test_doctor_tries_providers_that_no_default_model_uses(kube):
    def provider(models, secret, key="key"):
        return {
            "api": "openai-chat",
            "baseUrl": f"{MOCK}/v1",
            "models": models,
            "secretRef": {"name": secret, "key": key},
        }

    wrong = SYSTEM.secret(unique("wrong"), use=None, key="wrong")
    providers = {
        "spare": provider(["mock-chat"], wrong),
        "keyless": provider(["mock-chat"], wrong, "absent"),
        "chat-only": provider(["openai/gpt-6-sol"], "mock-provider"),
    }
    own_key = {"name": kube.secret("own", use="harness", key="wrong"), "key": "key"}
    harness = kube.harness(models=[{"name": "mock-chat-2"}, {"name": "gpt-5.4", "secretRef": own_key}])
    try:
        with chart_values({"providers": providers, "models": {"mock-chat": {"fallbacks": ["spare", "keyless"]}}}):
            findings = as_json("doctor", "-n", kube.namespace, code=1)
    finally:
        SYSTEM("delete", "secret", wrong)

    def finding(words):
        found = [each for each in findings if words in each["message"]]
        assert len(found) == 1, (words, findings)
        return found[0]

    for words in ["spare refuses its key", "keyless has no key", f"{harness} lists gpt-5.4"]:
        assert finding(words)["level"] == "problem"
    assert all(name in finding("take their keys")["message"] for name in ["chat-only", "mock-gemini"])
    assert finding("only through api: openai-chat")["message"].startswith("Model openai/gpt-6-sol")
    unknown = finding("Facts are missing")
    assert (harness in unknown["message"], "models.mock-chat-2.price" in unknown["remedy"]) == (True, True)


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completions_need_no_server(shell):
    assert "arena" in uhpctl("completions", shell, UHP_URL=None, KUBECONFIG=os.devnull)[0]
