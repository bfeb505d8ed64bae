import copy
import json

import pytest
from jsonschema import Draft202012Validator

from autopilot.errors import InputRefused
from rest_tools.wire import MAX_SCHEMA_BYTES, compile_operation
from rwx.openapi import Document, read_document
from tests.corpus import GITHUB, SLACK, STRIPE, corpus_file
from tests.rest_tools.wire.building import SERVER, TEXT, body, record, ref, tool, why_not

NUMBER = {"type": "number"}
READ_ONLY = TEXT | {"readOnly": True}


def taking(schema, version="3.0.3", **schemas):
    compiled = tool(requestBody=body(schema), schemas=schemas, version=version)
    Draft202012Validator.check_schema(compiled.input_schema)
    assert len(json.dumps(compiled.input_schema, separators=(",", ":"), allow_nan=False)) <= MAX_SCHEMA_BYTES
    return compiled


def published(compiled):
    return compiled.input_schema["properties"]["body"]


def accepts(compiled, value):
    try:
        compiled.build(SERVER, {"body": value})
    except InputRefused:
        return False
    return True


@pytest.mark.parametrize(
    ("written", "translated"),
    [
        (TEXT | {"nullable": True, "enum": ["a"]}, {"type": ["string", "null"], "enum": ["a", None]}),
        ({"maximum": 1, "exclusiveMaximum": True}, {"exclusiveMaximum": 1}),
        ({"minimum": 1, "exclusiveMinimum": False}, {"minimum": 1}),
        ({"example": {"$ref": "a"}, "xml": {}, "x-a": 1, "$id": "b"}, {"examples": [{"$ref": "a"}]}),
        ({"maximum": "1.5", "maxItems": "2"}, {"maximum": 1.5, "maxItems": 2}),
        ({"type": "array"}, {"type": "array", "items": {}}),
        ({"type": "array", "enum": ["a"]}, {"type": "array", "items": {"enum": ["a"]}}),
        (TEXT | {"enum": [1, True]}, TEXT | {"enum": ["1", "true"]}),
        ({"type": "int", "required": True, "minLength": "one", "maximum": float("inf"), "pattern": "("}, {}),
        ({"properties": {"$ref": TEXT, "nullable": TEXT}}, {"properties": {"$ref": TEXT, "nullable": TEXT}}),
    ],
)
def test_keywords_are_translated(written, translated):
    assert published(taking(written)) == translated


def test_unquoted_numbers_keep_their_spelling_where_text_is_meant():
    document = read_document(b"""
openapi: 3.0.3
servers: [{url: "https://api.test/{v}", variables: {v: {default: 1.10}}}]
paths:
  /a:
    get:
      parameters:
        - {name: month, in: query, schema: {type: string, enum: [08, 1.10]}}
        - {name: day, in: query, schema: {type: number, enum: [08, 1.10], minimum: 0.50, multipleOf: 0.10}}
""")
    compiled = compile_operation(document, document.operations[0])
    request = compiled.build(document.servers[0], {"month": "08", "day": 1.1})
    assert request.url == "https://api.test/1.10/a?month=08&day=1.1"
    assert json.loads(json.dumps(compiled.input_schema["properties"])) == {
        "month": {"type": "string", "enum": ["08", "1.10"]},
        "day": {"type": "number", "enum": [8, 1.1], "minimum": 0.5, "multipleOf": 0.1},
    }


def test_a_closed_tuple_stays_closed():
    compiled = taking({"type": "array", "prefixItems": [NUMBER], "unevaluatedItems": False}, "3.1.0")
    assert [accepts(compiled, value) for value in ([1], [1, 2])] == [True, False]


def test_a_pasted_schema_finds_its_own_definitions_unless_another_has_the_same_name():
    pasted = record(a={"$ref": "#/$defs/A"}) | {"$defs": {"A": NUMBER}}
    assert published(taking(pasted, "3.1.0"))["properties"] == {"a": NUMBER}
    assert "#/$defs/A" in why_not(requestBody=body(pasted), schemas={"Other": {"$defs": {"A": TEXT}}})


def test_references_are_written_out():
    compiled = taking(record(a=ref("A"), b=ref("A") | {"description": "B"}), A=TEXT)
    assert published(compiled)["properties"] == {"a": TEXT, "b": TEXT | {"description": "B"}}
    assert "$defs" not in compiled.input_schema


@pytest.mark.parametrize(("version", "applies"), [("3.0.3", False), ("3.1.0", True)])
def test_a_rule_beside_a_reference_applies_from_3_1(version, applies):
    compiled = taking(ref("A") | {"maxLength": 1}, version, A=TEXT | {"maxLength": 3})
    assert accepts(compiled, "ab") != applies
    assert not accepts(compiled, "abcd")


def test_nullable_reaches_through_composition():
    compiled = taking({"nullable": True, "allOf": [ref("A")]}, A=TEXT)
    assert [accepts(compiled, value) for value in (None, "a", 1)] == [True, True, False]


def test_a_pattern_that_others_cannot_read_is_enforced_but_not_published_as_one():
    compiled = taking(TEXT | {"pattern": r"^\p{L}+$"})
    assert "pattern" not in published(compiled)
    assert [accepts(compiled, value) for value in ("Zoë", "R2")] == [True, False]


