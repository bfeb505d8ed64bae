import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

from autopilot.models import Invocation
from tests.autopilot.doors.mcp.client import ACCEPT, McpAgent, message
from tests.support import eventually
from tests.support.shop import ASK, AUTO, payment, share_shop


def calls_of(agent):
    return Invocation.objects.filter(requester=agent.id)


def cancellation(request):
    return {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": request["id"]}}


def test_cancel_call_withdraws_only_the_agents_own_waiting_call(served, upstream):
    shop, agent = share_shop(served, upstream, *ASK), McpAgent(served)
    first = agent.start(shop.pay, payment())

    assert McpAgent(served).use("cancel_call", id=first["id"])["error"]["code"] == "unknown_invocation"
    for _ in range(2):
        answer = agent.use("cancel_call", id=first["id"])
        assert (answer["state"], answer["failed"]) == ("cancelled", False)
    second = agent.start(shop.pay, payment())
    served.bnw("provider", "run", second["id"])
    assert agent.use("cancel_call", id=second["id"])["error"]["code"] == "already_decided"
    assert len(upstream.seen) == 1


def test_a_cancellation_withdraws_a_call_unless_the_agent_has_its_id(served, upstream):
    shop, agent = share_shop(served, upstream, *ASK), McpAgent(served)
    states = []
    for amount, knows_id in [(1, False), (2, True)]:
        request = message("tools/call", name=shop.pay, arguments=payment(amount))
        with ThreadPoolExecutor() as pool:
            waiting = pool.submit(agent.send, request)
            call = eventually(calls_of(agent).filter(finished_at=None).first)
            if knows_id:
                assert agent.start(shop.pay, payment(amount))["id"] == call.id
            agent.send(cancellation(request))
            waiting.result(timeout=10)
        states.append(calls_of(agent).get(id=call.id).state)

    assert states == ["cancelled", "queued"]


def test_closing_the_connection_cancels_in_the_revision_that_says_so(served, upstream):
    shop, agent = share_shop(served, upstream, *ASK), McpAgent(served)
    key = "io.modelcontextprotocol/"
    modern = {f"{key}protocolVersion": "2026-07-28", f"{key}clientCapabilities": {}}
    for amount, (revision, meta) in enumerate([("2025-11-25", {}), ("2026-07-28", modern)], 1):
        request = message("tools/call", name=shop.pay, arguments=payment(amount), _meta=meta)
        headers = {**ACCEPT, "Authorization": f"Bearer {agent.token}", "Content-Type": "application/json"}
        headers |= {"MCP-Protocol-Version": revision, "Mcp-Method": "tools/call", "Mcp-Name": shop.pay}
        with closing(HTTPConnection("127.0.0.1", served.port)) as connection:
            connection.request("POST", "/mcp", json.dumps(request), headers)
            eventually(lambda count=amount: calls_of(agent).count() == count)

    eventually(calls_of(agent).filter(state="cancelled").exists)
    assert [each.state for each in calls_of(agent).order_by("created_at")] == ["queued", "cancelled"]


def test_progress_comes_before_the_answer_where_it_is_asked_for(served, upstream):
    shop, agent = share_shop(served, upstream, *ASK), McpAgent(served)
    arguments = {"name": shop.pay, "arguments": payment(), "wait": 1.2}

    answer = agent.send(
        message("tools/call", name="call_tool", arguments=arguments, _meta={"progressToken": 7})
    )

    first, last = [json.loads(line[5:]) for line in answer.text.splitlines() if line.startswith("data:")]
    assert (first["method"], first["params"]["progressToken"]) == ("notifications/progress", 7)
    assert last["result"]["structuredContent"]["state"] == "queued"


def test_a_batch_is_answered_in_the_revision_that_has_them(served, upstream):
    shop, agent = share_shop(served, upstream, *AUTO), McpAgent(served)
    notice = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    batch = [message("ping"), notice, message("tools/call", name=shop.pay, arguments=payment())]

    assert agent.send(batch, {"MCP-Protocol-Version": "2025-06-18"}).status_code == 400
    assert agent.send(batch * 11).status_code == 413
    assert agent.send([notice]).status_code == 202
    pong, paid = agent.send(batch).json()
    assert (pong["id"], paid["result"]["structuredContent"]["state"]) == (batch[0]["id"], "completed")
    assert len(upstream.seen) == 1
