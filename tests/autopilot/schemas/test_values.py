import pytest

from autopilot.errors import Invalid
from autopilot.schemas import check_json, read_json


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_input_reads_the_same_however_it_was_saved(encoding):
    data = '{\r\n\t"town": "São Tomé 🐈", // note\r\n\t"id": 12345678901234567890\r\n}\r\n'.encode(encoding)
    assert read_json(data, what="the input") == {"town": "São Tomé 🐈", "id": 12345678901234567890}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ('{"a": 1,\n "b": }', "The input is not valid JSON at line 2, column 7"),
        ("", "it is empty"),
        ("{'a': 1}", "straight double quotes"),
        ('{"a": 1,}', "comma before"),
        ('{"a": [NaN]}', "NaN, Infinity or a number that is too large at a[0]"),
        ("1e999", "too large"),
        ("9" * 400, "too large"),
        ("9" * 5000, "too large"),
        (r'{"a": "\ud800"}', "surrogate at a"),
        (r'{"\ud800": 1}', "key that is not Unicode"),
        ('{"a": 1, "a": 1}', 'repeats the key "a" at line 1, column 10'),
        ("[" * 65 + "]" * 65, "nested more than 64 levels deep at line 1, column 65"),
        ("[" * 100_000, "nested more than 64 levels deep at line 1, column 65"),
        ('\n"café!"'.encode("cp1252"), "not UTF-8 at line 2"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_readers_would_disagree_on_is_refused(data, message):
    with pytest.raises(Invalid) as caught:
        read_json(data, what="the input")
    assert message in caught.value.message


def test_nesting_up_to_the_limit_is_read():
    assert read_json("[" * 64 + "]" * 64, what="the input")


@pytest.mark.parametrize("value", [{1: "a"}, {"a": b"x"}, [float("inf")]])
def test_parsed_values_are_held_to_the_same_limits(value):
    with pytest.raises(Invalid):
        check_json(value, what="the input")
