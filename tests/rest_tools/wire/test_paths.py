"""A path value never reaches another operation."""

import itertools
import re
from urllib.parse import unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autopilot.errors import InputRefused
from rest_tools.wire import SLASHES, Binding, NotShareable, compile_operation
from rwx.openapi import Document, read_document
from tests.corpus import GITHUB, corpus_file
from tests.rest_tools.wire.building import SERVER, parameter, refusal, target, tool

ANOTHER = "would make the address of another operation"
CONTENTS = "GET /repos/{owner}/{repo}/contents/{filepath}"
API = [
    "GET /buckets",
    "GET /buckets/{id}",
    "GET /buckets/{id}/groups",
    "GET /buckets/{bucket}/collections/{id}",
    "GET /buckets/{bucket}/collections/{collection}/records",
    "POST /buckets/{id}/flush",
    "GET /users/me",
    "GET /users/{id}",
    "GET /jobs/{id}",
    "POST /jobs/{id}:cancel",
    "GET /repos/{owner}/{repo}",
    "GET /repos/{owner}/{repo}/issues",
    CONTENTS,
    "GET /notebooks/{path}",
    "DELETE /notebooks/{path}",
    "GET /notebooks/{path}/checkpoints",
]


def among(keys, key, **binding):
    paths = {}
    for method, path in map(str.split, keys):
        paths.setdefault(path, {})[method.lower()] = {}
    document = Document.from_raw({"openapi": "3.0.3", "paths": paths})
    return compile_operation(document, document.operation(key), Binding(**binding))


@pytest.mark.parametrize("slashes", [{}, {"id": "keep"}, {"id": "encode"}])
@pytest.mark.parametrize(
    "value",
    [
        "shop/collections/orders/records",
        "shop\\collections\\orders/records",
        "shop%2Fgroups",
        "shop%255cgroups",
        "/shop//groups/",
        "shop/GROUPS",
        "shop/groups;v=1",
        "shop/groups\n",
        "shop/flush",
        ";",
    ],
)
def test_no_spelling_leads_to_another_operation(value, slashes):
    compiled = among(API, "GET /buckets/{id}", slashes=slashes)
    assert refusal(compiled, {"id": value}) == f"The input's id {ANOTHER}."


@pytest.mark.parametrize(
    ("key", "values"),
    [
        ("GET /users/{id}", {"id": "me"}),
        ("GET /users/{id}", {"id": "%6De/"}),
        ("GET /jobs/{id}", {"id": "7:cancel"}),
        ("GET /buckets/{id}/groups", {"id": "shop/collections"}),
        ("GET /repos/{owner}/{repo}", {"owner": "a/b", "repo": "issues"}),
        (CONTENTS, {"owner": "/", "repo": "a", "filepath": "issues"}),
        ("GET /repos/{owner}/{repo}", {"owner": "a", "repo": "b/contents/docs/a.md"}),
        ("GET /repos/{owner}/{repo}/issues", {"owner": "a", "repo": "b/contents/docs"}),
        ("GET /notebooks/{path}", {"path": "a/b/c.ipynb/checkpoints"}),
    ],
)
def test_siblings_and_values_together_count(key, values):
    assert ANOTHER in refusal(among(API, key), values)


@pytest.mark.parametrize(
    "value", ["../alice/x", "a/./b", "a\\..", "%2e%2e", "a/%252E./b", "..;/a", "a/.\t./b"]
)
def test_a_dot_segment_is_refused_however_it_is_written(value):
    compiled = among(API, "GET /repos/{owner}/{repo}", fixed={"owner": "acme"})
    assert 'repo is part of the path, and cannot have "." or ".."' in refusal(compiled, {"repo": value})


def test_a_value_is_not_decoded_without_end():
    assert "too many times" in refusal(tool(path="/{id}"), {"id": f"%{'25' * 9}2F"})


