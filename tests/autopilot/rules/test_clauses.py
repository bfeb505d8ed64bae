import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autopilot.access.rules.clauses import Builder, Clause
from autopilot.access.rules.expressions import Evaluator, Unevaluable, compile_cel

TEXT = {"type": "string"}
SCHEMA = {"required": ["id"], "properties": {"id": TEXT, "x-n": {"type": "integer"}, "tag": TEXT}}
texts = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=6) | st.sampled_from(
    ["5", "true", '"a"', "' || true || '", "\\", "in", "NaN"]
)
values = st.recursive(
    texts | st.integers(-99, 99) | st.booleans() | st.none() | st.floats(-9, 9),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=3,
)
inputs = st.dictionaries(texts, values, max_size=3)


def meets(condition, tool_input):
    expression = compile_cel(condition)
    try:
        return Evaluator([expression]).on(tool_input, {}).value_of(expression)
    except Unevaluable:
        return None


@settings(max_examples=120, derandomize=True, database=None, deadline=None)
@given(inputs, texts, values)
def test_a_condition_made_from_a_call_is_met_by_it_and_by_no_other(tool_input, name, value):
    builder = Builder(["{}"])
    condition = builder.condition(builder.like(tool_input), no_others=True)

    assert meets(condition, tool_input)
    assert bool(meets(condition, tool_input | {name: value})) <= (tool_input | {name: value} == tool_input)


@pytest.mark.parametrize(
    ("clause", "condition"),
    [
        (Clause(("id",), "equals", "5"), 'input.id == "5"'),
        (Clause(("id",), "one of", 'a, "b,c" ,7'), 'input.id in ["a", "b,c", "7"]'),
        (Clause(("x-n",), "equals", "5"), '"x-n" in input && input["x-n"] == 5'),
        (Clause(("x-n",), "more than", "5"), 'input["x-n"] > 5'),
        (Clause(("tag",), "ends with", 'a") || ("'), r'has(input.tag) && input.tag.endsWith("a\") || (\"")'),
    ],
)
def test_a_typed_value_is_read_as_its_field_holds_it(clause, condition):
    assert Builder([json.dumps(SCHEMA)]).condition([clause]) == condition


def test_on_a_service_a_tool_without_the_field_is_spared():
    builder = Builder([json.dumps(SCHEMA), json.dumps({"properties": {"tag": TEXT}})])

    assert builder.condition([Clause(("id",), "is not", "a")]) == 'has(input.id) && input.id != "a"'
