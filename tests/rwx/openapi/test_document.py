import copy

import pytest

from rwx.openapi import BrokenReference, Document, DocumentError, Flow, read_document
from tests.corpus import GITHUB, corpus_file

URL = "https://docs.shop.test/specs/api.json"


def openapi(url=None, **fields):
    return Document.from_raw({"openapi": "3.1.0", "paths": {}} | fields, url=url)


def swagger(url=None, **fields):
    return Document.from_raw({"swagger": "2.0", "paths": {}} | fields, url=url)


@pytest.mark.parametrize(
    "raw",
    [
        {},
        {"paths": {}},
        {"openapi": "3.0.0"},
        {"openapi": "4.0", "paths": {}},
        {"swagger": "1.2", "paths": {}},
    ],
)
def test_other_files_are_refused(raw):
    with pytest.raises(DocumentError) as caught:
        Document.from_raw(raw)
    assert caught.value.code == "not_openapi"


def test_unquoted_versions():
    document = read_document(b"swagger: 2.0\ninfo: {title: 7, version: 1}\npaths: {}")
    assert (document.openapi, document.title, document.version) == ((2, 0), "7", "1")


def test_operations_come_in_document_order():
    paths = {
        "/b": {"summary": "no operation", "POST": {}, "query": {}, "additionalOperations": {"COPY": {}}},
        "x-note": {"get": {}},
        "/a": {"$ref": "#/components/pathItems/A", "put": {}},
    }
    document = openapi(paths=paths, components={"pathItems": {"A": {"get": {"operationId": " getA "}}}})
    assert [(each.key, each.inline) for each in document.operations] == [
        ("POST /b", True),
        ("QUERY /b", True),
        ("COPY /b", True),
        ("GET /a", False),
        ("PUT /a", True),
    ]
    assert document.operation("GET /a").operation_id == "getA"


@pytest.mark.parametrize(
    ("broken", "problem"),
    [
        ("text", "not an object"),
        ({"parameters": {"a": 1}}, "not a list"),
        ({"parameters": [7]}, "not an object"),
        ({"parameters": [{"in": "query"}]}, "no name"),
        ({"parameters": [{"name": "a", "in": "nowhere"}]}, "no known location"),
        ({"parameters": [{"$ref": "#/nothing"}]}, "points at nothing"),
        ({"requestBody": {"$ref": "other.yaml#/Body"}}, "external $ref"),
        ({"requestBody": {"$ref": "#/paths/~1bad/post/requestBody"}}, "circle"),
        ({"requestBody": {"content": ["application/json"]}}, "not an object"),
    ],
)
def test_a_broken_operation_costs_only_itself(broken, problem):
    bad, good = openapi(paths={"/bad": {"post": broken}, "/good": {"get": {}}}).operations
    assert problem in bad.problem
    assert good.problem is None


def test_references_cannot_multiply_a_document_without_limit():
    item = {"parameters": [7] * 2000, "get": {}}
    with pytest.raises(DocumentError, match="too large"):
        openapi(paths={f"/{n}": {"$ref": "#/x-item"} for n in range(2000)}, **{"x-item": item})


def test_a_path_in_another_file_is_reported():
    document = openapi(paths={"/a": {"$ref": "paths/a.yaml"}})
    assert "external $ref paths/a.yaml" in document.unread_paths["/a"]


def test_an_operations_parameter_replaces_its_paths():
    shared = [{"name": "X-Id", "in": "header"}, {"name": "id", "in": "query"}]
    own = [{"name": "x-id", "in": "header", "required": True}, {"name": "id", "in": "path"}]
    (operation,) = openapi(paths={"/{id}": {"parameters": shared, "get": {"parameters": own}}}).operations
    assert [(each.name, each.location, each.required) for each in operation.parameters] == [
        ("x-id", "header", True),
        ("id", "query", False),
        ("id", "path", True),
    ]


