import pytest

from tests.rest_tools.wire.building import SERVER, TEXT, parameter, refusal, target, tool, why_not

INTEGER = {"type": "integer"}


def test_a_fixed_parameter_leaves_the_input():
    compiled = tool(path="/{owner}/{repo}", fixed={"owner": "a/b", "elsewhere": "x"})
    assert list(compiled.input_schema["properties"]) == ["repo"]
    assert compiled.fixed == {"owner": "a/b"}
    assert target(compiled, {"repo": "c"}) == "/a%2Fb/c"
    assert "owner is an unknown field" in refusal(compiled, {"repo": "c", "owner": "other"})


@pytest.mark.parametrize(
    ("schema", "typed", "query"),
    [
        (TEXT, "007", "p=007"),
        (INTEGER, "7", "p=7"),
        ({"type": "boolean"}, "False", "p=false"),
        ({"type": "array", "items": TEXT}, "a,1", "p=a&p=1"),
        ({"type": "array", "items": INTEGER}, "1,2", "p=1&p=2"),
        ({"type": "object"}, '{"a": 1}', "a=1"),
    ],
)
def test_a_fixed_value_is_read_as_its_schema_says(schema, typed, query):
    assert target(tool(parameter("p", schema=schema), fixed={"p": typed}), {}) == f"/notes?{query}"


def test_a_fixed_value_is_held_to_the_same_rules():
    limited = parameter("p", schema=INTEGER | {"maximum": 5})
    assert why_not(limited, fixed={"p": "6"}) == "the fixed value of p must be at most 5 (maximum)"
    assert "type integer" in why_not(limited, fixed={"p": "many"})
    assert "as a segment" in why_not(path="/{p}", fixed={"p": ".."})
    assert "control" in why_not(parameter("P", "header"), fixed={"p": "a\nb"})


def test_a_location_picks_one_of_two_namesakes():
    both = (parameter("id", "path"), parameter("id"))
    assert target(tool(*both, path="/{id}", fixed={"path.id": "1"}), {"query.id": 2}) == "/1?id=2"
    assert target(tool(*both, path="/{id}", fixed={"id": "1"}), {}) == "/1?id=1"


def test_swaggers_form_parameters_can_be_fixed():
    fields = [
        {"name": name, "in": "formData", "type": "string", "required": name == "to"}
        for name in ("to", "text")
    ]
    compiled = tool(*fields, version="2.0", fixed={"to": "team"})
    assert compiled.build(SERVER, {}).body == b"to=team"
    assert compiled.build(SERVER, {"body": {"text": "hi"}}).body == b"text=hi&to=team"
    assert "unknown field" in refusal(compiled, {"body": {"to": "all"}})


def test_parameters_that_the_sender_fills_leave_the_input():
    compiled = tool(
        parameter("X-API-Key", "header", required=True),
        parameter("key", required=True),
        credentials=[("header", "x-api-key"), ("query", "key")],
    )
    assert compiled.input_schema["properties"] == {}
    request = compiled.build(SERVER, {})
    assert (request.url, request.headers) == (f"{SERVER}/notes", ())
