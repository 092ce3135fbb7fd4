"""A repeated request never runs its task twice."""

import os
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx
import openai
import pytest

from support import mark
from support.stack import model_requests, operator_killed
from support.uhp import ok, read_events, refusal, session_path, task_body, whole

RETRY = {"x-stainless-retry-count": "1"}


def test_requests_at_once_with_one_key_are_one_task(api):
    word, first = mark(), api.run()

    def submit(_):
        return ok(api.submit(f"{word} MOCK:count<<10>>", after=first, headers={"Idempotency-Key": word}))

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(submit, range(8)))
    assert results == [results[0]] * 8
    assert results[0]["status"] == "completed"
    assert len(model_requests(word)) == 1


@pytest.mark.alone
def test_a_key_is_its_tenants_own(api, other_api):
    key = {"Idempotency-Key": mark()}
    ours = api.run(headers=key)
    theirs = other_api.run(headers=key)
    assert theirs["id"] != ours["id"]
    ok(other_api.delete(session_path(theirs)))


def test_the_key_of_a_deleted_session_starts_no_new_task(api):
    key = {"Idempotency-Key": mark()}
    ok(api.delete(session_path(api.run(headers=key))))
    refusal(api.submit(headers=key), 404, "response_not_found")


def test_a_keyed_stream_resumes_by_being_sent_again(api):
    key = {"Idempotency-Key": mark()}
    events = list(read_events(api.submit(stream=True, headers=key)))
    assert list(read_events(api.submit(stream=True, headers={**key, "Last-Event-ID": "2"}))) == events[3:]


def test_the_sdks_own_retry_joins_its_timed_out_call():
    word, url = mark(), f"{os.environ['UHP_URL']}/v1"
    http = httpx.Client(trust_env=False)
    with openai.OpenAI(
        base_url=url, api_key=os.environ["UHP_API_KEY"], timeout=2, max_retries=6, http_client=http
    ) as sdk:
        raw = sdk.responses.with_raw_response.create(input=f"{word} MOCK:count<<30>>")
    assert (raw.parse().status, raw.retries_taken > 0) == ("completed", True)
    assert len(model_requests(word)) == 1


@pytest.fixture(scope="module")
def repeated(shared_api):
    """A keyed task and an abandoned call, each sent again after one kill of the operator."""
    api = shared_api
    seen = SimpleNamespace(word=mark())
    key = {"Idempotency-Key": seen.word}
    seen.keyed = api.run(seen.word, headers=key)
    body = task_body(f"{mark()} MOCK:sh<<sleep 3>>")
    with pytest.raises(httpx.ReadTimeout):
        api.post("/v1/responses", json=body, timeout=0.5)
    seen.abandoned = ok(api.get("/v1/sessions"))["sessions"][0]["id"]
    with operator_killed():
        pass
    with ThreadPoolExecutor(2) as pool:
        seen.twins = list(pool.map(lambda _: ok(api.post("/v1/responses", json=body, headers=RETRY)), range(2)))
    seen.late = ok(api.post("/v1/responses", json=body, headers=RETRY))
    seen.keyed_again = ok(api.submit(seen.word, headers=key))
    seen.keyed_stream = list(read_events(api.submit(seen.word, headers=key, stream=True)))
    return seen


@pytest.mark.alone
def test_a_key_outlives_a_restart(repeated):
    assert repeated.keyed_again == whole(repeated.keyed_stream) == repeated.keyed
    assert len(model_requests(repeated.word)) == 1


@pytest.mark.alone
def test_one_retry_joins_an_abandoned_call_across_a_restart(repeated):
    assert sorted(twin["metadata"]["session_id"] == repeated.abandoned for twin in repeated.twins) == [False, True]


@pytest.mark.alone
def test_a_retry_joins_no_call_that_was_answered(repeated):
    assert repeated.late["id"] not in [twin["id"] for twin in repeated.twins]
