"""Environments and memories on PostgreSQL and a bucket, with several replicas."""

import pytest
from tests.cluster.test_environments import *  # noqa: F403
from tests.cluster.test_memories import *  # noqa: F403

from chaos import setups
from support.stack import chart_values


@pytest.fixture(scope="module", autouse=True)
def shared_storage():
    with setups.shared() as shared, chart_values(shared.values):
        yield
