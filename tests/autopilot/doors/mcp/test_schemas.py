import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from autopilot.doors.mcp.aliases import Aliases
from autopilot.doors.mcp.portable import portable_schema
from autopilot.errors import InputRefused

KEYWORDS = [
    "type", "properties", "required", "items", "$ref", "$defs", "anyOf", "oneOf", "allOf", "pattern", "enum",
    "nullable", "exclusiveMinimum", "additionalProperties", "a[b]",
]  # fmt: skip


def portable(schema):
    return portable_schema(schema, Aliases(schema))


def holding(**properties):
    return {"type": "object", "properties": properties}


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ({"type": "array"}, {"type": "array", "items": {}}),
        (
            {"type": ["array", "null"], "items": [{"type": "string"}]},
            {"type": ["array", "null"], "items": {}},
        ),
        ({"type": "string", "nullable": True}, {"type": ["string", "null"]}),
        ({"minimum": 1, "exclusiveMinimum": True}, {"minimum": 1}),
        ({"pattern": r"^\p{L}+$"}, {}),
        ({"pattern": "^[a-z]+$", "x-mcp-header": "A", "x-pattern": "a"}, {"pattern": "^[a-z]+$"}),
        ({"oneOf": [{"const": 1}, True]}, {"anyOf": [{"const": 1}, {}]}),
        ({"patternProperties": {"^a": {}}, "additionalProperties": False}, {}),
    ],
)
def test_what_model_providers_refuse_is_rewritten_or_left_out(written, shown):
    assert portable(holding(field=written)) == holding(field=shown)


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "string"},
        {"anyOf": [holding()]},
        holding(a={"$ref": "https://example.com/a.json"}),
        holding(a={"$ref": "#/$defs/missing"}),
        holding(a={"type": "text"}),
        holding(a=7),
    ],
)
def test_a_schema_with_no_portable_form_is_not_shown(schema):
    assert portable(schema) is None


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(
    st.recursive(
        st.sampled_from([None, True, 1, "object", "array", "#", "#/$defs/type", "("]),
        lambda inner: (
            st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYWORDS), inner, max_size=3)
        ),
        max_leaves=8,
    )
)
def test_whatever_another_node_calls_a_schema_gives_a_valid_one_or_none(junk):
    schema = holding(**{"a[b]": junk})

    if shown := portable(schema):
        Draft202012Validator.check_schema(shown)
    assert list(Aliases(schema).restore({"a_b": {"a_b": [{}]}})) == ["a[b]"]


@settings(max_examples=50, derandomize=True, deadline=None, database=None)
@given(st.sets(st.text("a_[]$é", max_size=4) | st.text("ab", min_size=64, max_size=66), max_size=8))
def test_aliases_are_accepted_distinct_and_reversible(names):
    schema = {**holding(**dict.fromkeys(names, True)), "required": sorted(names)}
    aliases = Aliases(schema)

    shown = portable_schema(schema, aliases)

    assert all(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", name) for name in shown["properties"])
    assert set(shown["required"]) == set(shown["properties"])
    assert aliases.restore({aliases.of(name): name for name in names}) == {name: name for name in names}


def test_aliases_are_restored_at_any_depth_but_never_in_free_form_data():
    node = holding(**{"@id": {}, "parts": {"type": "array", "items": {"anyOf": [{"$ref": "#/$defs/node"}]}}})
    aliases = Aliases(
        {**holding(tree={"$ref": "#/$defs/node"}, notes={"type": "object"}), "$defs": {"node": node}}
    )

    restored = aliases.restore({"tree": {"id": 1, "parts": [{"id": 2}]}, "notes": {"id": 3}})

    assert restored == {"tree": {"@id": 1, "parts": [{"@id": 2}]}, "notes": {"id": 3}}
    with pytest.raises(InputRefused, match="twice"):
        aliases.restore({"tree": {"id": 1, "@id": 2}})
