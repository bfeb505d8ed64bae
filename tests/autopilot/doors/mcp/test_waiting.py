import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import timedelta
from http.client import HTTPConnection
from pathlib import Path

import httpx
import pytest
from django.db import connections
from django.utils import timezone

from autopilot.doors.mcp.gate import McpDoor
from autopilot.invocations.delivery import store_deliveries
from autopilot.models import Invocation
from tests.autopilot.doors.mcp.client import ACCEPT, McpAgent, message
from tests.support import eventually
from tests.support.shop import ASK, AUTO, payment, share_shop


def pending_of(agent):
    return Invocation.objects.filter(requester=agent.id, finished_at=None)


def test_a_call_waits_a_bounded_time_and_its_outcome_is_fetched_later(door, upstream):
    shop = share_shop(door, upstream, "--mode", "ask")
    agent = McpAgent(door, granted=[shop.name])

    pending = agent.use(shop.pay, **payment())

    assert (pending["state"], pending["waiting_for"], pending["failed"]) == ("queued", "provider", False)
    assert "get_result" in pending["note"]
    assert not upstream.seen
    door.bnw("provider", "run", pending["id"])
    outcomes = [agent.use("get_result", id=pending["id"]) for _ in range(2)]
    assert outcomes[0]["state"] == "completed"
    assert outcomes[0] == outcomes[1]
    assert len(upstream.seen) == 1


def test_a_decision_during_the_wait_answers_the_call_itself(served, upstream):
    shop, agent = share_shop(served, upstream, *ASK), McpAgent(served)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(agent.use, shop.pay, **payment())
        served.bnw("provider", "decline", eventually(pending_of(agent).first).id, "--reason", "Not today")
        answer = waiting.result()

    assert (answer["state"], answer["failed"]) == ("rejected", True)
    assert "Not today" in answer["error"]["message"]


def test_an_identical_call_joins_until_the_agent_has_the_result(served, upstream):
    shop, agent = share_shop(served, upstream, *ASK), McpAgent(served)

    first = agent.start(shop.pay, {"body": {"amount": 5, "note": "rent"}})
    again = agent.start(shop.pay, {"body": {"note": "rent", "amount": 5}})
    others = [agent.start(shop.pay, payment(6)), McpAgent(served).start(shop.pay, payment())]
    served.bnw("provider", "run", first["id"])
    given = agent.use(shop.pay, **payment())
    afresh = agent.start(shop.pay, payment())

    assert first["id"] == again["id"] == given["id"]
    assert (given["state"], len(upstream.seen)) == ("completed", 1)
    assert "no second one was made" in given["note"]
    assert len({each["id"] for each in (first, *others, afresh)}) == 4


def test_a_result_is_not_counted_as_given_before_it_has_left(served, upstream):
    shop, agent = share_shop(served, upstream, *ASK), McpAgent(served)
    call = agent.start(shop.pay, payment())
    served.bnw("provider", "run", call["id"])
    headers = {"host": "localhost", "authorization": f"Bearer {agent.token}", **ACCEPT}
    headers = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
    scope = {
        "type": "http",
        "method": "POST",
        "path": "/mcp",
        "headers": [*headers, (b"content-type", b"application/json")],
    }
    unread = [json.dumps(message("tools/call", name="get_result", arguments={"id": call["id"]})).encode()]

    async def receive():
        return {"type": "http.request", "body": unread.pop()} if unread else await asyncio.Future()

    async def die(part):
        assert part["status"] == 200
        raise ConnectionAbortedError

    with pytest.raises(ConnectionAbortedError):
        asyncio.run(McpDoor(None)(scope, receive, die))
    store_deliveries()

    assert agent.use(shop.pay, **payment())["id"] == call["id"]


def test_identical_calls_one_after_another_each_run(served, upstream):
    shop, agent = share_shop(served, upstream, *AUTO), McpAgent(served)

    assert len({agent.use(shop.pay, **payment())["id"] for _ in range(30)}) == len(upstream.seen) == 30


