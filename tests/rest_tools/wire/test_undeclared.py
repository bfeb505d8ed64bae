import json

import pytest

from rest_tools.wire import Binding, compile_operation
from rwx.openapi import Document
from tests.rest_tools.wire.building import SERVER, TEXT, body, parameter, record, refusal, target, tool

FORM = "application/x-www-form-urlencoded"
TAKEN = ["limit", "LIMIT[]", "owner", "id", "api.key", "X-Key", "access_token", "_method"]


def relaxed(media_type="application/json", **options):
    return tool(
        *(parameter("limit"), parameter("owner")),
        path="/notes/{id}",
        requestBody=body(record(["title"], title=TEXT), media_type, required=False),
        fixed={"owner": "acme"},
        credentials=[("query", "api_key"), ("header", "X-Key")],
        **options,
    )


def test_extra_parameters_follow_the_declared_ones():
    given = {"id": "1", "limit": 5, "query": {"status": "a&b", "n": [1, 2], "f[x]": True}}
    assert (
        target(relaxed(extra_query=True), given)
        == "/notes/1?owner=acme&limit=5&status=a%26b&n=1&n=2&f%5Bx%5D=true"
    )
    assert "query is an unknown field" in refusal(relaxed(), given)


@pytest.mark.parametrize("name", [*TAKEN, "title"])
def test_an_extra_parameter_overrides_nothing(name):
    assert "query would set" in refusal(relaxed(extra_query=True), {"id": "1", "query": {name: "x"}})


@pytest.mark.parametrize("name", ["sudo", "acl"])
def test_an_extra_parameter_chooses_no_other_credential_or_operation(name):
    schemes = {"securitySchemes": {"sudo": {"type": "apiKey", "in": "query", "name": "sudo"}}}
    paths = {"/{bucket}": {"get": {}}, "/{bucket}#acl": {"get": {}}}
    document = Document.from_raw({"openapi": "3.0.3", "paths": paths, "components": schemes})
    compiled = compile_operation(document, document.operations[0], Binding(extra_query=True))
    assert "query would set" in refusal(compiled, {"bucket": "b", "query": {name: ""}})


def test_a_parameter_called_query_takes_its_location():
    compiled = tool(parameter("query"), extra_query=True)
    assert target(compiled, {"query.query": "a", "query": {"b": 1}}) == "/notes?query=a&b=1"


@pytest.mark.parametrize("value", [{"title": {"a": None}}, {"other": 1}, [1]])
def test_an_unchecked_body_is_sent_as_given(value):
    given = {"id": "1", "body": value}
    assert json.loads(relaxed(unchecked_body=True).build(SERVER, given).body) == value
    assert "body" in refusal(relaxed(), given)


def test_an_unchecked_body_still_shows_what_the_document_says():
    assert relaxed(unchecked_body=True).input_schema["properties"]["body"]["anyOf"][0]["required"] == [
        "title"
    ]


def test_a_write_takes_a_body_that_its_document_omits():
    assert tool(unchecked_body=True).build(SERVER, {"body": {"a": 1}}).body == b'{"a":1}'
    assert tool(unchecked_body=True).build(SERVER, {}).body is None
    assert tool(method="get", unchecked_body=True).input_schema["properties"] == {}


@pytest.mark.parametrize("media_type", ["application/json", FORM, "multipart/form-data"])
@pytest.mark.parametrize("name", TAKEN)
def test_an_unchecked_body_overrides_nothing(media_type, name):
    compiled = relaxed(media_type, unchecked_body=True)
    assert "body would set" in refusal(compiled, {"id": "1", "body": {name: "x"}})


def test_an_unchecked_form_keeps_its_fixed_fields():
    fields = [{"name": name, "in": "formData", "type": "string"} for name in ("owner", "title")]
    compiled = tool(*fields, version="2.0", fixed={"owner": "acme"}, unchecked_body=True)
    assert compiled.build(SERVER, {"body": {"n": 1}}).body == b"n=1&owner=acme"
    assert "body would set" in refusal(compiled, {"body": {"Owner": "other"}})


def posting(operation, **options):
    document = Document.from_raw({"openapi": "3.1.0", "paths": {"/data": {"post": operation}}})
    return compile_operation(document, document.operations[0], Binding(**options))


def test_an_undeclared_body_may_be_a_file_but_no_form():
    compiled = posting({}, unchecked_body=True)
    sent = compiled.build(SERVER, {"body": {"base64": "AP8=", "content_type": "image/png"}})
    assert (sent.body, dict(sent.headers)["Content-Type"]) == (b"\x00\xff", "image/png")
    assert json.loads(compiled.build(SERVER, {"body": {"base64": "AP8="}}).body) == {"base64": "AP8="}
    assert "content_type" in refusal(compiled, {"body": {"base64": "AP8=", "content_type": FORM}})


@pytest.mark.parametrize(
    ("forms", "value"),
    [
        ([{"type": "integer"}, {"type": "number"}], 1),
        ([{"type": "array", "items": {"type": kind}} for kind in ("string", "boolean")], []),
    ],
)
def test_alternatives_that_cannot_but_overlap_need_no_option(forms, value):
    compiled = posting({"requestBody": body(record([], n={"oneOf": forms}))})
    assert json.loads(compiled.build(SERVER, {"body": {"n": value}}).body) == {"n": value}
    assert "body.n" in refusal(compiled, {"body": {"n": "x"}})
