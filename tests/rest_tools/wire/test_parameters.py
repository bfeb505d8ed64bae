import pytest

from tests.rest_tools.wire.building import SERVER, TEXT, body, parameter, refusal, target, tool, why_not

VALUES = ("ash", ["ash", "elm"], {"x": 1, "y": 2})


@pytest.mark.parametrize(
    ("style", "explode", "written"),
    [
        ("simple", False, ("ash", "ash,elm", "x,1,y,2")),
        ("simple", True, ("ash", "ash,elm", "x=1,y=2")),
        ("label", False, (".ash", ".ash,elm", ".x,1,y,2")),
        ("label", True, (".ash", ".ash.elm", ".x=1.y=2")),
        ("matrix", False, (";p=ash", ";p=ash,elm", ";p=x,1,y,2")),
        ("matrix", True, (";p=ash", ";p=ash;p=elm", ";x=1;y=2")),
    ],
)
def test_path_styles(style, explode, written):
    compiled = tool(parameter("p", "path", style=style, explode=explode), path="/{p}")
    assert tuple(target(compiled, {"p": value})[1:] for value in VALUES) == written


@pytest.mark.parametrize(
    ("style", "explode", "written"),
    [
        ("form", False, ("p=ash", "p=ash,elm", "p=x,1,y,2")),
        ("form", True, ("p=ash", "p=ash&p=elm", "x=1&y=2")),
        ("spaceDelimited", False, ("p=ash", "p=ash%20elm", "p=x%201%20y%202")),
        ("spaceDelimited", True, ("p=ash", "p=ash&p=elm", "x=1&y=2")),
        ("pipeDelimited", False, ("p=ash", "p=ash%7Celm", "p=x%7C1%7Cy%7C2")),
        ("deepObject", True, ("p=ash", "p%5B0%5D=ash&p%5B1%5D=elm", "p%5Bx%5D=1&p%5By%5D=2")),
    ],
)
def test_query_styles(style, explode, written):
    compiled = tool(parameter("p", style=style, explode=explode), path="/")
    assert tuple(target(compiled, {"p": value})[2:] for value in VALUES) == written


@pytest.mark.parametrize(("explode", "last"), [(False, "x,1,y,2"), (True, "x=1,y=2")])
def test_header_styles(explode, last):
    compiled = tool(parameter("P", "header", explode=explode))
    sent = [compiled.build(SERVER, {"P": value}).headers for value in VALUES]
    assert sent == [(("P", text),) for text in ("ash", "ash,elm", last)]


@pytest.mark.parametrize(
    ("fields", "value", "query"),
    [
        ({}, "", "?p="),
        ({}, None, ""),
        ({}, [], ""),
        ({"required": True}, None, "?p="),
        ({}, [5.0, 1e21, 1e-7, True], "?p=5&p=1000000000000000000000&p=0.0000001&p=true"),
        ({}, {"tag": ["a", "b"], "gone": None}, "?tag=a&tag=b"),
        ({"explode": False}, ["a,b", "c"], "?p=a%2Cb,c"),
        ({"style": "deepObject"}, {"a": [{"b": 1}]}, "?p%5Ba%5D%5B0%5D%5Bb%5D=1"),
        ({}, "a/b:c%20", "?p=a%2Fb%3Ac%2520"),
        ({"allowReserved": True}, "a/b:c%20 5%", "?p=a/b:c%20%205%25"),
        ({"allowReserved": True}, "a&admin=1;b#+", "?p=a%26admin%3D1%3Bb%23%2B"),
        ({"content": {"application/json": {}}}, "a", "?p=%22a%22"),
        ({"content": {"text/plain": {}}}, "a", "?p=a"),
    ],
)
def test_query_values(fields, value, query):
    assert target(tool(parameter("p", **fields)), {"p": value}) == f"/notes{query}"


def test_content_in_a_path_and_a_header():
    content = {"application/json": {}}
    compiled = tool(
        parameter("p", "path", content=content), parameter("H", "header", content=content), path="/{p}"
    )
    request = compiled.build(SERVER, {"p": ["/"], "H": {"é": 1}})
    assert (request.url, request.headers) == (f"{SERVER}/%5B%22%2F%22%5D", (("H", r'{"\u00e9":1}'),))


@pytest.mark.parametrize(
    ("media_type", "query"),
    [("application/x-www-form-urlencoded", "a=1"), ("application/json", "%7B%22a%22%3A1%7D")],
)
def test_the_query_method_and_the_querystring_location(media_type, query):
    compiled = tool(parameter("q", "querystring", content={media_type: {}}), method="query", version="3.2.0")
    request = compiled.build(SERVER, {"q": {"a": 1}})
    assert (request.method, request.url) == ("QUERY", f"{SERVER}/notes?{query}")