def test_reads_never_join(served, upstream):
    shop, agent = share_shop(served, upstream, *ASK), McpAgent(served)

    assert agent.start(shop.read, {"id": "1"})["id"] != agent.start(shop.read, {"id": "1"})["id"]


@pytest.mark.parametrize("giving_up", ["hangs up", "cancels"])
def test_a_retry_after_the_client_gave_up_does_not_pay_twice(served, upstream, giving_up):
    shop, agent = share_shop(served, upstream, *AUTO), McpAgent(served)
    agent.ask("ping")
    request = message("tools/call", name=shop.pay, arguments=payment())
    upstream.hold()
    with ThreadPoolExecutor() as pool:
        first = pool.submit(agent.send, request, timeout=0.3 if giving_up == "hangs up" else 30)
        eventually(lambda: upstream.seen)
        if giving_up == "hangs up":
            assert isinstance(first.exception(), httpx.ReadTimeout)
            agent.ask("ping")  # By its answer, the node has seen the other connection close.
        else:
            notice = {"method": "notifications/cancelled", "params": {"requestId": request["id"]}}
            assert agent.send({"jsonrpc": "2.0", **notice}).status_code == 202
        upstream.release()
    eventually(lambda: not pending_of(agent).exists())
    agent.ask("tools/list")

    assert agent.use(shop.pay, **payment())["state"] == "completed"
    assert len(upstream.seen) == 1


def test_two_hundred_waiting_callers_hold_no_thread(served, upstream):
    shop, agent = share_shop(served, upstream, *ASK), McpAgent(served)
    threads = Path(f"/proc/{served.process.pid}/task")
    if not threads.exists():
        pytest.skip("counting another process's threads needs /proc")
    pending = agent.start(shop.pay, payment())
    before = len(list(threads.iterdir()))
    request = json.dumps(message("tools/call", name="get_result", arguments={"id": pending["id"]})).encode()
    headers = {**ACCEPT, "Authorization": f"Bearer {agent.token}", "Content-Type": "application/json"}

    with ExitStack() as stack:
        callers = [stack.enter_context(closing(HTTPConnection("127.0.0.1", served.port))) for _ in range(200)]
        for caller in callers:
            caller.request("POST", "/mcp", request, headers)
        assert agent.use("describe_tool", name=shop.pay)["letter"] == "x"
        assert len(list(threads.iterdir())) <= before + 8
        served.bnw("provider", "run", pending["id"])
        answers = [json.load(caller.getresponse())["result"]["structuredContent"] for caller in callers]

    assert {answer["state"] for answer in answers} == {"completed"}
    assert len(upstream.seen) == 1


def test_the_door_outlives_its_database_connections(shared_nodes, upstream):
    node = shared_nodes("postgres")
    shop, agent = share_shop(node, upstream, *AUTO), McpAgent(node)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: agent.listed(), range(16)))

    with connections["default"].cursor() as cursor:  # What a restart does, but to this node's database alone.
        cursor.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )

    for _ in range(8):
        assert not agent.use("describe_tool", name=shop.read)["failed"]
    assert agent.start(shop.read, {"id": "1"})["state"] in ("queued", "running", "completed")


@pytest.mark.parametrize("ended_by", ["a read", "a read that waits", "a day"])
def test_joining_ends_with_a_read_through_the_api_or_after_a_day(door, upstream, ended_by):
    shop = share_shop(door, upstream, "--mode", "ask")
    agent = McpAgent(door, granted=[shop.name])
    first = agent.start(shop.pay, payment())
    if ended_by == "a read that waits":
        upstream.hold()
        threading.Timer(0.3, upstream.release).start()
    door.bnw("provider", "run", first["id"], *["--wait", 0] * (ended_by == "a read that waits"))
    if ended_by == "a day":
        Invocation.objects.filter(id=first["id"]).update(finished_at=timezone.now() - timedelta(hours=25))
    else:
        agent.result(first)
    assert agent.start(shop.pay, payment())["id"] != first["id"]
