import pytest


@pytest.fixture(scope="package")
def quiet_node(new_factory):
    with new_factory() as make_node:
        yield make_node(env={"BNW_MCP_WAIT_SECONDS": "1"}).start()


@pytest.fixture
def door(quiet_node):
    """A running node that waits briefly, and whose agents see only the tools granted to them."""
    return quiet_node.use()
