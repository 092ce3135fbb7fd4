"""The whole contract, with every session under gVisor."""

import pytest
from tests.cluster.test_contract import *  # noqa: F403

from support import BASES
from support.stack import chart_values
from support.uhp import tool_output

pytestmark = pytest.mark.timeout(900)


@pytest.fixture(scope="module", autouse=True)
def gvisor():
    # Without the dev stack's pools, whose CLIs would take both cores to start.
    tenants = [{"namespace": "team-a"}, {"namespace": "team-b"}]
    with chart_values({"sessions": {"pod": {"runtimeClassName": "gvisor"}}, "tenants": tenants}):
        yield


@pytest.fixture(params=["builtin", *BASES])
def base(request):
    return request.param


def test_the_kernel_is_gvisors(api, base):
    assert "gVisor" in tool_output(api.shell("dmesg", harness=base))
