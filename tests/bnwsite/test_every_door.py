"""What each door must say alike."""

import json
import re

import pytest

from autopilot.services.retry_after import retry_advice
from tests.autopilot.backends.servers import call
from tests.autopilot.backends.test_mcp_http import Scripted
from tests.autopilot.doors.mcp.client import McpAgent, share
from tests.autopilot.peers.test_two_nodes import introduce
from tests.console.reader import Reader
from tests.support.shop import share_shop

ADVICE = re.compile(
    r"try again in 120 seconds, at [-\d]{10} [:\d]{8} UTC\. The node never sends a call again"
)
WAIT = {"Retry-After": "120"}


@pytest.mark.parametrize("status", [429, 503])
def test_an_api_that_says_when_to_come_back(served, upstream, status):
    shop = share_shop(served, upstream, "--mode", "auto")
    agent = McpAgent(served, granted=[shop.name])
    upstream.answer = lambda _: (status, {}, WAIT)

    by_api = agent.call(shop.read, {"id": "1"})

    assert ADVICE.search(by_api["output"]["note"])
    assert ADVICE.search(agent.use("get_result", id=by_api["id"], select="body")["note"])
    assert ADVICE.search(served.run("invoke", "show", by_api["id"]).err)
    page = Reader().sign_in().get(f"/invocations/{by_api['id']}/")
    assert ADVICE.search(page.html.partition('id="api-error"')[2].partition("</div>")[0])
    assert len(upstream.seen) == 1


@pytest.mark.parametrize("status", [429, 503])
def test_an_mcp_server_or_a_model_that_says_when_to_come_back(node, upstream, status):
    upstream.answer = server = Scripted()
    node.bnw(
        "provider", "add-mcp", "box", "--url", upstream.url, "--all", "--mode", "auto", "--keep-alive", 0
    )
    for method in ("initialize", "tools/call"):
        server.instead[method] = (status, {"id": None, "error": {"code": -32000, "message": "Slow"}}, WAIT)
        assert ADVICE.search(call(node, "box_one")["error"]["message"])
    assert server.methods.count("tools/call") == 1

    upstream.answer = lambda seen: (
        (200, {"data": [{"id": "m"}]}) if seen.method == "GET" else (status, {}, WAIT)
    )
    node.bnw("provider", "add-model", "llm", "--url", upstream.url, "--model", "m", "--mode", "auto")
    chat = call(node, "llm_chat", {"messages": [{"role": "user", "content": "Hello"}]})
    assert ADVICE.search(chat["error"]["message"])


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ("Fri, 31 Dec 2049 23:59:59 GMT", "at 2049-12-31 23:59:59 UTC"),
        ("Fri Dec 31 23:59:59 2049", "at 2049-12-31 23:59:59 UTC"),
        ("Sunday, 06-Nov-94 08:49:37 GMT", "try again now"),
        ("0", "try again now"),
        (" 1.2 ", "in 2 seconds"),
        *((odd, None) for odd in ("", "-5", "soon", "9" * 40, "٣", "Fri, 31 Dec 9999 23:59:59 -2300")),
    ],
)
def test_each_form_of_retry_after(value, said):
    advice = retry_advice(429, {"retry-after": value})

    assert said in advice if said else advice == ""


@pytest.mark.parametrize("levels", [64, 65])
def test_the_deepest_input_is_the_same_everywhere(served, make_node, upstream, levels):
    body = {"content": {"application/json": {"schema": {}}}}
    paths = {"/deep": {"post": {"operationId": "deep", "requestBody": body, "responses": {}}}}
    tool = share(served, upstream, paths) + "_deep"
    agent, peer = McpAgent(served, granted=[tool]), make_node()
    served.bnw("provider", "grant", tool, introduce(served, peer))
    deep = {"body": json.loads("[" * (levels - 1) + "]" * (levels - 1))}
    asked = ("invoke", "call", tool, "-", "--wait", "30", "--json")

    answers = [
        agent.use(tool, **deep),
        agent.use("call_tool", name=tool, arguments=deep),
        agent.post(tool, deep, wait=30).json(),
        json.loads(served.run(*asked, stdin=deep).out),
        json.loads(peer.run(*asked, "--node", "shop", stdin=deep).out),
    ]

    if levels == 64:
        assert [each.get("state") for each in answers] == ["completed"] * 5, answers
    else:
        assert {each["error"]["message"][:44] for each in answers} == {
            "The input is nested more than 64 levels deep"
        }
    assert len(upstream.seen) == (5 if levels == 64 else 0)
