"""The tests share the dev stack, one at a time in each tenant. `make test-cluster` starts it."""

import os

import httpx
import openai
import pytest

pytest.register_assert_rewrite("support")

from support import BASES  # noqa: E402
from support.browser import PHONE, Console, chromium  # noqa: E402
from support.credentials import openai_client  # noqa: E402
from support.kube import Kube  # noqa: E402
from support.uhp import Uhp  # noqa: E402

# The tests start kubectl thousands of times, and it is gone before it needs its garbage collector.
os.environ["GOGC"] = "800"

if os.environ.get("PYTEST_XDIST_WORKER") == "gw1":
    ours, theirs = os.environ["UHP_OTHER_API_KEY"], os.environ["UHP_API_KEY"]
    os.environ.update(UHP_NAMESPACE="team-b", UHP_API_KEY=ours, UHP_OTHER_API_KEY=theirs)


@pytest.fixture(autouse=True)
def kube():
    kube = Kube(os.environ["UHP_NAMESPACE"])
    yield kube
    kube.clear()


@pytest.fixture
def api():
    with Uhp(os.environ["UHP_API_KEY"]) as client:
        yield client


@pytest.fixture
def client():
    url, key = f"{os.environ['UHP_URL']}/v1", os.environ["UHP_API_KEY"]
    with openai.OpenAI(base_url=url, api_key=key, http_client=httpx.Client(trust_env=False, timeout=120)) as client:
        yield client


@pytest.fixture
def door(api):
    """OpenAI's SDK at /openai/v1."""
    with openai_client(api) as client:
        yield client


@pytest.fixture
def create_harness(api, kube):
    """Through the API."""
    names = []

    def create(headers=None, **fields):
        reply = api.post("/v1/harnesses", json={"base": "claude-code", **fields}, headers=headers)
        if reply.is_success:
            names.append(reply.json()["uhpop_resource"])
        return reply

    yield create
    if names:
        kube("delete", "uhph", *set(names), "--ignore-not-found")


@pytest.fixture
def other_api():
    with Uhp(os.environ["UHP_OTHER_API_KEY"]) as client:
        yield client


@pytest.fixture
def anyone():
    with Uhp() as client:
        yield client


@pytest.fixture(params=BASES)
def base(request):
    """Also the name of a harness on that base."""
    return request.param


@pytest.fixture(scope="module")
def shared_kube():
    """For a scenario that several tests look at. It must gather its evidence at once: each test clears the tenant."""
    kube = Kube(os.environ["UHP_NAMESPACE"])
    yield kube
    kube.clear()


@pytest.fixture(scope="module")
def shared_api(shared_kube):
    """Depends on `shared_kube`, which clears up after a scenario that fails."""
    with Uhp.of_tenant() as client:
        yield client


@pytest.fixture(scope="module", params=BASES)
def shared_base(request):
    return request.param


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def console(browser):
    with Console(browser) as console:
        yield console


@pytest.fixture
def phone(browser):
    """The console on a narrow touch screen."""
    with Console(browser, PHONE) as console:
        yield console
