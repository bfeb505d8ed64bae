import pytest


@pytest.fixture
def requester(make_node):
    """Another node. It need not run: its commands do the asking."""
    return make_node()
