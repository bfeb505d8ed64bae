import pytest

from tests.rest_tools.pets import Pets


@pytest.fixture
def pets(node, upstream):
    return Pets(node, upstream)
