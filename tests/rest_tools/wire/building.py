"""Small documents of one operation."""

import dataclasses

import pytest

from autopilot.errors import InputRefused
from rest_tools.wire import Binding, NotShareable, compile_operation
from rwx.openapi import Document

SERVER = "https://api.test/v1"
TEXT = {"type": "string"}
BINARY = {"type": "string", "format": "binary"}


def parameter(name, location="query", schema=None, **fields):
    return {"name": name, "in": location, "schema": schema or {}} | fields


def body(schema, media_type="application/json", *, required=True, **fields):
    return {"required": required, "content": {media_type: {"schema": schema} | fields}}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def record(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def document(*parameters, path="/notes", method="post", version="3.0.3", schemas=None, **operation):
    return Document.from_raw(
        {
            "swagger" if version == "2.0" else "openapi": version,
            "paths": {path: {method: {"parameters": list(parameters)} | operation}},
            "components": {"schemas": schemas or {}},
        }
    )


def tool(*parameters, credentials=(), **options):
    chosen = {
        each.name: options.pop(each.name) for each in dataclasses.fields(Binding) if each.name in options
    }
    read = document(*parameters, **options)
    return compile_operation(
        read, read.operations[0], Binding(credential_parameters=frozenset(credentials), **chosen)
    )


def target(compiled, value):
    """The path and query, below the server."""
    url = compiled.build(SERVER, value).url
    assert url.startswith(SERVER)
    return url.removeprefix(SERVER)


def refusal(compiled, value):
    with pytest.raises(InputRefused) as caught:
        compiled.build(SERVER, value)
    return caught.value.message


def why_not(*parameters, **options):
    with pytest.raises(NotShareable) as caught:
        tool(*parameters, **options)
    return caught.value.message


def ring(operations, schemas):
    """A document in which every operation reaches every schema, each from another start."""
    linked = {f"S{n}": record(next=ref(f"S{(n + 1) % schemas}"), text=dict(TEXT)) for n in range(schemas)}
    paths = {f"/p{n}": {"post": {"requestBody": body(ref(f"S{n % schemas}"))}} for n in range(operations)}
    return {"openapi": "3.0.3", "info": {"title": "Ring"}, "paths": paths, "components": {"schemas": linked}}
