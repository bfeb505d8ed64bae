import base64
import html
import json
import random
from urllib.parse import quote, quote_plus

import pytest

from autopilot.net import redact
from autopilot.net.redaction import RedactedChunks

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


def test_a_secret_goes_when_it_was_taken_for_latin_1_or_written_in_it():
    secret = "clé-secrète"
    for echo in (
        secret.encode("latin-1"),
        secret.encode().decode("latin-1").encode(),
        secret.encode("utf-16-le"),
    ):
        assert redact(b"<" + echo + b">", [secret]) == b"<[redacted]>"
    assert redact([secret.encode().decode("latin-1")], [secret]) == ["[redacted]"]


@pytest.mark.parametrize("size", [1, 7, 100, 999, 5000])
def test_chunks_are_redacted_as_their_whole_would_be(size):
    pick = random.Random(size).choice
    whole = "".join(
        pick([SECRET, quote(SECRET), " x ", "xx", "y" * 50, SECRET[:9]]) for _ in range(900)
    ).encode()
    chunks = [whole[at : at + size] for at in range(0, len(whole), size)]
    redacted = RedactedChunks(chunks, [SECRET, "x"], charset="utf-8", is_cut=lambda: False)
    assert b"".join(redacted) == redact(whole, [SECRET, "x"]) != whole


def test_a_cut_binary_keeps_chance_matches_of_a_short_secret_and_no_start_of_a_long_one():
    chunks = [b"\0x\0", SECRET[:9].encode()]
    assert b"".join(RedactedChunks(chunks, [SECRET, "x"], charset=None, is_cut=lambda: True)) == b"\0x\0"
