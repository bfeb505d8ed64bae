"""Calls to a server on streamable HTTP."""

import json

import pytest

from autopilot.backends.mcp.pool import pool
from tests.autopilot.backends.servers import SdkServer, call, tool

ADD = ("provider", "add-mcp", "shop")
AUTO = ("--all", "--mode", "auto", "--secret-env", "BOX_KEY")


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with SdkServer(tmp_path_factory.mktemp("sdk")).on_http() as server:
        yield server


@pytest.fixture
def server(running):
    for notes in running.folder.iterdir():
        notes.unlink()
    return running


@pytest.mark.parametrize(
    ("path", "protocol"), [("/events", "2025-11-25"), ("/json", "2025-11-25"), ("/modern", "2026-07-28")]
)
def test_a_server_built_on_the_sdk(node, server, path, protocol):
    node.bnw(*ADD, "--url", server.url + path, *AUTO)
    for name in ("Zoë", "Ann"):
        greeted = call(node, "shop_greet", {"name": name})["output"]["structuredContent"]
        assert (greeted["greeting"], greeted["protocol"]) == (f"Hello, {name}", protocol)
    assert "[redacted] has no credit" in call(node, "shop_refuse")["output"]["content"][0]["text"]
    pool.close()
    assert server.noted("requests").count("DELETE") == (2 if path == "/events" else 0)


@pytest.mark.parametrize(
    ("name", "timeout", "code"), [("hang", 1, "effects_unknown"), ("flood", 20, "bad_answer")]
)
def test_hanging_or_flooding_ends_that_one_call(node, server, name, timeout, code):
    node.bnw(*ADD, "--url", f"{server.url}/json", *AUTO)
    node.bnw("provider", "policy", f"shop_{name}", "--timeout", timeout)
    call(node, "shop_greet", {"name": "Ann"})
    error = call(node, f"shop_{name}")["error"]
    assert error["code"] == code
    assert "127.0.0.1" not in error["message"]
    assert call(node, "shop_greet", {"name": "Ann"})["state"] == "completed"
    assert server.calls == ["greet", name, "greet"]


def test_dying_leaves_effects_unknown_and_being_dead_does_not(node, tmp_path):
    with SdkServer(tmp_path).on_http() as server:
        node.bnw(*ADD, "--url", f"{server.url}/events", *AUTO)
        assert call(node, "shop_die")["error"]["code"] == "effects_unknown"
    assert call(node, "shop_die")["error"] == {
        "code": "not_sent",
        "message": "Could not connect to the server: connection refused. The tool was not called.",
    }
    assert server.calls == ["die"]


def test_refused_credentials_are_named(node, server):
    assert node.refused(*ADD, "--url", f"{server.url}/events")["code"] == "credentials_refused"


class Scripted:
    """An `upstream.answer` for a server with sessions. `instead` answers a method, once."""

    def __init__(self):
        self.instead, self.methods = {}, []

    def __call__(self, seen):
        request = seen.json if seen.body else {"method": seen.method}
        self.methods.append(method := request["method"])
        if method in self.instead:
            return self.instead.pop(method)
        if "id" not in request:
            return 202, b""
        about = {"name": "scripted", "version": "1"}
        result = {
            "initialize": {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": about},
            "tools/list": {"tools": [tool("one")]},
            "tools/call": {"content": [{"type": "text", "text": f"a\u2028b {seen.target}"}]},
        }[method]
        lines = json.dumps({"id": request["id"], "result": result}, indent=0, ensure_ascii=False).split("\n")
        events = ": hello\r\n\r\nid: 1\r\ndata:\r\n\r\n" + "".join(f"data: {line}\r\n" for line in lines)
        return 200, f"{events}\r\n".encode(), {"Content-Type": "text/event-stream", "Mcp-Session-Id": "s1"}


@pytest.fixture
def scripted(node, upstream):
    upstream.answer = Scripted()
    how = ("--secret-header", "X-Key=BOX_KEY", "--secret-query", "key=BOX_KEY", "--header", "X-Team: blue")
    node.bnw(*ADD, "--url", f"{upstream.url}/mcp/?project=7", *how, "--all", "--mode", "auto")
    upstream.answer.methods.clear()
    return upstream.answer


def test_credentials_and_the_session_go_with_the_call(node, upstream, scripted):
    assert call(node, "shop_one")["output"]["content"][0]["text"] == "a\u2028b /mcp/?project=7&key=[redacted]"
    sent = upstream.seen[-1].headers
    assert (sent["x-team"], sent["mcp-session-id"], sent["mcp-protocol-version"]) == (
        "blue",
        "s1",
        "2025-06-18",
    )
    assert sent["x-key"] == dict(upstream.seen[-1].query)["key"]


def test_an_expired_session_is_replaced_before_the_call(node, scripted):
    call(node, "shop_one")
    scripted.instead["tools/list"] = (404, b"")
    assert call(node, "shop_one")["state"] == "completed"
    assert (scripted.methods.count("initialize"), scripted.methods.count("tools/call")) == (2, 2)


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (None, "effects_unknown"),
        ((504, b"gateway timeout"), "effects_unknown"),
        ((200, b"id: 1\ndata:\n\n", {"Content-Type": "text/event-stream"}), "effects_unknown"),
        ((404, b""), "bad_answer"),
        ((307, b"", {"Location": "/elsewhere"}), "bad_answer"),
        ((401, b""), "credentials_refused"),
    ],
)
def test_a_call_is_never_sent_again(node, scripted, answer, code):
    scripted.instead["tools/call"] = answer
    assert call(node, "shop_one")["error"]["code"] == code
    assert scripted.methods[-3:] == ["tools/list", "tools/call", "DELETE"]
    assert scripted.methods.count("tools/call") == 1


def test_a_failure_before_the_call_claims_no_effects(node, scripted):
    scripted.instead["tools/list"] = None
    error = call(node, "shop_one")["error"]
    assert error["code"] == "not_sent"
    assert "taken effect" not in error["message"]
    assert "tools/call" not in scripted.methods


def test_a_key_refused_as_the_session_opens_is_told_as_such(node, scripted):
    scripted.instead["initialize"] = (401, b"")
    error = call(node, "shop_one")["error"]
    assert error["code"] == "credentials_refused"
    assert "was not called" in error["message"]
    assert "key_refused" in [each["code"] for each in node.bnw("node", "status")["problems"]]


def test_a_result_counts_though_its_stream_stays_open(node, scripted):
    node.bnw("provider", "policy", "shop_one", "--timeout", 5)
    result = b'data: {"id": 3, "result": {"content": [], "structuredContent": {"sum": 1.10}}}\n\n'
    unending = {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"}  # No last chunk comes.
    scripted.instead["tools/call"] = (200, b"%x\r\n%b\r\n" % (len(result), result), unending)
    pool.close()
    assert '"sum": 1.10' in node.run("invoke", "call", "shop_one").out


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((405, b""), "HTTP+SSE"),
        ((401, b"", {"WWW-Authenticate": 'Bearer resource_metadata="/about"'}), "OAuth"),
        ((308, b"", {"Location": "/mcp/"}), "redirect"),
    ],
)
def test_a_server_that_cannot_be_used_is_told_apart(node, upstream, answer, cause):
    upstream.answer = lambda _: answer
    assert cause in node.refused(*ADD, "--url", upstream.url)["message"]