@pytest.mark.parametrize(
    "schema",
    [
        record(["id", "name"], id=READ_ONLY),
        record(["id", "name"], id=ref("Id")),
        {"allOf": [ref("HasId"), {"required": ["id", "name"]}]},
        {"allOf": [ref("NeedsId"), ref("HasId")]},
    ],
)
def test_a_read_only_field_is_not_asked_for(schema):
    compiled = taking(schema, Id=READ_ONLY, HasId=record(id=READ_ONLY), NeedsId=record(["id", "name"]))
    assert '"id"' not in json.dumps(compiled.input_schema)
    assert [accepts(compiled, value) for value in ({"name": "a"}, {})] == [True, False]


def test_one_of_means_exactly_one_unless_something_unchecked_tells_them_apart():
    overlapping = {"oneOf": [record(a=TEXT), record(b=TEXT)]}
    assert not accepts(taking(overlapping), {"a": "a"})
    assert accepts(taking(overlapping | {"discriminator": {"propertyName": "a"}}), {"a": "a"})
    assert accepts(taking({"oneOf": [TEXT | {"format": "date"}, TEXT | {"format": "uuid"}]}), "2024-01-01")


def test_a_discriminators_mapping_chooses_the_alternative():
    discriminator = {"propertyName": "kind", "mapping": {"cat": "Cat", "dog": ref("Dog")["$ref"]}}
    pet = {"oneOf": [ref("Cat"), ref("Dog")], "discriminator": discriminator}
    compiled = taking(pet, Cat=record(), Dog=record(["bark"]))
    assert [accepts(compiled, {"kind": kind}) for kind in ("cat", "dog", "eel")] == [True, False, False]


def test_a_parent_that_lists_its_children():
    pet = record(["name"]) | {"oneOf": [ref("Cat"), ref("Dog")]}
    cat, dog = ({"allOf": [ref("Pet"), record([trait])]} for trait in ("purr", "bark"))
    compiled = taking(ref("Pet"), Pet=pet, Cat=cat, Dog=dog)
    values = ({"name": 1, "purr": 1}, {"purr": 1}, {"name": 1})
    assert [accepts(compiled, value) for value in values] == [True, False, False]


def test_recursion_is_checked_at_every_depth():
    compiled = taking(ref("A"), A=record(b=ref("B"), n=NUMBER), B={"type": "array", "items": ref("A")})
    assert list(compiled.input_schema["$defs"]) == ["A"]
    assert [accepts(compiled, {"b": [{"b": [{"n": n}]}]}) for n in (1, "1")] == [True, False]


def test_prose_goes_before_the_operation_does():
    def fields(count):
        described = {
            f"f{n}": {"description": f"Field {n}. " + "More. " * 99, "example": n} for n in range(count)
        }
        return published(taking(record(**described)))["properties"]["f0"]

    assert fields(10).keys() == {"description", "examples"}
    assert fields(500) == {"description": "Field 0."}
    assert fields(3000) == {}


def test_repeated_parts_are_shared_before_the_operation_is_refused():
    address = record(**{f"line{n}": TEXT | {"maxLength": n + 1} for n in range(50)})
    compiled = taking(record(**{f"a{n}": copy.deepcopy(address) for n in range(100)}))
    assert [accepts(compiled, {"a99": {"line0": text}}) for text in ("a", "ab")] == [True, False]


def test_a_schema_that_stays_too_large_is_refused():
    assert "64 KiB" in why_not(requestBody=body({"enum": [f"value-{n}" for n in range(8000)]}))


def test_a_bomb_of_references_stays_small():
    levels = {f"L{n}": record(a=ref(f"L{n + 1}"), b=ref(f"L{n + 1}")) for n in range(80)}
    assert not accepts(taking(ref("L0"), **levels, L80=TEXT), {"a": {"b": 1}})


def test_deep_schemas_are_published_shallow():
    nested = TEXT
    for _ in range(95):
        nested = record(a=nested)
    chain = {f"L{n}": record(a=ref(f"L{n + 1}")) for n in range(1000)}
    for compiled in (taking(nested), taking(ref("L0"), **chain, L1000=TEXT)):
        assert "\n" + " " * 64 not in json.dumps(compiled.input_schema, indent=1)


@pytest.mark.parametrize("circle", [ref("A"), {"allOf": [ref("B")]}, {"anyOf": [TEXT, {"not": ref("A")}]}])
def test_a_circle_of_references_that_describes_nothing_is_refused(circle):
    assert "circle" in why_not(requestBody=body(record(a=ref("A"))), schemas={"A": circle, "B": ref("A")})


def test_a_schema_does_not_depend_on_what_was_compiled_before():
    raw = json.loads(corpus_file(GITHUB).read_bytes())
    forwards, backwards = Document.from_raw(raw), Document.from_raw(raw)
    schemas = [compile_operation(forwards, each).input_schema for each in forwards.operations]
    assert schemas[::-1] == [
        compile_operation(backwards, each).input_schema for each in backwards.operations[::-1]
    ]
    assert raw == json.loads(corpus_file(GITHUB).read_bytes())


@pytest.mark.parametrize(("name", "count"), [(STRIPE, 452), (SLACK, 174)])
def test_every_operation_of_real_apis_is_shareable(name, count):
    document = read_document(corpus_file(name).read_bytes())
    assert len([compile_operation(document, operation) for operation in document.operations]) == count
