import urllib.request

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from autopilot.errors import InputRefused
from autopilot.schemas import PATTERN_KEYWORD, InputValidator, load_exact, pattern_keyword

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
        ({"properties": {"b": False}}, {"b": 1}, "a.b is not allowed"),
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
        (r"^\S$", "a", "\ufeff"),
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


@pytest.mark.parametrize("keyword", ["anyOf", "allOf"])
@pytest.mark.parametrize(("value", "message"), [("a", None), (1, "The input must be of type string (type).")])
def test_a_bomb_of_references_costs_no_more_than_it_is_long(keyword, value, message):
    levels = {str(n): {keyword: [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(60)}
    schema = {"$ref": "#/$defs/0", "$defs": levels | {"60": {"type": "string"}}}
    assert refusal(schema, value) in (message, message and message.replace("(type)", "(anyOf)"))


def test_slow_matches_share_one_allowance():
    slow = {"not": {"pattern": RUNAWAY}}
    assert refusal(slow, "a" * 12 + "!") is None
    assert "takes too long" in refusal({"allOf": [dict(slow) for _ in range(20_000)]}, "a" * 12 + "!")


def test_an_input_that_spends_its_allowance_on_mending_gets_no_second():
    with pytest.raises(InputRefused, match="a takes too long to match"):
        InputValidator({"properties": {"a": {"pattern": RUNAWAY}}}).mend({"a": TRAP})


def test_the_work_is_bounded_by_the_inputs_size_whatever_the_schemas():
    wide = {"items": {"anyOf": [{"const": n} for n in range(1000)]}}
    assert refusal(wide, [0] * 1000) is None
    assert "takes too long to check" in refusal(wide, [float(999) for _ in range(1000)])


def test_too_many_values_are_refused_unchecked():
    assert "more than 1,000,000 values" in refusal({"type": "text"}, [{}] * 1_000_000)


def test_a_decimal_with_a_vast_exponent_is_not_written_out():
    assert "multiple of" in refusal({"multipleOf": 0.01}, load_exact("1e-999999999999"))


def test_a_tool_may_take_a_schema():
    schema = {"$ref": "https://json-schema.org/draft/2020-12/schema"}
    assert refusal(schema, {"items": {"minimum": 1}}) is None
    assert "items.minimum must be of type number" in refusal(schema, {"items": {"minimum": "1"}})


keys, counts = st.sampled_from(["a", "b", "ab"]), st.integers(0, 2)
values = st.recursive(
    st.sampled_from([None, True, 0, 1, 1.0, 1.5, 2, "", "a", "ab"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner),
    max_leaves=5,
)
ASSERTIONS = {
    "type": st.sampled_from(["null", "boolean", "integer", "number", "string", "array", "object"]),
    "const": values,
    "required": st.lists(keys, unique=True),
    "dependentRequired": st.just({"a": ["b"]}),
    "uniqueItems": st.booleans(),
    "pattern": keys,
    "multipleOf": st.just(2),
    **dict.fromkeys(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], counts),
    **{end + of: counts for end in ("min", "max") for of in ("Length", "Items", "Properties", "Contains")},
}


def objects_of(keywords):
    one = st.sampled_from(list(keywords)).flatmap(lambda name: st.tuples(st.just(name), keywords[name]))
    return st.lists(one, min_size=1, max_size=3).map(dict)


def holding(inner):
    one = "not if then else items contains propertyNames additionalProperties unevaluatedProperties"
    return objects_of(
        dict.fromkeys([*one.split(), "unevaluatedItems"], inner)
        | dict.fromkeys(["allOf", "anyOf", "oneOf", "prefixItems"], st.lists(inner, min_size=1, max_size=2))
        | dict.fromkeys(["properties", "patternProperties", "dependentSchemas"], st.dictionaries(keys, inner))
    )


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(
    st.recursive(st.booleans() | objects_of(ASSERTIONS), holding, max_leaves=5), st.lists(values, min_size=4)
)
def test_the_verdict_is_that_of_the_jsonschema_package(schema, samples):
    for value in samples:
        message = refusal(schema, value)
        assert (message is None) == Draft202012Validator(schema).is_valid(value)
        assert "cannot be checked" not in (message or "")


@pytest.mark.parametrize("schema", [{"$ref": "#"}, {"type": "text"}, {"properties": []}])
def test_a_broken_schema_refuses_rather_than_crashes(schema):
    assert "cannot be checked" in refusal(schema, {})


def test_a_remote_reference_is_never_fetched(monkeypatch):
    fetched = []
    monkeypatch.setattr(urllib.request, "urlopen", fetched.append)
    assert "leads outside" in refusal({"$ref": "https://schemas.test/a.json"}, {})
    assert fetched == []
