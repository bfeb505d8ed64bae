"""No input chooses where a request goes, and none that breaks the contract becomes one."""

import re
from urllib.parse import parse_qsl

import ada_url
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autopilot.errors import InputRefused
from tests.rest_tools.wire.building import (
    SERVER,
    TEXT,
    body,
    parameter,
    record,
    refusal,
    target,
    tool,
    why_not,
)

FORM = "application/x-www-form-urlencoded"


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"id": "1", "extra": 1}, "extra is an unknown field"),
        ({}, "id is required"),
        ({"id": 1}, "id must be of type string"),
        (["id"], "must be of type object"),
        ({"id": "\ud800"}, "surrogate"),
    ],
)
def test_input_that_breaks_the_contract_is_refused(value, message):
    assert message in refusal(tool(parameter("id", "path", TEXT), path="/{id}"), value)


@pytest.mark.parametrize(
    ("value", "segment"),
    [("a../b", "a..%2Fb"), ("a?b#c", "a%3Fb%23c"), ("%2e%41", "%252e%2541"), ("\\a;b:c", "%5Ca%3Bb%3Ac")],
)
def test_a_path_value_is_one_segment(value, segment):
    compiled = tool(parameter("id", "path", allowReserved=True), path="/{id}/tags")
    assert target(compiled, {"id": value}) == f"/{segment}/tags"


@pytest.mark.parametrize("value", [".", "..", [".."], "", [], {}, None])
def test_a_path_value_is_never_dots_or_nothing(value):
    assert "id is part of the path" in refusal(
        tool(parameter("id", "path"), path="/{id}/tags"), {"id": value}
    )


@pytest.mark.parametrize("value", ["", "."])
def test_a_label_cannot_form_a_dot_segment(value):
    assert "path" in refusal(tool(parameter("id", "path", style="label"), path="/{id}/a"), {"id": value})


def test_a_value_cannot_form_a_dot_segment_with_the_template():
    compiled = tool(parameter("id", "path", style="matrix"), path="/..{id}/a")
    assert "would form a . or .. segment" in refusal(compiled, {"id": "x"})


@pytest.mark.parametrize("path", ["/../admin", "/a/%2e%2E/b", "/a/..;x/b"])
def test_a_template_cannot_leave_the_base_path(path):
    assert "segment" in why_not(path=path)


@pytest.mark.parametrize(
    "path", ["@other.test/a", ".other.test", "//other.test", "https://other.test", ":1/a"]
)
def test_a_template_cannot_leave_the_origin(path):
    assert ada_url.URL(tool(path=path).build("https://api.test", {}).url).origin == "https://api.test"


@pytest.mark.parametrize("name", ["Host", "authorization", "Content-Length", "Content-Type", "Accept"])
def test_headers_that_the_node_sets_are_no_input(name):
    assert tool(parameter(name, "header", required=True)).input_schema["properties"] == {}


@pytest.mark.parametrize(
    ("name", "location"),
    [
        *(
            (name, "header")
            for name in ("Cookie", "Connection", "Transfer_Encoding", "Proxy-Authorization", "a b")
        ),
        *((name, "header") for name in ("X-HTTP-Method-Override", "X-Forwarded-Host", "X-Original-URL")),
        ("_method", "query"),
    ],
)
def test_what_steers_a_request_is_no_input(name, location):
    assert tool(parameter(name, location)).input_schema["properties"] == {}
    assert name in why_not(parameter(name, location, required=True))


@pytest.mark.parametrize(
    "value", ["a\r\nX-Evil: 1", "a\n", "\0", "a\tb", "\x7f", "\x85", "é", " a", ["a\nb"]]
)
def test_a_header_value_is_plain_text(value):
    assert "X-Note is a header" in refusal(tool(parameter("X-Note", "header")), {"X-Note": value})


@pytest.mark.parametrize(
    "key",
    ["owner", "OWNER", "owner[]", " owner", "api_key", "api.key", "limit", "kind", "_method", "repo", ""],
)
def test_an_objects_key_cannot_stand_in_for_another_parameter(key):
    compiled = tool(
        *map(parameter, ("filter", "owner", "limit")),
        path="/{repo}?kind=note",
        fixed={"owner": "acme", "repo": "r"},
        credentials=[("query", "api_key")],
    )
    assert target(compiled, {"filter": {"free": 1}}) == "/r?kind=note&owner=acme&free=1"
    assert "filter" in refusal(compiled, {"filter": {key: "other"}})