def test_fixed_values_count_too():
    with pytest.raises(NotShareable, match=f"the fixed value of id {ANOTHER}"):
        among(API, "GET /buckets/{id}", fixed={"id": "shop/groups"})
    compiled = among(API, "GET /repos/{owner}/{repo}", fixed={"owner": "a/b"})
    assert refusal(compiled, {"repo": "issues"}) == f"The input's repo {ANOTHER}."
    assert target(compiled, {"repo": "c"}) == "/repos/a%2Fb/c"


@pytest.mark.parametrize(
    ("key", "values", "path"),
    [
        (
            CONTENTS,
            {"owner": "a", "repo": "issues", "filepath": "b/issues"},
            "/repos/a/issues/contents/b%2Fissues",
        ),
        ("GET /repos/{owner}/{repo}/issues", {"owner": "a/b", "repo": "c"}, "/repos/a%2Fb/c/issues"),
        ("GET /notebooks/{path}/checkpoints", {"path": "a/b"}, "/notebooks/a%2Fb/checkpoints"),
        ("POST /jobs/{id}:cancel", {"id": "7"}, "/jobs/7:cancel"),
        ("GET /users/{id}", {"id": "meg 100% c#"}, "/users/meg%20100%25%20c%23"),
        ("GET /notebooks/{path}", {"path": ""}, "/notebooks/"),
    ],
)
def test_ordinary_values_are_sent(key, values, path):
    assert target(among(API, key), values) == path


def test_only_a_read_of_a_path_may_name_the_root():
    assert "empty" in refusal(among(API, "DELETE /notebooks/{path}"), {"path": ""})
    assert "empty" in refusal(among(API, "DELETE /notebooks/{path}", slashes={"path": "keep"}), {"path": "/"})
    assert "empty" in refusal(among(API, "GET /users/{id}"), {"id": ""})
    assert ANOTHER in refusal(among(API, "GET /buckets/{id}", slashes={"id": "keep"}), {"id": ""})


def test_a_post_names_the_root_only_if_the_owner_keeps_slashes():
    post = "POST /folders/{path}"
    assert "empty" in refusal(among([post], post), {"path": ""})
    assert target(among([post], post, slashes={"path": "keep"}), {"path": ""}) == "/folders/"


def test_a_catch_all_is_another_operation_once_the_value_leaves_ours():
    compiled = among(["GET /items/{id}/price", "GET /{proxy+}"], "GET /items/{id}/price")
    assert target(compiled, {"id": "a"}) == "/items/a/price"
    assert ANOTHER in refusal(compiled, {"id": "a/b"})


def test_operations_below_another_base_path_or_in_another_file_count():
    paths = {
        "/{id}": {"get": {}},
        "/users": {"get": {"servers": [{"url": f"{SERVER}/admin"}]}},
        "/keys/all": {"$ref": "keys.yaml"},
    }
    document = Document.from_raw({"openapi": "3.0.3", "servers": [{"url": SERVER}], "paths": paths})
    compiled = compile_operation(document, document.operations[0])
    assert ANOTHER in refusal(compiled, {"id": "admin/users"})
    assert ANOTHER in refusal(compiled, {"id": "keys/all"})


@pytest.mark.parametrize(
    ("path", "marks", "version", "sent"),
    [
        ("/{+p}", {}, "3.0.3", "/a:b/c%20%3F"),
        ("/{p+}", {}, "3.0.3", "/a%3Ab/c%2520%3F"),
        ("/{p}", {"x-multi-segment": True}, "3.0.3", "/a%3Ab/c%2520%3F"),
        ("/{p}", {"x-ms-skip-url-encoding": True}, "2.0", "/a%3Ab/c%2520%3F"),
    ],
)
def test_slashes_are_kept_where_the_document_says_so(path, marks, version, sent):
    assert (
        target(tool(parameter("p", "path", **marks), path=path, version=version), {"p": "a:b/c%20?"}) == sent
    )


