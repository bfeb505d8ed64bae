import urllib.request

import pytest

from autopilot.errors import InputRefused
from autopilot.schemas import PATTERN_KEYWORD, InputValidator, pattern_keyword

RUNAWAY = "^(a|a)+$"
TRAP = "a" * 60 + "!"


def refusal(schema, value):
    try:
        InputValidator(schema).check(value)
    except InputRefused as refused:
        return refused.message
    return None


def tagged(kind, **properties):
    return {"properties": {"kind": {"const": kind}, **properties}}


@pytest.mark.parametrize(
    ("schema", "value", "message"),
    [
        ({"required": ["b", "c"]}, {}, "a.b is required. The input's a.c is required."),
        ({"items": {"maximum": 3}}, [1, 4], "a[1] must be at most 3 (maximum)"),
        ({"type": ["string", "null"]}, 1, "a must be of type string or null"),
        ({"anyOf": [{"type": "string"}, {"type": "null"}]}, 1, "a must be of type string or null"),
        ({"anyOf": [{"type": "null"}, {"maxLength": 1}]}, "xx", "a must have at most 1 characters"),
        (
            {"oneOf": [tagged("cat"), tagged("dog", age={"minimum": 0})]},
            {"kind": "dog", "age": -1},
            "a.age must",
        ),
        ({"oneOf": [{}, {}]}, 1, "exactly one"),
        ({"enum": [1, "x"]}, True, 'a must be one of [1, "x"]'),
        ({"properties": {"title": {}}, "additionalProperties": False}, {"titel": 1}, "Did you mean title?"),
        ({"properties": {"b": False}}, {"b": 1}, "a holds something that is not allowed"),
        (
            {"allOf": [tagged(1)], "unevaluatedProperties": False},
            {"kind": 1, "b": 1},
            "a.b is an unknown field",
        ),
        ({"uniqueItems": True}, [{"a": 1, "b": 2}, {"b": 2, "a": 1.0}], "must not repeat"),
        ({"multipleOf": 0.01}, 0.015, "multiple of 0.01"),
    ],
)
def test_a_refusal_names_the_field_and_the_rule(schema, value, message):
    assert message in refusal({"properties": {"a": schema}}, {"a": value})


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"multipleOf": 0.01}, 19.99),
        ({"uniqueItems": True}, [1, True, "1", [1], None, "None", 0, False]),
        ({"enum": [1]}, 1.0),
        ({"$ref": "#/$defs/a", "$defs": {"a": tagged(1)}, "unevaluatedProperties": False}, {"kind": 1}),
        ({"patternProperties": {r"^\p{L}$": {}}, "additionalProperties": False}, {"é": 1}),
        ({"uniqueItems": True}, [{"n": n} for n in range(20_000)]),
    ],
    ids=range(6),
)
def test_valid_input_passes(schema, value):
    assert refusal(schema, value) is None


@pytest.mark.parametrize(
    "schema", [{"type": "integer"}, {"enum": ["a"]}, {"pattern": "^a"}, {"maxLength": 1}, {"not": {}}]
)
def test_a_refusal_never_repeats_the_value(schema):
    assert "hunter2" not in refusal(schema, "hunter2")


@pytest.mark.parametrize(
    ("pattern", "matching", "other"),
    [
        ("b", "abc", "ac"),
        ("^a$", "a", "a\n"),
        (r"^\d+$", "12", "١٢"),
        (r"^[^\W]+$", "a_1", "é"),
        (r"^\p{L}+$", "Zoë", "R2"),
        (r"^[\w-.]+$", "a-b.c", "a,b"),
        (r"^a.b$", "a b", "a\rb"),
        (r"^[^]$", "\n", "ab"),
        (r"^[$.[]+$", "$.[", "a"),
        (r"^(?<x>.)\k<x>$", "aa", "ab"),
        (r"^\u{1F408}\ud83d\udc08$", "🐈🐈", "🐈"),
        (r"^/a/{id}$", "/a/{id}", "/a/"),
        (r"\bé", "aé", " é"),
    ],
)
def test_patterns_mean_what_they_do_in_ecmascript(pattern, matching, other):
    assert refusal({"pattern": pattern}, matching) is None
    assert "(pattern)" in refusal({"pattern": pattern}, other)


@pytest.mark.parametrize(
    ("pattern", "keyword"),
    [
        ("^[a-z]+$", "pattern"),
        (r"\p{L}", PATTERN_KEYWORD),
        (r"[\w-.]", PATTERN_KEYWORD),
        ("(?i)a", PATTERN_KEYWORD),
        ("(", None),
        ("((a{999}){999}){999}", None),
        ("(" * 40 + "a" + "+)" * 40, None),
        ("(" * 5000 + ")" * 5000, None),
    ],
    ids=range(8),
)
def test_only_portable_patterns_are_published_as_such(pattern, keyword):
    assert pattern_keyword(pattern) == keyword


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"properties": {"a": {"pattern": RUNAWAY}}}, {"a": TRAP}),
        ({"not": {"pattern": RUNAWAY}}, TRAP),
        ({"additionalProperties": False, "patternProperties": {RUNAWAY: {}}}, {TRAP: 1}),
        ({"unevaluatedProperties": False, "patternProperties": {RUNAWAY: {}}}, {TRAP: 1}),
        ({"items": {"$schema": "http://json-schema.org/draft-07/schema#", "pattern": RUNAWAY}}, [TRAP]),
    ],
    ids=range(5),
)
def test_a_runaway_pattern_costs_only_its_input(schema, value):
    assert "takes too long to match" in refusal(schema, value)


def test_a_deep_value_of_a_recursive_union_passes():
    schema, value = {"oneOf": [tagged(kind, inner={"$ref": "#"}) for kind in "abc"]}, {"kind": "a"}
    for _ in range(60):
        value = {"kind": "b", "inner": value}
    assert refusal(schema, value) is None


def test_a_bomb_of_references_is_cut_short():
    levels = {str(n): {"anyOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(60)}
    assert "too long" in refusal({"$ref": "#/$defs/0", "$defs": levels | {"60": False}}, 1)


@pytest.mark.parametrize("schema", [{"$ref": "#"}, {"type": "text"}, {"properties": []}])
def test_a_broken_schema_refuses_rather_than_crashes(schema):
    assert "cannot be checked" in refusal(schema, {})


def test_a_remote_reference_is_never_fetched(monkeypatch):
    fetched = []
    monkeypatch.setattr(urllib.request, "urlopen", fetched.append)
    assert "leads outside" in refusal({"$ref": "https://schemas.test/a.json"}, {})
    assert fetched == []
