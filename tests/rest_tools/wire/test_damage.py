"""Whatever is wrong with a document, the outcome is a reason or a valid tool, and never a crash."""

import copy
import json
import random
from contextlib import suppress

import pytest
from jsonschema import Draft202012Validator

from autopilot.errors import InputRefused
from rest_tools.wire import Binding, NotShareable, compile_operation, describe_changes, tool_names
from rwx.openapi import Document, DocumentError
from tests.rest_tools.wire.building import BINARY, SERVER, TEXT, body, parameter, record, ref

JUNK = [
    None,
    True,
    -1,
    0.5,
    float("nan"),
    "",
    "x",
    "{",
    "array",
    [],
    [[]],
    [{}],
    ["x"],
    {},
    {"$ref": "#"},
    {"x": 1},
]
PET = {
    "oneOf": [ref("Cat"), TEXT | {"format": "date", "pattern": "a", "enum": ["a"], "nullable": True}],
    "discriminator": {"propertyName": "kind", "mapping": {"cat": "Cat"}},
}
CAT = {
    "allOf": [ref("Pet"), record(["id"], id={"readOnly": True}, photo=BINARY)],
    "additionalProperties": {"type": ["array"], "items": ref("Cat"), "maxItems": 2, "default": [], "not": {}},
    "patternProperties": {"^x": {"multipleOf": 2, "const": 2, "examples": [2]}},
    "dependentRequired": {"a": ["b"]},
}
PARAMETERS = [
    parameter("id", "path", TEXT, style="label"),
    parameter("q", schema=ref("Pet"), style="deepObject", explode=True),
    parameter("H", "header", content={"application/json": {"schema": TEXT}}),
]
SWAGGER_PARAMETERS = [
    {"name": "id", "in": "path", "type": "string"},
    {
        "name": "q",
        "in": "formData",
        "type": "array",
        "items": TEXT,
        "collectionFormat": "ssv",
        "required": True,
    },
]
OPENAPI = {
    "openapi": "3.0.3",
    "servers": [{"url": "https://{a}.test", "variables": {"a": {"default": "a", "enum": ["a"]}}}],
    "security": [{"app": ["read"]}],
    "paths": {
        "/{id}": {
            "parameters": PARAMETERS,
            "put": {"tags": ["a"], "requestBody": body(ref("Cat"))},
            "post": {
                "requestBody": body(ref("Cat"), "multipart/form-data", encoding={"a": {"style": "form"}})
            },
        }
    },
    "components": {
        "schemas": {"Pet": PET, "Cat": CAT},
        "securitySchemes": {"app": {"type": "oauth2", "flows": {"a": {"tokenUrl": "/t", "scopes": {}}}}},
    },
}
SWAGGER = {
    "swagger": "2.0",
    "host": "a.test",
    "schemes": ["https"],
    "paths": {"/{id}": {"post": {"consumes": ["multipart/form-data"], "parameters": SWAGGER_PARAMETERS}}},
}


def places(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(child, dict | list):
            yield from places(child)


def use(original, document, binding):
    tool_names("api", document)
    for operation in document.operations:
        describe_changes(original, original.operations[0], document, operation)
        with suppress(NotShareable, InputRefused):
            compiled = compile_operation(document, operation, binding)
            Draft202012Validator.check_schema(json.loads(json.dumps(compiled.input_schema, allow_nan=False)))
            compiled.build(SERVER, {"id": "a", "body": {"a": [], "b": [], "x": 2}})


@pytest.mark.parametrize("raw", [OPENAPI, OPENAPI | {"openapi": "3.1.0"}, SWAGGER], ids=["3.0", "3.1", "2.0"])
def test_damage_anywhere_gives_a_reason_or_a_valid_tool(raw):
    rng, original = random.Random(1), Document.from_raw(raw)
    assert all(compile_operation(original, operation).input_schema for operation in original.operations)
    for _ in range(100):
        damaged = copy.deepcopy(raw)
        node, key = rng.choice(list(places(damaged)))
        node[key] = rng.choice(JUNK)
        try:
            document = Document.from_raw(damaged)
        except DocumentError:
            continue
        use(original, document, Binding(rng.choice([{}, {"q": "a"}])))