def test_references():
    pet = {"$id": "https://shop.test/pet", "$anchor": "pet", "type": "object"}
    document = openapi(components={"a/b c~": [pet], "alias": {"$ref": "#/components/a~1b%20c~0/0"}})
    for reference in ("#/components/alias", "#pet", "https://shop.test/pet"):
        assert document.resolve({"$ref": reference}) is pet
    for reference in ("#/components/a~1b%20c~0/1", "#/openapi/0", "#cat", "https://shop.test/cat", 7):
        with pytest.raises(BrokenReference):
            document.resolve({"$ref": reference})


@pytest.mark.parametrize(
    ("servers", "url", "expected"),
    [
        (None, None, ()),
        (None, URL, ("https://docs.shop.test/",)),
        ([{"url": "/v1"}], None, ("/v1",)),
        ([{"url": "v1"}], URL, ("https://docs.shop.test/specs/v1",)),
        ([{"url": "//shop.test"}], None, ("https://shop.test",)),
        ([{"url": "https://{a}.test/{b}"}], None, ("https://{a}.test/{b}",)),
        (
            [{"url": "https://{a}.test:{b}", "variables": {"a": {"enum": ["eu"]}, "b": {"default": 8443}}}],
            None,
            ("https://eu.test:8443",),
        ),
    ],
)
def test_servers(servers, url, expected):
    assert openapi(url, servers=servers).servers == expected


def test_servers_and_security_are_inherited():
    own = {"servers": [{"url": "https://c.test"}], "security": []}
    paths = {"/a": {"get": {}}, "/b": {"servers": [{"url": "https://b.test"}], "get": {}, "put": own}}
    document = openapi(paths=paths, servers=[{"url": "https://a.test"}], security=[{"key": ["read"]}])
    assert [(each.servers, each.security) for each in document.operations] == [
        (("https://a.test",), ({"key": ("read",)},)),
        (("https://b.test",), ({"key": ("read",)},)),
        (("https://c.test",), ()),
    ]


@pytest.mark.parametrize(
    ("fields", "url", "expected"),
    [
        ({"host": "a.test", "basePath": "/v1"}, None, ("https://a.test/v1",)),
        ({"host": "a.test", "schemes": ["http", "wss", "https"]}, None, ("https://a.test", "http://a.test")),
        ({"basePath": "/v1"}, URL, ("https://docs.shop.test/v1",)),
        ({"basePath": "/v1"}, None, ("/v1",)),
    ],
)
def test_swagger_servers(fields, url, expected):
    assert swagger(url, **fields).servers == expected


def test_swagger_security_is_read_as_openapi_3():
    definitions = {
        "login": {"type": "basic"},
        "key": {"type": "apiKey", "in": "header", "name": "X-Key"},
        "app": {"type": "oauth2", "flow": "application", "tokenUrl": "/token", "scopes": {"read": "Read"}},
        "broken": {"$ref": "#/nothing"},
    }
    login, key, app = swagger(host="a.test", securityDefinitions=definitions).security_schemes.values()
    assert (login.type, login.scheme) == ("http", "basic")
    assert (key.location, key.parameter) == ("header", "X-Key")
    assert app.flows == {"clientCredentials": Flow(token_url="https://a.test/token", scopes={"read": "Read"})}


def test_the_raw_document_is_left_alone():
    field = {"name": "a", "in": "formData", "type": "file", "description": "A file"}
    raw = {"swagger": "2.0", "paths": {"/": {"post": {"parameters": [field]}}}}
    before = copy.deepcopy(raw)
    assert Document.from_raw(raw).operations[0].body.contents[0].media_type == "multipart/form-data"
    assert raw == before


def test_githubs_document():
    document = read_document(corpus_file(GITHUB).read_bytes())
    assert len(document.operations) == 845
    assert not any(operation.problem for operation in document.operations)
    assert document.operation("POST /repos/{owner}/{repo}/issues").operation_id == "issues/create"