@pytest.mark.parametrize(
    ("collection_format", "query"),
    [(None, "a,b"), ("ssv", "a%20b"), ("tsv", "a%09b"), ("pipes", "a%7Cb"), ("multi", "a&p=b")],
)
def test_swagger_collection_formats(collection_format, query):
    declared = {
        "name": "p",
        "in": "query",
        "type": "array",
        "items": TEXT,
        "collectionFormat": collection_format,
    }
    compiled = tool(declared, version="2.0")
    assert target(compiled, {"p": ["a", "b"]}) == f"/notes?p={query}"
    assert "p[0] must be of type string" in refusal(compiled, {"p": [1]})


@pytest.mark.parametrize(
    ("declared", "value", "message"),
    [
        (parameter("p", style="pipeDelimited"), ["a|b"], "two items"),
        (parameter("p", "header"), ["a,b"], "two items"),
        (parameter("p", style="deepObject"), {"a][b": 1}, "bracket"),
        (parameter("p", required=True), [], "empty list"),
        (parameter("p"), "é" * 20_000, "URL of more than"),
    ],
    ids=range(5),
)
def test_a_value_that_would_arrive_as_another_is_refused(declared, value, message):
    assert message in refusal(tool(declared), {"p": value})


@pytest.mark.parametrize(
    ("path", "value", "expected"),
    [
        ("/a b/é/50%/%2F", {}, "/a%20b/%C3%A9/50%25/%2F"),
        ("notes", {}, "/notes"),
        ("/#Action=Send", {"q": "x"}, "/?q=x"),
        ("/notes?kind=all", {"q": "x"}, "/notes?kind=all&q=x"),
        ("/notes?q={q}", {"q": "x"}, "/notes?q=x"),
        ("/notes{?q}", {"q": "x"}, "/notes?q=x"),
        ("/notes?id={id}", {"id": "a&b"}, "/notes?id=a%26b"),
        ("/{id}/{id}.json", {"id": "a"}, "/a/a.json"),
    ],
)
def test_templates_as_real_documents_write_them(path, value, expected):
    assert target(tool(parameter("q"), path=path), value) == expected


def test_the_servers_own_slash_and_query_are_respected():
    assert tool().build("https://api.test/v1/?v=2", {}).url == "https://api.test/v1/notes?v=2"


@pytest.mark.parametrize(
    ("offered", "accept"),
    [
        (["application/xml", "text/json", "application/json"], "application/json"),
        (["text/csv", "application/hal+json", "application/*+json"], "application/hal+json"),
        (["application/json", "*/*"], None),
        (["application/xml", "a/b+json\r\nX-Evil: 1"], None),
    ],
)
def test_json_is_asked_for_where_the_api_offers_a_choice(offered, accept):
    responses = {"200": {"content": dict.fromkeys(offered)}, "201": {"$ref": "other.yaml"}}
    for compiled in (tool(responses=responses), tool(produces=offered, version="2.0")):
        assert dict(compiled.build(SERVER, {}).headers).get("Accept") == accept


@pytest.mark.parametrize("listed", [["text/csv", "application/geo+json"], ["text/csv"]])
def test_an_accept_parameter_that_lists_its_values_gets_one_of_them(listed):
    responses = {"200": {"content": dict.fromkeys(["application/json", *listed])}}
    compiled = tool(parameter("Accept", "header", {"enum": listed}), responses=responses)
    assert compiled.build(SERVER, {}).headers == (("Accept", listed[-1]),)


def test_one_shared_name_prefixes_every_parameter():
    compiled = tool(
        parameter("id", "path"), parameter("id"), parameter("n"), path="/{id}", requestBody=body({})
    )
    assert list(compiled.input_schema["properties"]) == ["path.id", "query.id", "query.n", "body"]
    assert target(compiled, {"path.id": 1, "query.id": 2, "body": 3}) == "/1?id=2"


def test_a_parameter_called_body_needs_no_prefix_without_a_body():
    assert target(tool(parameter("body")), {"body": "a"}) == "/notes?body=a"


def test_what_cannot_be_called_faithfully_is_not_offered():
    assert tool(parameter("session", "cookie")).input_schema["properties"] == {}
    assert "cookie session" in why_not(parameter("session", "cookie", required=True))
    assert "style matrix" in why_not(parameter("p", style="matrix"))
    assert "no place" in why_not(parameter("id", "path"), path="/:id")
    assert "never be sent" in why_not(path="/send/#env/v1/notes")
    assert "brace" in why_not(path="/{id")
    assert "credentials" in why_not(method="trace")
    assert "points at nothing" in why_not({"$ref": "#/nothing"})
