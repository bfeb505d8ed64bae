"""Cookies, keys that go together, and logging in by an operation of the API."""

import json
import time
from urllib.parse import parse_qsl

import pytest

from autopilot.crypto.keys import encode_base64url
from tests.rest_tools.pets import KEY, operation, parameter

PASSWORD = 'pä"ss &word'
LOGIN = "--auth login --login logIn --login-field user=ann --login-secret password=PASSWORD"
TOKEN = "token-5c1e77"
SOON = f"e30.{encode_base64url(json.dumps({'exp': int(time.time())}).encode())}.c2ln"


def key(place, name):
    return {"type": "apiKey", "in": place, "name": name}


def document(media_type="application/json", **schemes):
    body = {"content": {media_type: {"schema": {"type": "object"}}}}
    return {
        "openapi": "3.0.3",
        "info": {"title": "Pets"},
        "security": [{name: [] for name in schemes}],
        "paths": {
            "/login": {
                "post": operation("logIn", "Log in", "me", parameter("realm", "query"), requestBody=body)
            },
            "/me": {"get": operation("getMe", "Get me", "me")},
        },
        "components": {"securitySchemes": schemes},
    }


@pytest.fixture
def connect(pets):
    """With what the login answers. Any other path echoes the request's headers."""
    pets.node.bnw("provider", "secret", "set", "PASSWORD", stdin=PASSWORD)

    def share(how, answer=(200, {"token": TOKEN}), source=None):
        pets.load(source or document())
        pets.upstream.answer = lambda seen: answer if "login" in seen.path else (200, seen.headers)
        return pets.share("--all", "--name", "pets", "--allow-side-effects", *how.split())

    return share


def logins(pets):
    return [seen for seen in pets.upstream.seen if "login" in seen.path]


def test_a_declared_cookie_is_sent_beside_a_further_one(pets, connect):
    source = document(c=key("cookie", "sid"))
    source["paths"]["/me"]["get"]["parameters"] = [parameter("team", "cookie") | {"required": True}]
    connect("--auth api-key --secret-env KEY --secret-cookie team=KEY", source=source)

    assert pets.call("getMe")["body"]["cookie"] == "sid=[redacted]; team=[redacted]"
    assert pets.upstream.seen[0].headers["cookie"] == f"sid={KEY}; team={KEY}"


def test_the_second_of_two_keys_is_asked_for(pets, connect):
    source = document(a=key("header", "X-Api-Key"), b=key("header", "X-App-Key"))
    [note] = connect("--auth api-key --api-key-name X-Api-Key --secret-env KEY", source=source)["notes"]

    assert "X-App-Key is not sent for 2 tools. Add --secret-header X-App-Key=SECRET" in note
    assert "X-Api-Key and X-App-Key" in pets.refused(
        "--all", "--name", "p", "--server", pets.upstream.url, "--secret-env", "KEY"
    )
    assert connect("--secret-header x-app-key=KEY", source=source)["notes"] == []
    source["security"].append({"a": []})
    assert connect("--drop x-app-key", source=source)["notes"] == []


COOKIES = f"theme=dark; Expires=Wed, 21 Oct 2099 07:28:00 GMT, sid={TOKEN}; Path=/; HttpOnly"


@pytest.mark.parametrize(
    ("how", "schemes", "answer", "sent"),
    [
        ("", {}, (200, {"access_token": TOKEN}), ("authorization", "Bearer TOKEN")),
        ("", {"c": key("cookie", "sid")}, (302, b"", {"Set-Cookie": COOKIES}), ("cookie", "sid=TOKEN")),
        ("--token-at body.0.id", {"k": key("header", "X-Auth")}, (201, [{"id": TOKEN}]), ("x-auth", "TOKEN")),
        ("--token-at body --auth-prefix JWT", {}, (200, TOKEN.encode()), ("authorization", "JWT TOKEN")),
        (
            "--token-at header.X-New --api-key-name X-Auth",
            {},
            (204, b"", {"X-New": TOKEN}),
            ("x-auth", "TOKEN"),
        ),
    ],
)
def test_one_login_serves_many_calls_and_no_caller_sees_its_token(pets, connect, how, schemes, answer, sent):
    shared = connect(f"{LOGIN} {how}", answer, document(**schemes))

    header, value = sent
    assert [pets.call("getMe")["body"][header] for _ in range(2)] == [
        value.replace("TOKEN", "[redacted]")
    ] * 2
    assert pets.upstream.seen[-1].headers[header] == value.replace("TOKEN", TOKEN)
    assert [seen.json for seen in logins(pets)] == [{"user": "ann", "password": PASSWORD}]
    assert [each["operation"] for each in shared["skipped"]] == ["POST /login"]


