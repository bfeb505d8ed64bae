import base64
import email
import email.policy
from urllib.parse import unquote

import pytest

from rest_tools.wire import compile_operation
from rwx.openapi import read_document
from tests.corpus import STRIPE, corpus_file
from tests.rest_tools.wire.building import BINARY, SERVER, TEXT, body, record, ref, refusal, tool, why_not

FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
BYTES = bytes(range(256))
FILE = {"base64": base64.b64encode(BYTES).decode()}


def sent(compiled, value):
    request = compiled.build(SERVER, {"body": value})
    return dict(request.headers)["Content-Type"], request.body


def parts(compiled, value):
    content_type, data = sent(compiled, value)
    head = f"Content-Type: {content_type}\r\n\r\n".encode()
    return [
        (
            part.get_param("name", header="content-disposition"),
            part.get_filename(),
            part["content-type"],
            part.get_payload(decode=True),
        )
        for part in email.message_from_bytes(head + data, policy=email.policy.HTTP).iter_parts()
    ]


@pytest.mark.parametrize(
    ("declared", "schema", "value", "content_type", "data"),
    [
        ("application/vnd.api+json", {}, None, None, b"null"),
        ("text/json", {}, False, None, b"false"),
        ("application/*+json", {}, [], "application/json", b"[]"),
        ("*/*", record(), {}, "application/json", b"{}"),
        ("text/plain", TEXT, "é\r\n", None, "é\r\n".encode()),
        ("text/plain; charset=iso-8859-1", TEXT, "é", None, b"\xe9"),
        ("text/*", TEXT, "", "text/plain", b""),
        ("application/xml", record(a=TEXT), "<a/>", None, b"<a/>"),
        ("application/octet-stream", BINARY, "abcd", None, b"abcd"),
        ("application/octet-stream", BINARY, FILE, None, BYTES),
        ("image/*", BINARY, FILE | {"content_type": "image/png"}, "image/png", BYTES),
        (FORM, record(), {"a": [1, 2], "b": None, "c": False}, None, b"a=1&a=2&c=false"),
    ],
    ids=range(12),
)
def test_media_types(declared, schema, value, content_type, data):
    assert sent(tool(requestBody=body(schema, declared)), value) == (content_type or declared, data)


@pytest.mark.parametrize(
    ("encoding", "value", "data"),
    [
        ({"explode": False}, ["a", "b"], b"f=a,b"),
        ({"style": "form"}, {"x": 1}, b"x=1"),
        ({"style": "pipeDelimited"}, ["a", "b"], b"f=a%7Cb"),
        ({"style": "deepObject"}, [{"price": "p", "tax": [1]}], b"f[0][price]=p&f[0][tax][0]=1"),
        ({"style": "deepObject"}, "", b"f="),
        ({"allowReserved": True}, "a/b&c", b"f=a/b%26c"),
        ({"contentType": "application/json"}, "a", b"f=%22a%22"),
    ],
)
def test_form_encodings(encoding, value, data):
    compiled = tool(requestBody=body(record(f={}), FORM, encoding={"f": encoding}))
    assert sent(compiled, {"f": value})[1] == data.replace(b"[", b"%5B").replace(b"]", b"%5D")


def test_stripes_nested_forms():
    stripe = read_document(corpus_file(STRIPE).read_bytes())
    subscribe = compile_operation(stripe, stripe.operation("POST /v1/subscriptions"))
    _, data = sent(subscribe, {"customer": "c", "items": [{"price": "p", "metadata": {"a": "b"}}]})
    assert unquote(data) == "customer=c&items[0][price]=p&items[0][metadata][a]=b"
    charges = compile_operation(stripe, stripe.operation("GET /v1/charges"))
    request = charges.build(SERVER, {"created": {"gte": 1}, "expand": ["data"]})
    assert (unquote(request.url), request.body) == (
        f"{SERVER}/v1/charges?created[gte]=1&expand[0]=data",
        None,
    )


def test_a_form_is_written_in_its_declared_charset():
    compiled = tool(requestBody=body(record(), f"{FORM}; charset=ISO-8859-1"))
    assert sent(compiled, {"é": "é&"})[1] == b"%E9=%E9%26"
    assert "cannot be written in ISO-8859-1" in refusal(compiled, {"body": {"a": "東"}})


@pytest.mark.parametrize(("version", "joined"), [("3.0.0", [b"1", b"2"]), ("3.1.0", [b"1,2"])])
def test_multipart_takes_deep_objects_in_any_version_and_other_styles_from_3_1(version, joined):
    encoding = {"link": {"style": "deepObject"}, "n": {"explode": False}}
    compiled = tool(requestBody=body(record(), MULTIPART, encoding=encoding), version=version)
    arrived = [(name, data) for name, _, _, data in parts(compiled, {"link": {"create": True}, "n": [1, 2]})]
    assert arrived == [("link[create]", b"true"), *(("n", data) for data in joined)]