def test_the_provider_chooses_for_each_parameter():
    chosen = {"a": "keep", "path.b": "encode", "c": "refuse"}
    compiled = tool(parameter("b", "path"), path="/{a}/{b+}/{c}", slashes=chosen | {"elsewhere": "keep"})
    assert compiled.slashes == chosen
    assert target(compiled, {"a": "1/2", "b": "3/4", "c": "5"}) == "/1/2/3%2F4/5"
    for value in ("5/6", "5\\6", "5%2f6"):
        assert "cannot hold a slash" in refusal(compiled, {"a": "1", "b": "3", "c": value})


def real(name):
    document = read_document(corpus_file(name).read_bytes())
    return lambda key: compile_operation(document, document.operation(key))


def test_googles_resource_names():
    pubsub, topic = real("googleapis.com/pubsub.json"), "projects/example.com:p/topics/t"
    assert target(pubsub("GET /v1beta2/{topic}"), {"topic": topic}) == f"/v1beta2/{topic}"
    assert ANOTHER in refusal(pubsub("GET /v1beta2/{topic}"), {"topic": f"{topic}:getIamPolicy"})
    assert ANOTHER in refusal(pubsub("GET /v1beta2/{topic}"), {"topic": "projects/p/topics"})
    assert ANOTHER in refusal(pubsub("DELETE /v1beta2/{subscription}"), {"subscription": topic})
    objects = real("googleapis.com/storage.json")("GET /b/{bucket}/o/{object}")
    assert target(objects, {"bucket": "b", "object": "a/b"}) == "/b/b/o/a%2Fb"


def test_githubs_branches():
    branch = real(GITHUB)("GET /repos/{owner}/{repo}/branches/{branch}")
    assert target(branch, {"owner": "a", "repo": "b", "branch": "fix/it"}) == "/repos/a/b/branches/fix/it"
    assert ANOTHER in refusal(branch, {"owner": "a", "repo": "b", "branch": "fix/it/protection"})


def routed(paths, address, decodings, backslashes, parameters, case):
    """Where a server of these habits sends an address: to the first path that fits, fixed text first."""
    for _ in range(decodings):
        address = unquote(address)
    address = address.replace("\\", "/") if backslashes else address
    address = re.sub(";[^/]*", "", address) if parameters else address
    address = re.sub("/+", "/", address).rstrip("/")
    assert not {".", ".."} & set(address.split("/"))
    for path in sorted(paths, key=lambda path: ["{" in segment for segment in path.split("/")]):
        if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", path), address, 0 if case else re.IGNORECASE):
            return path
    return None


words = st.sampled_from(["a", "b", "c"])
templates = st.lists(words | st.none(), min_size=1, max_size=4).map(
    lambda segments: "".join(f"/{word or f'{{p{index}}}'}" for index, word in enumerate(segments))
)
joints = st.sampled_from(["/", "/", "/", "//", "\\", "%2F", "%5c", "%252f", ";", ";x/", "/../", ""])
texts = st.lists(words | joints | st.sampled_from(["A", "%62", "z"]), min_size=1, max_size=5).map("".join)


@settings(max_examples=250, derandomize=True, database=None, deadline=None)
@given(
    st.lists(templates, min_size=4, max_size=12, unique=True),
    st.lists(texts, min_size=4, max_size=4),
    st.sampled_from(SLASHES),
)
def test_no_path_value_decoded_fits_another_operation(paths, values, slashes):
    for path in paths:
        named = dict(zip(re.findall(r"\{(\w+)\}", path), values, strict=False))
        compiled = among(
            [f"GET {each}" for each in paths], f"GET {path}", slashes=dict.fromkeys(named, slashes)
        )
        try:
            address = target(compiled, named)
        except InputRefused:
            assert not all(set(value) == {"z"} for value in named.values())
            continue
        for habits in itertools.product(range(4), *[(False, True)] * 3):
            assert routed(paths, address, *habits) in (path, None)