def test_a_deep_object_cannot_override_a_fixed_part_of_itself():
    compiled = tool(parameter("f", style="deepObject"), parameter("f[owner]"), fixed={"f[owner]": "acme"})
    assert "free" in target(compiled, {"f": {"free": 1}})
    assert "f[owner]" in refusal(compiled, {"f": {"owner": "other"}})
    assert "not this field's to set" in refusal(compiled, {"f": "other"})


@pytest.mark.parametrize("media_type", [FORM, "multipart/form-data"])
@pytest.mark.parametrize("key", ["owner", "_method", "Role", "role[]"])
def test_an_undeclared_form_field_cannot_stand_in_for_another(media_type, key):
    form = body(record(role={"enum": ["guest"]}), media_type)
    compiled = tool(parameter("owner"), requestBody=form, fixed={"owner": "acme"})
    assert f"body.{key} would set" in refusal(compiled, {"body": {key: "other"}})


def test_a_form_given_as_text_cannot_change_the_method():
    compiled = tool(requestBody=body(TEXT, FORM))
    assert compiled.build(SERVER, {"body": "a=1"}).body == b"a=1"
    assert "would set _method" in refusal(compiled, {"body": "a=1&%5Fmethod=DELETE"})


PIECES = [
    *"./\\?#&=;%@:,[] \r\n\0aé",
    "..",
    "%2e",
    "%2F",
    "//other.test",
    "owner",
    "key",
    "_method",
    "X-A: 1",
]
texts = st.lists(st.sampled_from(PIECES), max_size=3).map("".join) | st.text(max_size=4)
values = texts | st.recursive(
    texts | st.none() | st.integers(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=3,
)
seeded = settings(max_examples=300, derandomize=True, database=None, deadline=None)


def declarations(name, location, styles):
    fields = {"style": st.sampled_from(styles), "explode": st.booleans(), "allowReserved": st.booleans()}
    return st.fixed_dictionaries(fields).map(lambda chosen: parameter(name, location, **chosen))


def built(compiled, value):
    try:
        return compiled.build(SERVER, value)
    except InputRefused:
        return None


@seeded
@given(
    st.sampled_from(["/{p}", "/{p}/a", "/a/{p}/", "/.{p}/a", "/{p}./a", "/{p}{p}/a", "/{p}:run", "/{p}#a"]),
    declarations("p", "path", ["simple", "label", "matrix"]),
    values,
)
def test_no_input_moves_a_request_off_its_template(path, declared, value):
    if request := built(tool(declared, path=path), {"p": value}):
        url = ada_url.URL(request.url)
        template = re.escape(path.partition("#")[0]).replace(r"\{p\}", "[^/]+")
        assert (url.origin, url.search, url.hash, url.href) == ("https://api.test", "", "", request.url)
        assert re.fullmatch(f"/v1{template}", url.pathname)


@seeded
@given(declarations("q", "query", ["form", "spaceDelimited", "pipeDelimited", "deepObject"]), values)
def test_no_input_sets_what_the_provider_settled(declared, value):
    compiled = tool(declared, parameter("owner"), fixed={"owner": "acme"}, credentials=[("query", "key")])
    if request := built(compiled, {"q": value}):
        url = ada_url.URL(request.url)
        assert (url.origin, url.pathname, url.hash) == ("https://api.test", "/v1/notes", "")
        pairs = parse_qsl(url.search[1:].replace(";", "&"), keep_blank_values=True)
        settled = [pair for pair in pairs if pair[0].partition("[")[0] in ("owner", "key", "_method")]
        assert settled == [("owner", "acme")]


@settings(seeded, max_examples=150)
@given(texts, texts, texts)
def test_no_input_adds_a_part_or_a_header_to_a_multipart_body(name, filename, content_type):
    file = {"filename": filename, "content_type": f"a/b;{content_type}", "base64": "YQ=="}
    compiled = tool(requestBody=body(record(), "multipart/form-data"))
    if request := built(compiled, {"body": {name: file}}):
        ((header, content_type),) = request.headers
        boundary = re.fullmatch(r"multipart/form-data; boundary=(\w+)", content_type)[1]
        quoted = r'"[^"\\\r\n]*"'
        head = rf"Content-Disposition: form-data; name={quoted}; filename={quoted}\r\nContent-Type: [ -~]+"
        assert header == "Content-Type"
        assert re.fullmatch(rf"--{boundary}\r\n{head}\r\n\r\na\r\n--{boundary}--\r\n", request.body.decode())


@seeded
@given(declarations("X-Note", "header", ["simple"]), values)
def test_no_input_adds_a_header(declared, value):
    if request := built(tool(declared), {"X-Note": value}):
        assert request.url == f"{SERVER}/notes"
        assert re.fullmatch(r"(X-Note:[ -~]*)?", "\n".join(map(":".join, request.headers)))