def test_multipart():
    fields = record(photo=ref("File"), more={"type": "array", "items": BINARY}, meta=record(), tags={}, n={})
    compiled = tool(
        requestBody=body(
            {"allOf": [ref("Form")]}, MULTIPART, encoding={"more": {"contentType": "image/gif"}}
        ),
        schemas={"Form": fields, "File": BINARY},
    )
    photo = FILE | {"filename": "café.png", "content_type": "image/png"}
    assert parts(
        compiled, {"photo": photo, "more": [FILE], "meta": {"a": 1}, "tags": ["é", "b"], "n": 2}
    ) == [
        ("photo", "café.png", "image/png", BYTES),
        ("more", "more", "image/gif", BYTES),
        ("meta", None, "application/json", b'{"a":1}'),
        ("tags", None, None, "é".encode()),
        ("tags", None, None, b"b"),
        ("n", None, None, b"2"),
    ]


@pytest.mark.parametrize(
    "schema", [{}, {"contentMediaType": "image/png"}, TEXT | {"contentMediaType": "image/png"}]
)
def test_files_as_3_1_declares_them(schema):
    compiled = tool(requestBody=body(record(f=schema), MULTIPART), version="3.1.0")
    assert parts(compiled, {"f": FILE}) == [("f", "f", "application/octet-stream", BYTES)]


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("/etc/passwd", "must be of type object"),
        ({"base64": "not base64!"}, "not valid Base64"),
        (FILE | {"filename": "a\r\nX-Evil: 1"}, "control character"),
        (FILE | {"content_type": "a/b\r\nX-Evil: 1"}, "no media type"),
    ],
    ids=range(4),
)
def test_a_bad_file_is_refused(file, message):
    said = refusal(tool(requestBody=body(record(f=BINARY), MULTIPART)), {"body": {"f": file}})
    assert "body.f" in said
    assert message in said


def test_a_filename_stays_inside_its_quotes():
    compiled = tool(requestBody=body(record(f=BINARY), MULTIPART))
    ((name, filename, _, _),) = parts(compiled, {"f": FILE | {"filename": 'a"; name="b\\'}})
    assert (name, filename) == ("f", "a%22; name=%22b%5C")


@pytest.mark.parametrize(("declared", "given"), [("image/*", "text/html"), ("*/*", "application/json")])
def test_a_caller_cannot_choose_any_content_type(declared, given):
    compiled = tool(requestBody=body(BINARY, declared))
    assert "content_type" in refusal(compiled, {"body": FILE | {"content_type": given}})


def test_json_is_preferred_unless_only_multipart_can_carry_the_files():
    def chosen(schema):
        content = {kind: {"schema": schema} for kind in ("text/xml", MULTIPART, FORM, "application/json")}
        return sent(tool(requestBody={"content": content}), {})[0]

    assert chosen(record(a=TEXT)) == "application/json"
    assert chosen(record(a=BINARY)).startswith(MULTIPART)


def test_an_optional_body_that_is_left_out_is_not_sent():
    request = tool(requestBody=body(record(a=TEXT), required=False)).build(SERVER, {})
    assert (request.headers, request.body) == ((), None)


def test_a_get_with_an_empty_optional_body_has_none():
    empty = body(record() | {"additionalProperties": False}, FORM, required=False)
    assert tool(requestBody=empty, method="get").input_schema["properties"] == {}
    search = tool(requestBody=body(record(q=TEXT), required=False), method="get")
    assert sent(search, {"q": "a"})[1] == b'{"q":"a"}'


def test_swagger_bodies():
    def field(name, kind, **more):
        return {"name": name, "in": "formData", "type": kind} | more

    whole = tool({"name": "pet", "in": "body", "schema": record()}, version="2.0")
    assert sent(whole, {"a": 1}) == ("application/json", b'{"a":1}')
    form = tool(field("a", "array", required=True), version="2.0")
    assert sent(form, {"a": [1, 2]}) == (FORM, b"a=1,2")
    assert "body is required" in refusal(form, {})
    upload = tool(field("f", "file"), field("a", "array"), version="2.0")
    assert [part[3] for part in parts(upload, {"f": FILE, "a": [1, 2]})] == [BYTES, b"1,2"]


def test_bodies_that_cannot_be_written_are_not_offered():
    assert "does not name its parts" in why_not(requestBody=body(TEXT, MULTIPART))
    assert "not valid" in why_not(requestBody=body(TEXT, "text/plain\r\nX-Evil: 1"))


@pytest.mark.parametrize("media_type", [FORM, MULTIPART])
@pytest.mark.parametrize(
    "fields", [{"k" * 100_000: [1] * 1000}, {"a": [1] * 30_000, "b": [1] * 30_000}], ids=["long", "many"]
)
def test_a_form_is_not_vastly_larger_than_its_input(media_type, fields):
    compiled = tool(requestBody=body({"type": "object"}, media_type))
    assert "makes too many fields: the limit is 50,000" in refusal(compiled, {"body": fields})


def test_a_long_key_is_not_copied_for_all_that_is_below_it():
    compiled = tool(requestBody=body({"type": "object"}, FORM, encoding={"a": {"style": "deepObject"}}))
    assert "a name of more than" in refusal(compiled, {"body": {"a": {"k" * 100_000: [None] * 1000}}})
