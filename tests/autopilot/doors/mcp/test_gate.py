import socket
import subprocess
import sys

import pytest

from tests.autopilot.doors.mcp.client import McpAgent, message
from tests.support.shop import AUTO, share_shop

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}


@pytest.mark.parametrize("authorization", ["", "Bearer", "Bearer bnw_unknown", "Basic YTpi"])
def test_no_token_or_a_bad_one_gets_a_challenge(served, authorization):
    answer = McpAgent(served).send(message("tools/list"), {"Authorization": authorization})

    assert answer.status_code == 401
    assert answer.headers["www-authenticate"].startswith("Bearer")


def test_the_owners_token_does_not_open_the_door(served):
    owner = {"Authorization": f"Bearer {served.bnw('node', 'token')['token']}"}

    answer = McpAgent(served).send(message("tools/list"), owner)

    assert answer.status_code == 401
    assert "bnw agent add" in answer.json()["error"]["message"]


@pytest.mark.parametrize("ending", ["remove", "rotate"])
def test_a_token_stops_working_at_once_for_every_kind_of_request(served, upstream, ending):
    shop = share_shop(served, upstream, *AUTO)
    requests = [
        message("tools/call", name=shop.read, arguments={"id": "1"}),
        message("tools/call", name="no_such_tool"),
        message("tools/call", name="search_tools", arguments={"bad": 1}),
        message("tools/list"),
        message("initialize", **HELLO),
        b"not json",
    ]
    refusals = set()
    for request in requests:
        agent = McpAgent(served)
        assert agent.use(shop.read, id="1")["state"] == "completed"
        served.bnw("agent", ending, agent.name)
        answer = agent.send(request)
        refusals.add((answer.status_code, answer.text))

    assert [status for status, _ in refusals] == [401]
    assert len(upstream.seen) == len(requests)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.rebound.example:8400"}, 403),
        ({"Origin": "http://rebound.example"}, 403),
        ({"Origin": "http://localhost@rebound.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:8400", "Origin": "http://localhost:8400"}, 200),
    ],
)
def test_only_this_nodes_names_pass_as_host_and_origin(served, headers, status):
    assert McpAgent(served).send(message("ping"), headers).status_code == status


def test_a_body_over_the_limit_is_refused_before_it_has_arrived(served):
    head = (
        f"POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {McpAgent(served).token}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {17 << 20}\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", served.port), timeout=10) as connection:
        connection.sendall(head.encode() + b" " * (300 << 10))
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b'{"canary-7": ',
        b"[" * 100_000,
        b"\xff\xfe",
        b'{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","arguments":"canary-7"}}',
        b'{"jsonrpc": "2.0", "id": 1, "method": "prompts/list"}',
    ],
    ids=range(6),
)
def test_a_malformed_request_gets_an_error_and_stays_out_of_the_log(served, body):
    answer = McpAgent(served).send(body)

    assert answer.status_code in (200, 400)
    assert answer.json()["error"]["code"] in (-32700, -32600, -32601, -32602)
    assert "canary-7" not in served.log


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ('{"body": {"amount": 5, "more": NaN}}', "NaN"),
        ('{"body": {"amount": 5, "more": 1e999}}', "too large"),
        ('{"body": {"amount": 5, "more": ' + "[" * 70 + "]" * 70 + "}}", "nested"),
    ],
    ids=["nan", "huge", "deep"],
)
def test_json_that_readers_would_differ_on_is_never_sent(served, upstream, written, cause):
    shop = share_shop(served, upstream, *AUTO)
    params = f'{{"name": "{shop.pay}", "arguments": {written}}}'

    answer = McpAgent(served).send(
        f'{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}'.encode()
    )

    assert cause in answer.json()["result"]["structuredContent"]["error"]["message"]
    assert not upstream.seen


def test_there_is_no_stream_to_open(served):
    agent = McpAgent(served)

    assert agent.api.get(agent.url, headers={"Accept": "text/event-stream"}).status_code == 405


def test_neither_the_nodes_start_nor_the_bridge_imports_the_sdk():
    program = (
        "import sys, django; django.setup(); import bnwsite.server, autopilot.doors.mcp.bridge; "
        "sys.exit('mcp' in sys.modules or 'mcp_types' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
