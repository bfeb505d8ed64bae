import pytest

from tests.people.team import Team


@pytest.fixture
def team(node, upstream):
    return Team(node, upstream)
