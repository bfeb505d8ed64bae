import pytest

from autopilot.errors import Unauthenticated
from autopilot.people.login_links import spend
from bnwsite.signin.passwords import check_password


def test_the_printed_link_works_once(node):
    token = node.bnw("node", "login")["url"].split("/")[-2]

    assert [str(spend(token)), spend(token)] == ["owner", None]


def test_a_password_is_read_from_standard_input_as_an_editor_saved_it(node):
    node.bnw("node", "login", "--password", stdin="a long pass phrase é\r\n".encode("utf-8-sig"))

    check_password("", "a long pass phrase é")
    with pytest.raises(Unauthenticated):
        check_password("", "a long pass phrase")
    assert "too short" in node.refused("node", "login", "--password", stdin="short")["message"]
