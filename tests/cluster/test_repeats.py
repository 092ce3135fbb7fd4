"""A repeated request never runs its task twice."""

import os
from concurrent.futures import ThreadPoolExecutor

import httpx
import openai
import pytest

from support import mark
from support.stack import model_requests, operator_killed
from support.uhp import ok, read_events, refusal, session_path, task_body, whole

RETRY = {"x-stainless-retry-count": "1"}


@pytest.mark.alone
def test_one_key_is_one_task_at_once_and_after_a_restart(api, other_api):
    word = mark()
    first, key = api.run(), {"Idempotency-Key": word}

    def submit(**fields):
        return api.submit(f"{word} MOCK:count<<10>>", after=first, headers=key, **fields)

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda _: ok(submit()), range(8)))
    assert results == [results[0]] * 8
    assert results[0]["status"] == "completed"
    with operator_killed():
        pass
    assert ok(submit()) == whole(list(read_events(submit(stream=True)))) == results[0]
    assert len(model_requests(word)) == 1

    theirs = other_api.run(headers=key)
    assert theirs["id"] != results[0]["id"]
    ok(other_api.delete(session_path(theirs)))
    ok(api.delete(session_path(first)))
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


@pytest.mark.alone
def test_a_retry_joins_across_a_restart_and_only_an_unanswered_call(api):
    word = mark()
    body = task_body(f"{word} MOCK:sh<<sleep 3>>")
    with pytest.raises(httpx.ReadTimeout):
        api.post("/v1/responses", json=body, timeout=0.5)
    abandoned = ok(api.get("/v1/sessions"))["sessions"][0]["id"]
    with operator_killed():
        pass
    with ThreadPoolExecutor(2) as pool:
        twins = list(pool.map(lambda _: ok(api.post("/v1/responses", json=body, headers=RETRY)), range(2)))
    assert sorted(twin["metadata"]["session_id"] == abandoned for twin in twins) == [False, True]
    assert ok(api.post("/v1/responses", json=body, headers=RETRY))["id"] not in [twin["id"] for twin in twins]