@pytest.mark.parametrize(
    ("how", "answer"),
    [
        ("", (200, {"token": TOKEN, "expires_in": 5})),
        ("", (200, {"token": SOON})),
        ("--token-lifetime 5", (200, {"token": TOKEN})),
        ("--token-at cookie.sid", (200, {}, {"Set-Cookie": f"sid={TOKEN}; Max-Age=5"})),
        (
            "--token-at cookie.sid",
            (200, {}, {"Set-Cookie": f"sid={TOKEN}; expires=Fri, 01-Jan-2021 00:00:00 GMT"}),
        ),
    ],
)
def test_it_logs_in_again_before_the_token_runs_out(pets, connect, how, answer):
    connect(f"{LOGIN} {how}", answer)

    assert ([pets.call("getMe")["status"] for _ in range(2)], len(logins(pets))) == ([200, 200], 2)


def test_fields_go_where_the_document_says(pets, connect):
    how = f"{LOGIN} --login-field realm=a&b --secret-header X-App=KEY"
    connect(how, source=document("application/x-www-form-urlencoded"))
    pets.call("getMe")

    [seen] = logins(pets)
    assert (seen.query, seen.headers["x-app"]) == ([("realm", "a&b")], KEY)
    assert dict(parse_qsl(seen.body.decode())) == {"user": "ann", "password": PASSWORD}


def test_a_login_that_the_document_omits(pets, connect):
    connect("--auth none")
    fields = ["--login-field", "who=a/b", "--login-field", "keep.on:=true", "--login-field", "keep.for=1"]
    pets.share(
        "getMe",
        "--name",
        "pets",
        "--login",
        "post /v2/login/{who}",
        *fields,
        "--username",
        "ann",
        "--password-env",
        "KEY",
    )
    pets.call("getMe")

    [seen] = logins(pets)
    assert (seen.path, seen.json) == ("/v2/login/a%2Fb", {"keep": {"on": True, "for": "1"}})
    assert seen.headers["authorization"].startswith("Basic YW5uO")


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        ((403, {"detail": f"{PASSWORD} is wrong"}), "[redacted] is wrong"),
        ((200, {"jwt": TOKEN}), "--token-at"),
    ],
)
def test_a_refused_login_is_not_repeated_until_a_secret_changes(pets, connect, answer, told):
    connect(LOGIN, answer)

    messages = [pets.failed("getMe")["message"] for _ in range(3)]

    assert (len(logins(pets)), told in messages[-1], TOKEN in "".join(messages)) == (1, True, False)
    pets.node.bnw("provider", "secret", "set", "PASSWORD", stdin="another")
    assert pets.tools()["getMe"]["needs"] is None


@pytest.mark.parametrize(
    ("how", "told"),
    [
        ("--auth login", "needs --login"),
        ("--login login", "Did you mean logIn"),
        ("--login logIn --login-field password=hunter2", "--login-secret password=SECRET"),
        ("--login logIn --login-field a=1 --login-field a.b=2", "fields inside it"),
        ("--login logIn --login-field a:=yes", "field a"),
    ],
)
def test_a_login_that_cannot_work_is_refused(pets, how, told):
    pets.load(document())
    assert told in pets.refused("getMe", "--server", pets.upstream.url, *how.split())


def test_a_login_travels_in_the_setup_file(pets, connect, make_node, tmp_path):
    connect(LOGIN)
    pets.node.bnw("node", "export", "-o", tmp_path)
    pets.node = make_node()
    pets.node.bnw("provider", "secret", "set", "PASSWORD", stdin=PASSWORD)

    pets.node.bnw("node", "apply", tmp_path / "bnw.yaml")

    assert pets.call("getMe")["body"]["authorization"] == "Bearer [redacted]"
    assert pets.node.bnw("node", "apply", tmp_path / "bnw.yaml")["changes"] == []
