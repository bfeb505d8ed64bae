"""The official Python client, and the stdio bridge."""

import asyncio
import io
import json

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from autopilot.doors.mcp.bridge import Bridge
from autopilot.net import Reach
from tests.autopilot.doors.mcp.client import McpAgent, message
from tests.support import free_port
from tests.support.shop import payment, share_shop, unique


@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_the_official_client_works_from_the_printed_configuration(
    door, upstream, tmp_path, transport, mode, revision
):
    shop = share_shop(door, upstream, "--mode", "auto")
    added = door.bnw("agent", "add", unique("agent"))
    door.bnw("provider", "grant", shop.name, added["name"])
    web, bridge = (added[form]["mcpServers"]["bnw"] for form in ("mcp_config", "stdio_config"))
    environment = {**bridge["env"], "BNW_HOME": str(tmp_path / "unopened")}

    async def session():
        async with httpx2.AsyncClient(headers=web["headers"], trust_env=False, timeout=30) as http:
            server = (
                streamable_http_client(web["url"], http_client=http)
                if transport == "http"
                else StdioServerParameters(command=bridge["command"], args=bridge["args"], env=environment)
            )
            async with Client(server, mode=mode) as client:
                calls = [(shop.pay, payment(note="Zoë\n")), (shop.pay, {}), ("naïve", {})]
                results = [await client.call_tool(*call) for call in calls]
                return client.protocol_version, await client.list_tools(), results

    spoken, listed, (paid, refused, unknown) = asyncio.run(session())

    assert spoken == revision
    assert [tool.name for tool in listed.tools] == [shop.read, shop.rename, shop.pay, "get_result"]
    assert (paid.is_error, paid.structured_content["output"]["status"]) == (False, 200)
    assert (refused.is_error, unknown.is_error) == (True, True)
    assert [seen.json["note"] for seen in upstream.seen] == ["Zoë\n"]
    assert not (tmp_path / "unopened").exists()


def bridged(url, token, *lines):
    output = io.BytesIO()
    texts = (line if isinstance(line, str) else json.dumps(line) for line in lines)
    Bridge(f"{url}/mcp", token, Reach(), output).carry(f"{text}\r\n".encode() for text in texts)
    return [json.loads(line) for line in output.getvalue().splitlines()]


def test_a_waiting_call_or_a_bad_line_holds_up_no_other(door, upstream):
    shop = share_shop(door, upstream, "--mode", "ask")
    agent = McpAgent(door, granted=[shop.name])
    slow = message(
        "tools/call", name="call_tool", arguments={"name": shop.pay, "arguments": payment(), "wait": 1}
    )
    quick = message("ping")
    agent.ask("ping")

    *early, last = bridged(door.url, agent.token, slow, "{oops", "", "[]", quick)

    assert sorted(each.get("error", {"code": 0})["code"] for each in early) == [-32700, -32600, 0]
    assert (last["id"], last["result"]["structuredContent"]["waiting_for"]) == (slow["id"], "provider")


def test_the_bridge_passes_progress_on(door, upstream):
    shop = share_shop(door, upstream, "--mode", "ask")
    agent = McpAgent(door, "--wait", "2", granted=[shop.name])
    request = message("tools/call", name=shop.pay, arguments=payment(), _meta={"progressToken": "p"})
    agent.ask("ping")

    notice, answer = bridged(door.url, agent.token, request)

    assert (notice["method"], notice["params"]["progressToken"]) == ("notifications/progress", "p")
    assert (answer["id"], answer["result"]["structuredContent"]["state"]) == (request["id"], "queued")


@pytest.mark.parametrize(("running", "cause"), [(True, "unknown or revoked"), (False, "Cannot use the node")])
def test_the_bridge_says_why_it_cannot_get_through(door, running, cause):
    request = message("ping")

    [answer] = bridged(door.url if running else f"http://127.0.0.1:{free_port()}", "bnw_wrong", request)

    assert answer["id"] == request["id"]
    assert cause in answer["error"]["message"]


def test_the_bridge_needs_a_token_and_will_not_send_it_in_the_clear(door, monkeypatch):
    assert "BNW_AGENT_TOKEN" in door.refused("agent", "stdio")["message"]
    monkeypatch.setenv("BNW_AGENT_TOKEN", "bnw_abc")

    # With no input there is nothing to send, so this dials nothing even if the check fails.
    assert "plain http" in door.refused("agent", "stdio", "--url", "http://node.invalid/mcp")["message"]
