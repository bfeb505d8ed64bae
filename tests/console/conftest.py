import pytest

from tests.console.reader import Reader
from tests.support.shop import ASK, share_shop


@pytest.fixture
def owner(node):
    return Reader().sign_in()


@pytest.fixture
def shop(node, upstream):
    node.bnw("agent", "add", "bot")
    return share_shop(node, upstream, *ASK)
