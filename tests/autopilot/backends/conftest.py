import logging

import pytest

from autopilot.backends.mcp.pool import pool
from tests.autopilot.backends.servers import TOKEN, ScriptedServer


@pytest.fixture(autouse=True)
def _no_idle_servers():
    yield
    pool.close()


@pytest.fixture
def node(node):
    node.bnw("provider", "secret", "set", "BOX_KEY", stdin=TOKEN)
    return node


@pytest.fixture
def box(tmp_path):
    return ScriptedServer(tmp_path)


@pytest.fixture
def log(caplog):
    """Each command sets up logging anew, which takes caplog's handler off the root logger."""
    logger = logging.getLogger("autopilot")
    logger.addHandler(caplog.handler)
    yield caplog
    logger.removeHandler(caplog.handler)
