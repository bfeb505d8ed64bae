"""Providing an MCP server and a model."""

import re

import pytest
from django.core.cache import cache
from django.db import connection
from django.test.utils import CaptureQueriesContext

from autopilot.access.capabilities import find_capability
from autopilot.backends.mcp.pins import stop
from tests.autopilot.backends.servers import ScriptedServer, tool


@pytest.fixture
def offered(upstream):
    """The tools of an MCP server that answers at `upstream`."""
    tools = [tool("look"), tool("spend")]

    def answer(seen):
        asked = seen.json if seen.body else {}
        results = {
            "initialize": {
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "box", "version": "1"},
            },
            "tools/list": {"tools": tools},
        }
        if "id" not in asked:
            return 202, b""
        known = asked["method"] in results
        outcome = (
            {"result": results[asked["method"]]} if known else {"error": {"code": -32601, "message": "no"}}
        )
        return 200, {"jsonrpc": "2.0", "id": asked["id"], **outcome}

    upstream.answer = answer
    return tools


def listing(owner, upstream):
    listed = owner.get("/provide/mcp/").press(
        "List its tools", name="box", url=upstream.url, secret="box-key"
    )
    return listed, list(dict.fromkeys(re.findall(r'name="(tool-[^"]+)', listed.html)))


def test_chosen_mcp_tools_are_shared_with_the_owners_letters(node, owner, upstream, offered):
    listed, (look, _spend) = listing(owner, upstream)
    assert "Give a letter" in listed.press("Share these tools")
    assert "Shared 1 tool" in listed.press("Share these tools", **{look: "r"}, secret="box-key").confirm(
        secret="box-key"
    )
    [shared] = node.bnw("provider", "list")["capabilities"]
    assert (shared["tool"], shared["effective_mode"], shared["secrets"]) == (
        "box_look",
        "auto",
        ["BOX_SECRET"],
    )
    assert upstream.seen[-1].headers["authorization"] == "Bearer box-key"
    assert f"Server{upstream.url}" in owner.get("/tools/box_look/")


def test_a_tool_that_changed_since_it_was_shown_is_not_shared(node, owner, upstream, offered):
    listed, (look, _spend) = listing(owner, upstream)
    offered[0] = tool("look", "Now it spends.")
    assert "has changed a tool" in listed.press("Share these tools", **{look: "r"})
    assert node.bnw("provider", "list")["capabilities"] == []


def test_a_stopped_tool_needs_a_review_and_tools_cost_no_query_each(owner, upstream, offered):
    offered += [tool(f"more{number}") for number in range(20)]
    listed, fields = listing(owner, upstream)
    listed.press("Share these tools", **dict.fromkeys(fields, "x")).confirm()
    stop(find_capability("box_spend").revision)
    cache.clear()
    with CaptureQueriesContext(connection) as queries:
        assert "box needs a review, for 1 tool" in owner.get("/apis/box/")
    assert len(queries) < 20


def test_a_server_that_is_a_program_is_left_to_the_command_line(node, owner, upstream, tmp_path):
    ScriptedServer(tmp_path).add(node, "--all")
    refused = owner.get("/provide/mcp/?name=box").press("List its tools", name="box", url=upstream.url)
    assert "from the command line alone" in refused
    assert "a program on this computer" in owner.get("/apis/box/")


def test_a_model(node, owner, upstream):
    upstream.answer = lambda _seen: (200, {"data": [{"id": "small"}]})
    form = owner.get("/provide/model/")
    assert "off this computer" in form.press(
        "Share the model", name="m", model="a", url="https://ai.example.com"
    )
    assert (
        "Did you mean small?"
        in form.press("Share the model", name="local", model="smal", url=upstream.url).confirm()
    )
    owner.get("/provide/model/?name=local").press("Share the model", model="small").confirm()
    assert "Modelsmall" in owner.get("/tools/local_chat/")
