import base64
import html
import json
from urllib.parse import quote, quote_plus

import pytest

from autopilot.net import redact

SECRET = 'sk/live+k="é 😀&1\\z'


@pytest.mark.parametrize(
    "echo",
    [
        SECRET,
        quote(SECRET),
        quote_plus(SECRET).lower(),
        quote(quote(SECRET, safe="")),
        "".join(f"%{byte:02X}" for byte in SECRET.encode()),
        json.dumps(SECRET)[1:-1].replace("/", "\\/"),
        json.dumps(json.dumps(SECRET)[1:-1])[1:-1],
        html.escape(SECRET),
    ],
)
def test_each_spelling_goes(echo):
    assert redact(f"<{echo}>", [SECRET]) == "<[redacted]>"
    assert redact(b"\xff" + echo.encode(), [SECRET]) == b"\xff[redacted]"
    assert redact({echo: [1, {"a": echo}]}, [SECRET]) == {"[redacted]": [1, {"a": "[redacted]"}]}


@pytest.mark.parametrize("user", ["", "a", "ab"])
@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode])
def test_basic_credentials_go_whatever_the_user_name(user, encode):
    token = encode(f"{user}:{SECRET}".encode()).decode()
    kept, _, rest = redact(token, [SECRET]).partition("[redacted]")
    assert len(kept) <= 4
    assert rest == ""


def test_a_secret_echoed_as_a_number_goes():
    assert redact({"pin": 12345678, "n": 5}, ["12345678"]) == {"pin": "[redacted]", "n": 5}


def test_a_secret_that_begins_with_another_goes_whole():
    assert redact("token-1-long", ["token-1", "token-1-long"]) == "[redacted]"


def test_a_short_secret_spares_ordinary_words():
    assert redact(["next example", "password:\nx"], ["x", ""]) == ["next example", "password:\n[redacted]"]
