from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from autopilot.schemas import InputValidator, compact_json, load_exact

TEXT, INTEGER, NUMBER, BOOLEAN, NULL = (
    {"type": kind} for kind in ("string", "integer", "number", "boolean", "null")
)


def record(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def list_of(items):
    return {"type": "array", "items": items}


def mended(schema, value):
    """As JSON text, in which 1 is not true."""
    return compact_json(InputValidator(record(a=schema)).mend({"a": value}))


@pytest.mark.parametrize(
    ("schema", "given", "meant"),
    [
        (INTEGER, "10", 10),
        (INTEGER | {"maximum": 5}, "10", 10),
        (NUMBER, "19.9", 19.9),
        (NUMBER, "12345678901234567.80", load_exact("12345678901234567.80")),
        (BOOLEAN, "False", False),
        (TEXT, 2662, "2662"),
        ({"enum": ["true", "false"]}, True, "true"),
        ({"enum": [1, 2]}, "2", 2),
        ({"anyOf": [INTEGER, NUMBER, NULL]}, "7", 7),
        (list_of(INTEGER), '["1", 2]', [1, 2]),
        (record(b=record(c=INTEGER, d=TEXT)), '{"b": "{\\"c\\": \\"1\\", \\"d\\": null}"}', {"b": {"c": 1}}),
        (
            {"oneOf": [record("n", n=INTEGER, m=TEXT), TEXT | {"maxLength": 1}]},
            {"n": "1", "m": None},
            {"n": 1},
        ),
        (
            {"allOf": [{"anyOf": [record(n=INTEGER), NULL]}, record(m=INTEGER)]},
            {"n": "1", "m": "2"},
            {"n": 1, "m": 2},
        ),
        (record("n", n=INTEGER, m=INTEGER), {"n": "", "m": ""}, {"n": ""}),
        (record() | {"additionalProperties": False}, {"b": None, "c": None}, {}),
    ],
)
def test_a_value_with_one_reading_is_given_it(schema, given, meant):
    assert mended(schema, given) == compact_json({"a": meant})


@pytest.mark.parametrize(
    "schema", [INTEGER, {"enum": ["open"]}, TEXT | {"minLength": 1}, {"anyOf": [INTEGER, BOOLEAN]}]
)
@pytest.mark.parametrize("nothing", [None, ""])
def test_nothing_is_left_out(schema, nothing):
    assert mended(schema, nothing) == b"{}"


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        (TEXT, ""),
        ({"type": ["string", "null"]}, None),
        ({"type": ["string", "integer"]}, "10"),
        ({}, '{"b": 1}'),
        (INTEGER, "007"),
        (INTEGER, "1.5"),
        (INTEGER, "true"),
        (BOOLEAN, 1),
        (NUMBER, "NaN"),
        (TEXT, 3.10),
        (list_of(TEXT), "a,b"),
        (list_of(TEXT), ["a", None]),
        (record(), '{"b": 1, "b": 2}'),
        ({"anyOf": [record(b=TEXT, c=TEXT), record(b=INTEGER, c=INTEGER)]}, {"b": "1", "c": 2}),
        ({"$ref": "https://schemas.test/a"}, "1"),
    ],
)
def test_a_value_that_is_valid_or_in_doubt_stays(schema, value):
    assert mended(schema, value) == compact_json({"a": value})


def test_a_recursive_union_is_mended_at_every_depth():
    node = {"anyOf": [record("n", n=INTEGER, next={"$ref": "#/$defs/node"}), BOOLEAN]}
    validator = InputValidator({"$ref": "#/$defs/node", "$defs": {"node": node}})
    assert validator.mend({"n": "1", "next": {"n": "2", "next": "true"}}) == {
        "n": 1,
        "next": {"n": 2, "next": True},
    }


keys = st.sampled_from("ab")
schemas = st.recursive(
    st.sampled_from([TEXT, INTEGER, BOOLEAN, NULL, {}, {"enum": ["1", 2]}]),
    lambda inner: (
        inner.map(list_of)
        | st.dictionaries(keys, inner).map(lambda properties: record(**properties))
        | st.dictionaries(
            st.sampled_from(["anyOf", "oneOf", "allOf"]), st.lists(inner, min_size=1, max_size=2)
        )
    ),
    max_leaves=5,
)
values = st.recursive(
    st.sampled_from([None, "", "1", 1, "2", 2, "true", True, "x", "[1]", '{"a": null}']),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner),
    max_leaves=4,
)


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(schemas, values, values)
def test_a_valid_field_is_never_touched_whatever_stands_beside_it(schema, value, beside):
    given = {"a": value, "b": beside}
    before = deepcopy(given)

    result = InputValidator(record(a=schema, b=schema)).mend(given)

    assert compact_json(given) == compact_json(before)
    if Draft202012Validator(schema).is_valid(value):
        assert result["a"] is value


def test_an_entry_of_a_map_is_not_left_out():
    labels = record(title=TEXT) | {"additionalProperties": TEXT}
    assert mended(labels, {"title": None, "zip": None}) == b'{"a":{"zip":null}}'
