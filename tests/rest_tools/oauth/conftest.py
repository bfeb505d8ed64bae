import pytest

from tests.rest_tools.oauth.issuer import Notes


@pytest.fixture
def notes(node, upstream):
    return Notes(node, upstream)
